"""Finds the function behind a pytest item, and where in that function a failure arose."""

from collections.abc import Iterable, Iterator
from traceback import walk_tb
from types import CodeType, FrameType, FunctionType
from typing import Any

import pytest

# The module, class and name of each method that opens a subtest.
SUBTEST_OPENERS = (
    ("unittest.case", "TestCase", "subTest"),
    ("_pytest.subtests", "Subtests", "test"),
    ("pytest_subtests.plugin", "SubTests", "test"),
)
MAX_WRAPPERS = 20
MAX_LINKED_ERRORS = 20


def function_of_test(item: pytest.Item) -> FunctionType | None:
    """Return the function that the user wrote, inside any decorators."""
    function: Any = item.function if isinstance(item, pytest.Function) else None
    for _ in range(MAX_WRAPPERS):
        if type(function) is not FunctionType:
            return None
        fields = vars(function)
        if "is_hypothesis_test" in fields and "hypothesis" in fields:
            function = fields["hypothesis"].inner_test
        elif "__wrapped__" in fields:
            function = fields["__wrapped__"]
        else:
            return function
    return None


def frame_of_test(error: BaseException, test: CodeType | None) -> tuple[FrameType, int] | None:
    """Return the test function's frame in an error's traceback, and the line where it stood."""
    if test is None:
        return None
    for frame, line in traceback_entries(linked_errors(error)):
        # Compared by place, since the test may have run as a copy with probes.
        if frame.f_code.co_firstlineno == test.co_firstlineno and frame.f_code.co_filename == test.co_filename:
            return frame, line
    return None


def traceback_entries(errors: Iterable[BaseException]) -> list[tuple[FrameType, int]]:
    """List the frames and lines of these errors' tracebacks, innermost first."""
    entries = [entry for error in errors for entry in walk_tb(error.__traceback__)]
    return entries[::-1]


def linked_errors(error: BaseException) -> Iterator[BaseException]:
    """Yield an exception, then those that led to it."""
    waiting, seen = [error], {id(error)}
    while waiting and len(seen) <= MAX_LINKED_ERRORS:
        error = waiting.pop(0)
        yield error
        for linked in _directly_linked(error):
            if isinstance(linked, BaseException) and id(linked) not in seen:
                seen.add(id(linked))
                waiting.append(linked)


def _directly_linked(error: BaseException) -> list[object]:
    linked: list[object] = [error.__cause__]
    if not error.__suppress_context__:
        linked.append(error.__context__)
    if isinstance(error, BaseExceptionGroup):
        linked += error.exceptions
    fields = vars(error)  # where doctest and pytest keep the exception that they wrapped
    if type(error).__name__ == "MultipleDoctestFailures":
        linked += fields.get("failures", ())
    if type(fields.get("exc_info")) is tuple:
        linked += fields["exc_info"][1:2]
    return linked
