"""`panel serve apps/` runs this once for each visitor."""

from ampviz.ui.app import serve_visitor

serve_visitor()
