"""Reads a metric table: which column is the label, which names the modules, and which are metrics."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sbfl_fed.defects.tables.cells import Column
from sbfl_fed.defects.tables.formats import read_sheet
from sbfl_fed.defects.tables.labels import label_columns, labels_in
from sbfl_fed.defects.tables.numbers import decimal_mark, is_numeric, numbers_in
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.defects.tables.vocabulary import SIZE_NAMES, letters_and_digits
from sbfl_fed.errors import InputError

NAME = re.compile(
    r"(module|file|class|function|method|qualified|long)?(name|path)\d?|module|file|class|function|method"
)
INDEX = re.compile(r"|unnamed\d*|(module|file|class|row|commit)?id|index|idx|row|rownumber|no|nr|number|key")
CONTEXT = re.compile(r"version|release|revision|project|commit|date|year|timestamp")


def read_table(path: Path, label: str | None = None, *, label_optional: bool = False) -> Table:
    """Read CSV, TSV, ARFF or a workbook. `label` names the label column where its name does not tell.

    With `label_optional`, a table that lacks that column is read as if none had been named.
    """
    sheet = read_sheet(path)
    if label_optional and letters_and_digits(label or "") not in (letters_and_digits(c.header) for c in sheet.columns):
        label = None
    outcomes = label_columns(sheet, label)
    others = [column for column in sheet.columns if column not in outcomes]
    metrics = metric_columns(others)
    if not any(column.cells.count() for column in metrics):
        raise InputError(f"{path} has no metrics: no column holds numbers. Add some, such as lines of code.")
    decimal = decimal_mark(metrics, sheet.separator)
    values = pl.DataFrame([numbers_in(column, decimal).alias(str(at)) for at, column in enumerate(metrics)])
    names = name_column([column for column in others if column not in metrics], values.height)
    positions = pl.Series(np.arange(1, values.height + 1)).cast(pl.String)
    return Table(
        source=str(path),
        names=np.array((names.cells.fill_null(positions) if names else positions).to_list(), dtype=object),
        metrics=tuple(column.header for column in metrics),
        values=values.to_numpy(writable=True),
        labels=labels_in(outcomes[0]) if outcomes else np.full(values.height, np.nan),
        named=names is not None and not is_numeric(names),
    )


def metric_columns(columns: Sequence[Column]) -> list[Column]:
    metrics: dict[str, Column] = {}
    for column in columns:
        name = letters_and_digits(column.header)
        if any(kind.fullmatch(name) for kind in (NAME, INDEX, CONTEXT)):
            continue
        # A size column full of words is a mistake to report, not a text column to pass over.
        if name not in SIZE_NAMES and (not is_numeric(column) or counts_the_rows(column)):
            continue
        if not metrics.setdefault(name, column).cells.equals(column.cells):
            raise InputError(f'{column.source} has two different columns named "{column.header}". Rename one.')
    return list(metrics.values())


def counts_the_rows(column: Column) -> bool:
    numbers = column.cells.cast(pl.Int64, strict=False)
    return len(numbers) >= 10 and numbers[0] in (0, 1) and bool(numbers.diff().slice(1).eq_missing(1).all())


def name_column(columns: Sequence[Column], count: int) -> Column | None:
    """The column that best tells the modules apart."""

    def merit(column: Column) -> tuple[bool, bool, bool, int]:
        distinct, name = column.cells.drop_nulls().n_unique(), letters_and_digits(column.header)
        is_name = bool(NAME.fullmatch(name))
        return 2 * distinct > count or is_name, is_name, not is_numeric(column), distinct

    candidates = [column for column in columns if not CONTEXT.fullmatch(letters_and_digits(column.header))]
    return max((column for column in candidates if merit(column)[0]), key=merit, default=None)
