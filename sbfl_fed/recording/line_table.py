"""Where recorders mark lines: one byte for each line, in one array that is quick to search."""

from __future__ import annotations

from itertools import count

from sbfl_fed.project.unpatched import System
from sbfl_fed.runs.hits import Hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

PAGE = 256  # a file gets room for this many lines at a time
_BLANK = bytes(PAGE)
_AS_DIGITS = bytes.maketrans(b"\0\1", b"01")
_store: Callable[[bytearray, Any, Any], None] = bytearray.__setitem__

UNPICKLED_LINE_EVENT = "fedrak.line"
# What probes mark once their function has been pickled by value, as cloudpickle does. It must work where fedrak is
# not installed, and be hashable and picklable again. An audit event tells a recorder, if there is one, of each line.
_UNPICKLED_MARKS = f"""type("Marks", (dict,), dict(
    is_fedrak_target=True,
    __hash__=object.__hash__,
    __eq__=object.__eq__,
    __missing__=lambda marks, slot: __import__("sys").audit("{UNPICKLED_LINE_EVENT}", marks) or 0,
    __reduce_ex__=lambda marks, protocol: (eval, (source, dict(source=source))),
))()"""


class ProbeTarget:
    """An object that probes hold among their code's constants. Code must stay hashable and picklable."""

    __slots__ = ()
    is_fedrak_target = True
    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return eval, (_UNPICKLED_MARKS, {"source": _UNPICKLED_MARKS})

    def __repr__(self) -> str:
        return "<fedrak marks>"


def is_probe_target(value: object) -> bool:
    """Whether a constant is a `ProbeTarget`, or what one becomes when it is unpickled."""
    return hasattr(type(value), "is_fedrak_target")


class Slots(dict[int, int]):
    """Where in the table each line of one file is marked."""

    def __init__(self, add_page: Callable[[int], int]) -> None:
        self._add_page = add_page
        self._pages: dict[int, int] = {}

    def __missing__(self, line: int) -> int:
        slot = self[line] = self.find(line)
        return slot

    def find(self, line: int) -> int:
        """Return a line's slot without remembering it, for probes, which ask once."""
        offset = line % PAGE
        if line - offset not in self._pages:
            self._pages[line - offset] = self._add_page(line - offset)
        return self._pages[line - offset] + PAGE - 1 - offset  # last line first, as in a binary number


class LineTable:
    def __init__(self) -> None:
        # Each table has a class of its own, whose `__setitem__` is replaced while marks are relayed or filtered.
        self._marks_class: Any = type("Marks", (ProbeTarget, bytearray), {"__slots__": ()})
        self.marks: bytearray = self._marks_class()
        self.is_filled_on_drain = False  # by a recorder that keeps lines elsewhere until then
        self._slots: dict[str, Slots] = {}
        self._pages: dict[int, tuple[str, int]] = {}  # each page's file and first line, by its first slot
        self._starts = count(0, PAGE)

    def slots(self, file: str) -> Slots:
        def add_page(first_line: int) -> int:
            start = next(self._starts)  # safe between threads without a lock, which a fork could copy while held
            self._pages[start] = file, first_line
            while len(self.marks) <= start:
                self.marks.extend(_BLANK)
            return start

        if file not in self._slots:
            self._slots.setdefault(file, Slots(add_page))
        return self._slots[file]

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
            file, first_line = self._pages[start]
            hits[file] = hits.get(file, 0) | int(taken.translate(_AS_DIGITS), 2) << first_line
            slot = marks.find(1, end)
        return hits

    def relay(self, report: Callable[[str, int], None] | None) -> None:
        """Report each line when it is first marked, for a process that may be killed at any moment."""

        def mark(marks: bytearray, slot: Any, value: Any) -> None:
            if report and type(slot) is int and not marks[slot]:
                file, first_line = self._pages[slot - slot % PAGE]
                report(file, first_line + PAGE - 1 - slot % PAGE)
            _store(marks, slot, value)

        self._marks_class.__setitem__ = mark if report else _store

    def ignore_while(self, is_ignored: Callable[[FrameType], bool]) -> None:
        """Drop the marks of probes, until one comes from a frame that is not to be ignored."""

        def mark(marks: bytearray, slot: Any, value: Any) -> None:
            if type(slot) is not int or not is_ignored(System.getframe(1)):
                self._marks_class.__setitem__ = _store
                _store(marks, slot, value)

        self._marks_class.__setitem__ = mark
