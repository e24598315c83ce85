"""An old name, until the rerun engine has moved."""

from sbfl_fed.recording.pytest_items import function_of_test

__all__ = ["function_of_test"]
