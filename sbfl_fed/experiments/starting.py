"""Starts reruns of a saved run, if they would still say anything about it."""

from collections.abc import Sequence

from sbfl_fed.experiments.options import Options
from sbfl_fed.project.secrets import unmask
from sbfl_fed.project.state import State
from sbfl_fed.rerun.budget import Budget
from sbfl_fed.rerun.connection import Connection
from sbfl_fed.rerun.engine import Engine
from sbfl_fed.rerun.messages import Setup
from sbfl_fed.runs.drift import drift
from sbfl_fed.runs.run import Run
from sbfl_fed.runtime import core_count
from sbfl_fed.wording import first_few

MAX_WORKERS = 8
MAX_NAMED = 5
REMEDY = "Run `pytest --fedrak` again, and then `fedrak why`."


def obstacle_to_reruns(run: Run, state: State) -> str | None:
    """Say why nothing can be verified against this run, or return None."""
    if run.invocation is None:
        return f"Nothing was rerun: an older fedrak saved this run, without pytest's arguments. {REMEDY}"
    if changed := drift(run, state):
        names = first_few(changed, MAX_NAMED)
        return f"Nothing was rerun or verified, because of changes since the run: {names}. {REMEDY}"
    if any("<secret:" in unmask(word) for word in run.invocation.arguments):
        return f"Nothing was rerun: a secret variable among pytest's arguments is no longer set. {REMEDY}"
    return None


def engine_for(run: Run, state: State, options: Options, budget: Budget, finished: Sequence[Connection]) -> Engine:
    """An engine that starts pytest as the run did. `finished` are forks of the pytest that made it."""
    assert run.invocation
    seeds = [f"{flag}={value}" for flag, value in run.invocation.options]
    setup = Setup(
        root=str(state.root),
        folder=str((state.root / run.invocation.folder).resolve()),
        arguments=[*seeds, *map(unmask, run.invocation.arguments)],
        as_module=run.invocation.as_module,
        files=sorted({*run.sources, *run.test_sources, *(each.change.name for each in run.differences)}),
        confined=not options.unconfined,
        flags=run.invocation.flags,
    )
    workers = 1 if options.unconfined else worker_count()  # two at once would share the user's database
    return Engine(setup, budget, workers, finished)


def worker_count() -> int:
    return min(core_count(), MAX_WORKERS)
