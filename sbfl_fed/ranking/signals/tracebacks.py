"""Signals from the failures' tracebacks."""

import ast

import numpy as np

from sbfl_fed.ranking.evidence import Evidence, FailingTest
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.source.statements import Statement
from sbfl_fed.spectra.spectrum import Values


def _is_raise(evidence: Evidence, position: int) -> bool:
    return isinstance(evidence.statements[position].node, ast.Raise | ast.Assert)


def crashed_here(evidence: Evidence) -> Values:
    """Mark the innermost project line of the traceback, unless it raises on purpose."""
    return evidence.over_failures(
        lambda test: evidence.flagged([p for p in evidence.frames(test)[:1] if not _is_raise(evidence, p)])
    )


def on_traceback(evidence: Evidence) -> Values:
    return evidence.over_failures(lambda test: evidence.flagged(evidence.frames(test)))


def guards_the_error(evidence: Evidence) -> Values:
    """Mark the statement whose block holds the innermost project line."""

    def guards(test: FailingTest) -> Values:
        parents = [evidence.statements[position].parent for position in evidence.frames(test)[:1]]
        return evidence.flagged([evidence.positions[parent] for parent in parents if parent in evidence.positions])

    return evidence.over_failures(guards)


def let_the_error_through(evidence: Evidence) -> Values:
    """Mark the `except` clauses that the error passed by. They count double if the test expected another error."""

    def is_passed_by(statement: Statement) -> bool:
        is_handler = isinstance(statement.node, ast.ExceptHandler)
        return is_handler and any(child not in evidence.positions for child in statement.children[:1])

    expected = float(np.mean([test.expects_error for test in evidence.failures]))
    return evidence.each(is_passed_by) * evidence.function_max(evidence.shared(on_traceback)) * (0.5 + expected / 2)


def _exception(evidence: Evidence, position: int) -> str:
    tests = [test for test in evidence.failures if position in evidence.frames(test)[:1]]
    return tests[0].failure.exception if tests else "the error"


SIGNALS = [
    Signal("crashed_here", crashed_here, lambda e, p: f"{_exception(e, p)} came from this line"),
    Signal("guards_the_error", guards_the_error, "it leads to the line that raised"),
    Signal("let_the_error_through", let_the_error_through, "the error passed this except clause by"),
    Signal(
        "in_raising_function",
        lambda e: e.function_max(e.over_failures(lambda test: e.flagged(e.frames(test)[:1]))),
        "in the function that raised",
    ),
    Signal(
        "in_traceback_function", lambda e: e.function_max(e.shared(on_traceback)), "its function is on the traceback"
    ),
]
