"""Finds and reads the column that says which modules were defective, and the columns that give it away."""

import re
from dataclasses import replace
from math import log

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sbfl_fed.defects.mining.activity import HISTORY_METRICS
from sbfl_fed.defects.tables.cells import Column, Sheet
from sbfl_fed.defects.tables.numbers import parse
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.defects.tables.vocabulary import letters_and_digits, meaning_of, size_column
from sbfl_fed.errors import InputError
from sbfl_fed.wording import first_few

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
SONAR_METRICS = {"codesmells", "vulnerabilities", "sqaleindex"}  # beside these, "bugs" counts a linter's warnings
# A column is an outcome if nearly all its unusual values are in defective rows, of which they mark a good part.
PURITY, COVERAGE = 0.98, 0.15
BY_CHANCE = 1e-6
FEWEST_TO_SEPARATE = 15  # rows of each class, for a perfect split to be no accident


def read_words(cells: pl.Series, words: dict[str, float] = WORDS) -> pl.Series:
    # b'Y' is what remains of ARFF labels after SciPy and pandas have turned the file into CSV.
    spelt = cells.str.to_lowercase().str.replace_all(r"^b'|['\"\s_-]", "")
    return spelt.replace_strict(words, default=None, return_dtype=pl.Float64)


def as_labels(cells: pl.Series) -> pl.Series:
    """Read words and counts as 1 or 0, and the rest as null."""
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
    if SONAR_METRICS & {letters_and_digits(column.header) for column in sheet.columns}:
        found = [column for column in found if letters_and_digits(column.header) != "bugs"]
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


def without_outcomes(table: Table) -> Table:
    """Leave out the metrics that were measured after the defects were found, such as their number or their cost.

    No name tells them all, but their values do: they fit the labels better than anything known beforehand could.
    """
    # `fedrak metrics` measures these from before the labels.
    is_mined = set(HISTORY_METRICS) <= set(table.metrics)
    if not table.has_both_classes or is_mined:
        return table
    is_defective, size = table.labels[table.labelled] == 1, size_column(table.metrics)
    outcomes = []
    for at, metric in enumerate(table.metrics):
        values = table.values[table.labelled, at]
        measures_code = meaning_of(metric) not in (None, "earlier fixes")
        if at != size and (marks_defects(values, is_defective) or (not measures_code and splits(values, is_defective))):
            outcomes.append(metric)
    if not outcomes:
        return table
    listed = first_few([f'"{metric}"' for metric in outcomes], 5)
    if len(outcomes) == len(table.metrics):
        raise InputError(f"{table.source} has no metrics but {listed}, which give the label away. Add some.")
    note = f"Left out of {table.source}, for giving the label away: {listed}."
    return replace(table.without_metrics(outcomes), outcomes=tuple(outcomes), notes=(*table.notes, note))


def marks_defects(values: Floats, is_defective: NDArray[np.bool_]) -> bool:
    """Whether clean rows all have one value, such as 0 or none, and many defective rows have another."""
    values = np.nan_to_num(values, nan=-np.inf)
    usual = np.sort(values[~is_defective])[(~is_defective).sum() // 2]
    is_unusual = values != usual
    marked = (is_unusual & is_defective).sum()
    if marked < max(PURITY * is_unusual.sum(), COVERAGE * is_defective.sum()):
        return False
    # The chance that so many rows, drawn at random, would all be defective.
    drawn = np.arange(marked)
    return bool(np.log((is_defective.sum() - drawn) / (len(values) - drawn)).sum() < log(BY_CHANCE))


def splits(values: Floats, is_defective: NDArray[np.bool_]) -> bool:
    """Whether some threshold has all defective rows on one side, and all clean rows on the other."""
    known = ~np.isnan(values)
    defective, clean = values[known & is_defective], values[known & ~is_defective]
    if min(len(defective), len(clean)) < FEWEST_TO_SEPARATE:
        return False
    return bool(defective.min() > clean.max() or defective.max() < clean.min())
