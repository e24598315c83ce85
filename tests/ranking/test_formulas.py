import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbfl_fed.project.settings import FORMULA_NAMES
from sbfl_fed.ranking.formulas import FORMULAS, Counts

EXACT = {
    "ochiai": lambda f, p, nf, np_: Fraction(f * f, nf * (f + p)),
    "tarantula": lambda f, p, nf, np_: Fraction(f, nf) / (Fraction(f, nf) + Fraction(p, np_ or 1)),
    "dstar": lambda f, p, nf, np_: Fraction(f * f, p + nf - f) if p + nf - f else Fraction(nf * nf + 1),
    "op2": lambda f, p, nf, np_: f - Fraction(p, np_ + 1),
    "barinel": lambda f, p, nf, np_: 1 - Fraction(p, f + p),
    "jaccard": lambda f, p, nf, np_: Fraction(f, nf + p),
}


def test_every_formula_can_be_chosen():
    assert {*FORMULAS, "fedrak", "fedrak-paper"} == set(FORMULA_NAMES)


@pytest.mark.parametrize("name", FORMULAS)
@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 12), st.integers(0, 40))
def test_scores_order_and_tie_as_exact_arithmetic_does(name, total_failed, total_passed):
    pairs = [(f, p) for f in range(1, total_failed + 1) for p in range(total_passed + 1)]
    scores = FORMULAS[name](Counts(*np.array(pairs, float).T, total_failed, total_passed))
    exact = [EXACT[name](*pair, total_failed, total_passed) for pair in pairs]
    assert scores == pytest.approx([math.sqrt(value) if name == "ochiai" else float(value) for value in exact])
    assert len(set(zip(scores.tolist(), exact, strict=True))) == len(set(exact)) == len(set(scores.tolist()))
