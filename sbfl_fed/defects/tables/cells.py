"""Finds the table among a file's cells: its header, its rows, and what people add around them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from sbfl_fed.errors import InputError
from sbfl_fed.wording import printable, shorten

HEADER_WITHIN = 40  # rows that are not empty
ROW = "row"  # the frame's column of row numbers; the others are named by position
MISSING = ("", "?", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
LOOKS_NUMERIC = re.compile(r"[-+−]?[\d.,\s']*\d[.,]?(e[-+]?\d+)?\s?%?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    source: str
    header: str
    cells: pl.Series  # stripped text, null where missing
    rows: pl.Series  # numbered as an editor or a spreadsheet shows them

    def filter(self, kept: pl.Series) -> "Column":
        return replace(self, cells=self.cells.filter(kept), rows=self.rows.filter(kept))

    def error(self, wrong: pl.Series, problem: str) -> InputError:
        """Make the error that names the first of the `wrong` cells."""
        index = wrong.arg_true()[0]
        shown = shorten(self.cells[index], 60)
        return InputError(f'{self.source}, row {self.rows[index]}, column "{self.header}": "{shown}" {problem}')


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    separator: str = ","
    last_is_class: bool = False  # ARFF's convention
    notes: Sequence[str] = ()


class NoRowsError(InputError):
    def __init__(self, path: Path, header: Sequence[str]) -> None:
        super().__init__(f"{path} is empty: it has no rows below its header. Add one row for each module.")
        self.header = header


def under_header(path: Path, frame: pl.DataFrame) -> list[Column]:
    """Find the header, and return the columns under it.

    It is the row with the most words: titles have fewer cells, and modules have numbers.
    """
    head = frame.drop(ROW).head(HEADER_WITHIN).rows()
    if not head:
        raise InputError(f"{path} is empty. Give it a header, then one row for each module.")
    numbers = [sum(bool(cell and LOOKS_NUMERIC.fullmatch(cell)) for cell in row) for row in head]
    words = [sum(cell is not None for cell in row) - count for row, count in zip(head, numbers, strict=True)]
    at = max(range(len(head)), key=lambda row: (not numbers[row], words[row], any(numbers[row + 1 : row + 2])))
    if numbers[at] >= words[at] or any(count > words[at] / 2 for count in numbers[:at]):
        raise InputError(f"{path} has no header. Add a row that names each column above the first module.")
    has_units = at + 2 < len(head) and is_units_row(head[at + 1], head[at + 2])
    body = frame.slice(at + 1 + has_units)
    is_header_again = pl.all_horizontal(pl.col(str(i)).eq_missing(cell) for i, cell in enumerate(head[at]))
    return columns_of(path, [cell or "" for cell in head[at]], body.filter(~is_header_again))


def is_units_row(row: Sequence[str | None], below: Sequence[str | None]) -> bool:
    """Whether a row gives units: above numbers, it has several words or dashes and no digits."""
    words = [cell for cell, under in zip(row, below, strict=True) if cell and LOOKS_NUMERIC.fullmatch(under or "")]
    is_module = all(word.lower() in MISSING for word in words) and set(filter(None, row)) != {"-"}
    return len(words) > 1 and not re.search(r"\d", "".join(words)) and not is_module


def columns_of(path: Path, header: Sequence[str], body: pl.DataFrame) -> list[Column]:
    body = without_notes(body)
    if body.is_empty():
        raise NoRowsError(path, header)
    last_named = max((at for at, name in enumerate(header) if name), default=-1)
    if last_named >= body.width - 1:
        raise InputError(f"{path}, row {body[ROW][0]}: fewer cells than the header has names. Add the missing cells.")
    text = pl.exclude(ROW)
    body = body.with_columns(pl.when(~text.str.to_lowercase().is_in(MISSING)).then(text).name.keep())
    columns = []
    for at, cells in enumerate(body.drop(ROW)):
        name = " ".join(header[at].split()) if at <= last_named else ""
        column = Column(str(path), printable(name), cells, body[ROW])
        if at <= last_named:
            columns.append(column)
        elif cells.count():
            raise InputError(
                f"{path}, row {body[ROW][cells.is_not_null().arg_true()[0]]}: more cells than the header has names. "
                "Name every column, and put quotes around cells that hold the separator."
            )
    return columns


def without_notes(body: pl.DataFrame) -> pl.DataFrame:
    """Drop the notes that people add below a table."""
    keep = body.height
    for row in reversed(body.drop(ROW).tail(HEADER_WITHIN).rows()):
        cells = [cell for cell in row if cell]
        is_note = len(cells) == 1 and (" " in cells[0] or not re.search(r"[\w?]", cells[0]))
        if not is_note:
            break
        keep -= 1
    return body.head(keep)
