"""Reads the cells of a CSV, TSV, ARFF, JSON or spreadsheet file."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import arff
import charset_normalizer
import clevercsv
import polars as pl

from sbfl_fed.defects.tables import workbooks
from sbfl_fed.defects.tables.cells import HEADER_WITHIN, ROW, Sheet, columns_of, under_header
from sbfl_fed.defects.tables.exports import json_records
from sbfl_fed.errors import InputError

MAX_BYTES = 2 * 1024**3
MAX_COLUMNS = 2_000
ARFF_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute\s+(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s{]+))""", re.IGNORECASE | re.MULTILINE
)
ARFF_DATA = re.compile(r"^[ \t]*@data[ \t]*$", re.IGNORECASE | re.MULTILINE)
# `lizard --csv` writes no header, but its sixth cell tells it: "function@first-last@file".
LIZARD_ROW = re.compile(r'(\d+,){5}"[^\n]*?@\d+-\d+@')
LIZARD_HEADER = ("NLOC", "CCN", "token", "PARAM", "length", "location", "file", "function", "long_name", "start", "end")


def read_sheet(path: Path) -> Sheet:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 30} GiB. Split it by project.")
    if path.suffix.lower() == ".py":
        raise InputError(f"{path} is source code, not a table of metrics. Give its folder, or its repository.")
    if path.suffix.lower() in workbooks.SUFFIXES:
        return Sheet(under_header(path, frame_of(path, workbooks.table_rows(path))))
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
    if path.suffix.lower() == ".json":
        return json_sheet(path, text)
    frame, separator = delimited_frame(path, text)
    if LIZARD_ROW.match(text):
        return Sheet(columns_of(path, LIZARD_HEADER, frame))
    return Sheet(under_header(path, frame), separator)


def arff_sheet(path: Path, declarations: str, data: str) -> Sheet:
    header = [re.sub(r"\\(.)", r"\1", "".join(spellings)) for spellings in ARFF_ATTRIBUTE.findall(declarations)]
    stripped = enumerate(map(str.strip, data.split("\n")), declarations.count("\n") + 1)
    lines = {number: line for number, line in stripped if line and not line.startswith("%")}
    if any(line.startswith("{") for line in lines.values()):
        raise InputError(f"{path} is sparse ARFF, which fedrak does not read. Save it as dense ARFF or CSV.")
    if not any("," in line for line in lines.values()):  # Weka also takes tabs
        lines = {number: line.replace("\t", ",") for number, line in lines.items()}
    # Every attribute is declared as text, so that cells are judged, and reported, as they are in other formats.
    as_text = [f"@attribute column{at} string" for at in range(checked_width(path, len(header)))]
    rows: dict[int, Sequence[str | None]] = {}
    try:
        document = ["@relation table", *as_text, "@data", *(line.removesuffix(",") for line in lines.values())]
        for number, row in zip(lines, arff.load(document, return_type=arff.DENSE_GEN)["data"], strict=True):
            rows[number] = row  # noqa: PERF403  # one at a time, so that an error can name its row
    except (arff.ArffException, csv.Error, ValueError) as error:
        row_number = next((number for number in lines if number not in rows), 1)
        raise InputError(
            f"{path}, row {row_number}: expected {len(header)} values, one for each @attribute. Put a value that holds "
            "a comma or a space in quotes, and write a quotation mark inside it with a backslash."
        ) from error
    return Sheet(columns_of(path, header, frame_of(path, rows)), last_is_class=True)


def json_sheet(path: Path, text: str) -> Sheet:
    records, notes = json_records(path, text)
    header = list(dict.fromkeys(name for record in records for name in record))
    checked_width(path, len(header))
    rows = {
        number: [None if (value := record.get(name)) is None else str(value) for name in header]
        for number, record in enumerate(records, 1)
    }
    return Sheet(columns_of(path, header, frame_of(path, rows)), notes=notes)


def delimited_frame(path: Path, text: str) -> tuple[pl.DataFrame, str]:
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
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{path}{row_of_stray_quote(text)}: a quotation mark is not closed. "
            "Put the cell in quotes and double the marks inside it."
        ) from error
    return tidy(frame.with_row_index(ROW, offset=1)), separator


def row_of_stray_quote(text: str) -> str:
    return next((f", row {row}" for row, line in enumerate(io.StringIO(text), 1) if line.count('"') % 2), "")


def frame_of(path: Path, rows: Mapping[int, Sequence[str | None]]) -> pl.DataFrame:
    """A frame of text from rows, by their numbers. They may differ in length."""
    checked_width(path, max(map(len, rows.values()), default=0))
    columns = list(zip_longest(*rows.values())) or [(None,) * len(rows)]
    series = [pl.Series(str(at), cells, pl.String) for at, cells in enumerate(columns)]
    return tidy(pl.DataFrame([pl.Series(ROW, list(rows), pl.UInt32), *series]))


def checked_width(path: Path, width: int) -> int:
    if width > MAX_COLUMNS + 1:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns. Keep one row for each module.")
    return width


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """Strip the cells, and drop the rows that are then empty."""
    frame = frame.with_columns(pl.exclude(ROW).str.strip_chars().replace("", None))
    return frame.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
