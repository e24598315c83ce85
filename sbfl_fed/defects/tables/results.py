"""What `predict` and `evaluate` found, ready for any report."""

from dataclasses import dataclass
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
    notes: tuple[str, ...]  # what the risks were learnt from

    def reasons(self, row: int) -> list[Reason]:
        return [
            Reason(self.table.metrics[column], float(self.table.values[row, column]), quantile)
            for column, quantile in zip(self.drivers[row].tolist(), self.driver_quantiles[row].tolist(), strict=True)
            if column >= 0
        ]

    def review_order(self, *, per_line: bool) -> NDArray[np.intp]:
        """Every row, the most urgent first and the labelled ones last."""
        urgency = self.risks
        if per_line:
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
