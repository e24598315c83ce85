"""The recorder for what probes cannot do safely: coverage.py's C tracer, drained in memory."""

import sys
from contextlib import suppress
from types import FrameType
from typing import Any

from sbfl_fed.errors import FedrakError
from sbfl_fed.recording.board import Board
from sbfl_fed.recording.imports import Imports
from sbfl_fed.recording.line_tracer import trace_lines
from sbfl_fed.recording.scope import Scope
from sbfl_fed.runs.hits import Hits

TAKEN = "another tracer, such as pytest-cov or a debugger, is running. Run without it, or on Python 3.12 or later."


class Tracer:
    def __init__(self, scope: Scope, board: Board, imports: Imports) -> None:
        self.board, self._scope, self._imports = board, scope, imports
        self._coverage: Any = None
        self._lines: dict[str, set[int]] = {}
        self._trace_function: object = None

    def start(self) -> None:
        if sys.gettrace() is not None:
            raise FedrakError(TAKEN)
        try:
            self._coverage = _configured(self._scope)
        except ImportError as error:
            raise FedrakError(f"coverage.py's C tracer is missing ({error}). Install its wheel.") from error
        self._coverage.start()
        self._lines, self._trace_function = self._coverage._collector.data, sys.gettrace()
        if self._trace_function is None:
            self.stop()
            raise FedrakError("coverage.py would not use its C tracer. Unset COVERAGE_CORE.")

    def stop(self) -> None:
        coverage, self._coverage = self._coverage, None
        if coverage and sys.gettrace() in (None, self._trace_function):
            coverage.stop()

    def drain(self) -> Hits:
        for path, lines in list(self._lines.items()):
            if lines:
                taken, slots = lines.copy(), self.board.slots(path)
                lines -= taken  # in place: the tracer holds this set
                for line in taken:
                    self.board.marks[slots[line]] = 1
        return self.board.drain()

    def check(self) -> None:
        if sys.gettrace() is None:  # a debugger has come and gone
            self.stop()
            self.start()
        elif sys.gettrace() is not self._trace_function:
            raise FedrakError(TAKEN)

    def forked(self) -> None:
        self.drain()
        self.stop()
        trace_lines(self._scope, self.board, self._imports)


def _configured(scope: Scope) -> Any:
    """A measurement that reads no configuration, writes no file, and traces what `scope` says."""
    from coverage import Coverage, CoverageException
    from coverage.disposition import disposition_init
    from coverage.tracer import CFileDisposition

    class Scoped(Coverage):
        def _should_trace(self, filename: str, frame: FrameType) -> Any:
            disposition = disposition_init(CFileDisposition, filename)
            disposition.source_filename = scope.locate(filename)
            disposition.trace = disposition.source_filename is not None
            return disposition

    coverage = Scoped(data_file=None, config_file=False)
    coverage.set_option("run:disable_warnings", ["trace-changed"])
    with suppress(CoverageException):  # releases without this option use the C tracer anyway
        coverage.set_option("run:core", "ctrace")
    return coverage
