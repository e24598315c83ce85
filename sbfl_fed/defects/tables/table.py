"""A metric table: one row for each module, one column for each metric."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.defects.tables.vocabulary import letters_and_digits, size_column, spelling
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
    files: NDArray[np.object_] | None = None  # of the rows, where their names alone do not tell them apart
    outcomes: tuple[str, ...] = ()  # columns that were left out for giving the labels away
    notes: tuple[str, ...] = ()  # what the user should know about how it was read

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labelled(self) -> NDArray[np.intp]:
        return np.flatnonzero(~np.isnan(self.labels))

    @property
    def has_both_classes(self) -> bool:
        return bool((self.labels == 0).any() and (self.labels == 1).any())

    @cached_property
    def sizes(self) -> Floats | None:
        """Each module's lines of code as given; None if no column has them."""
        column = size_column(self.metrics)
        return None if column is None or np.isnan(self.values[:, column]).all() else self.values[:, column]

    @property
    def lines(self) -> Floats | None:
        """The sizes as a cost of review: at least 1, and the median where missing."""
        if (sizes := self.sizes) is None:
            return None
        return np.maximum(np.where(np.isnan(sizes), np.nanmedian(sizes), sizes), 1)

    @cached_property
    def fingerprint(self) -> str:
        """A digest that is the same for the same numbers, in whatever format and order they were saved."""
        numbers = np.sort(self.values[~np.isnan(self.values)].clip(-1e30, 1e30)).astype(np.float32) + 0
        return hashlib.sha256(numbers.tobytes()).hexdigest()[:16]

    def take(self, rows: Rows) -> Self:
        files = None if self.files is None else self.files[rows]
        return replace(self, names=self.names[rows], values=self.values[rows], labels=self.labels[rows], files=files)

    def title_of(self, row: int) -> str:
        """A row's name as a reader needs it."""
        file = None if self.files is None else self.files[row]
        return f"{file}: {self.names[row]}" if file else str(self.names[row])

    def keep_labels(self, rows: Rows) -> Self:
        """The same modules, with every other row's label hidden."""
        labels = np.full(len(self), np.nan)
        labels[rows] = self.labels[rows]
        return replace(self, labels=labels)

    def without_labels(self) -> Self:
        return replace(self, labels=np.full(len(self), np.nan))

    def without_metrics(self, unwanted: Sequence[str]) -> Self:
        spellings = set(map(spelling, unwanted))
        kept = [at for at, metric in enumerate(self.metrics) if spelling(metric) not in spellings]
        if len(kept) == len(self.metrics):
            return self
        return replace(self, metrics=tuple(self.metrics[at] for at in kept), values=self.values[:, kept])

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
        exactly = {spelling(metric): column for column, metric in enumerate(self.metrics)}
        missing = [metric for metric in other.metrics if letters_and_digits(metric) not in mine]
        if missing:
            listed = first_few([f'"{metric}"' for metric in missing], 5)
            raise InputError(
                f"the columns of {self.source} do not match those of {other.source}: it lacks {listed}. "
                "Give both the same metrics, or learn across different ones with `fedrak train` and --model."
            )
        columns = [exactly.get(spelling(metric), mine[letters_and_digits(metric)]) for metric in other.metrics]
        return replace(self, metrics=other.metrics, values=self.values[:, columns])


def stack(tables: Sequence[Table]) -> Table:
    """The rows of all, in order. They have the same metrics."""
    if len(tables) == 1:
        return tables[0]
    return replace(
        tables[0],
        files=None,
        names=np.concatenate([table.names for table in tables]),
        values=np.concatenate([table.values for table in tables]),
        labels=np.concatenate([table.labels for table in tables]),
    )
