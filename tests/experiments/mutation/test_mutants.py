import argparse
import ast
import textwrap
from pathlib import Path

import pytest

from sbfl_fed.experiments.mutation.effects import effect_on
from sbfl_fed.experiments.mutation.mutants import mutants_of
from sbfl_fed.experiments.mutation.sites import Hints
from sbfl_fed.rerun.messages import Observation
from sbfl_fed.runs.mutation_log import Effect
from sbfl_fed.source.statements import parse_source

HINTS = Hints("TypeError", ["KeyError"], ["7"], ["b < 0"], {"a": "int", "b": "int"}, runs=3)


def variants(body):
    source = parse_source(("def f(a, b):\n" + textwrap.indent(body, "    ")).encode())
    mutants = [each for at in source.statements for each in mutants_of("f.py", source, at, HINTS)]
    return {(mutant.operator, mutant.diff()[1]) for mutant in mutants}


@pytest.mark.parametrize(
    ("body", "operator", "after"),
    [
        ("if a: g()", "condition", "if False: g()"),
        ("if a: g()", "logic", "if a is not None: g()"),
        ("if a: g()", "clause", "if b >= 0 and a: g()"),
        ("return 'é' * (a > b)", "comparison", "return 'é' * (a >= b)"),
        ("return a - b  # why", "arithmetic", "return a + b  # why"),
        ("return x[:a]", "boundary", "return x[:a + 1]"),
        ("return 2 * len(x)", "boundary", "return 2 * (len(x) - 1)"),
        ("g(True)", "constant", "g(False)"),
        ("g(a)", "argument", "g(a, b=b)"),
        ("return min(a, b)", "call", "return max(a, b)"),
        ("return a", "variable", "return b"),
        ("return a", "conversion", "return abs(a)"),
        ("try:\n    g()\nexcept OSError:\n    h()", "exception", "except (OSError, TypeError):"),
        ("raise OSError(a)", "exception", "raise KeyError(a)"),
        ("g(a,\n  b)", "deletion", "pass"),
        ("g(a)", "guard", "if b < 0:\n    raise KeyError('f')"),
        ("g(a)", "exit", "return"),
        ("for x in a:\n    break", "result", "continue"),
    ],
)
def test_operators(body, operator, after):
    assert (operator, after) in variants(body)


def test_a_mutant_is_put_into_words():
    source = parse_source(b"def f(a, b):\n    return g(a,\n      b - 1)\n")
    said = {mutant.in_words() for mutant in mutants_of("f.py", source, source.statements[1], HINTS)}
    assert "returning just what the test expects" in said
    assert {"`b + 1` in place of `b - 1`", "adding `if b < 0: raise KeyError('f')`"} <= said


def test_nearly_every_mutant_of_real_code_is_valid_python():
    source = parse_source(Path(argparse.__file__).read_bytes())
    mutants = [each for at in source.statements[::9] for each in mutants_of("f.py", source, at, HINTS)]
    invalid = 0
    for mutant in mutants:
        text = mutant.function().text
        try:
            ast.parse("if 1:\n" * text[0].isspace() + text)
        except SyntaxError:
            invalid += 1
    assert len(mutants) > 500 and invalid < len(mutants) / 100


def failed(left, right="'hello world'", exception="AssertionError", line=5):
    return Observation(exception, line, compared=(left, right))


@pytest.mark.parametrize(
    ("after", "effect"),
    [
        (Observation(), Effect.CURED),
        (failed("'hello WOrld'"), Effect.SAME),
        (failed("'hello wOrld'"), Effect.CLOSER),
        (failed("'hello XYZrld'"), Effect.AIMED),
        (failed("'jello WOrld'"), Effect.ALTERED),
        (failed("", line=6), Effect.LATER),
        (failed("", line=4), Effect.EARLIER),
        (failed("", exception="KeyError"), Effect.RAISED),
        (Observation(lost=True), Effect.LOST),
    ],
)
def test_effects(after, effect):
    assert effect_on(failed("'hello WOrld'"), after) == effect
