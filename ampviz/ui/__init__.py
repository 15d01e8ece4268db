"""The dashboard: figures, pages, and the shell around them."""
