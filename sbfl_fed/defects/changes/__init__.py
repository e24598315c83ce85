"""The risk that a change will need a fix, function by function."""
