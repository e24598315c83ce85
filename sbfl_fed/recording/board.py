"""Where recorders mark lines: one byte for each line, in one array that is quick to search."""

from __future__ import annotations

from itertools import count

from sbfl_fed.runs.hits import Hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PAGE = 256  # a file gets room for this many lines at a time
_BLANK = bytes(PAGE)
_AS_DIGITS = bytes.maketrans(b"\0\1", b"01")
_store: Callable[[bytearray, Any, Any], None] = bytearray.__setitem__


class _Marks(bytearray):
    """Probes hold this among their code's constants, and code must stay hashable."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]

    def __reduce_ex__(self, protocol: object) -> tuple[type[bytearray], tuple[int]]:
        """A function that is pickled by value, as cloudpickle does, must work where fedrak is not installed."""
        return bytearray, (len(self),)

    def __repr__(self) -> str:
        return "<fedrak marks>"


class Slots(dict[int, int]):
    """Where on the board each line of one file is marked."""

    def __init__(self, add_page: Callable[[int], int]) -> None:
        self._add_page = add_page
        self._pages: dict[int, int] = {}

    def __missing__(self, line: int) -> int:
        slot = self[line] = self.find(line)
        return slot

    def find(self, line: int) -> int:
        """Without remembering the answer, for probes, which ask once."""
        offset = line % PAGE
        if line - offset not in self._pages:
            self._pages[line - offset] = self._add_page(line - offset)
        return self._pages[line - offset] + offset


class Board:
    def __init__(self) -> None:
        self._kind: Any = type("Marks", (_Marks,), {"__slots__": ()})  # `relay` changes this board's class only
        self.marks: bytearray = self._kind()
        self._slots: dict[str, Slots] = {}
        self._pages: dict[int, tuple[str, int]] = {}  # each page's file and first line, by its first slot
        self._starts = count(0, PAGE)

    def slots(self, path: str) -> Slots:
        def add_page(first_line: int) -> int:
            start = next(self._starts)  # safe between threads without a lock, which a fork could copy while held
            self._pages[start] = path, first_line
            while len(self.marks) <= start:
                self.marks.extend(_BLANK)
            return start

        return self._slots[path] if path in self._slots else self._slots.setdefault(path, Slots(add_page))

    def drain(self) -> Hits:
        """Take the marks set since the last call."""
        hits: Hits = {}
        marks = self.marks
        slot = marks.find(1)
        while slot >= 0:
            start = slot - slot % PAGE
            end = start + PAGE
            taken = marks[start:end]
            marks[start:end] = _BLANK  # no call since the copy, so no other thread has run
            path, first_line = self._pages[start]
            hits[path] = (
                hits.get(path, 0) | int(taken.rstrip(b"\0")[::-1].translate(_AS_DIGITS) or b"0", 2) << first_line
            )
            slot = marks.find(1, end)
        return hits

    def relay(self, report: Callable[[str, int], None] | None) -> None:
        """Report each line when it is first marked, for a process that may be killed at any moment."""

        def mark(marks: bytearray, slot: Any, value: Any) -> None:
            if report and type(slot) is int and not marks[slot]:
                path, first_line = self._pages[slot - slot % PAGE]
                report(path, first_line + slot % PAGE)
            _store(marks, slot, value)

        self._kind.__setitem__ = mark if report else _store
