"""Audits the privacy of releases on neighbouring data sets: `python -m benchmarks.federation.audit`.

Each audit releases two data sets that differ in one record many times, and guesses which was which. How often the
guess is right gives a lower bound on the true ε (Jagielski et al. 2020). A bound above the stated ε would be a fault.
"""

import math
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats

from benchmarks.script import parser_for
from sbfl_fed.federation.arrays import Floats, to_lists
from sbfl_fed.federation.member.exchange import Exchange
from sbfl_fed.federation.member.folder import LastVisit
from sbfl_fed.federation.member.joining import expected_offer, gather_all
from sbfl_fed.federation.models import team_model
from sbfl_fed.federation.models.interface import Sources, held_back
from sbfl_fed.federation.models.rows import mark_texts
from sbfl_fed.federation.privacy.laplace import Integers
from sbfl_fed.federation.privacy.ledger import Ledger
from sbfl_fed.federation.privacy.releases import (
    DEFAULT_EPSILON,
    batch_threshold,
    draw_threshold_noise,
    ready_count,
    release_episodes,
    release_records,
    split_budget,
)
from sbfl_fed.federation.privacy.voting import release_votes
from sbfl_fed.federation.protocol import TeamModel
from sbfl_fed.project.state import State


def lower_bound(
    guess_with: Callable[[], bool], guess_without: Callable[[], bool], trials: int, confidence: float
) -> float:
    """The log of the ratio of true to false alarms, each at the cautious end of its Clopper-Pearson interval."""
    true, false = (
        stats.binomtest(sum(guess() for _ in range(trials)), trials).proportion_ci(confidence)
        for guess in (guess_with, guess_without)
    )
    return math.log(max(true.low, 1e-12) / false.high)


def audit_records(epsilon: float, trials: int, confidence: float) -> float:
    """The extra fault has a gradient a thousand times the clipping bound."""

    def guess(gradients: list[list[float]]) -> bool:
        release = release_records(np.array(gradients), 1.0, split_budget(len(gradients), epsilon))
        return bool(release.total[0] >= 1 and release.count >= 21)

    others = [[0.0]] * 20
    return lower_bound(lambda: guess([*others, [1000.0]]), lambda: guess(others), trials, confidence)


def audit_episodes(epsilon: float, trials: int, confidence: float) -> float:
    """The extra row turns its whole episode's gradient round, which is the most that ranks or a support set can do."""

    def guess(rows: int) -> bool:
        def gradients_of(episodes: list[Integers]) -> Floats:
            return np.array([[1000.0 if 64 in episode else -1000.0] for episode in episodes])

        release = release_episodes(rows, gradients_of, 16, 100, 1.0, split_budget(rows, epsilon))
        return bool(release.total[0] >= 2 - release.count and release.count >= 5)

    return lower_bound(lambda: guess(65), lambda: guess(64), trials, confidence)


def audit_votes(epsilon: float, trials: int, confidence: float) -> float:
    """The extra row is defective. It raises the first column's score and lowers the second's, both as far as it can."""
    clean = np.tile(np.arange(20.0)[:, None], 2)
    values, labels = np.vstack([[9.5, 99.0], clean]), np.array([1.0] + [0.0] * 20)

    def guess(values: Floats, labels: Floats) -> bool:
        release = release_votes(values, labels, split_budget(len(values), epsilon))
        return bool(release.total[0] >= 0.99 * release.count)

    with_extra = np.vstack([values, [99.0, -1.0]]), np.append(labels, 1.0)
    return lower_bound(lambda: guess(*with_extra), lambda: guess(values, labels), trials, confidence)


def audit_threshold(epsilon: float, trials: int, confidence: float) -> float:
    """The extra fault brings the waiting ones up to the threshold. The guess is from the timing, count and sum."""
    threshold = batch_threshold(16, epsilon)

    def guess(gradients: list[list[float]]) -> bool:
        noised = ready_count(len(gradients), 16, draw_threshold_noise(epsilon), epsilon)
        if noised is None:
            return False
        release = release_records(np.array(gradients), 1.0, split_budget(len(gradients), epsilon, noised))
        return bool(release.total[0] >= 1)

    others = [[0.0]] * (threshold - 1)
    return lower_bound(lambda: guess([*others, [1000.0]]), lambda: guess(others), trials, confidence)


def audit_table(epsilon: float, trials: int, confidence: float) -> float:
    """From a CSV file to the payload of `join --first`. The extra row is the table's only defective one."""
    secret = next(name for number in count() if not held_back(mark_texts([name := f"secret{number}.py"]))[0])
    metrics = ["reach", "depth"]
    weights = to_lists(team_model("defect", metrics).start())
    offered = TeamModel(version=0, weights=weights, waiting_for=3, metrics=metrics)
    last = LastVisit(team="", models={"defect": offered}, declined={})

    def guesser(extra_line: str) -> Callable[[], bool]:
        with TemporaryDirectory() as folder:
            table = Path(folder, "table.csv")
            lines = "".join(f"m{number}.py,{number * 7 % 40 + 10},{number * 3 % 40 + 10},N\n" for number in range(40))
            table.write_text(f"name,reach,depth,defective\n{lines}{extra_line}")
            records = {"defect": gather_all(Sources(State(Path(folder)), table))["defect"]}

        def guess() -> bool:
            exchange = Exchange(Ledger(Path(), {}), records, epsilon, lambda line: None, first=True)
            exchange.draft(expected_offer(exchange.ledger, last))
            return any(
                update.total["metric:depth"][0] - update.total["metric:reach"][0] >= 0.99 * update.count
                for update in exchange.updates().updates
            )

        return guess

    return lower_bound(guesser(f"{secret},99,1,Y\n"), guesser(""), trials, confidence)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    options = parser.parse_args()
    for audit in (audit_records, audit_episodes, audit_votes, audit_threshold, audit_table):
        bound = audit(DEFAULT_EPSILON, options.trials, 0.99)
        print(f"{audit.__name__}: stated {DEFAULT_EPSILON}, at least {bound:.2f}", flush=True)
