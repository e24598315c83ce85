"""Signals from where the failing tests left the passing tests' path."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.scaling import log_ochiai, min_max
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.ranking.signals.steps import focused_ochiai
from sbfl_fed.spectra.spectrum import Values


def _best_successor(evidence: Evidence, scores: Values) -> Values:
    """The highest score among a suspect and the statements that can run straight after it."""
    predecessors = [evidence.positions.get(each.previous or each.parent, -1) for each in evidence.statements]
    best = np.append(scores, 0)  # the last place takes the predecessors that are no suspects
    np.maximum.at(best, predecessors, scores)
    return best[:-1]


def _rise(evidence: Evidence, scores: Values, most: float) -> Values:
    """How much higher the best successor scores, as a logarithm that is scaled so that `most` is 1."""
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
