"""Probes a finished session's failures, showing progress."""

import time
from functools import partial
from typing import Any

import pytest

from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings
from sbfl_fed.project.state import State
from sbfl_fed.spectra.run import Run
from sbfl_fed_pytest.guard import Guard

REDRAW_SECONDS = 0.1


def deepen(session: pytest.Session, layout: Layout, settings: Settings, run: Run) -> Run:
    """If probing goes wrong, the run is still ranked without it."""
    end = time.monotonic() + settings.budget  # importing NumPy counts too
    progress, guard = _Progress(session.config.pluginmanager.get_plugin("terminalreporter")), Guard()
    try:
        with guard:
            from sbfl_fed.mutation.probing import probe_run
            from sbfl_fed.ranking.weights import project_weights
            from sbfl_fed_pytest.deep.launch import launcher_for

            progress.show(0, settings.budget)
            launchers = partial(launcher_for, session, layout, settings.budget)
            return probe_run(run, project_weights(State(layout.root)), settings.budget, end, launchers, progress.show)
    except KeyboardInterrupt:
        guard.problem = "interrupted."
    finally:
        progress.clear()
    return run._replace(notes=[*run.notes, f"Nothing was probed: {guard.problem}"])


class _Progress:
    """One line that is redrawn on a terminal. A log gets the summary alone."""

    def __init__(self, reporter: Any) -> None:
        self._reporter = reporter if reporter and reporter.isatty else None
        self._due, self._width = 0.0, 0

    def show(self, mutants: int, seconds_left: float) -> None:
        if self._reporter and time.monotonic() >= self._due:
            self._due = time.monotonic() + REDRAW_SECONDS
            self._draw(f"fedrak: probing, {mutants:,} mutants, {max(seconds_left, 0):.0f} s left (Ctrl-C ranks now)")

    def clear(self) -> None:
        self._draw("")

    def _draw(self, text: str) -> None:
        if self._reporter:
            self._reporter.write(f"\r{text.ljust(self._width)}\r", flush=True)
            self._width = len(text)
