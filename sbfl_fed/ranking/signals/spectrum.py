"""Signals from which tests ran a statement."""

import math

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.scaling import log_ochiai, log_scaled, standing
from sbfl_fed.ranking.signals.signal import Measure, Signal
from sbfl_fed.ranking.suspects import numbered
from sbfl_fed.spectra.spectrum import Values

FEW_PASSING = 0.25  # as a share of the passing tests


def _failing_functions(evidence: Evidence) -> set[str]:
    """Ids without their parameters."""
    return {evidence.spectrum.tests[test].id.partition("[")[0] for test in np.flatnonzero(evidence.failing).tolist()}


def in_every_failure(evidence: Evidence) -> Values:
    return np.asarray(evidence.counts.failed == evidence.counts.total_failed, float)


def in_varied_failures(evidence: Evidence) -> Values:
    """Mark what every failure ran, by how many different tests fail: cases of one test are bound to agree."""
    different = len(evidence.shared(_failing_functions))
    return in_every_failure(evidence) * min(math.log(different, 3), 1)


def missed_by_siblings(evidence: Evidence) -> Values:
    """The share of the failing tests' passing cases that did not run the suspect."""
    functions = evidence.shared(_failing_functions)
    siblings = np.array(
        [not test.failed and test.id.partition("[")[0] in functions for test in evidence.spectrum.tests]
    )
    if not siblings.any():
        return np.zeros(len(evidence))
    missed: Values = 1 - evidence.spectrum.coverage.only(siblings).counts()[evidence.columns] / siblings.sum()
    return missed


def sole_best(evidence: Evidence) -> Values:
    """Share 1 between the suspects with the highest Ochiai score."""
    best = evidence.ochiai == evidence.ochiai.max()
    share: Values = best / best.sum()
    return share


def small_tie(evidence: Evidence) -> Values:
    """1 for a suspect whose Ochiai score is unique in its function, falling to 0 for a tie of 30."""
    blocks = numbered(zip(evidence.functions.tolist(), evidence.ochiai.tolist(), strict=True))
    return 1 - log_scaled(np.bincount(blocks)[blocks].astype(float), 30)


def function_entry(evidence: Evidence) -> Values:
    """The lowest Ochiai score in the suspect's function, which is usually that of its first statement."""
    return log_ochiai(-evidence.function_max(-evidence.ochiai))


def _passing_callers(evidence: Evidence) -> Values:
    return evidence.function_max(evidence.counts.passed)


def _is_rarely_called(evidence: Evidence, position: int) -> bool:
    return bool(evidence.shared(_passing_callers)[position] < FEW_PASSING * evidence.counts.total_passed)


def _from_counts(name: str, measure: Measure, words: str) -> Signal:
    """Make a signal that works on any spectrum. It is never a reason, since the report gives the counts."""
    return Signal(name, measure, words, needs_source=False, is_reason=False)


SIGNALS = [
    _from_counts("ochiai", lambda e: log_ochiai(e.ochiai), "few passing tests run it"),
    _from_counts("ochiai_standing", lambda e: standing(e.ochiai), "among the statements most tied to the failures"),
    _from_counts("sole_best", sole_best, "no other statement is as tied to the failures"),
    _from_counts("failing_share", lambda e: e.counts.failed / e.counts.total_failed, "most failing tests run it"),
    _from_counts("in_every_failure", in_every_failure, "every failing test runs it"),
    _from_counts("in_varied_failures", in_varied_failures, "different failing tests all run it"),
    _from_counts("no_passing", lambda e: e.counts.passed == 0, "no passing test runs it"),
    Signal(
        "missed_by_siblings", missed_by_siblings, "passing cases of the same test do not run it", needs_source=False
    ),
    Signal("small_tie", small_tie, "few statements run in exactly the same tests", is_reason=False),
    Signal("function_entry", function_entry, "few passing tests call its function", is_reason=_is_rarely_called),
]
