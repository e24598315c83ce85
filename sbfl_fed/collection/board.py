"""Where recorders mark lines: one byte for each line of each file."""

from __future__ import annotations

from itertools import compress, repeat

from sbfl_fed.spectra.hits import Hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_AS_DIGITS = bytes.maketrans(b"\0\1", b"01")
_store: Callable[[bytearray, Any, Any], None] = bytearray.__setitem__


class Marks(bytearray):
    """One file's marks. Probes hold this among their code's constants, and code must stay hashable."""

    __slots__ = ("path",)
    __hash__ = object.__hash__  # type: ignore[assignment]
    path: str

    def __reduce_ex__(self, protocol: object) -> tuple[type[bytearray], tuple[int]]:
        """A function that is pickled by value, as cloudpickle does, must work where fedrak is not installed."""
        return bytearray, (len(self),)

    def reach(self, line: int) -> None:
        if line >= len(self):
            self.extend(bytes(line + 1 - len(self)))


class Board:
    def __init__(self) -> None:
        self._kind: Any = type("Marks", (Marks,), {"__slots__": ()})  # `relay` changes this board's class only
        self._by_path: dict[str, Marks] = {}
        self._files: list[Marks] = []

    def marks(self, path: str) -> Marks:
        if path not in self._by_path:
            marks = self._kind()
            marks.path = path
            self._files.append(self._by_path.setdefault(path, marks))
        return self._by_path[path]

    def drain(self) -> Hits:
        """Take the marks set since the last call."""
        hits = {}
        for marks in compress(self._files, map(bytearray.__contains__, self._files, repeat(1))):
            blank = bytes(len(marks))
            taken = marks[::-1]
            marks[: len(blank)] = blank  # no call since the copy, so no other thread has run
            hits[marks.path] = int(taken.translate(_AS_DIGITS), 2)
        return hits

    def relay(self, report: Callable[[str, int], None] | None) -> None:
        """Report each line when it is first marked, for a process that may be killed at any moment."""

        def mark(marks: Marks, line: Any, value: Any) -> None:
            if report and type(line) is int and not marks[line]:
                report(marks.path, line)
            _store(marks, line, value)

        self._kind.__setitem__ = mark if report else _store
