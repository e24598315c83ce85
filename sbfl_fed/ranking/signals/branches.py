"""Signals from where the failing tests left the passing tests' path."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.scaling import log_ochiai, min_max
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.ranking.signals.steps import focused_ochiai
from sbfl_fed.spectra.spectrum import Values


def _best_successor(evidence: Evidence, scores: Values) -> Values:
    """The highest score among a suspect and the statements that can run straight after it."""
    best, position_of = np.append(scores, 0), evidence.positions.get
    np.maximum.at(best, [position_of(s.previous or s.parent, -1) for s in evidence.statements], scores)
    return best[:-1]


def _rise(evidence: Evidence, scores: Values, most: float) -> Values:
    return min_max(np.log(_best_successor(evidence, scores) / scores), 0, most)


PARTING = "failing and passing tests part ways here"

SIGNALS = [
    Signal("chooses_rare_path", lambda e: _rise(e, e.ochiai, 1), PARTING),
    Signal("chooses_failing_path", lambda e: _rise(e, e.shared(focused_ochiai), 2), PARTING),
    Signal(
        "near_strong_suspect",
        lambda e: log_ochiai(_best_successor(e, e.shared(focused_ochiai))),
        "it is, or leads to, a strong suspect",
        is_reason=False,
    ),
]
