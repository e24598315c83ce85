"""Which tests ran which code: recorded runs, their storage, and importers."""
