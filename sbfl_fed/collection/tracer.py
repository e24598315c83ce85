"""The recorder for what probes cannot do safely: coverage.py's C tracer, drained in memory.

The tracer is used without a `Coverage` object, so no coverage configuration or data file is involved.
"""

import sys
import threading
from types import FrameType
from typing import Any

from sbfl_fed.collection.board import Board
from sbfl_fed.collection.imports import Imports
from sbfl_fed.collection.line_tracer import trace_lines
from sbfl_fed.collection.scope import Scope
from sbfl_fed.errors import FedrakError
from sbfl_fed.spectra.hits import Hits

TAKEN = "another tracer, such as pytest-cov or a debugger, is running. Run without it, or on Python 3.12 or later."


class Tracer:
    def __init__(self, scope: Scope, board: Board, imports: Imports) -> None:
        try:
            from coverage.tracer import CFileDisposition, CTracer
        except ImportError as error:
            raise FedrakError(f"coverage.py's C tracer is missing ({error}). Install its wheel.") from error
        self.board = board
        self._scope, self._imports = scope, imports
        self._new_tracer: Any = CTracer
        self._new_disposition: Any = CFileDisposition
        self._lines: dict[str, set[int]] = {}
        self._dispositions: dict[str, Any] = {}
        self._main: Any = None

    def start(self) -> None:
        if sys.gettrace() is not None:
            raise FedrakError(TAKEN)
        self._main = self._trace_this_thread()
        threading.settrace(self._enter_thread)

    def stop(self) -> None:
        if threading.gettrace() == self._enter_thread:
            threading.settrace(None)
        if self._main is not None and sys.gettrace() is self._main:
            sys.settrace(None)
        self._main = None

    def drain(self) -> Hits:
        for path, lines in list(self._lines.items()):
            if lines:
                taken, marks = lines.copy(), self.board.marks(path)
                lines -= taken  # in place: the tracer holds this set
                marks.reach(max(taken))
                for line in taken:
                    marks[line] = 1
        return self.board.drain()

    def check(self) -> None:
        if sys.gettrace() is None:  # a debugger has come and gone
            self._main = self._trace_this_thread()
        elif sys.gettrace() is not self._main:
            raise FedrakError(TAKEN)

    def forked(self) -> None:
        self.drain()
        self.stop()
        trace_lines(self._scope, self.board, self._imports)

    def _trace_this_thread(self) -> Any:
        tracer = self._new_tracer()
        tracer.data, tracer.trace_arcs, tracer.file_tracers = self._lines, False, {}
        tracer.should_trace, tracer.should_trace_cache = self._disposition, self._dispositions
        tracer.lock_data = tracer.unlock_data = tuple  # nothing to lock: `drain` works on copies
        return tracer.start()

    def _enter_thread(self, frame: FrameType, event: str, arg: object) -> Any:
        sys.settrace(None)
        return self._trace_this_thread()(frame, event, arg)

    def _disposition(self, filename: str, frame: FrameType) -> Any:
        disposition, path = self._new_disposition(), self._scope.locate(filename)
        disposition.trace, disposition.source_filename = path is not None, path
        disposition.file_tracer, disposition.has_dynamic_filename = None, False
        return disposition
