"""The rerun engine: runs chosen tests again, where they cannot touch the user's files or services.

    Engine ──▶ worker ──fork──▶ trial

A worker is a process that has loaded pytest and its plugins, and nothing of the project. For each request it forks a
trial, which gets a private view of the project with the request's overlay written into it, collects the tests, and
hands them to the request's observer. Without `fork`, the worker is the trial, and is replaced afterwards.

Workers import this package before the project, so it imports only the standard library and pytest.
"""
