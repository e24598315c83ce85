"""The signal for module-level constants and tables, which run at import and which tests only read."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.spectra.spectrum import Values


def is_constant(evidence: Evidence) -> Values:
    return np.array([column in evidence.source.readers for column in evidence.columns.tolist()], float)


def best_readers(evidence: Evidence) -> dict[int, int]:
    """For each constant's position, that of the reader most tied to the failures."""
    constants, best = evidence.shared(is_constant), {}
    for position in np.flatnonzero(constants).tolist():
        readers = evidence.marked(evidence.source.readers[evidence.columns.item(position)]) * (1 - constants)
        if readers.any():
            best[position] = int(np.argmax(readers * evidence.ochiai))
    return best


def _words(evidence: Evidence, position: int) -> str:
    reader = evidence.shared(best_readers).get(position)
    if not evidence.shared(is_constant)[position]:
        return "it is only set at import"
    if reader is None:
        return "set at import, and read by the failing test"
    where = f"{evidence.places[reader].file}:{evidence.places[reader].line}"
    traces, place = evidence.source.run.findings.traces, evidence.places[position]
    if any(hidden == place[:2] for trace in traces for hidden, _ in trace.hidden):
        return f"a cache or an earlier import hid it, but from a clean start {where} runs it"
    return f"set at import, and used at {where}"


SIGNALS = [Signal("constant", is_constant, _words)]
