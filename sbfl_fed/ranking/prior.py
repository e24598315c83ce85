"""FEDRak's score, ρ(v) × Ochiai (Eq. 7), where log ρ is a weighted sum of a statement's signals."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.signals import FAMILIES, INHERITED, NAMES, SIGNALS, measure_signals
from sbfl_fed.ranking.suspects import Scored
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.results import Contribution
from sbfl_fed.spectra.spectrum import Values

MAX_REASONS = 3
MIN_REASON = 0.15  # in log-odds, over a typical rival
MIN_VALUE = 0.3
MIN_EFFECT = 0.005
CONSTANT, CHANGED = NAMES.index("constant"), NAMES.index("changed")


def score_with_prior(evidence: Evidence, weights: Weights) -> Scored:
    """Scores are divided by their sum, so each is a statement's share of the suspicion."""
    deep = bool(evidence.recording and evidence.recording.run.findings.mutation.mutants)
    vector = weights.vector(NAMES, deep=deep)
    values = measure_signals(evidence, wanted=vector != 0)
    shares = shares_of(np.log(evidence.ochiai) + (values * vector).sum(axis=1))
    kind = "deep" if deep else "edited" if values[:, CHANGED].any() else "plain"
    calibration = weights.calibration.get(kind) if evidence.recording and evidence.counts.total_passed else None
    probabilities = calibrated(shares, calibration) if calibration else None
    return Scored(evidence.columns, evidence.counts, shares, probabilities, _Explanation(evidence, values, vector))


def shares_of(logits: Values) -> Values:
    # Rounding keeps equal evidence an exact tie, whatever order it was summed in.
    odds = np.exp(np.round(logits - logits.max(initial=-np.inf), 9))
    shares: Values = odds / odds.sum()
    return shares


def calibrated(shares: Values, calibration: Sequence[float]) -> Values:
    """Chances that add up to less than 1, since the fault may be in no statement that ran."""
    sharpness, total = calibration
    sharpened = (shares / shares.max()) ** sharpness
    chances: Values = total * sharpened / sharpened.sum()
    return chances


class _Explanation:
    def __init__(self, evidence: Evidence, values: Values, vector: Values) -> None:
        self._evidence, self._values, self._vector = evidence, values, vector

    @cached_property
    def _effects(self) -> Values:
        """Against the suspects that Ochiai favours, which are the ones that a reader compares with."""
        rivals = self._evidence.ochiai**2
        effects: Values = (self._values - (self._values * rivals[:, None]).sum(axis=0) / rivals.sum()) * self._vector
        return effects

    @cached_property
    def _strongest(self) -> list[list[int]]:
        telling = np.array([signal.is_reason for signal in SIGNALS]) & (self._vector > 0)
        effects = np.where(telling & (self._values >= MIN_VALUE), self._effects, 0)
        # Signals of one family say much the same, so each family gives one reason.
        bounds = np.cumsum([0, *map(len, FAMILIES.values())]).tolist()
        best = np.column_stack([start + effects[:, start:end].argmax(axis=1) for start, end in pairwise(bounds)])
        order = np.take_along_axis(best, np.argsort(-np.take_along_axis(effects, best, 1), 1, "stable"), 1)
        order = order[:, :MAX_REASONS]
        strongest: list[list[int]] = np.where(np.take_along_axis(effects, order, 1) >= MIN_REASON, order, -1).tolist()
        return strongest

    def reasons(self, position: int) -> tuple[str, ...]:
        indices = [index for index in self._strongest[position] if index >= 0]
        if self._values[position, CONSTANT]:
            indices = [*(index for index in indices if not INHERITED[index]), CONSTANT]
        if self._values[position, CHANGED]:  # worth saying even where every suspect has changed
            indices = [CHANGED, *indices]
        return tuple(dict.fromkeys(SIGNALS[index].describe(self._evidence, position) for index in indices))

    def contributions(self, position: int) -> list[Contribution]:
        """Signals that would read the same are given as one."""
        effects = self._effects[position]
        found: dict[str, Contribution] = {}
        for index in np.flatnonzero(np.abs(effects) >= MIN_EFFECT).tolist():
            text = self._describe(position, index)
            earlier = found.get(text, Contribution(NAMES[index], 1.0, text))
            found[text] = earlier._replace(factor=earlier.factor * float(np.exp(effects[index])))
        return sorted(found.values(), key=lambda contribution: -contribution.factor)

    def _describe(self, position: int, index: int) -> str:
        text = SIGNALS[index].describe(self._evidence, position)
        if self._effects[position, index] * self._vector[index] < 0:
            text = f"{'truer of other suspects' if self._values[position, index] else 'not true here'}: {text}"
        return f"for its reader, {text}" if self._values[position, CONSTANT] and INHERITED[index] else text
