"""The experiments, cheapest and most decisive first, and running them on a red run."""

from collections.abc import Callable
from typing import NamedTuple

from sbfl_fed.experiments.alone import rerun_alone
from sbfl_fed.experiments.ask.experiment import ask_model
from sbfl_fed.experiments.clearing import name_what_is_left, unset_new_variables
from sbfl_fed.experiments.investigation import Alone, Investigation
from sbfl_fed.experiments.options import Options
from sbfl_fed.experiments.order.experiment import find_other_setters, find_polluters, find_skipped_setters
from sbfl_fed.experiments.patches import remove_patches
from sbfl_fed.experiments.repeat import repeat_suspicious, repeat_unexplained
from sbfl_fed.experiments.starting import worker_count
from sbfl_fed.experiments.ticker import Ticker
from sbfl_fed.experiments.undo.experiment import undo_edits
from sbfl_fed.progress import Status
from sbfl_fed.project.state import State
from sbfl_fed.rerun.budget import OutOfBudget
from sbfl_fed.rerun.engine import CannotRerun, Engine
from sbfl_fed.results import Ranking
from sbfl_fed.runs.run import Run
from sbfl_fed.wording import plural

MUTANT_SHARE = 0.85  # of the time that is left


class Experiment(NamedTuple):
    doing: str  # for the progress line
    run: Callable[[Investigation], None]
    needs_time: bool = True


def _undo_data_in_confinement(investigation: Investigation) -> None:
    """Undo the data and configuration that unconfined reruns leave alone, for tests that need no service."""
    engine = investigation.engine
    changed = {difference.change.name for difference in investigation.run.differences}
    if engine.setup.confined or not investigation.open_cases(Alone.FAILS) or changed <= investigation.undone_files:
        return
    with Engine(engine.setup._replace(confined=True), engine.budget, worker_count()) as confined:
        investigation.continue_on(confined, [rerun_alone, undo_edits])


def _rank_ahead(investigation: Investigation) -> None:
    """Start on the ranking that tracing will need. It can take seconds, and the next experiments leave a core idle."""
    cases = [case for case in investigation.cases if case.alone is Alone.FAILS and not case.is_collection]
    if any(case.cause is None for case in cases):
        investigation.rank_ahead(cases)


def _trace(investigation: Investigation) -> None:
    if any(case.cause and case.cause.kind in ("code", "edit") for case in investigation.cases):
        from sbfl_fed.experiments.trace.experiment import trace_failures  # it needs NumPy, which is slow to import

        trace_failures(investigation)


def _try_mutants(investigation: Investigation) -> None:
    """Try mutants, and keep back the time to read the values at whatever they put first."""
    if any(case.cause and case.cause.kind == "code" for case in investigation.cases):
        from sbfl_fed.experiments.mutation.experiment import try_mutants
        from sbfl_fed.experiments.trace.experiment import update_values

        with investigation.budget.share(MUTANT_SHARE if investigation.findings.traces else 1):
            try_mutants(investigation)
        update_values(investigation)


EXPERIMENTS = (
    Experiment("rerunning alone", rerun_alone),
    Experiment("repeating", repeat_suspicious),
    Experiment("looking for polluters", find_polluters),
    Experiment("looking for needed tests", find_skipped_setters),
    Experiment("undoing edits", undo_edits),
    Experiment("undoing data", _undo_data_in_confinement),
    Experiment("ranking", _rank_ahead),
    Experiment("unsetting variables", unset_new_variables),
    Experiment("looking for needed tests", find_other_setters),
    Experiment("repeating", repeat_unexplained),
    Experiment("ranking", name_what_is_left, needs_time=False),
    Experiment("tracing", _trace),
    Experiment("trying mutants", _try_mutants),
    Experiment("asking your model", ask_model, needs_time=False),
)


def run_experiments(
    run: Run, state: State, options: Options, engine: Engine, rank: Callable[[Run], Ranking], status: Status
) -> Run:
    """Return the run with what reruns show about its failures."""
    remove_patches(state)
    investigation, problem = Investigation(run, state, options, engine, rank), ""
    with Ticker(engine, status) as ticker:
        for experiment in EXPERIMENTS:
            if not experiment.needs_time or (engine.budget.left and not problem):
                ticker.doing = experiment.doing
                try:
                    experiment.run(investigation)
                except OutOfBudget:
                    continue
                except CannotRerun as error:
                    problem = str(error)
    notes = filter(None, [*investigation.notes, _why_cut_short(investigation, problem)])
    return run._replace(findings=investigation.findings._replace(notes=tuple(notes)))


def _why_cut_short(investigation: Investigation, problem: str) -> str:
    budget = investigation.budget
    left = [case for case in investigation.open_cases() if case.alone is not Alone.SET_ASIDE]
    if problem:
        return f"The tests cannot be rerun: {problem.rstrip('.')}."
    done = f"{plural(investigation.engine.trials, 'rerun')} in {budget.spent:.1f} s"
    if budget.interrupted:
        return f"Interrupted after {done}. This is what was known by then."
    if left or (not budget.left and any(not (case.cause and case.cause.verified) for case in investigation.cases)):
        unexplained = f", with {plural(len(left), 'test')} unexplained" if left else ""
        remedy = f"To allow more: `fedrak why --budget {budget.seconds * 4:g}`."
        return f"The budget ran out after {done}{unexplained}. {remedy}"
    return ""
