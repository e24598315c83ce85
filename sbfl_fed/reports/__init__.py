"""One module for each output format. They see results only."""
