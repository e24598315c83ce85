"""The classic suspiciousness formulas.

Each divides whole numbers once, so statements that tie in exact arithmetic tie in floating point.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sbfl_fed.spectra.spectrum import Values


class Counts(NamedTuple):
    """For each statement, the failing and passing tests that ran it; and the totals."""

    failed: Values
    passed: Values
    total_failed: int
    total_passed: int


def ratio(numerator: Values, denominator: Values, undefined: float = 0.0) -> Values:
    result: Values = np.divide(numerator, denominator, out=np.full(len(numerator), undefined), where=denominator != 0)
    return result


def ochiai(counts: Counts) -> Values:
    """Cosine between a statement's coverage and the failures (Abreu et al. 2007)."""
    return np.sqrt(ratio(counts.failed**2, counts.total_failed * (counts.failed + counts.passed)))


def tarantula(counts: Counts) -> Values:
    """The failing share of a statement's failing and passing rates (Jones et al. 2002)."""
    failing = counts.failed * max(counts.total_passed, 1)
    return ratio(failing, failing + counts.passed * counts.total_failed)


def dstar(counts: Counts) -> Values:
    """D* with exponent 2 (Wong et al. 2014). Its infinity is one more than its highest finite value."""
    mismatches = counts.passed + counts.total_failed - counts.failed
    return ratio(counts.failed**2, mismatches, undefined=counts.total_failed**2 + 1.0)


def op2(counts: Counts) -> Values:
    """Failing tests first, and passing tests only to break ties (Naish et al. 2011)."""
    return counts.failed - counts.passed / (counts.total_passed + 1)


def barinel(counts: Counts) -> Values:
    """The share of a statement's tests that fail (Abreu et al. 2009)."""
    return ratio(counts.failed, counts.failed + counts.passed)


def jaccard(counts: Counts) -> Values:
    """Overlap between a statement's tests and the failing ones (Chen et al. 2002)."""
    return ratio(counts.failed, counts.total_failed + counts.passed)


FORMULAS: dict[str, Callable[[Counts], Values]] = {
    formula.__name__: formula for formula in (ochiai, tarantula, dstar, op2, barinel, jaccard)
}
