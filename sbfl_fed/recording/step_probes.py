"""Follows a test function line by line on Python 3.11, through probes in a copy of its code."""

from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from sbfl_fed.project.product_code import ProductCode
from sbfl_fed.project.unpatched import System
from sbfl_fed.recording.bytecode import with_probes
from sbfl_fed.recording.line_table import ProbeTarget
from sbfl_fed.recording.probe_cache import ProbeCache

# A test that watches the interpreter would see the calls that these probes make.
INTROSPECTION = frozenset(
    ["settrace", "setprofile", "Profile", "cProfile", "tracemalloc", "dis", "__code__", "f_code", "f_lasti"]
)


class _Idle(ProbeTarget, dict[int, int]):  # type: ignore[misc]
    """Tells every probe that its line is marked, without running any Python."""

    __missing__: Any = bool
    on_line: Callable[[int], None]


class _Calling(_Idle):
    def __missing__(self, line: int) -> int:
        self.on_line(line)
        return 1


class StepProbes:
    def __init__(self, product: ProductCode, cache: ProbeCache) -> None:
        self._product, self._cache = product, cache
        self._target: Any = _Idle()
        self._followed: tuple[FunctionType, CodeType] | None = None
        self._latest: tuple[CodeType, CodeType] | None = None  # the cases of a parametrized test share it

    def follow(self, function: FunctionType, on_line: Callable[[int], None]) -> bool:
        code, tracer = function.__code__, System.gettrace()
        is_debugged = tracer is not None and "Tracer" not in type(tracer).__name__
        if is_debugged:
            return False
        if self._latest is None or self._latest[0] is not code:
            if self._product.name_of(code.co_filename) or not INTROSPECTION.isdisjoint(code.co_names):
                return False
            self._latest = code, with_probes(code, code.co_consts, self._target, insertion=self._cache.insertion(code))
        self._followed = function, code
        function.__code__ = self._latest[1]
        self._target.on_line = on_line
        self._target.__class__ = _Calling
        return True

    def unfollow(self) -> None:
        self._target.__class__ = _Idle
        if self._followed:
            function, code = self._followed
            function.__code__ = code
            self._followed = None
