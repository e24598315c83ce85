"""Signals from the failures' tracebacks."""

import ast

import numpy as np

from sbfl_fed.ranking.evidence import Evidence, FailingTest
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.source.words import IDENTIFIER
from sbfl_fed.spectra.spectrum import Values


def _flag(evidence: Evidence, positions: list[int]) -> Values:
    values = np.zeros(len(evidence))
    values[positions] = 1
    return values


def _is_raise(evidence: Evidence, position: int) -> bool:
    return isinstance(evidence.statements[position].node, ast.Raise | ast.Assert)


def crashed_here(evidence: Evidence) -> Values:
    return evidence.over_failures(
        lambda test: _flag(evidence, [p for p in evidence.frames(test)[:1] if not _is_raise(evidence, p)])
    )


def raised_here(evidence: Evidence) -> Values:
    return evidence.over_failures(
        lambda test: _flag(evidence, [p for p in evidence.frames(test)[:1] if _is_raise(evidence, p)])
    )


def guards_the_error(evidence: Evidence) -> Values:
    def guards(test: FailingTest) -> Values:
        parents = [evidence.statements[position].parent for position in evidence.frames(test)[:1]]
        return _flag(evidence, [evidence.positions[parent] for parent in parents if parent in evidence.positions])

    return evidence.over_failures(guards)


def on_traceback(evidence: Evidence) -> Values:
    return evidence.over_failures(lambda test: _flag(evidence, evidence.frames(test)[1:]))


def calls_the_error(evidence: Evidence) -> Values:
    return evidence.over_failures(lambda test: _flag(evidence, evidence.frames(test)[1:2]))


def feeds_the_error(evidence: Evidence) -> Values:
    """Assignments, in a function on the traceback, to names that the traceback's line or its guard uses."""

    def feeds(test: FailingTest) -> Values:
        values = np.zeros(len(evidence))
        for frame in evidence.frames(test)[:3]:
            guard = evidence.positions.get(evidence.statements[frame].parent, frame)
            used = set(IDENTIFIER.findall(evidence.texts[frame] + " " + evidence.texts[guard])) - {"self"}
            for position in np.flatnonzero(evidence.functions[:frame] == evidence.functions[frame]).tolist()[::-1]:
                if isinstance(evidence.statements[position].node, ast.Assign | ast.AugAssign | ast.AnnAssign):
                    targets = set(IDENTIFIER.findall(evidence.texts[position].partition("=")[0]))
                    values[position] = bool(used & targets)
                    used -= targets
        return values

    return evidence.over_failures(feeds)


def _exception(evidence: Evidence, position: int) -> str:
    tests = [test for test in evidence.failures if position in evidence.frames(test)[:1]]
    return tests[0].failure.exception if tests else "the error"


SIGNALS = [
    Signal("crashed_here", crashed_here, lambda e, p: f"{_exception(e, p)} came from this line"),
    Signal("raised_here", raised_here, lambda e, p: f"it raises {_exception(e, p)}"),
    Signal("guards_the_error", guards_the_error, "it leads to the line that raised"),
    Signal("on_traceback", on_traceback, "on the traceback"),
    Signal("calls_the_error", calls_the_error, "it calls the function that raised"),
    Signal("feeds_the_error", feeds_the_error, "it sets a value used on the traceback"),
    Signal(
        "in_raising_function",
        lambda e: e.function_max(e.shared(crashed_here) + e.shared(raised_here)),
        "in the function that raised",
    ),
    Signal(
        "in_traceback_function", lambda e: e.function_max(e.shared(on_traceback)), "its function is on the traceback"
    ),
]
