"""Reads a metric table: which column is the label, which names the modules, and which are metrics."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sbfl_fed.defects.tables.cells import Column, NoRowsError
from sbfl_fed.defects.tables.formats import read_sheet
from sbfl_fed.defects.tables.labels import LABEL_NAME, VAGUE_NAMES, label_columns, labels_in, without_outcomes
from sbfl_fed.defects.tables.numbers import check_numbers, decimal_mark, is_numeric, parse
from sbfl_fed.defects.tables.summaries import summary_rows
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.defects.tables.vocabulary import SIZE_NAMES, letters_and_digits, spelling
from sbfl_fed.errors import InputError
from sbfl_fed.wording import first_few, plural

# These match a header's letters and digits.
NAME = re.compile(
    r"(module|file|class|function|method|qualified|long)?(name|path)\d?|module|file|class|function|method"
)
FILE = re.compile(r"file|path|file(name|path)")
INDEX = re.compile(r"|unnamed\d*|(module|file|class|row|commit)?id|index|idx|row|rownumber|no|nr|number|key")
CONTEXT = re.compile(r"version|release|revision|project|commit|date|year|timestamp")
POSITION = re.compile(
    r"(start|begin|end|first|last|from|to)(line|row|col|column|offset|pos|position)?(no|nr|num|number|offset)?"
    r"|(line|col|column)(no|nr|num|number|start|begin|end|offset)?|offset|position"
)
FLAGS = re.compile(r"modifiers")  # CK's bit mask of public, static and so on


def read_table(
    path: Path, label: str | None = None, *, label_optional: bool = False, keep_outcomes: bool = False
) -> Table:
    """Read CSV, TSV, ARFF, JSON or a workbook. `label` names the label column where its name does not tell.

    With `label_optional`, a table that lacks that column is read as if none had been named. Columns whose values give
    the labels away are left out, unless `keep_outcomes` is set.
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
    numbers = pl.DataFrame([parse(column.cells, decimal).alias(str(at)) for at, column in enumerate(metrics)])
    texts = [column for column in others if column not in metrics]
    names = name_column(texts, numbers.height)

    is_summary = summary_rows([c for c in texts if not is_numeric(c)], names, numbers.to_numpy())
    is_module = pl.Series(~is_summary)
    if not is_module.any():
        raise InputError(f"{path} has totals only. Add one row for each module.")
    numbers = numbers.filter(is_module)
    for column, parsed in zip(metrics, numbers, strict=True):
        check_numbers(column.filter(is_module), parsed)

    positions = pl.Series(np.arange(1, numbers.height + 1)).cast(pl.String)
    row_names = names.cells.filter(is_module).fill_null(positions) if names else positions
    table = Table(
        source=str(path),
        names=np.array(row_names.to_list(), dtype=object),
        metrics=tuple(column.header for column in metrics),
        values=numbers.to_numpy(writable=True),
        labels=labels_in(outcomes[0].filter(is_module)) if outcomes else np.full(numbers.height, np.nan),
        named=names is not None and not is_numeric(names),
        files=files_of(names, texts, is_module),
        notes=(*sheet.notes, *summary_note(path, metrics[0].rows.filter(~is_module))),
    )
    return table if keep_outcomes else without_outcomes(table)


def files_of(names: Column | None, texts: Sequence[Column], is_module: pl.Series) -> NDArray[np.object_] | None:
    """Each row's file, if names recur, as those of functions do."""
    files = [column for column in texts if column is not names and FILE.fullmatch(letters_and_digits(column.header))]
    if not names or not files or names.cells.n_unique() == len(names.cells):
        return None
    return np.array(files[0].cells.filter(is_module).to_list(), dtype=object)


def metric_names(path: Path) -> tuple[str, ...]:
    """The metrics of a table, which may have its header alone."""
    try:
        return read_table(path).metrics
    except NoRowsError as error:
        names = {header: letters_and_digits(header) for header in error.header}
        is_label = {header: LABEL_NAME.fullmatch(name) or name in VAGUE_NAMES for header, name in names.items()}
        return tuple(header for header, name in names.items() if may_be_metric(name) and not is_label[header])


def summary_note(path: Path, rows: pl.Series) -> list[str]:
    if rows.is_empty():
        return []
    listed = first_few([str(row) for row in rows], 5)
    return [f"Left out {plural(len(rows), 'row')} of {path.name} that sum up others (row {listed})."]


def may_be_metric(name: str) -> bool:
    return not any(kind.fullmatch(name) for kind in (NAME, INDEX, CONTEXT, POSITION, FLAGS))


def metric_columns(columns: Sequence[Column]) -> list[Column]:
    metrics: dict[str, Column] = {}
    for column in columns:
        name = letters_and_digits(column.header)
        if not may_be_metric(name):
            continue
        # A size column full of words is a mistake to report, not a text column to pass over.
        if name not in SIZE_NAMES and (not is_numeric(column) or counts_the_rows(column)):
            continue
        if not metrics.setdefault(spelling(column.header), column).cells.equals(column.cells):
            raise InputError(f'{column.source} has two different columns named "{column.header}". Rename one.')
    return list(metrics.values())


def counts_the_rows(column: Column) -> bool:
    numbers = column.cells.cast(pl.Int64, strict=False).drop_nulls()
    return len(numbers) >= 10 and numbers[0] in (0, 1) and bool(numbers.diff().slice(1).eq_missing(1).all())


def name_column(columns: Sequence[Column], count: int) -> Column | None:
    """The column that best tells the modules apart. A project or a commit names them only if nothing else does."""
    candidates = []
    for column in columns:
        distinct, header = column.cells.drop_nulls().n_unique(), letters_and_digits(column.header)
        is_name, is_text = bool(NAME.fullmatch(header)), not is_numeric(column)
        is_context = bool(CONTEXT.fullmatch(header) or POSITION.fullmatch(header) or FLAGS.fullmatch(header))
        if (is_name or 2 * distinct > count) and (is_text or not is_context):
            candidates.append(((is_name, is_text, not is_context, distinct), column))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None
