"""The table of signals. Each module holds the rows for one family, that is, one kind of evidence."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.signals import (
    branches,
    changes,
    constants,
    literals,
    mutants,
    shape,
    spectrum,
    steps,
    tracebacks,
    traces,
    words,
)
from sbfl_fed.spectra.spectrum import Mask, Values

MUTANT_FAMILY = "mutants"
FAMILIES = {
    "spectrum": spectrum.SIGNALS,
    "branches": branches.SIGNALS,
    "tracebacks": tracebacks.SIGNALS,
    "words": words.SIGNALS,
    "literals": literals.SIGNALS,
    "shape": shape.SIGNALS,
    "steps": steps.SIGNALS,
    "changes": changes.SIGNALS,
    "constants": constants.SIGNALS,
    MUTANT_FAMILY: [*mutants.SIGNALS, *traces.SIGNALS],
}
SIGNALS = [signal for family in FAMILIES.values() for signal in family]
NAMES = tuple(signal.name for signal in SIGNALS)


def in_families(*families: str) -> Mask:
    """Mark the signals that belong to these families, in the order of NAMES."""
    names = {signal.name for family in families for signal in FAMILIES[family]}
    return np.array([name in names for name in NAMES])


# A constant has no run of its own, so it takes these signals from the statement that reads it.
INHERITED = ~in_families("changes", "constants", MUTANT_FAMILY)
TEXTUAL = in_families("words", "literals")


def measure_signals(evidence: Evidence, wanted: Mask | None = None) -> Values:
    """Compute a suspects × signals matrix. A signal is 0 if it is not `wanted`, or needs source where there is none."""
    values = np.zeros((len(evidence), len(SIGNALS)))
    for index, signal in enumerate(SIGNALS):
        if (wanted is None or wanted[index]) and (evidence.recording or not signal.needs_source):
            values[:, index] = evidence.shared(signal.measure)
    if evidence.recording:
        for constant, reader in evidence.shared(constants.best_readers).items():
            own_words = values[constant] * TEXTUAL
            values[constant] = np.where(INHERITED, np.maximum(values[reader], own_words), values[constant])
    return values
