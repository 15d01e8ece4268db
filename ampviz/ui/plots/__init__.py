"""Figures: declared once, drawn live in the browser and on paper by Matplotlib."""
