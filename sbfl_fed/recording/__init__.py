"""Recording the lines that tests run.

Much of this package runs in the middle of users' tests and inside their child processes. There it
calls nothing that a test may have mocked, and imports nothing that a bare interpreter has not: hence
the names bound at import, and `TYPE_CHECKING = False` in place of importing `typing`.
"""
