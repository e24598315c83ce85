"""The weights of the prior ρ: the shipped ones, or those that a project has tuned or received."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import read_document, write_document
from sbfl_fed.project.state import State
from sbfl_fed.spectra.spectrum import Values

FORMAT = 1
SHIPPED = Path(__file__).with_name("weights.json")
MAX_WEIGHT = 1000.0
RENAMED = {"probed": "mutated"}  # signals as earlier versions stored them
NEAR = 2.0  # within this distance of the shipped weights, their calibration holds: see docs/results/ranking.md


class Weights(NamedTuple):
    """A signal that is not named weighs 0, so `Weights()` is untrained and ranks exactly as Ochiai does."""

    signals: Mapping[str, float] = {}
    deep: Mapping[str, float] = {}  # added to `signals` for a run in which mutants were tried
    calibration: Mapping[str, Sequence[float]] = {}  # sharpness and total, for "plain", "edited" and "deep" runs
    trained_on: Sequence[str] = ()

    def vector(self, names: Sequence[str], *, deep: bool = False) -> Values:
        """List the weights of these signals. With `deep`, those for a run in which mutants were tried."""
        added = self.deep if deep else {}
        return np.array([self.signals.get(name, 0.0) + added.get(name, 0.0) for name in names], float)

    def is_near(self, other: "Weights") -> bool:
        names = list({*self.signals, *other.signals})
        return math.dist(self.vector(names), other.vector(names)) <= NEAR

    def with_vector(self, names: Sequence[str], vector: Values) -> "Weights":
        """Replace these signals' weights, and drop the calibration, which no longer holds."""
        changed = {name: round(value, 4) for name, value in zip(names, vector.tolist(), strict=True)}
        signals = {name: value for name, value in {**self.signals, **changed}.items() if value}
        return self._replace(signals=signals, calibration={})


def load_weights(path: Path = SHIPPED) -> Weights:
    document = read_document(path, FORMAT)
    try:
        return Weights(
            signals=_by_signal(document["signals"]),
            deep=_by_signal(document["deep"]),
            calibration={kind: (_number(a), _number(b)) for kind, (a, b) in document["calibration"].items()},
            trained_on=list(map(str, document["trained_on"])),
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} does not hold ranking weights ({error}). Delete it to use the default.") from error


def save_weights(weights: Weights, path: Path) -> None:
    write_document(path, FORMAT, weights._asdict())


def project_weights(state: State) -> Weights:
    """Load the project's own weights, or else the shipped ones, whose calibration holds for any near them."""
    shipped = load_weights()
    own = load_weights(state.ranking_weights) if state.ranking_weights.exists() else shipped
    return own._replace(calibration=shipped.calibration) if not own.calibration and own.is_near(shipped) else own


def weights_or_shipped(state: State) -> tuple[Weights, list[str]]:
    """The project's weights; or, if they cannot be read, the shipped ones and a note that says why."""
    try:
        return project_weights(state), []
    except (InputError, OSError) as error:
        return load_weights(), [f"The default weights were used: {error}"]


def _by_signal(stored: Mapping[str, Any]) -> dict[str, float]:
    return {RENAMED.get(name, name): _number(value) for name, value in stored.items()}


def _number(value: Any) -> float:
    if not math.isfinite(value) or abs(value) > MAX_WEIGHT:
        raise ValueError(f"{value} is out of range")
    return float(value)
