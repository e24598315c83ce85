"""Signals from what kind of statement a suspect is."""

import ast
import re
from collections.abc import Callable

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.scaling import log_scaled
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.source.statements import Statement
from sbfl_fed.source.words import STRING
from sbfl_fed.spectra.spectrum import Values

TOKEN = re.compile(r"\w+|[^\w\s,()]")
COMMENT = re.compile(r"#.*")


def _code(evidence: Evidence) -> list[str]:
    """Statements without comments, and with their strings emptied."""
    return [COMMENT.sub("", STRING.sub('""', text)) for text in evidence.texts]


def _kind(*kinds: type[ast.AST]) -> Callable[[Evidence], Values]:
    return lambda evidence: evidence.each(lambda statement: isinstance(statement.node, kinds))


def _has(pattern: str) -> Callable[[Evidence], Values]:
    def measure(evidence: Evidence) -> Values:
        search = re.compile(pattern).search
        return np.array([search(code) is not None for code in evidence.shared(_code)], float)

    return measure


def size(evidence: Evidence) -> Values:
    return log_scaled(np.array([len(TOKEN.findall(code)) for code in evidence.shared(_code)], float), 40)


def _opens_function(statement: Statement) -> bool:
    return statement.previous is None and statement.parent is statement.function


def _is_plain_copy(statement: Statement) -> bool:
    value = getattr(statement.node, "value", None)
    return isinstance(value, ast.Name | ast.Constant | ast.Attribute)


def _function_name(pattern: str) -> Callable[[Evidence], Values]:
    return lambda evidence: np.array([bool(re.search(pattern, place.function)) for place in evidence.places], float)


def _expected_error(evidence: Evidence) -> float:
    return float(np.mean(["raises" in test.slice.failing_text.lower() for test in evidence.failures]))


def _did_not_raise(evidence: Evidence) -> float:
    return float(
        np.mean([not test.failure.frames and "raises" in test.slice.failing_text.lower() for test in evidence.failures])
    )


SIGNALS = [
    Signal("size", size, "a long statement"),
    Signal("is_if", _kind(ast.If, ast.While), "a condition"),
    Signal("is_loop", _kind(ast.For, ast.AsyncFor), "a loop"),
    Signal("is_return", _kind(ast.Return), "it makes the function's result"),
    Signal("is_raise", _kind(ast.Raise), "it raises"),
    Signal("is_call", _kind(ast.Expr), "a call"),
    Signal("is_handler", _kind(ast.ExceptHandler), "an except clause that the failure reached"),
    Signal("is_try", _kind(ast.Try, ast.With), "it opens a block"),
    Signal(
        "is_inert",
        _kind(ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Pass, ast.Assert),
        "it computes nothing",
    ),
    Signal("is_plain_copy", lambda e: e.each(_is_plain_copy), "it only passes a value on"),
    Signal("opens_function", lambda e: e.each(_opens_function), "it opens its function"),
    Signal(
        "nesting",
        lambda e: log_scaled(e.each(lambda s: s.depth - (s.function.depth if s.function else 0)), 6),
        "deeply nested",
    ),
    Signal(
        "function_length",
        lambda e: log_scaled(e.each(lambda s: s.function.last_line - s.function.line if s.function else 1), 200),
        "in a long function",
    ),
    Signal("has_call", _has(r"\w\("), "it makes a call"),
    Signal("has_comparison", _has(r"[<>]|[=!]="), "it compares values"),
    Signal("has_logic", _has(r"\b(?:and|or)\b"), "it joins conditions"),
    Signal("has_arithmetic", _has(r" [-+*/%]+=? "), "it does arithmetic"),
    Signal("has_number", _has(r"\b\d"), "it holds a number"),
    Signal("has_string", _has('""'), "it holds a string"),
    Signal("has_index", _has(r"[\w\])]\["), "it indexes"),
    Signal("has_none", _has(r"\bNone\b"), "it deals with None"),
    Signal("has_isinstance", _has(r"\bisinstance\b"), "it checks a type"),
    Signal("has_regex", _has(r"\bre\.|\.(?:match|search|sub|fullmatch|findall)\("), "it uses a regular expression"),
    Signal(
        "has_text_method",
        _has(r"\.(?:[lr]?strip|r?split|replace|lower|upper|startswith|endswith|join|[de]+n?code|r?partition)\("),
        "it handles text",
    ),
    Signal("has_conversion", _has(r"\b(?:int|float|str|list|tuple|dict|set|bool|round)\("), "it converts a value"),
    Signal("sets_attribute", _has(r"^\s*self\.\w+\s*[:=]"), "it sets an attribute"),
    Signal("in_constructor", _function_name(r"__init__$"), "in a constructor"),
    Signal("in_private", _function_name(r"(?:^|\.)_[^_.][^.]*$"), "in a private function"),
    Signal("in_special", _function_name(r"__(?<!init__)$"), "in a special method"),
    Signal("missing_check", lambda e: e.each(_opens_function) * _did_not_raise(e), "a check may be missing before it"),
    Signal(
        "missing_raise",
        lambda e: (
            e.each(
                lambda s: (
                    any(isinstance(c.node, ast.Raise) for c in s.children)
                    or bool(s.previous and any(isinstance(c.node, ast.Raise) for c in s.previous.children))
                )
            )
            * _did_not_raise(e)
        ),
        "it stands by a check, and the test expected an error",
    ),
    Signal(
        "handler_for_error",
        lambda e: _kind(ast.ExceptHandler, ast.Try)(e) * _expected_error(e),
        "it handles errors, and the test expected one",
    ),
]
