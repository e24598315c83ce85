"""Finding the column that says which modules were defective, and reading it."""

import re

import numpy as np
import polars as pl

from sbfl_fed.defects.tables.cells import Column, Sheet
from sbfl_fed.defects.tables.numbers import parse
from sbfl_fed.defects.tables.table import Floats
from sbfl_fed.defects.tables.vocabulary import letters_and_digits
from sbfl_fed.errors import InputError

LABEL_NAME = re.compile(
    r"(is|has|was|contains|real|heu|num|numberof|nof|n|post|postrelease|nontrivial|major|critical|highpriority)?"
    r"(bugs?|buggy|defects?|defective|faults?|faulty)(count|label|prone|proneness|status|flag|yn)?"
    r"|labels?|problems|post"
)
# These hold labels in some tables, and names or measurements in others.
VAGUE_NAMES = ("class", "target", "status", "outcome", "y")
PLAIN_WORDS = {
    **dict.fromkeys(("buggy", "bug", "defective", "defect", "faulty"), 1.0),
    **dict.fromkeys(("clean", "nonbuggy", "notbuggy", "nobug", "nondefective", "notdefective", "nonfaulty"), 0.0),
}
WORDS = {
    **PLAIN_WORDS,
    **dict.fromkeys(("y", "yes", "t", "true"), 1.0),
    **dict.fromkeys(("n", "no", "f", "false"), 0.0),
}


def read_words(cells: pl.Series, words: dict[str, float] = WORDS) -> pl.Series:
    # b'Y' is what remains of ARFF labels after SciPy and pandas have turned the file into CSV.
    spelt = cells.str.to_lowercase().str.replace_all(r"^b'|['\"\s_-]", "")
    return spelt.replace_strict(words, default=None, return_dtype=pl.Float64)


def as_labels(cells: pl.Series) -> pl.Series:
    """1 or 0 for words and counts, null for the rest."""
    counts = parse(cells, ".").fill_null(parse(cells, ","))
    if set(counts.drop_nulls().unique()) == {-1, 1}:
        counts = counts.clip(0)
    count = pl.first()
    from_counts = counts.to_frame().select(pl.when((count >= 0) & (count % 1 == 0)).then(count.sign())).to_series()
    return read_words(cells).fill_null(from_counts)


def looks_like_labels(column: Column, *, is_class: bool) -> bool:
    name = letters_and_digits(column.header)
    filled = column.cells.drop_nulls().head(1000)
    if LABEL_NAME.fullmatch(name):
        # Halstead's estimate goes by "bugs" too, and is a fraction.
        return name != "bugs" or 2 * (parse(filled, ".").fill_null(parse(filled, ",")) % 1 > 0).sum() <= len(filled)
    if name in VAGUE_NAMES:
        return 2 * as_labels(filled).count() > len(filled) and filled.n_unique() <= max(2, len(filled) // 2)
    return 2 * read_words(filled, WORDS if is_class else PLAIN_WORDS).count() > len(filled)


def label_columns(sheet: Sheet, asked: str | None) -> list[Column]:
    """The label column, if any, then others like it, which would give the answer away as metrics."""
    last = sheet.columns[-1] if sheet.last_is_class else None
    found = [column for column in sheet.columns if looks_like_labels(column, is_class=column is last)]
    chosen = found
    if asked is not None:
        chosen = [column for column in sheet.columns if column.header == asked] or [
            column for column in sheet.columns if letters_and_digits(column.header) == letters_and_digits(asked)
        ]
    if len(chosen) > 1:
        listed = " and ".join(f'"{column.header}"' for column in chosen)
        raise InputError(
            f"{chosen[0].source}: the label column is ambiguous, since {listed} could each be it. "
            "Name one with --label."
        )
    if asked is not None and not chosen:
        listed = ", ".join(column.header for column in sheet.columns)
        raise InputError(f'{sheet.columns[0].source} has no column "{asked}". Give --label one of: {listed}.')
    return chosen + [column for column in found if column not in chosen]


def labels_in(column: Column) -> Floats:
    labels = as_labels(column.cells)
    wrong = column.cells.is_not_null() & labels.is_null()
    if wrong.any():
        raise column.error(wrong, "is not a label. Use Y/N, true/false, buggy/clean or a count, or leave it empty.")
    return np.array(labels.to_numpy(), dtype=np.float64)
