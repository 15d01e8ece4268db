"""State evolution, potentials, thresholds and spectra. Nothing here runs a recursion on data."""
