"""Signals from recent edits."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.scaling import log_scaled
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.spectra.spectrum import Values


def changed(evidence: Evidence) -> Values:
    return evidence.marked(evidence.source.run.changed)


def rare_change(evidence: Evidence) -> Values:
    """An edit says more when it is one of few among the suspects."""
    edited = evidence.shared(changed)
    return edited * log_scaled(np.array([len(evidence) / max(edited.sum(), 1)]), 1000)


def _since(evidence: Evidence, position: int) -> str:
    return f"changed since {evidence.source.run.changed_since}"


SIGNALS = [
    Signal("changed", lambda e: e.shared(changed), _since),
    Signal("rare_change", rare_change, _since),
]
