"""The whole way from a finished run to a result. The plugin, the commands and the API all come through here.

A green run must stay cheap, so whatever needs NumPy is imported when it is first used.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from sbfl_fed.errors import InputError
from sbfl_fed.progress import Status, silent
from sbfl_fed.project.settings import Settings
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.history import History, WasDue
from sbfl_fed.runs.run import Run
from sbfl_fed.runtime import ready_for_numpy

if TYPE_CHECKING:
    from sbfl_fed.experiments.options import Options
    from sbfl_fed.rerun.budget import Budget
    from sbfl_fed.rerun.connection import Connection
    from sbfl_fed.results import Ranking
    from sbfl_fed.spectra.importers.loaded import Loaded


def conclude(
    run: Run,
    state: State,
    settings: Settings,
    was_due: WasDue,
    add_findings: Callable[[Run], Run] | None = None,
    status: Status = silent,
) -> Run:
    """Relate a fresh run to earlier ones, save it, learn from any fix, and experiment on it if asked."""
    if not any(result.outcome in ("passed", "failed") for result in run.results):
        return run
    history = History(state)
    if history.is_slow_for(run):
        status("saving the run...")
    unfixed = history.unfixed_run()
    run = history.relate(run, was_due, settings.since)
    try:
        history.save(run)
        run = _learn_from_fixes(unfixed, run, state) if unfixed else run
    except OSError as error:
        run = run.noted(f"This run was not saved in {state.folder}: {error.strerror}.")
    return _keep_findings(add_findings(run), state) if add_findings and run.failing else run


def why(state: State, options: Options, budget: Budget, status: Status = silent) -> Run:
    """Experiment on the project's last red run, unless the project has moved on since."""
    from sbfl_fed.experiments.starting import obstacle_to_reruns

    if not state.last_run.exists():
        raise InputError(f"there is no saved run at {state.last_run}. Run `pytest --fedrak` first.")
    run = load_run(state.last_run)
    if run.still_failing and not run.failing:
        run = History(state).unfixed_run() or run
    if not run.failing:
        return run
    if obstacle := obstacle_to_reruns(run, state):
        return run._replace(findings=Findings(notes=(obstacle,)))
    findings = experiment(run, state, options, budget, status).findings
    return _keep_findings(run._replace(findings=findings.beside(run.findings) if options.tests else findings), state)


def experiment(
    run: Run, state: State, options: Options, budget: Budget, status: Status, finished: Sequence[Connection] = ()
) -> Run:
    """Rerun a red run's failing tests, and return it with what that showed."""
    from sbfl_fed.experiments.starting import engine_for
    from sbfl_fed.spectra.importers.loaded import Loaded

    def rank(so_far: Run) -> Ranking:
        return diagnose(Loaded(so_far, state.root), "fedrak")

    with engine_for(run, state, options, budget, finished) as engine:
        from sbfl_fed.experiments.table import run_experiments  # while the workers start

        return run_experiments(run, state, options, engine, rank, status)


def diagnose(loaded: Loaded, formula: str, tests: Collection[str] = ()) -> Ranking:
    """Group the failures by cause and rank their suspects, with the project's weights."""
    with ready_for_numpy():
        from sbfl_fed.localize import localize
        from sbfl_fed.ranking.weights import weights_or_shipped

        weights, notes = weights_or_shipped(State(loaded.root))
        ranking = localize(loaded, formula, tests, weights)

    def pages() -> list[str]:
        from sbfl_fed.experiments.ask.questions import Questions

        if not isinstance(loaded.data, Run):
            return []
        questions = Questions(loaded.data, State(loaded.root), tests)
        return [questions.page(group) for group in questions.groups]

    return ranking._replace(notes=[*ranking.notes, *notes], pages=pages)


def _keep_findings(red: Run, state: State) -> Run:
    history = History(state)
    with suppress(OSError):  # they are still reported
        history.save_findings(red)
    return history.conceal(red)


def _learn_from_fixes(red: Run, run: Run, state: State) -> Run:
    from sbfl_fed.runs.fixes import find_fixes

    for fix in find_fixes(red, run, state.root):
        with ready_for_numpy():
            from sbfl_fed.tuning.labelling import learn_from_fix

            if learn_from_fix(state, red, fix):
                file, line = min(fix.statements)
                remedy = "If the fault was elsewhere, use `fedrak confirm`."
                run = run.noted(f"Learned from the fix at {file}:{line}. {remedy}")
    return run
