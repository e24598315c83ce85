"""Experiments that find the cause of a failure by rerunning tests."""
