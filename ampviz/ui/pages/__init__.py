"""One module for each page, holding its declaration `PAGE`."""
