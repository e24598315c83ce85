"""Signals from a traced rerun. experiments/trace/relevance.py measures them."""

from collections import defaultdict

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.spectra.spectrum import Values


def _measures(evidence: Evidence) -> dict[str, Values]:
    """Each measure's highest value in the traces of these failing tests."""
    measures: defaultdict[str, Values] = defaultdict(lambda: np.zeros(len(evidence)))
    tests = {result.id for result in evidence.results}
    traces = [trace for trace in evidence.source.run.findings.traces if trace.test in tests]
    positions = {place[:2]: position for position, place in enumerate(evidence.places)} if traces else {}
    for trace in traces:
        for line, name, value in trace.relevance:
            if (position := positions.get(line)) is not None:
                measures[name][position] = max(measures[name][position], min(value, 1))
    return measures


def _measured(name: str, words: str, *, is_reason: bool = True) -> Signal:
    return Signal(name, lambda evidence: evidence.shared(_measures)[name], words, is_reason=is_reason)


SIGNALS = [
    _measured("traced", "the traced test ran it before failing", is_reason=False),
    _measured("bears_on_failure", "the failure depends on it", is_reason=False),
    _measured("near_failure", "few steps lie between it and the failure"),
    _measured("flows_into_failure", "its value flows into the failure"),
    _measured("first_run_late", "it first ran shortly before the failure", is_reason=False),
    _measured("shallow_call", "few calls lie between it and the test", is_reason=False),
    _measured("runs_often", "the traced test ran it many times", is_reason=False),
    _measured("only_builds_input", "it only builds the test's input", is_reason=False),
    _measured("only_formats", "it only puts a value into words", is_reason=False),
    _measured("returns_wrong_part", "it returns the part of the result that is wrong"),
    _measured("makes_wrong_part", "its function is the first to return the wrong part of the result"),
    _measured("parts_from_passing", "the traced test and the passing test most like it part ways here"),
]
