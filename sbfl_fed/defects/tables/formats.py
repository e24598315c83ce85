"""Reads the cells of a CSV, TSV, ARFF or spreadsheet file."""

import io
import re
from pathlib import Path

import charset_normalizer
import clevercsv
import polars as pl
import python_calamine

from sbfl_fed.defects.tables.cells import HEADER_WITHIN, ROW, Sheet, columns_of, under_header
from sbfl_fed.errors import InputError

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 2 * 1024**3
MAX_COLUMNS = 2_000
ARFF_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", re.IGNORECASE | re.MULTILINE)
ARFF_DATA = re.compile(r"^[ \t]*@data[ \t]*$", re.IGNORECASE | re.MULTILINE)


def read_sheet(path: Path) -> Sheet:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 30} GiB. Split it by project.")
    if path.suffix.lower() == ".py":
        raise InputError(f"{path} is source code, not a table of metrics. Give its folder, or its repository.")
    if path.suffix.lower() in SPREADSHEETS:
        return Sheet(under_header(path, spreadsheet_frame(path)))
    decoded = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1.0
    ).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not text that fedrak can read. Save it as CSV in UTF-8, ARFF or xlsx.")
    text = str(decoded).replace("\r\n", "\n").replace("\r", "\n")
    if data := ARFF_DATA.search(text, endpos=1_000_000):
        return arff_sheet(path, text[: data.end()], text[data.end() :])
    if path.suffix.lower() == ".arff" and text.strip():
        raise InputError(f"{path} has no @data line, so it is not ARFF. Add one, or rename the file.")
    frame, separator = delimited_frame(path, text, quote='"')
    return Sheet(under_header(path, frame), separator)


def arff_sheet(path: Path, declarations: str, data: str) -> Sheet:
    header = ["".join(spellings) for spellings in ARFF_ATTRIBUTE.findall(declarations)]
    data = re.sub(r"(?m)^[ \t]*%.*", "", data)
    if re.search(r"(?m)^[ \t]*\{", data):
        raise InputError(f"{path} is sparse ARFF, which fedrak does not read. Save it as dense ARFF or CSV.")
    quote = '"' if data.count('"') > data.count("'") else "'"
    frame, _ = delimited_frame(path, data, quote)
    frame = frame.with_columns(pl.col(ROW) + declarations.count("\n"))
    return Sheet(columns_of(path, header, frame), last_is_class=True)


def delimited_frame(path: Path, text: str, quote: str) -> tuple[pl.DataFrame, str]:
    sample = [line for line in text[:200_000].split("\n") if line.strip()][:HEADER_WITHIN]
    dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=[",", ";", "\t", "|"], method="consistency")
    separator = (dialect.delimiter if dialect else "") or ","
    # One column more than the widest row in sight, to notice any later row that is too long.
    width = checked_width(path, max((line.count(separator) for line in sample), default=0) + 2)
    positions = separator.join(map(str, range(width)))
    try:
        frame = pl.read_csv(
            f"{positions}\n{text}".encode(),
            separator=separator,
            quote_char=quote,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{path}{row_of_stray_quote(text, quote)}: a quotation mark is not closed. "
            "Put the cell in quotes and double the marks inside it."
        ) from error
    return tidy(frame), separator


def row_of_stray_quote(text: str, quote: str) -> str:
    return next((f", row {row}" for row, line in enumerate(io.StringIO(text), 1) if line.count(quote) % 2), "")


def spreadsheet_frame(path: Path) -> pl.DataFrame:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
    except python_calamine.CalamineError as error:
        raise InputError(f"{path} is not a workbook that can be read ({error}). Save it again, or as CSV.") from error
    tables = [name for name, rows in sheets.items() if sum(float in map(type, row) for row in rows) > 1]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on several sheets ({', '.join(tables)}). Save the one you mean by itself.")
    rows = sheets[tables[0]] if tables else next(iter(sheets.values()), [])
    checked_width(path, max(map(len, rows), default=0))
    columns = {str(at): [cell_text(cell) for cell in cells] for at, cells in enumerate(zip(*rows, strict=True))}
    return tidy(pl.DataFrame(columns or {"0": [""]}))


def cell_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def checked_width(path: Path, width: int) -> int:
    if width > MAX_COLUMNS + 1:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns. Keep one row for each module.")
    return width


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """Strips the cells, numbers the rows and drops the empty ones."""
    frame = frame.select(pl.all().str.strip_chars().replace("", None)).with_row_index(ROW, offset=1)
    return frame.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
