"""Recording the lines that tests run, and the files and variables that they read.

Much of this package runs in the middle of users' tests and inside their child processes. There it reads no clock,
calls nothing that a test may have mocked, and imports little: hence `System`, and `TYPE_CHECKING = False` in place
of importing `typing`.
"""
