"""Sketched clustering: compress a data set to a sketch, then decode centroids from it."""
