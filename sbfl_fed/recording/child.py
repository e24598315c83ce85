"""Recording inside a child process.

A child may be killed, or leave through `os._exit`, so each line is appended to a file in the spool
the moment it first runs.
"""

from __future__ import annotations

import atexit
import os
import sys
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from os import open as open_descriptor

from sbfl_fed.recording.board import Board
from sbfl_fed.recording.imports import Imports
from sbfl_fed.recording.launches import Launches
from sbfl_fed.recording.scope import Scope
from sbfl_fed.runs.hits import Hits, lines_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec

IMPORTS = "imports"
"""The owner of the lines that imports run."""

_APPEND = O_WRONLY | O_APPEND | O_CREAT | getattr(os, "O_BINARY", 0)


class Child:
    def __init__(self, spool: str, owner: str, scope: Scope, board: Board, drain: Callable[[], Hits]) -> None:
        self._spool, self._owner, self._scope, self._board, self._drain = spool, owner, scope, board, drain
        self._importing = 0

    def start(self, imports: Imports) -> None:
        self._drain()
        self._board.relay(self._relay)
        imports.listeners.append(self)

    def import_started(self, spec: ModuleSpec) -> None:
        if self._scope.locate(spec.origin):
            self._board.relay(None)
            hits = self._drain()
            if self._importing:
                self._send(IMPORTS, hits)
            self._importing += 1

    def import_finished(self, spec: ModuleSpec, succeeded: bool) -> None:
        if self._importing and self._scope.locate(spec.origin):
            self._send(IMPORTS if succeeded else self._owner, self._drain())
            self._importing -= 1
            if not self._importing:
                self._board.relay(self._relay)

    def _relay(self, path: str, line: int) -> None:
        self._append(self._owner, f"{line} {path}\0")

    def _send(self, owner: str, hits: Hits) -> None:
        self._append(owner, "".join(f"{line} {path}\0" for path, lines in hits.items() for line in lines_in(lines)))

    def _append(self, owner: str, records: str) -> None:
        try:  # opened each time, since a child may close descriptors that it does not know
            descriptor = open_descriptor(f"{self._spool}/lines/{owner}.{getpid()}", _APPEND, 0o600)
            try:
                write(descriptor, records.encode("utf-8", "surrogateescape"))
            finally:
                close(descriptor)
        except OSError:
            pass  # the test run is over, or the disk is full; the child must not notice


def record_child(spool: str, owner: str, scope_arguments: tuple[str, list[str], list[str]]) -> None:
    """Start recording in a fresh interpreter."""
    scope, imports = Scope(*scope_arguments), Imports()
    stop: Callable[[], None]
    imports.start()
    if hasattr(sys, "monitoring"):
        from sbfl_fed.recording.monitoring import Monitor

        monitor = Monitor(scope)
        monitor.start()
        board, drain, stop = monitor.board, monitor.drain, monitor.stop
    elif sys.gettrace() is None:
        from sbfl_fed.recording.line_tracer import trace_lines

        board = Board()
        drain, stop = board.drain, lambda: sys.settrace(None)
        trace_lines(scope, board, imports)
    else:
        from sbfl_fed.recording.probes import Probes

        probes = Probes(scope, imports)
        probes.start()
        board, drain, stop = probes.board, probes.drain, probes.stop
    Child(spool, owner, scope, board, drain).start(imports)
    Launches(spool, lambda: owner).start(imports)
    atexit.register(stop)  # runs last, and before the interpreter takes apart what the callbacks use
