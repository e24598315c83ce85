"""What every recorder does, and which one to use."""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Protocol

from sbfl_fed.errors import FedrakError
from sbfl_fed.recording.board import Board
from sbfl_fed.recording.imports import Imports
from sbfl_fed.recording.scope import Scope
from sbfl_fed.runs.hits import Hits


class Recorder(Protocol):
    """Marks the lines that run, in every thread. All recorders see the same statements."""

    board: Board

    def start(self) -> None:
        """Raises FedrakError if it cannot."""

    def stop(self) -> None: ...

    def drain(self) -> Hits:
        """The lines run since the last call, by absolute path."""

    def check(self) -> None:
        """Called between tests. Raises FedrakError if lines are being missed."""

    def forked(self) -> None:
        """Called in a forked child, where from now on every line must go through the board."""


class Watcher(Protocol):
    """Follows one test function line by line."""

    def watch(self, function: FunctionType, on_line: Callable[[int], None]) -> None: ...

    def unwatch(self) -> None: ...


def choose_recorder(name: str, scope: Scope, imports: Imports) -> tuple[Recorder, Watcher]:
    recorder: Recorder
    watcher: Watcher
    if sys.implementation.name != "cpython":
        raise FedrakError(f"recording needs CPython, and this is {sys.implementation.name}.")
    native = "monitoring" if hasattr(sys, "monitoring") else "probes"
    if name not in ("auto", "tracer", native):
        raise FedrakError(f"the {name} recorder does not work on this Python. Use {native}.")
    if native == "monitoring":
        from sbfl_fed.recording.monitoring import Monitor

        recorder = watcher = monitor = Monitor(scope)
        if name == "tracer":
            monitor.claim_tool()
    else:
        from sbfl_fed.recording.probes import Probes
        from sbfl_fed.recording.step_probes import StepProbes

        recorder, watcher = Probes(scope, imports), StepProbes()
    if name == "tracer":
        from sbfl_fed.recording.tracer import Tracer

        recorder = Tracer(scope, Board(), imports)
    return recorder, watcher
