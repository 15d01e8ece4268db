"""`panel serve apps/` runs this once for each visitor."""

from ampviz.ui.app import dashboard

dashboard().servable(location=False)
