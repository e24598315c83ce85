"""Do the percentages still hold for weights that tuning or a team has moved?

    python -m benchmarks.localization.nearby_weights RUNS OTHER_RUNS [--cache FOLDER]

Weights are trained on OTHER_RUNS, moved, and scored on bugs of RUNS that had no part in moving them.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.federation.rounds import Setting, federate
from benchmarks.localization.recorded_bugs import recorded_bugs
from benchmarks.script import parser_for, print_table
from sbfl_fed.federation.models.ranking import RANKING, Faults, named, signal_weights
from sbfl_fed.ranking.prior import calibrated
from sbfl_fed.ranking.weights import NEAR, load_weights
from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.tuning.batch import Batch
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import shares
from sbfl_fed.tuning.quality import reciprocal_ranks
from sbfl_fed.tuning.search import personalise
from sbfl_fed.tuning.training import Examples, train_weights

Trial = tuple[Values, Sequence[Fault]]  # weights, and the faults that score them


def by_project(folder: Path, cache: Path | None) -> list[list[Fault]]:
    projects: dict[str, list[Fault]] = {}
    for bug in recorded_bugs([folder]):
        if fault := bug.fault("plain", cache):
            projects.setdefault(bug.project, []).append(fault)
    return list(projects.values())


def ways_to_move(start: Values, projects: list[list[Fault]]) -> Iterator[tuple[str, list[Trial]]]:
    everything, rng = [fault for faults in projects for fault in faults], np.random.default_rng(0)

    def by_team(rule: str, half: int) -> Trial:
        members = [Faults(faults[1 - half :: 2]) for faults in projects]
        weights = federate(RANKING, named(start), members, Setting(rule=rule), rng)
        return signal_weights(weights), [fault for faults in projects for fault in faults[half::2]]

    def at_random(distance: float) -> Trial:
        direction = rng.normal(size=len(start)) * (start != 0)
        return start + distance * direction / np.linalg.norm(direction), everything

    yield "Not moved", [(start, everything)]
    halves = [(faults[1 - half :: 2], faults[half::2]) for faults in projects for half in (0, 1) if len(faults) > 1]
    yield "Tuned to a project", [(personalise(start, known), hidden) for known, hidden in halves]
    for rule in ("robust", "paper-13", "paper-21"):
        yield f"A team's, by `{rule}`", [by_team(rule, half) for half in (0, 1)]
    for distance in (NEAR, 2 * NEAR):
        yield "In a random direction", [at_random(distance) for _ in range(10)]


def measure(start: Values, trials: Sequence[Trial]) -> list[object]:
    calibration = load_weights().calibration["plain"]
    errors = [
        ((calibrated(shares(Batch([fault]), vector)[0], calibration) - fault.faulty) ** 2).sum()
        for vector, faults in trials
        for fault in faults
    ]
    ranks = np.concatenate([reciprocal_ranks(faults, vector) for vector, faults in trials])
    return [f"{max(np.linalg.norm(vector - start) for vector, _ in trials):,.1f}", ranks.mean(), np.mean(errors)]


def main() -> None:
    parser = parser_for(__doc__, "runs", "other_runs")
    parser.add_argument("--cache", type=Path, help="as for training.ranker")
    args = parser.parse_args()
    others = [fault for faults in by_project(args.other_runs, args.cache) for fault in faults]
    start = train_weights(Examples(others), search=False)
    ways = ways_to_move(start, by_project(args.runs, args.cache))
    rows = ([title, *measure(start, trials)] for title, trials in ways)
    print_table("With the shipped calibration", ("Weights", "Farthest", "MRR", "Squared error of the chances"), rows)


if __name__ == "__main__":
    main()
