"""The ways in which records become something that may leave. docs/reference/privacy.md has the proofs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sbfl_fed.federation.arrays import Floats
from sbfl_fed.federation.privacy.laplace import Integers, noised_count, noised_sum

DEFAULT_EPSILON = 4.2  # the value in the ECFML paper
COUNT_SHARE = 0.1  # of ε, spent on the number of records; as much again on the threshold, where there is one


@dataclass(frozen=True)
class Release:
    """A noised sum, and about how many terms were added up."""

    total: Floats
    count: int


@dataclass(frozen=True)
class Budget:
    """What a release starts from: the noised number of its records, and the ε that counting them has left."""

    count: int
    epsilon: float


def batch_threshold(batch: int, epsilon: float) -> int:
    """About how many records make a release. More noise takes more of them."""
    return math.ceil(batch * max(1.0, DEFAULT_EPSILON / epsilon))


def draw_threshold_noise(epsilon: float) -> int:
    return noised_count(0, epsilon * COUNT_SHARE)


def ready_count(waiting: int, batch: int, threshold_noise: int, epsilon: float) -> int | None:
    """The noised number of waiting records if they are enough for a release, and otherwise None.

    This is the sparse vector technique, with the gap to the threshold as the count (Ding et al. 2019). Asking on any
    number of visits costs two count shares in all, provided that `threshold_noise` is kept until the answer is a count.
    """
    count = noised_count(waiting, epsilon * COUNT_SHARE) - threshold_noise
    return count if count >= batch_threshold(batch, epsilon) else None


def split_budget(records: int, epsilon: float, count: int | None = None) -> Budget:
    """Counts the records with noise, unless `ready_count` has given `count`, and takes the cost out of ε."""
    if count is None:
        return Budget(max(1, noised_count(records, epsilon * COUNT_SHARE)), epsilon * (1 - COUNT_SHARE))
    return Budget(count, epsilon * (1 - 2 * COUNT_SHARE))


def release_records(values: Floats, clip: float, budget: Budget) -> Release:
    """Sums records that stand alone, such as faults: row `i` of `values` depends on record `i` and on no other."""
    return Release(noised_sum(values, clip, budget.epsilon), budget.count)


def release_episodes(
    rows: int, values_of: Callable[[list[Integers]], Floats], size: int, most: int, clip: float, budget: Budget
) -> Release:
    """Sums over rows that affect each other, through ranks, column statistics and support sets.

    The rows are dealt into episodes of about `size` rows, or into `most` larger ones. `values_of` gives a vector for
    each episode from that episode's rows alone, so adding, removing or changing a row changes one vector only.
    """
    episodes = min(most, math.ceil(budget.count / size))
    values = values_of(deal(rows, episodes, np.random.default_rng()))
    return Release(noised_sum(values, clip, budget.epsilon, sensitivity=2), episodes)


def deal(rows: int, episodes: int, rng: np.random.Generator) -> list[Integers]:
    """Puts each row in an episode at random. Equal shares would let one row push others into another episode."""
    shuffled = rng.permutation(rows)
    sizes = rng.multinomial(rows, np.full(episodes, 1 / episodes))
    return np.split(shuffled, np.cumsum(sizes)[:-1])
