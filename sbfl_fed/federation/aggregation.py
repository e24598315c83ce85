"""How members' updates become the team's next weights. Each rule is a row in `RULES`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sbfl_fed.federation.arrays import LARGEST_WEIGHT, Floats, Named, flatten, from_lists, unflatten
from sbfl_fed.federation.privacy.releases import COUNT_SHARE
from sbfl_fed.federation.protocol import Update


@dataclass(frozen=True)
class Descent:
    """What the rules need to know of a model."""

    clip: float  # the L1 bound on one fault's or one episode's gradient
    sensitivity: int  # in clipping bounds
    signal: float  # the usual size of one value in a member's true mean gradient
    step: Callable[[Named, Floats, int], Floats]  # weights, gradient and version give the next weights


def slowing(version: int) -> float:
    """The factor that shortens later steps, so that their noise averages out."""
    return 1 / math.sqrt(1 + version / 5)


@dataclass(frozen=True, eq=False)
class Round:
    """The waiting updates, as one row for each member, in order of first arrival."""

    layout: Named
    version: int
    descent: Descent
    gradients: Floats  # each member's mean gradient
    counts: Floats
    trust: Floats  # from 0 to 1: less for a stale gradient, and for one that is mostly noise

    @classmethod
    def gather(cls, weights: Named, version: int, updates: Sequence[tuple[str, Update]], descent: Descent) -> "Round":
        by_member: dict[str, list[Update]] = {}
        for member, update in updates:
            by_member.setdefault(member, []).append(update)
        merged = [merge(own, weights, version, descent) for own in by_member.values()]
        gradients, counts, trust = zip(*merged, strict=True)
        return cls(weights, version, descent, np.array(gradients), np.array(counts), np.array(trust))

    @property
    def weights(self) -> Floats:
        return flatten(self.layout, self.layout)

    def combine(self, rule: str) -> Named:
        """The next weights, scaled back into range where a rule, such as Eq. 21, lets them grow for ever."""
        combined = RULES[rule](self)
        combined /= max(1.0, np.abs(combined).max() / LARGEST_WEIGHT)
        return unflatten(combined.clip(-LARGEST_WEIGHT, LARGEST_WEIGHT), self.layout)

    def descend(self, gradient: Floats) -> Floats:
        """Takes one step, after clipping the gradient: whatever lies beyond the bound is noise or forgery."""
        excess = max(1.0, float(np.abs(gradient).sum()) / self.descent.clip)
        return self.descent.step(self.layout, gradient / excess, self.version)

    def member_weights(self) -> Floats:
        """The weights that each member would reach alone, which is what the paper's rules combine."""
        return np.array([self.descend(gradient) for gradient in self.trust[:, None] * self.gradients])

    def gradient_length(self) -> float:
        return float(np.linalg.norm(bounded_mean(self.trust[:, None] * self.gradients)))


def merge(updates: Sequence[Update], layout: Named, version: int, descent: Descent) -> tuple[Floats, float, float]:
    """One member's mean gradient, count and trust. However often it sends, a member counts once."""
    counts = np.array([update.count for update in updates], dtype=np.float64)
    total = np.sum([flatten(from_lists(update.total), layout) for update in updates], axis=0)
    epsilons = np.array([update.epsilon or math.inf for update in updates]) * (1 - COUNT_SHARE)
    noise = 2 * np.sum((descent.sensitivity * descent.clip / epsilons) ** 2) / counts.sum() ** 2
    # Polynomial staleness, as in FedAsync (Xie et al. 2019).
    freshness = np.average([(1 + version - update.version) ** -0.5 for update in updates], weights=counts)
    return total / counts.sum(), counts.sum(), freshness * descent.signal**2 / (descent.signal**2 + noise)


def bounded_mean(gradients: Floats) -> Floats:
    """The mean, after cutting each row to the median length. Of three members, the longest cannot set that length."""
    lengths = np.linalg.norm(gradients, axis=1)
    limit = np.sort(lengths)[(len(lengths) - 1) // 2]
    scales = limit / np.maximum(lengths, max(limit, 1e-300))
    return np.asarray(scales @ gradients / len(gradients))


def robust(round_: Round) -> Floats:
    """Counts each member once, weighted by trust, and cuts its gradient to the median length."""
    return round_.descend(bounded_mean(round_.trust[:, None] * round_.gradients))


def mean(round_: Round) -> Floats:
    """FedAvg (McMahan et al. 2017): weighted by the counts that members claim, so one of them can decide."""
    return round_.descend(round_.counts @ (round_.trust[:, None] * round_.gradients) / round_.counts.sum())


def median(round_: Round) -> Floats:
    """The median of each value (Yin et al. 2018). A feature that most members lack never moves."""
    return round_.descend(np.median(round_.trust[:, None] * round_.gradients, axis=0))


def paper_13(round_: Round) -> Floats:
    """FEDRak Eq. 13, for any number of members. The absolute value turns every negative weight positive."""
    return np.asarray(np.abs(round_.member_weights().mean(axis=0)))


def paper_21(round_: Round) -> Floats:
    """FEDRak Eq. 21: twice the first member's weights, plus half of the others' mean. They grow 2.5-fold a round."""
    first, *others = round_.member_weights()
    return np.asarray(2 * first + 0.5 * np.mean(others, axis=0) if others else first)  # Eq. 14 for a lone member


RULES: dict[str, Callable[[Round], Floats]] = {
    "robust": robust,
    "mean": mean,
    "median": median,
    "paper-13": paper_13,
    "paper-21": paper_21,
}
