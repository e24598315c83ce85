"""Tunes one project: gathers its faults, seeds more if there are few, and stores weights that prove better."""

from collections.abc import Sequence

from sbfl_fed.errors import FedrakError
from sbfl_fed.progress import Progress
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import project_weights, save_weights
from sbfl_fed.tuning.adoption import FEWEST_FAULTS, Trial, try_tuning
from sbfl_fed.tuning.faults import Fault, fault_from_run
from sbfl_fed.tuning.seeding import seed_faults
from sbfl_fed.tuning.store import load_faults

ENOUGH_KNOWN_FAULTS = 30
SEEDED_FAULTS = 60


def tune_project(
    state: State, seconds: float, pytest_arguments: Sequence[str], progress: Progress
) -> tuple[int, int, Trial]:
    """Returns the numbers of known and of seeded faults, and how the trial went."""
    weights, known = project_weights(state), load_faults(state)
    seeded = _seeded(state, seconds, pytest_arguments, progress) if seconds and len(known) < ENOUGH_KNOWN_FAULTS else []
    if len(known) + len(seeded) < FEWEST_FAULTS:
        raise FedrakError(
            f"tuning needs {FEWEST_FAULTS} faults, and there are {len(known)} known and {len(seeded)} seeded. "
            "Allow more --seconds, or go on fixing bugs with `pytest --fedrak`."
        )
    trial = try_tuning(weights.vector(NAMES), known, seeded, lambda done, total: progress("Fitting", done, total))
    if trial.is_better:
        state.create()
        save_weights(weights.with_vector(NAMES, trial.vector), state.ranking_weights)
    return len(known), len(seeded), trial


def _seeded(state: State, seconds: float, pytest_arguments: Sequence[str], progress: Progress) -> list[Fault]:
    mutants = seed_faults(
        state.root, SEEDED_FAULTS, seconds, pytest_arguments, lambda done: progress("Seeding", done, SEEDED_FAULTS)
    )
    faults: list[Fault | None] = []
    for run, file, line in mutants:
        progress("Reading mutants", len(faults), len(mutants))
        faults.append(fault_from_run(run, lambda at: at.file == file and at.line <= line <= at.end_line))  # noqa: B023
    return [fault for fault in faults if fault]
