"""What every recorder does, and which one to use."""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Protocol

from sbfl_fed.errors import FedrakError
from sbfl_fed.project.product_code import ProductCode
from sbfl_fed.recording.imports import ImportEvents
from sbfl_fed.recording.line_table import LineTable
from sbfl_fed.runs.hits import Hits


class Recorder(Protocol):
    """Marks the lines of product code that run, in every thread."""

    table: LineTable

    def start(self) -> None:
        """Raises FedrakError if it cannot."""

    def stop(self) -> None: ...

    def drain(self) -> Hits:
        """Take the lines run since the last call."""

    def check(self) -> None:
        """Raise FedrakError if lines are being missed. Called between tests."""

    def forked(self) -> None:
        """Send every line through the table from now on. Called in a forked child."""


class StepFollower(Protocol):
    """Follows one test function line by line."""

    def follow(self, function: FunctionType, on_line: Callable[[int], None]) -> bool:
        """Call `on_line` before each line of `function`. Returns False if this function cannot be followed."""

    def unfollow(self) -> None: ...


def choose_recorder(name: str, product: ProductCode, imports: ImportEvents) -> tuple[Recorder, StepFollower]:
    recorder: Recorder
    follower: StepFollower
    if sys.implementation.name != "cpython":
        raise FedrakError(f"recording needs CPython, and this is {sys.implementation.name}.")
    native = "monitoring" if hasattr(sys, "monitoring") else "probes"
    if name not in ("auto", "tracer", native):
        raise FedrakError(f"the {name} recorder does not work on this Python. Use {native}.")
    if native == "monitoring":
        from sbfl_fed.recording.monitoring import Monitor

        recorder = follower = monitor = Monitor(product)
        if name == "tracer":
            monitor.claim_tool()
    else:
        from sbfl_fed.recording.probes import Probes
        from sbfl_fed.recording.step_probes import StepProbes

        recorder = probes = Probes(product, imports)
        follower = StepProbes(product, probes.cache)
    if name == "tracer":
        from sbfl_fed.recording.tracer import Tracer

        recorder = Tracer(product, LineTable(), imports)
    return recorder, follower
