"""Follows a test function line by line on Python 3.11, through probes in a copy of its code."""

import sys
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from sbfl_fed.recording.bytecode import with_probes

# A test that watches the interpreter would see the calls that these probes make.
OBSERVERS = frozenset(
    ["settrace", "setprofile", "Profile", "cProfile", "tracemalloc", "dis", "__code__", "f_code", "f_lasti"]
)


class _Idle(dict[int, int]):
    """Takes marks without running any Python."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    on_line: Callable[[int], None]


class _Calling(_Idle):
    def __setitem__(self, line: int, value: int) -> None:
        self.on_line(line)


class StepProbes:
    def __init__(self) -> None:
        self._target: Any = _Idle()
        self._watched: tuple[FunctionType, CodeType] | None = None
        self._latest: tuple[CodeType, CodeType] | None = None  # the cases of a parametrized test share it

    def watch(self, function: FunctionType, on_line: Callable[[int], None]) -> None:
        code, tracer = function.__code__, sys.gettrace()
        debugged = tracer is not None and "Tracer" not in type(tracer).__name__
        if debugged or not OBSERVERS.isdisjoint(code.co_names):
            return
        if self._latest is None or self._latest[0] is not code:
            self._latest = code, with_probes(code, code.co_consts, self._target)
        self._watched, function.__code__ = (function, code), self._latest[1]
        self._target.on_line, self._target.__class__ = on_line, _Calling

    def unwatch(self) -> None:
        self._target.__class__ = _Idle
        if self._watched:
            (function, code), self._watched = self._watched, None
            function.__code__ = code
