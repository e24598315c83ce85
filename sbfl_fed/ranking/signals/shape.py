"""Signals from what kind of statement a suspect is. They say which statements tend to be wrong."""

import ast
import re
from collections.abc import Callable

import numpy as np

from sbfl_fed.ranking.evidence import Evidence, FailingTest
from sbfl_fed.ranking.scaling import log_scaled
from sbfl_fed.ranking.signals.signal import Measure, Signal
from sbfl_fed.source.statements import Statement
from sbfl_fed.source.words import STRING
from sbfl_fed.spectra.spectrum import Values

TOKEN = re.compile(r"\w+|[^\w\s,()]")
ASKING = re.compile(r"(?<![a-z])(repr|del)(?![a-z])")
COMMENT = re.compile(r"#.*")


def _code(evidence: Evidence) -> list[str]:
    """Statements without comments, and with their strings emptied."""
    return [COMMENT.sub("", STRING.sub('""', text)) for text in evidence.texts]


def _has(pattern: str) -> Measure:
    def measure(evidence: Evidence) -> Values:
        search = re.compile(pattern).search
        return np.array([search(code) is not None for code in evidence.shared(_code)], float)

    return measure


def _is(test: Callable[[Statement], bool]) -> Measure:
    return lambda evidence: evidence.each(test)


def size(evidence: Evidence) -> Values:
    return log_scaled(np.array([len(TOKEN.findall(code)) for code in evidence.shared(_code)], float), 40)


def _only_passes_on(statement: Statement) -> bool:
    return isinstance(getattr(statement.node, "value", None), ast.Name | ast.Constant | ast.Attribute)


def _checks(statement: Statement | None) -> bool:
    """Whether its block raises."""
    return statement is not None and any(isinstance(child.node, ast.Raise) for child in statement.children)


def by_a_check(evidence: Evidence) -> Values:
    """Mark the checks that raise, and the statements after them, where a test expected an error and got none."""
    unraised = [not test.failure.frames and test.expects_error for test in evidence.failures]
    return evidence.each(lambda statement: _checks(statement) or _checks(statement.previous)) * float(np.mean(unraised))


def runs_unasked(evidence: Evidence) -> Values:
    """Mark `__repr__` and `__del__`, which any failure may run, unless the test is about them."""

    def unasked(test: FailingTest) -> Values:
        methods = {"__del__", "__repr__"} - {f"__{word}__" for word in ASKING.findall(f"{test.result.id} {test.text}")}
        if "!r" in test.text or "%r" in test.text or not test.text:
            methods.discard("__repr__")
        methods -= {evidence.places[position].function.rpartition(".")[2] for position in evidence.frames(test)}
        return np.array([place.function.rpartition(".")[2] in methods for place in evidence.places], float)

    return evidence.over_failures(unasked)


def _visible(name: str, measure: Measure, words: str) -> Signal:
    """Make a signal that is never given as a reason, since the reader can see the statement."""
    return Signal(name, measure, words, is_reason=False)


SIGNALS = [
    _visible("size", size, "a long statement"),
    _visible("several_lines", _is(lambda s: s.end_line > s.line), "it spans several lines"),
    _visible("is_raise", _is(lambda s: isinstance(s.node, ast.Raise)), "it raises"),
    _visible("is_handler", _is(lambda s: isinstance(s.node, ast.ExceptHandler)), "an except clause"),
    _visible("only_passes_on", _is(_only_passes_on), "it only passes a value on"),
    _visible("has_logic", _has(r"\b(?:and|or)\b"), "it joins conditions"),
    _visible("has_arithmetic", _has(r" [-+*/%]+=? "), "it does arithmetic"),
    _visible("has_string", _has('""'), "it holds a string"),
    _visible("has_isinstance", _has(r"\bisinstance\b"), "it checks a type"),
    _visible("has_regex", _has(r"\bre\.|\.(?:match|search|sub|fullmatch|findall)\("), "it uses a regular expression"),
    _visible("runs_unasked", runs_unasked, "its method runs whenever a failure is reported or cleared away"),
    Signal("by_a_check", by_a_check, "it stands by a check, and the test expected an error"),
]
