"""The recursions. They see the data and never the truth."""
