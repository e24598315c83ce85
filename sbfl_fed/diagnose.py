"""The whole way from a finished run to a result. The plugin, the commands and the API all come through here.

A green run must stay cheap, so whatever needs NumPy is imported when it is first used.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from sbfl_fed.progress import Status, silent
from sbfl_fed.project.settings import Settings
from sbfl_fed.project.state import State
from sbfl_fed.runs.history import History, WasDue
from sbfl_fed.runs.run import Run
from sbfl_fed.runtime import ready_for_numpy

if TYPE_CHECKING:
    from sbfl_fed.results import Ranking
    from sbfl_fed.spectra.importers.loaded import Loaded


def conclude(
    run: Run,
    state: State,
    settings: Settings,
    was_due: WasDue,
    experiment: Callable[[Run], Run] | None = None,
    status: Status = silent,
) -> Run:
    """Relate a fresh run to earlier ones, experiment on it if asked, save it, and learn from any fix."""
    if not any(result.outcome in ("passed", "failed") for result in run.results):
        return run
    history = History(state)
    if history.is_slow_for(run):
        status("saving the run...")
    unfixed = history.unfixed_run()
    run = history.relate(run, was_due, settings.since)
    if experiment and run.failing:
        run = experiment(run)
    try:
        history.save(run)
        return _learn_from_fix(unfixed, run, state) if unfixed else run
    except OSError as error:
        return run.noted(f"This run was not saved in {state.folder}: {error.strerror}.")


def diagnose(loaded: Loaded, formula: str, tests: Collection[str] = ()) -> Ranking:
    """Group the failures by cause and rank their suspects, with the project's weights."""
    with ready_for_numpy():
        from sbfl_fed.localize import localize
        from sbfl_fed.ranking.weights import weights_or_shipped

        weights, notes = weights_or_shipped(State(loaded.root))
        ranking = localize(loaded, formula, tests, weights)
    return ranking._replace(notes=[*ranking.notes, *notes])


def _learn_from_fix(red: Run, run: Run, state: State) -> Run:
    from sbfl_fed.runs.fixes import find_fix

    if fix := find_fix(red, run):
        with ready_for_numpy():
            from sbfl_fed.tuning.labelling import learn_from_fix

            if learn_from_fix(state, red, fix):
                file, line = min(fix.statements)
                remedy = "If the fault was elsewhere, use `fedrak confirm`."
                return run.noted(f"Learned from the fix at {file}:{line}. {remedy}")
    return run
