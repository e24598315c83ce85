"""The table of signals. Each module holds the rows for one kind of evidence."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.signals import (
    branches,
    changes,
    constants,
    literals,
    probes,
    shape,
    spectrum,
    steps,
    tracebacks,
    words,
)
from sbfl_fed.spectra.spectrum import Mask, Values

FAMILIES = {
    module.__name__.rpartition(".")[2]: module.SIGNALS
    for module in (spectrum, branches, tracebacks, words, literals, shape, steps, changes, constants, probes)
}
SIGNALS = [signal for family in FAMILIES.values() for signal in family]
NAMES = tuple(signal.name for signal in SIGNALS)
INHERITED = np.array(
    [family not in ("changes", "constants", "probes") for family in FAMILIES for _ in FAMILIES[family]]
)
"""A constant has no run of its own, so it takes these signals from the statement that reads it."""
TEXTUAL = np.array([family in ("words", "literals") for family in FAMILIES for _ in FAMILIES[family]])


def measure_signals(evidence: Evidence, wanted: Mask | None = None) -> Values:
    """Suspects × signals. Those that need source are 0 where there is none."""
    values = np.zeros((len(evidence), len(SIGNALS)))
    for index, signal in enumerate(SIGNALS):
        if (wanted is None or wanted[index]) and (evidence.recording or not signal.needs_source):
            values[:, index] = evidence.shared(signal.measure)
    for constant, reader in evidence.shared(constants.best_readers).items() if evidence.recording else ():
        own_words = values[constant] * TEXTUAL
        values[constant] = np.where(INHERITED, np.maximum(values[reader], own_words), values[constant])
    return values
