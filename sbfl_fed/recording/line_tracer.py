"""Marks lines through `sys.settrace`, for children on Python 3.11, whose main script no loader sees."""

from __future__ import annotations

import sys

from sbfl_fed.recording.board import Board, Slots
from sbfl_fed.recording.imports import Imports
from sbfl_fed.recording.scope import Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any


def trace_lines(scope: Scope, board: Board, imports: Imports) -> None:
    by_filename: dict[str, Any] = {}
    marks = board.marks

    def marker(slots: Slots) -> Any:
        def on_event(frame: FrameType, event: str, arg: object) -> Any:
            if event == "line" and not marks[slot := slots[frame.f_lineno or 0]]:
                marks[slot] = 1
            return on_event

        return on_event

    def on_call(frame: FrameType, event: str, arg: object) -> Any:
        filename = frame.f_code.co_filename
        if filename not in by_filename:
            path = scope.locate(filename)
            by_filename[filename] = marker(board.slots(path)) if path else None
        return by_filename[filename]

    frame: FrameType | None = sys._getframe()
    while frame:  # a forked child goes on in frames that were already running
        frame.f_trace = on_call(frame, "call", None)
        frame = frame.f_back
    sys.settrace(on_call)
    imports.when_imported("threading", lambda threading: threading.settrace(on_call))
