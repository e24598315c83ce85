"""A metric table: one row for each module, one column for each metric."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.defects.tables.vocabulary import letters_and_digits, size_column
from sbfl_fed.errors import InputError
from sbfl_fed.wording import first_few

Floats = NDArray[np.float64]
Rows = NDArray[np.intp] | NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Table:
    source: str  # where it came from, for messages
    names: NDArray[np.object_]
    metrics: tuple[str, ...]
    values: Floats  # rows × metrics, NaN where missing
    labels: Floats  # 1 defective, 0 clean, NaN unknown
    named: bool = True  # False where the names are only positions

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labelled(self) -> NDArray[np.intp]:
        return np.flatnonzero(~np.isnan(self.labels))

    @property
    def has_both_classes(self) -> bool:
        return bool((self.labels == 0).any() and (self.labels == 1).any())

    @property
    def lines(self) -> Floats | None:
        """Each module's size, at least 1 and the median where missing; None if no column measures it."""
        column = size_column(self.metrics)
        if column is None or np.isnan(self.values[:, column]).all():
            return None
        size = self.values[:, column]
        return np.maximum(np.where(np.isnan(size), np.nanmedian(size), size), 1)

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same numbers, in whatever format and order they were saved."""
        numbers = np.sort(self.values[~np.isnan(self.values)].clip(-1e30, 1e30)).astype(np.float32) + 0
        return hashlib.sha256(numbers.tobytes()).hexdigest()[:16]

    def take(self, rows: Rows) -> Self:
        return replace(self, names=self.names[rows], values=self.values[rows], labels=self.labels[rows])

    def keep_labels(self, rows: Rows) -> Self:
        """The same modules, with every other row's label hidden."""
        labels = np.full(len(self), np.nan)
        labels[rows] = self.labels[rows]
        return replace(self, labels=labels)

    def without_labels(self) -> Self:
        return replace(self, labels=np.full(len(self), np.nan))

    def require_both_classes(self) -> None:
        if not len(self.labelled):
            raise InputError(
                f'{self.source} has no labels to learn from. Add a column "defective", or name yours with --label.'
            )
        if not self.has_both_classes:
            present, absent = ("defective", "clean") if (self.labels == 1).any() else ("clean", "defective")
            raise InputError(
                f"{self.source} has one class only: every labelled row is {present}. Label some {absent} rows too."
            )

    def with_metrics_of(self, other: "Table") -> Self:
        """This table's columns in the order of `other`, whatever their case and punctuation."""
        mine = {letters_and_digits(metric): column for column, metric in enumerate(self.metrics)}
        missing = [metric for metric in other.metrics if letters_and_digits(metric) not in mine]
        if missing:
            listed = first_few([f'"{metric}"' for metric in missing], 5)
            raise InputError(
                f"the columns of {self.source} do not match those of {other.source}: it lacks {listed}. "
                "Give both the same metrics, or learn across different ones with `fedrak train` and --model."
            )
        columns = [mine[letters_and_digits(metric)] for metric in other.metrics]
        return replace(self, metrics=other.metrics, values=self.values[:, columns])


def stack(tables: Sequence[Table]) -> Table:
    """The rows of all, in order. They have the same metrics."""
    if len(tables) == 1:
        return tables[0]
    return replace(
        tables[0],
        names=np.concatenate([table.names for table in tables]),
        values=np.concatenate([table.values for table in tables]),
        labels=np.concatenate([table.labels for table in tables]),
    )
