"""Finds the rows that sum up other rows, and so are no modules: totals, averages, packages and folders."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sbfl_fed.defects.tables.cells import Column
from sbfl_fed.defects.tables.table import Floats
from sbfl_fed.defects.tables.vocabulary import letters_and_digits

# Each may be followed by a remark, as in "Total (30 files)", but not by the rest of a path or an identifier.
REMARK = r"(:|\s[^/\\]*)?$"
TOTAL = rf"(?i)^\W*((grand|sub)[ -]?)?(totals?|gesamt(summe)?|summe|totale|totaal|итого|всего|合计|总计|合計){REMARK}"
STATISTIC = re.compile(
    r"\W*(sum|overall|all|average|avg\.?|mean|median|max(imum)?|min(imum)?|count|st(an)?d(ard)?\.? ?(dev\w*)?"
    rf"|durchschnitt|mittelwert|moyenne|promedio|média|среднее|平均){REMARK}",
    re.IGNORECASE,
)
CONTAINER = r"(?i)^(package|namespace|directory|folder|project|dir|trk|brc)$"  # as Understand and SonarQube call them
EDGE = 8  # rows at the bottom of a table that may be summaries
FEWEST_SUMMED = 5  # rows; among fewer, a module may equal the sum of the others by chance

Mask = NDArray[np.bool_]


def summary_rows(texts: Sequence[Column], names: Column | None, values: Floats) -> Mask:
    """Which rows are summaries. `texts` are the columns that are not metrics."""
    found = np.zeros(len(values), dtype=bool)
    for column in texts:
        if letters_and_digits(column.header) in ("kind", "qualifier"):
            found |= matches(column.cells, CONTAINER)
    if found.all():  # a table of packages
        found[:] = False
    captions = captions_of(texts, len(values))
    totals = matches(captions, TOTAL)
    if totals.sum() == 1:  # amid the modules, a lone "Total" is a class of that name
        totals[1:-EDGE] &= ~matches(captions, r"(?i)^totals?$")[1:-EDGE]
    found |= totals
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of columns that are empty
        rest = np.flatnonzero(~found)
        footer = footer_length(captions.gather(rest), values[rest], has_names=names is not None)
        found[rest[len(rest) - footer :]] = True
        rest = np.flatnonzero(~found)
        if len(rest) and is_sum(values[rest[0]], values[rest[1:]]):
            found[rest[0]] = True
    return found


def matches(cells: pl.Series, pattern: str) -> Mask:
    return np.array(cells.str.contains(pattern).fill_null(False).to_numpy(), dtype=bool)


def captions_of(texts: Sequence[Column], count: int) -> pl.Series:
    """Each row's first text, if the row may be a summary; null if it has no text.

    A row with several texts, as many as is usual, gets "." instead: a function called `total` also has its file.
    """
    describing = [column.cells.alias(str(at)) for at, column in enumerate(texts) if column.cells.count()]
    if not describing:
        return pl.Series([None] * count, dtype=pl.String)
    frame, filled = pl.DataFrame(describing), pl.sum_horizontal(pl.all().is_not_null())
    is_alone = (filled == 1) | (filled < filled.median())
    return frame.select(pl.when(is_alone).then(pl.coalesce(pl.all())).when(filled > 0).then(pl.lit("."))).to_series()


def footer_length(captions: pl.Series, values: Floats, *, has_names: bool) -> int:
    """How many of the last rows sum up those above them."""
    for length in range(min(EDGE, len(values) - 1), 0, -1):
        body, footer = values[:-length], list(zip(captions.tail(length), values[-length:], strict=True))
        all_named = has_names and not captions.head(-length).null_count()
        if not is_summary(*footer[0], body, all_named=all_named):
            continue
        # Below a first summary, less evidence is needed of the others.
        if all(
            caption is None
            or STATISTIC.match(caption)
            or np.isnan(row).all()
            or is_sum(row, body)
            or is_mean(row, body)
            for caption, row in footer[1:]
        ):
            return length
    return 0


def is_summary(caption: str | None, row: Floats, body: Floats, *, all_named: bool) -> bool:
    if caption and STATISTIC.match(caption) and not (caption.isidentifier() and caption.islower()):
        return True
    known = ~np.isnan(row)
    if not known.any():
        return " " in (caption or "")  # a note
    # A module may be called `max`, or have lost its name, so here the numbers must agree.
    is_suspect = bool(STATISTIC.match(caption)) if caption else all_named
    if is_suspect and ((row > np.nanmax(body, axis=0))[known].mean() >= 0.5 or is_mean(row, body)):
        return True
    return is_sum(row, body)


def is_sum(row: Floats, body: Floats) -> bool:
    """Whether half of the row's numbers are their columns' sums. Others may be means, or ratios."""
    if len(body) < FEWEST_SUMMED:
        return False
    sums, filled = np.nansum(body, axis=0), (body > 0).sum(axis=0)
    telling = ~np.isnan(row) & (filled >= FEWEST_SUMMED)
    return bool(telling.any() and np.isclose(row, sums, rtol=1e-3)[telling].mean() >= 0.5)


def is_mean(row: Floats, body: Floats) -> bool:
    known = ~np.isnan(row)
    return bool(known.any() and np.isclose(row, np.nanmean(body, axis=0), rtol=0.01, atol=0.5)[known].all())
