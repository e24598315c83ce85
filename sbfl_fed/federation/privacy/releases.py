"""The two ways in which records become something that may leave. Each costs a record `epsilon`, once."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sbfl_fed.federation.privacy.laplace import Floats, Integers, noised_count, noised_sum

DEFAULT_EPSILON = 4.2  # the value in the ECFML paper
COUNT_SHARE = 0.1  # of ε, spent on the number of records


@dataclass(frozen=True)
class Release:
    """A noised sum of clipped gradients, and about how many were added up."""

    total: Floats
    count: int


def release_records(gradients: Floats, clip: float, epsilon: float) -> Release:
    """For records that stand alone, such as faults: row `i` of `gradients` depends on record `i` and on no other."""
    return Release(
        noised_sum(gradients, clip, epsilon * (1 - COUNT_SHARE)), noised_count(len(gradients), epsilon * COUNT_SHARE)
    )


def release_episodes(
    rows: int, gradients_of: Callable[[list[Integers]], Floats], size: int, most: int, clip: float, epsilon: float
) -> Release:
    """For rows that affect each other, through ranks, column statistics and support sets.

    The rows are dealt into episodes of about `size` rows, or into `most` larger ones. `gradients_of` gives a gradient
    for each episode from that episode's rows alone, so adding, removing or changing a row changes one gradient only.
    """
    episodes = min(most, math.ceil(noised_count(rows, epsilon * COUNT_SHARE) / size))
    gradients = gradients_of(deal(rows, episodes, np.random.default_rng()))
    return Release(noised_sum(gradients, clip, epsilon * (1 - COUNT_SHARE), sensitivity=2), episodes)


def deal(rows: int, episodes: int, rng: np.random.Generator) -> list[Integers]:
    """Each row picks its episode by itself. Equal shares would let one row push others into another episode."""
    shuffled = rng.permutation(rows)
    sizes = rng.multinomial(rows, np.full(episodes, 1 / episodes))
    return np.split(shuffled, np.cumsum(sizes)[:-1])
