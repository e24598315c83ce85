"""The `fedrak` command.

PYTEST_DONT_REWRITE
"""
