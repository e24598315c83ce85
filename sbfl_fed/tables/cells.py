"""The cells of a CSV, TSV, ARFF or spreadsheet file, as text under their header."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import clevercsv
import polars as pl
import python_calamine

from sbfl_fed.errors import InputError

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 2 * 1024**3
MAX_COLUMNS = 2_000
HEADER_WITHIN = 40  # rows that are not empty
ROW = "row"  # the frame's column of row numbers; the others are named by position
MISSING = ("", "?", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
LOOKS_NUMERIC = re.compile(r"[-+−]?[\d.,\s']*\d[.,]?(e[-+]?\d+)?\s?%?", re.IGNORECASE)
ARFF_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", re.IGNORECASE | re.MULTILINE)
ARFF_DATA = re.compile(r"^[ \t]*@data[ \t]*$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Column:
    source: str
    header: str
    cells: pl.Series  # stripped text, null where missing
    rows: pl.Series  # numbered as an editor or a spreadsheet shows them

    def error(self, wrong: pl.Series, problem: str) -> InputError:
        """Names the first of the `wrong` cells."""
        index = wrong.arg_true()[0]
        cell = f"{self.cells[index]:.60}"
        shown = cell if cell.isprintable() else repr(cell)[1:-1]
        return InputError(f'{self.source}, row {self.rows[index]}, column "{self.header}": "{shown}" {problem}')


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    separator: str = ","
    last_is_class: bool = False  # ARFF's convention


def read_sheet(path: Path) -> Sheet:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 30} GiB. Split it by project.")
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


def under_header(path: Path, frame: pl.DataFrame) -> list[Column]:
    """The header is the row with the most words: titles have fewer cells, and modules have numbers."""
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
    """Above numbers, it has several words or dashes and no digits."""
    words = [cell for cell, under in zip(row, below, strict=True) if cell and LOOKS_NUMERIC.fullmatch(under or "")]
    is_module = all(word.lower() in MISSING for word in words) and set(filter(None, row)) != {"-"}
    return len(words) > 1 and not re.search(r"\d", "".join(words)) and not is_module


def columns_of(path: Path, header: Sequence[str], body: pl.DataFrame) -> list[Column]:
    body = without_footer(body)
    if body.is_empty():
        raise InputError(f"{path} is empty: it has no rows below its header. Add one row for each module.")
    last_named = max((at for at, name in enumerate(header) if name), default=-1)
    if last_named >= body.width - 1:
        raise InputError(f"{path}, row {body[ROW][0]}: fewer cells than the header has names. Add the missing cells.")
    text = pl.exclude(ROW)
    body = body.with_columns(pl.when(~text.str.to_lowercase().is_in(MISSING)).then(text).name.keep())
    columns = []
    for at, cells in enumerate(body.drop(ROW)):
        name = " ".join(header[at].split()) if at <= last_named else ""
        column = Column(str(path), name if name.isprintable() else repr(name)[1:-1], cells, body[ROW])
        if at <= last_named:
            columns.append(column)
        elif cells.count():
            raise InputError(
                f"{path}, row {body[ROW][cells.is_not_null().arg_true()[0]]}: more cells than the header has names. "
                "Name every column, and put quotes around cells that hold the separator."
            )
    return columns


def without_footer(body: pl.DataFrame) -> pl.DataFrame:
    """Drops the notes and totals that people add below a table."""
    keep = body.height
    for row in reversed(body.drop(ROW).tail(HEADER_WITHIN).rows()):
        cells = [cell for cell in row if cell]
        is_note = len(cells) == 1 and (" " in cells[0] or not re.search(r"[\w?]", cells[0]))
        if not is_note and cells[0].lower().rstrip(":") not in ("total", "totals", "grand total", "sum"):
            break
        keep -= 1
    return body.head(keep)
