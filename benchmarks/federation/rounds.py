"""A federation without the network: the members' real releases, combined by the server's real rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sbfl_fed.federation.aggregation import RULES, Round
from sbfl_fed.federation.arrays import Floats, Named, to_lists
from sbfl_fed.federation.models.interface import FederatedModel, Records, held_back
from sbfl_fed.federation.privacy.releases import DEFAULT_EPSILON
from sbfl_fed.federation.protocol import Update
from sbfl_fed.federation.server.status import LEAST_COUNT

QUORUM = 3
NIGHTS = 10  # without privacy, members contribute every night


@dataclass(frozen=True)
class Setting:
    epsilon: float = DEFAULT_EPSILON
    nights: int = 1
    rule: str = "robust"
    hostile: bool = False  # whether a member that sends large, reversed gradients takes part in every version

    @property
    def title(self) -> str:
        nights = "1 night" if self.nights == 1 else f"{self.nights} nights"
        privacy = f"ε = {self.epsilon:g}" if math.isfinite(self.epsilon) else f"no privacy, {nights}"
        return f"`{self.rule}`, {privacy}{', one hostile member' if self.hostile else ''}"


OPEN = Setting(math.inf, NIGHTS)
PRIVACY = (OPEN, Setting(math.inf), Setting(), Setting(1.0))


def rule_settings() -> Iterator[Setting]:
    yield from (Setting(rule=rule) for rule in RULES if rule != "robust")
    yield from (Setting(rule=rule, hostile=True) for rule in ("robust", "mean", "median"))


def federate(
    model: FederatedModel, weights: Named, members: Sequence[Records], setting: Setting, rng: np.random.Generator
) -> Named:
    """The team's weights after its members' first releases, made in random order.

    Updates that never find a quorum stay unused, as on a real server. A team of two has a quorum of two.
    """
    version, waiting = 0, list[tuple[str, Update]]()
    for member in np.concatenate([rng.permutation(len(members)) for _ in range(setting.nights)]):
        chosen = ~held_back(members[member].marks)
        total, count = members[member].release(weights, chosen, setting.epsilon)
        if count < LEAST_COUNT[model.name]:
            continue
        epsilon = setting.epsilon if math.isfinite(setting.epsilon) else None
        update = Update(
            claim="0" * 32, model=model.name, version=version, epsilon=epsilon, count=count, total=to_lists(total)
        )
        waiting.append((str(member), update))
        if len(dict(waiting)) == min(QUORUM, len(members)):
            if setting.hostile:
                forged = to_lists({name: -1e5 * values / count for name, values in total.items()})
                waiting.append(("hostile", update.model_copy(update={"total": forged, "count": 1000, "epsilon": None})))
            weights = Round.gather(weights, version, waiting, model.descent).combine(setting.rule)
            version, waiting = version + 1, []
    return weights


def gain(scores: Floats, baseline: Floats, sizes: Floats) -> str:
    """The mean gain, with a 95% bootstrap interval over projects. Each project's score is a sum over `sizes` cases."""
    gains, drawn = scores - baseline, np.random.default_rng(0).integers(len(sizes), size=(5000, len(sizes)))
    low, high = np.quantile(gains[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [0.025, 0.975])
    return f"{gains.sum() / sizes.sum():+.4f} ({low:+.3f} to {high:+.3f})"
