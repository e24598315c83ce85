"""The pytest plugin behind `--fedrak`.

PYTEST_DONT_REWRITE
"""
