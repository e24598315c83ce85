"""Numbers as people write them: with a decimal point or a decimal comma, grouped, or as percentages."""

from collections.abc import Sequence

import polars as pl

from sbfl_fed.defects.tables.cells import Column

EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1.234 and 1,234
WITH_UNIT = r"^\d[\d.,]* [A-Za-z]+$"  # meant as a number, so it is reported rather than passed over


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Read numbers that are written with this decimal mark. Other cells become null."""
    if decimal == ".":
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain
    group = rf"[{',' if decimal == '.' else '.'}\s'’]"
    pattern = rf"^[-+−]?([1-9]\d{{0,2}}({group}\d{{3}})+|\d*)([{decimal}]\d*)?([eE][-+]?\d+)?\s?%?$"
    text = pl.first()
    digits = text.str.replace_all(f"{group}|%", "").str.replace(",", ".").str.replace("−", "-")
    number = digits.cast(pl.Float64, strict=False) / pl.when(text.str.ends_with("%")).then(100).otherwise(1)
    return cells.to_frame().select(pl.when(text.str.contains(pattern)).then(number)).to_series()


def is_numeric(column: Column) -> bool:
    """Whether at least half of the filled cells are numbers."""
    filled = column.cells.drop_nulls()
    filled = filled.gather_every(len(filled) // 1000 + 1)
    numbers = parse(filled, ".").is_not_null() | parse(filled, ",").is_not_null() | filled.str.contains(WITH_UNIT)
    return 2 * numbers.sum() >= len(filled)


def decimal_mark(columns: Sequence[Column], separator: str) -> str:
    """The mark that most of the table's unambiguous numbers use."""
    has_comma = any(column.cells.str.contains(",", literal=True).any() for column in columns)
    if not has_comma and separator != ";":
        return "."
    lead = sum(parse(column.cells, ".").count() - parse(column.cells, ",").count() for column in columns)
    if lead:
        return "." if lead > 0 else ","
    for column in columns:
        if (unclear := column.cells.str.contains(EITHER_WAY)).any():
            raise column.error(unclear, "could be a fraction or thousands. Save numbers without thousands separators.")
    return "."


def check_numbers(column: Column, numbers: pl.Series) -> None:
    """Refuse a filled cell from which no finite number was parsed."""
    wrong = column.cells.is_not_null() & ~numbers.is_finite().fill_null(False)
    if wrong.any():
        raise column.error(wrong, "is not a number. Correct the cell or leave it empty.")
