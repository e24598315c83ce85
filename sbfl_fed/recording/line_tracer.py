"""Marks lines through `sys.settrace`: the slow recorder of a child process that can use no other."""

from __future__ import annotations

import sys

from sbfl_fed.project.product_code import ProductCode
from sbfl_fed.project.unpatched import System
from sbfl_fed.recording.imports import ImportEvents
from sbfl_fed.recording.line_table import LineTable, Slots
from sbfl_fed.runs.hits import Hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any


class LineTracer:
    def __init__(self, product: ProductCode, table: LineTable, imports: ImportEvents) -> None:
        self.table, self._product, self._imports = table, product, imports
        self._by_filename: dict[str, Any] = {}

    def start(self) -> None:
        frame: FrameType | None = System.getframe()
        while frame:  # a forked child goes on in frames that were already running
            frame.f_trace = self._on_call(frame, "call", None)
            frame = frame.f_back
        sys.settrace(self._on_call)
        self._imports.when_imported("threading", lambda threading: threading.settrace(self._on_call))

    def stop(self) -> None:
        sys.settrace(None)

    def drain(self) -> Hits:
        return self.table.drain()

    def check(self) -> None:
        pass

    def forked(self) -> None:
        pass

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        filename = frame.f_code.co_filename
        if filename not in self._by_filename:
            name = self._product.name_of(filename)
            self._by_filename[filename] = self._trace_function(self.table.slots(name)) if name else None
        return self._by_filename[filename]

    def _trace_function(self, slots: Slots) -> Any:
        marks = self.table.marks

        def on_event(frame: FrameType, event: str, arg: object) -> Any:
            if event == "line":
                slot = slots[frame.f_lineno or 0]
                if not marks[slot]:
                    marks[slot] = 1
            return on_event

        return on_event
