"""The spectrum: which tests ran which statements."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.results import Place, RankedTest

Indices = NDArray[np.integer[Any]]
Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Coverage(NamedTuple):
    """A sparse tests × columns matrix in two steps: a test runs patterns, and a pattern holds columns.

    The patterns of one test never share a column, so sums over them count each test once.
    """

    entry_tests: Indices
    entry_patterns: Indices
    member_patterns: Indices
    member_columns: Indices
    test_count: int
    pattern_count: int
    column_count: int

    def only(self, tests: Mask) -> "Coverage":
        """The same matrix with the other tests' rows empty."""
        kept = tests[self.entry_tests]
        return self._replace(entry_tests=self.entry_tests[kept], entry_patterns=self.entry_patterns[kept])

    def counts(self) -> Values:
        """How many tests ran each column."""
        by_pattern = np.bincount(self.entry_patterns, minlength=self.pattern_count)
        return sum_by(self.member_columns, by_pattern[self.member_patterns], self.column_count)

    def column_sums(self, test_weights: Values) -> Values:
        """The total weight of the tests that ran each column."""
        by_pattern = sum_by(self.entry_patterns, test_weights[self.entry_tests], self.pattern_count)
        return sum_by(self.member_columns, by_pattern[self.member_patterns], self.column_count)

    def test_sums(self, column_weights: Values) -> Values:
        """The total weight of the columns that each test ran."""
        by_pattern = sum_by(self.member_patterns, column_weights[self.member_columns], self.pattern_count)
        return sum_by(self.entry_tests, by_pattern[self.entry_patterns], self.test_count)

    def tests_of(self, column: int) -> Indices:
        holds = np.zeros(self.pattern_count, bool)
        holds[self.member_patterns[self.member_columns == column]] = True
        return np.sort(self.entry_tests[holds[self.entry_patterns]])

    def columns_of(self, test: int) -> Mask:
        runs, columns = np.zeros(self.pattern_count, bool), np.zeros(self.column_count, bool)
        runs[self.entry_patterns[self.entry_tests == test]] = True
        columns[self.member_columns[runs[self.member_patterns]]] = True
        return columns


class Spectrum(NamedTuple):
    """Passing and failing tests, statements in source order, and the matrix between them."""

    tests: Sequence[RankedTest]
    places: Sequence[Place]
    coverage: Coverage


def sum_by(groups: Indices, values: NDArray[Any], size: int) -> Values:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)
