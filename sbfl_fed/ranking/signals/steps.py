"""Signals from which line of the failing test ran a statement."""

from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.evidence import Evidence, FailingTest
from sbfl_fed.ranking.scaling import log_ochiai, standing
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.runs.hits import Hits, add_hits
from sbfl_fed.spectra.spectrum import Values


class Stages(NamedTuple):
    """For each suspect, the share of the failing tests that ran it at each stage."""

    failing: Values  # on the line that failed
    needed: Values  # on that line, or on one that makes what it uses
    asserted: Values  # on an assertion that passed
    fresh: Values  # after the last assertion that passed, and not before it
    since_assertion: Values  # after that assertion


def _stages_of(evidence: Evidence, test: FailingTest) -> Stages:
    """Sort what one test ran into stages, going back from its failure."""
    steps, test_slice = test.failure.steps, test.slice
    ran = evidence.run_for(test)
    if not steps or not test_slice.failing_lines:
        return Stages(failing=ran, needed=ran, asserted=np.zeros(len(ran)), fresh=ran, since_assertion=ran)
    failing: Hits = {}
    needed: Hits = {}
    asserted: Hits = {}
    recent: Hits = {}
    earlier: Hits = {}
    # In a loop, only a line's last turn can have caused the failure.
    seen: set[int] = set()
    latest = None
    is_before_assertion = False  # the walk has gone back past an assertion that passed
    for step in reversed(steps):
        repeated = step.line in seen and step.line != latest
        # Line 0 stands for the rest of a loop too long to follow, where the failure may have been.
        is_failing = step.line in test_slice.failing_lines or step.line == 0
        # Once the walk has reached a line that feeds the failure, the failing line can only be an earlier turn.
        if is_failing and not repeated and not is_before_assertion and not needed:
            add_hits(failing, step.hits)
        elif is_failing or step.line in test_slice.assertion_lines:
            is_before_assertion = True
            add_hits(asserted, step.hits)
        elif step.line in test_slice.needed_lines and not repeated:
            add_hits(needed, step.hits)
        add_hits(earlier if is_before_assertion else recent, step.hits)
        seen.add(step.line)
        latest = step.line
    in_failing, in_needed, in_asserted, in_recent, in_earlier = map(
        evidence.marked, (failing, needed, asserted, recent, earlier)
    )
    unplaced = ran * (1 - np.maximum(in_recent, in_earlier))  # run by a fixture, a child process or collection
    in_needed = np.maximum.reduce([in_needed, in_failing, unplaced])
    in_recent = np.maximum(in_recent, unplaced)
    fresh = in_recent * (1 - in_earlier)
    return Stages(failing=in_failing, needed=in_needed, asserted=in_asserted, fresh=fresh, since_assertion=in_recent)


def _stages(evidence: Evidence) -> Stages:
    return Stages(*np.mean([_stages_of(evidence, test) for test in evidence.failures], axis=0))


def focused_ochiai(evidence: Evidence) -> Values:
    """Ochiai, counting only what the failing line needed, and a failing test's passed assertions as passes."""
    stages, counts = evidence.shared(_stages), evidence.counts
    runs = counts.total_failed * (counts.failed + counts.passed + 2 * stages.asserted)
    scores: Values = counts.failed * (0.1 + 0.9 * stages.needed) / np.sqrt(runs)
    return scores


SIGNALS = [
    Signal("run_by_failing_line", lambda e: e.shared(_stages).failing, "run by the test's failing line"),
    Signal("feeds_failing_line", lambda e: e.shared(_stages).needed, "run to make what the failing line checks"),
    Signal("fresh", lambda e: e.shared(_stages).fresh, "first run after the test's last passing assertion"),
    Signal("since_assertion", lambda e: e.shared(_stages).since_assertion, "run since the last passing assertion"),
    Signal(
        "focused_standing",
        lambda e: standing(e.shared(focused_ochiai)),
        "among the statements most tied to the failing line",
        is_reason=False,
    ),
    Signal(
        "function_best",
        lambda e: log_ochiai(e.function_max(e.shared(focused_ochiai))),
        "its function holds a strong suspect",
        is_reason=False,
    ),
]
