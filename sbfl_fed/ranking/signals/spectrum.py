"""Signals from the spectrum alone."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence, numbered
from sbfl_fed.ranking.formulas import ratio
from sbfl_fed.ranking.scaling import log_scaled, min_max
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.spectra.spectrum import Mask, Values

NEAREST_TESTS = 5


def log_ochiai(values: Values) -> Values:
    return min_max(np.log(np.maximum(values, 1e-9)), -5, 0)


def ochiai_standing(evidence: Evidence) -> Values:
    ascending = np.sort(evidence.ochiai)
    middle = (np.searchsorted(ascending, evidence.ochiai) + np.searchsorted(ascending, evidence.ochiai, "right")) / 2
    return 1 - log_scaled(len(evidence) - middle + 0.5, 1000)


def small_tie(evidence: Evidence) -> Values:
    blocks = numbered(zip(evidence.functions.tolist(), evidence.ochiai.tolist(), strict=True))
    return 1 - log_scaled(np.bincount(blocks)[blocks].astype(float), 30)


def _passing(evidence: Evidence) -> Mask:
    return ~evidence.spectrum.failing


def _runs_among(evidence: Evidence, tests: Mask) -> Values:
    return evidence.spectrum.coverage.only(tests).counts()[evidence.columns]


def _alike(evidence: Evidence, separator: str) -> Mask:
    """Passing tests whose id begins like a failing test's, up to `separator`."""
    tests = evidence.spectrum.tests
    starts = tuple({tests[test].id.partition(separator)[0] + separator for test in np.flatnonzero(evidence.failing)})
    if len(starts) > 20:
        known = set(starts)
        return np.array([test.id.partition(separator)[0] + separator in known for test in tests]) & _passing(evidence)
    return np.array([test.id.startswith(starts) for test in tests]) & evidence.shared(_passing)


def missed_by_siblings(evidence: Evidence) -> Values:
    siblings = _alike(evidence, "[")
    return 1 - _runs_among(evidence, siblings) / siblings.sum() if siblings.any() else np.zeros(len(evidence))


def _same_file_runs(evidence: Evidence) -> Values:
    return _runs_among(evidence, _alike(evidence, "::"))


def tested_here(evidence: Evidence) -> Values:
    counts = evidence.counts
    here = evidence.function_max(evidence.shared(_same_file_runs) + counts.failed)
    return ratio(here, evidence.function_max(counts.passed + counts.failed))


def _nearest_runs(evidence: Evidence) -> Values:
    """The share of the passing tests most like the failing ones that ran each suspect."""
    coverage, weights = evidence.spectrum.coverage, np.zeros(evidence.spectrum.coverage.column_count)
    weights[evidence.columns] = evidence.ochiai
    overlap = np.round(coverage.test_sums(weights), 9) * evidence.shared(_passing)
    nearest = (overlap > 0) & (overlap >= np.sort(overlap)[-NEAREST_TESTS:][0])
    return _runs_among(evidence, nearest) / max(int(nearest.sum()), 1)


SIGNALS = [
    Signal("ochiai", lambda e: log_ochiai(e.ochiai), "few passing tests run it", False),
    Signal("ochiai_standing", ochiai_standing, "among the statements most tied to the failures", False),
    Signal("all_failing", lambda e: e.counts.failed == e.counts.total_failed, "every failing test runs it", False),
    Signal("failing_share", lambda e: e.counts.failed / e.counts.total_failed, "most failing tests run it", False),
    Signal("no_passing", lambda e: e.counts.passed == 0, "no passing test runs it", False),
    Signal("small_tie", small_tie, "few statements run in exactly the same tests", False),
    Signal(
        "function_best", lambda e: log_ochiai(e.function_max(e.ochiai)), "its function holds a strong suspect", False
    ),
    Signal(
        "function_entry", lambda e: log_ochiai(-e.function_max(-e.ochiai)), "few passing tests call its function", False
    ),
    Signal(
        "best_in_function", lambda e: e.ochiai == e.function_max(e.ochiai), "the best suspect in its function", False
    ),
    Signal(
        "function_size", lambda e: log_scaled(e.function_sum(np.ones(len(e))), 50), "much of its function ran", False
    ),
    Signal("missed_by_siblings", missed_by_siblings, "passing cases of the same test do not run it", False),
    Signal("missed_by_nearest", lambda e: 1 - e.shared(_nearest_runs), "the most similar passing tests skip it", False),
    Signal("tested_here", tested_here, "its function is tested mainly by the failing test's file", False),
]
