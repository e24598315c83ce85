"""Reads the cells of the one sheet in a workbook that holds a table."""

import re
import zipfile
import zlib
from itertools import islice
from pathlib import Path

import python_calamine

from sbfl_fed.defects.tables.cells import LOOKS_NUMERIC
from sbfl_fed.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
# The reader makes room for every cell up to the last filled one, so a sheet may be only so empty once it is large.
SMALL_AREA, AREA_FOR_EACH_CELL = 4_000_000, 20
MAX_UNPACKED_BYTES = 2 * 1024**3
XLSX_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*+(?<!/)>')
ODS_PART = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)\b(?!-)([^>]*)>")
ODS_REPEATS = re.compile(rb'-repeated="(\d{1,9})"')

NumberedRows = dict[int, list[str]]  # the rows that are not empty, without their trailing empty cells


def table_rows(path: Path) -> NumberedRows:
    try:
        refuse_stray_cells(path)
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            sheets = {name: filled_rows(book, name) for name in book.sheet_names}
            hidden = {s.name for s in book.sheets_metadata if s.visible != python_calamine.SheetVisibleEnum.Visible}
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is not a workbook that can be read ({error}). Save it again, or as CSV.") from error
    tables = [name for name, rows in sheets.items() if has_numbers(rows)]
    tables = [name for name in tables if name not in hidden] or tables
    if len(tables) > 1:
        raise InputError(f"{path} has tables on several sheets ({', '.join(tables)}). Save the one you mean by itself.")
    return sheets[tables[0]] if tables else max(sheets.values(), key=len, default={})


def filled_rows(book: python_calamine.CalamineWorkbook, name: str) -> NumberedRows:
    rows = {}
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    for number, cells in enumerate(sheet.iter_rows() if sheet.start else (), 1):
        if cells.count("") < len(cells):
            texts = [cell_text(cell) for cell in cells]
            while texts and not texts[-1]:
                texts.pop()
            if texts:
                rows[number] = texts
    return rows


def cell_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def has_numbers(rows: NumberedRows) -> bool:
    """Whether several rows hold a number, be it stored as a whole one, a fraction or text."""
    with_numbers = (row for row in rows.values() if any(map(LOOKS_NUMERIC.fullmatch, row)))
    return len(list(islice(with_numbers, 2))) == 2


def refuse_stray_cells(path: Path) -> None:
    """Refuse a sheet with a cell so far from its table that reading it would take gigabytes."""
    if not zipfile.is_zipfile(path):  # an .xls, whose sheets are small
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Save the table as CSV.")
        for name in archive.namelist():
            if name == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                extent = ods_extent if name == "content.xml" else xlsx_extent
                rows, columns, filled = extent(archive.read(name))
                if rows * columns > max(SMALL_AREA, AREA_FOR_EACH_CELL * filled):
                    raise InputError(
                        f"{path} has a stray cell: its {filled:,} filled cells reach to row {rows:,} and column "
                        f"{columns:,}. Delete the rows and columns beyond the table, or save the table as CSV."
                    )


def xlsx_extent(xml: bytes) -> tuple[int, int, int]:
    """The last row and the last column with a filled cell, and the number of such cells."""
    letters, last_row, filled = {b"A"}, 0, 0
    for filled, cell in enumerate(XLSX_CELL.finditer(xml), 1):  # noqa: B007
        letters.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    last_column = 0
    for letter in max(letters, key=lambda column: (len(column), column)):
        last_column = 26 * last_column + letter - ord("A") + 1
    return last_row, last_column, filled


def ods_extent(xml: bytes) -> tuple[int, int, int]:
    """As `xlsx_extent`, over all sheets. This format gives no positions, but says how often a row or cell repeats."""
    row = column = last_row = last_column = filled = 0
    for part in ODS_PART.finditer(xml):
        kind, attributes = part.groups()
        repeats = int(match[1]) if (match := ODS_REPEATS.search(attributes)) else 1
        if kind == b"table":
            row = 0
        elif kind == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value-type" in attributes:
                last_row, last_column, filled = max(last_row, row), max(last_column, column), filled + 1
    return last_row, last_column, filled
