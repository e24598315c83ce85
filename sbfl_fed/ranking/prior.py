"""FEDRak's score, ρ(v) × Ochiai (Eq. 7), where log ρ is a weighted sum of a statement's signals."""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.explanation import CHANGED, PriorExplanation
from sbfl_fed.ranking.signals import NAMES, measure_signals
from sbfl_fed.ranking.suspects import Scored
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.runs.findings import Findings
from sbfl_fed.spectra.spectrum import Values


def score_with_prior(evidence: Evidence, weights: Weights) -> Scored:
    """Score each statement by its share of the suspicion, and give its chance where the weights are calibrated."""
    findings = evidence.recording.run.findings if evidence.recording else Findings()
    deep = bool(findings.mutation.mutants) or any(trace.relevance for trace in findings.traces)
    vector = weights.vector(NAMES, deep=deep)
    values = measure_signals(evidence, wanted=vector != 0)
    shares = shares_of(np.log(evidence.ochiai) + (values * vector).sum(axis=1))
    if deep:
        calibration = weights.calibration.get("deep")
    else:
        calibration = weights.calibration.get("edited" if values[:, CHANGED].any() else "plain")
    if not (evidence.recording and evidence.counts.total_passed):
        calibration = None
    probabilities = calibrated(shares, calibration) if calibration else None
    return Scored(evidence.columns, evidence.counts, shares, probabilities, PriorExplanation(evidence, values, vector))


def shares_of(logits: Values) -> Values:
    """The softmax of `logits`."""
    # Rounding keeps equal evidence an exact tie, whatever order it was summed in.
    odds = np.exp(np.round(logits - logits.max(initial=-np.inf), 9))
    shares: Values = odds / odds.sum()
    return shares


def calibrated(shares: Values, calibration: Sequence[float]) -> Values:
    """Turn shares into chances that add up to less than 1, since the fault may be in no statement that ran."""
    sharpness, total = calibration
    sharpened = (shares / shares.max()) ** sharpness
    chances: Values = total * sharpened / sharpened.sum()
    return chances
