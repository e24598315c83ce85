"""The ranking model in the federation: members send gradients of their faults, and personalise what comes back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from sbfl_fed.federation.aggregation import Descent, slowing
from sbfl_fed.federation.arrays import Floats, Named, flatten
from sbfl_fed.federation.models.interface import FederatedModel, Records, Sources
from sbfl_fed.federation.privacy.ledger import Chosen, Identities, Marks, mark_records
from sbfl_fed.federation.privacy.releases import Release, release_records, split_budget
from sbfl_fed.ranking.signals import FAMILIES, MUTANT_FAMILY, NAMES, in_families
from sbfl_fed.ranking.weights import MAX_WEIGHT, SHIPPED, load_weights, save_weights
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.gradient import fault_gradients
from sbfl_fed.tuning.quality import reciprocal_ranks
from sbfl_fed.tuning.search import personalise
from sbfl_fed.tuning.store import read_fault, stored_faults

CLIP = 1.0
SIGNAL = 0.15
FAMILY_RATE, SIGNAL_RATE = 4.0, 2.0
HALF_SPEED = 5.0  # the squared length of the weights at which steps are halved
JUDGING_FAULTS = 5
BATCH = 16
GAIN_CLIP = 0.5  # of one fault's difference in reciprocal rank

# Noise drowns a few faults' gradient if it is spread over every signal. So the team's model has one more weight for
# each family of signals, which moves the whole family, and a noised release speaks of those weights alone.
FAMILY_ROWS = {
    f"family:{family}": in_families(family) / math.sqrt(len(signals))
    for family, signals in FAMILIES.items()
    if family != MUTANT_FAMILY  # these are weighed only in runs with mutants, by weights that stay as shipped
}
SIGNAL_ROWS = {
    name: row for name, row in zip(NAMES, np.eye(len(NAMES)), strict=True) if not row @ in_families(MUTANT_FAMILY)
}


def named(vector: Floats) -> Named:
    """Builds the team's model from a vector of signal weights."""
    return dict(zip(NAMES, vector[:, None], strict=True)) | {name: np.zeros(1) for name in FAMILY_ROWS}


def signal_weights(weights: Named) -> Floats:
    """Each signal's weight, with its share of its family's."""
    vector: Floats = np.concatenate([weights[name] for name in NAMES])
    for name, row in FAMILY_ROWS.items():
        vector += weights[name] * row
    return vector


def start() -> Named:
    return named(load_weights().vector(NAMES))


def step(weights: Named, gradient: Floats, version: int) -> Floats:
    """Descends along the gradient, and less far the more trained the weights already are."""
    speed = slowing(version) / (1 + np.sum(signal_weights(weights) ** 2) / HALF_SPEED)
    rates = np.array([FAMILY_RATE if name in FAMILY_ROWS else SIGNAL_RATE for name in weights])
    return np.asarray(flatten(weights, weights) - speed * rates * gradient)


@dataclass(frozen=True, eq=False)
class Faults:
    faults: Sequence[Fault]

    @cached_property
    def marks(self) -> Marks:
        return mark_records(fault.id.encode() for fault in self.faults)

    @property
    def identities(self) -> Identities:
        return Identities.by_name(self.marks)

    def for_team(self, metrics: list[str]) -> "Faults":
        return self

    def release(self, weights: Named, chosen: Chosen, epsilon: float, count: int | None = None) -> tuple[Named, int]:
        rows = FAMILY_ROWS if math.isfinite(epsilon) else SIGNAL_ROWS
        vector = signal_weights(weights)
        gradients = [fault_gradients([fault], vector)[0] for fault in compress(self.faults, chosen)]
        by_name = np.reshape(gradients, (-1, len(NAMES))) @ np.array(list(rows.values())).T
        release = release_records(by_name, CLIP, split_budget(len(gradients), epsilon, count))
        return dict(zip(rows, release.total[:, None], strict=True)), release.count

    def release_gain(self, weights: Named, chosen: Chosen, epsilon: float, count: int | None = None) -> Release:
        team, shipped = signal_weights(weights), signal_weights(start())
        gains = [reciprocal_ranks([f], team) - reciprocal_ranks([f], shipped) for f in compress(self.faults, chosen)]
        return release_records(np.reshape(gains, (-1, 1)), GAIN_CLIP, split_budget(len(gains), epsilon, count))

    def personalise(self, weights: Named, chosen: Chosen) -> Named:
        faults = list(compress(self.faults, chosen))
        return named(personalise(signal_weights(weights), faults)) if faults else weights

    def suffice(self, chosen: Chosen) -> bool:
        return bool(chosen.sum() >= JUDGING_FAULTS)

    def quality(self, path: Path | None, chosen: Chosen) -> float:
        if not chosen.any():
            return math.nan
        vector = load_weights(path or SHIPPED).vector(NAMES)
        return float(reciprocal_ranks(list(compress(self.faults, chosen)), vector).mean())


def gather(sources: Sources) -> Records:
    """Reads every stored fault. Having none is no reason to act differently, or the server could tell."""
    distinct = {fault.id: fault for fault in map(read_fault, stored_faults(sources.state))}
    return Faults(list(distinct.values()))


def write(weights: Named, path: Path) -> None:
    save_weights(load_weights().with_vector(NAMES, signal_weights(weights).clip(-MAX_WEIGHT, MAX_WEIGHT)), path)


RANKING = FederatedModel(
    name="ranking",
    noun="fault",
    describe=lambda count: "one sum of gradients",
    measure="mean reciprocal rank",
    batch=BATCH,
    gain_sensitivity=GAIN_CLIP,
    descent=Descent(CLIP, 1, SIGNAL, step),
    start=start,
    gather=gather,
    path=lambda state: state.ranking_weights,
    write=write,
    is_modest=lambda path: load_weights(path).is_near(load_weights()),
)
