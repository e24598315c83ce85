"""Which tests ran which statements: the spectrum, building it from a run, and importers."""
