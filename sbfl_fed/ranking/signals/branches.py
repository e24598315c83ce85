"""Signals from the way the failing tests went through a function."""

import ast

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.scaling import min_max
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.source.statements import Statement
from sbfl_fed.spectra.spectrum import Values


def _rise(before: Values, after: Values) -> Values:
    return min_max(np.log(np.maximum(after, 1e-9) / np.maximum(before, 1e-9)), 0, 1)


def _leading_to(statement: Statement) -> Statement | None:
    return statement.previous or statement.parent


def opens_rare_path(evidence: Evidence) -> Values:
    before = evidence.of_related(evidence.ochiai, [_leading_to(s) for s in evidence.statements], missing=1)
    return _rise(before, evidence.ochiai)


def chooses_rare_path(evidence: Evidence) -> Values:
    """The statement after which passing tests mostly go another way."""
    best, positions = np.zeros(len(evidence) + 1), evidence.positions
    np.maximum.at(best, [positions.get(_leading_to(s), -1) for s in evidence.statements], evidence.ochiai)
    return _rise(evidence.ochiai, best[:-1])


def _first_child(statement: Statement) -> Statement | None:
    return statement.children[0] if statement.children and isinstance(statement.node, ast.If) else None


def _branch_failures(evidence: Evidence) -> Values:
    return evidence.of_related(evidence.counts.failed, [_first_child(s) for s in evidence.statements])


def _is_branch(evidence: Evidence) -> Values:
    return evidence.each(lambda s: _first_child(s) is not None)


def branch_not_taken(evidence: Evidence) -> Values:
    return evidence.shared(_is_branch) * (evidence.shared(_branch_failures) == 0)


def branch_taken(evidence: Evidence) -> Values:
    return evidence.shared(_is_branch) * (evidence.shared(_branch_failures) == evidence.counts.failed)


def ends_its_path(evidence: Evidence) -> Values:
    """The last statement of its function that failing tests reached."""
    lines = evidence.each(lambda s: s.line)
    return (lines == evidence.function_max(lines)).astype(float)


SIGNALS = [
    Signal("opens_rare_path", opens_rare_path, "it starts a path that passing tests rarely take"),
    Signal("chooses_rare_path", chooses_rare_path, "failing and passing tests part ways here"),
    Signal("branch_not_taken", branch_not_taken, "its condition was never true in the failing tests"),
    Signal("branch_taken", branch_taken, "its condition was true in every failing test"),
    Signal("ends_its_path", ends_its_path, "the last line that the failing tests reached in its function"),
]
