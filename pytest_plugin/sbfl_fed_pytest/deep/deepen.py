"""Probes a finished session's failures, showing progress."""

import time
from functools import partial

import pytest

from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings
from sbfl_fed.project.state import State
from sbfl_fed.runs.run import Run
from sbfl_fed.runtime import ready_for_numpy
from sbfl_fed.wording import plural
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.status import StatusLine


def deepen(session: pytest.Session, layout: Layout, settings: Settings, status: StatusLine, run: Run) -> Run:
    """If probing goes wrong, the run is still ranked without it."""
    end = time.monotonic() + settings.budget  # importing NumPy counts too
    guard = Guard()

    def show(mutants: int, seconds_left: float) -> None:
        status.show(f"probing, {plural(mutants, 'mutant')}, {max(seconds_left, 0):.0f} s left (Ctrl-C ranks now)")

    status.clear()
    try:
        with guard, ready_for_numpy():
            from sbfl_fed.experiments.mutation.probing import probe_run
            from sbfl_fed.ranking.weights import project_weights
            from sbfl_fed_pytest.deep.launch import launcher_for

            show(0, settings.budget)
            launchers = partial(launcher_for, session, layout, settings.budget)
            return probe_run(run, project_weights(State(layout.root)), settings.budget, end, launchers, show)
    except KeyboardInterrupt:
        guard.problem = "interrupted."
    finally:
        status.clear()
    return run._replace(notes=[*run.notes, f"Nothing was probed: {guard.problem}"])
