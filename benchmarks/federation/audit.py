"""Audits the privacy of releases on neighbouring data sets: `python -m benchmarks.federation.audit`.

Each audit releases two data sets that differ in one record many times, and guesses which was which. How often the
guess is right gives a lower bound on the true ε (Jagielski et al. 2020). A bound above the stated ε would be a fault.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import stats

from benchmarks.script import parser_for
from sbfl_fed.federation.privacy.laplace import Floats, Integers
from sbfl_fed.federation.privacy.releases import DEFAULT_EPSILON, release_episodes, release_records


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
        release = release_records(np.array(gradients), 1.0, epsilon)
        return bool(release.total[0] >= 1 and release.count >= 21)

    others = [[0.0]] * 20
    return lower_bound(lambda: guess([*others, [1000.0]]), lambda: guess(others), trials, confidence)


def audit_episodes(epsilon: float, trials: int, confidence: float) -> float:
    """The extra row turns its whole episode's gradient round, which is the most that ranks or a support set can do."""

    def guess(rows: int) -> bool:
        def gradients_of(episodes: list[Integers]) -> Floats:
            return np.array([[1000.0 if 64 in episode else -1000.0] for episode in episodes])

        release = release_episodes(rows, gradients_of, 16, 100, 1.0, epsilon)
        return bool(release.total[0] >= 2 - release.count and release.count >= 5)

    return lower_bound(lambda: guess(65), lambda: guess(64), trials, confidence)


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    for audit in (audit_records, audit_episodes):
        print(f"{audit.__name__}: stated {DEFAULT_EPSILON}, at least {audit(DEFAULT_EPSILON, 20_000, 0.99):.2f}")
