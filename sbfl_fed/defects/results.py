"""What `predict` and `evaluate` found, ready for any report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.errors import InputError

FALSE_ALARMS = np.linspace(0, 1, 101)  # where ROC curves are sampled


class Reason(NamedTuple):
    metric: str
    value: float
    quantile: float  # of the value among the project's modules


@dataclass(frozen=True, eq=False)
class Prediction:
    table: Table
    risks: Floats
    flagged: NDArray[np.bool_]
    pending: NDArray[np.bool_]  # all rows, unless some were labelled so that the rest could be predicted
    drivers: NDArray[np.intp]  # for each row, the columns that raise its risk most; -1 where there are no more
    driver_quantiles: Floats
    meaning: str  # of which event a risk is the chance; empty if the labels cannot bear a probability
    notes: tuple[str, ...]  # what the risks were learnt from
    weights: str = ""  # which ones were used, in words
    per_line: bool = False  # whether rows are ordered by the risk for each line to read

    @property
    def is_probability(self) -> bool:
        return bool(self.meaning)

    def reasons(self, row: int) -> list[Reason]:
        return [
            Reason(self.table.metrics[column], float(self.table.values[row, column]), quantile)
            for column, quantile in zip(self.drivers[row].tolist(), self.driver_quantiles[row].tolist(), strict=True)
            if column >= 0
        ]

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """Every row, the most urgent first and the labelled ones last."""
        urgency = self.risks
        if self.per_line:
            if (lines := self.table.lines) is None:
                raise InputError(f'{self.table.source} has no column of lines of code to divide by. Name one "loc".')
            urgency = urgency / lines
        return np.lexsort((-urgency, ~self.pending))


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Performance:
    measures: dict[str, Estimate]
    roc: Floats  # sensitivity at each of `FALSE_ALARMS`


@dataclass(frozen=True, eq=False)
class Evaluation:
    source: str
    notes: tuple[str, ...]  # how it was split, and which weights were used
    methods: dict[str, Performance]


class Fix(NamedTuple):
    commit: str
    day: str
    subject: str


class Companion(NamedTuple):
    """A file that was edited in `together` of the last `of` commits to some code."""

    path: str
    together: int
    of: int


class ChangedFunction(NamedTuple):
    file: str  # from the top of the repository
    function: str
    line: int  # the first that changed
    risk: float
    is_new: bool
    added: int  # lines of code
    removed: int
    complexity_before: int | None
    complexity: int
    earlier_changes: int
    fixes: Sequence[Fix]  # latest first
    companions: Sequence[Companion]  # that the change left alone
    changed_lines: Sequence[int]
    untested_lines: Sequence[int] | None  # None if no saved run can tell

    @property
    def lines_to_review(self) -> int:
        return max(1, self.added + self.removed)


class Review(NamedTuple):
    """The functions that a branch changed, the most urgent first."""

    since: str
    base: str  # the commit at which the branch parted from `since`
    functions: Sequence[ChangedFunction]
    is_probability: bool  # otherwise the risks only compare the functions
    per_line: bool  # whether they are ordered by the risk for each line to read
    weights: str  # which ones were used, in words
    notes: tuple[str, ...]
