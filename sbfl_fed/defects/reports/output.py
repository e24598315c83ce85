"""What the defect reports share: the terminal, CSV, and writing the reports that were asked for."""

import csv
import io
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from sbfl_fed.defects.tables.table import Table
from sbfl_fed.errors import InputError
from sbfl_fed.project.files import refuse_overwriting, write_atomically
from sbfl_fed.reports.formats import Format, Request, parse_requests
from sbfl_fed.wording import printable

Result = TypeVar("Result")
ENDINGS = {".csv": "csv", ".json": "json", ".html": "html", ".md": "markdown"}
# At the start of a cell, or of what a spreadsheet that expects another separator would take for one.
FORMULA = re.compile(r'(^|[;\t\n])(?=[ "]*[-=+@])')


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def print_notes(notes: Iterable[str], *, stderr: bool = False) -> None:
    console = Console(stderr=stderr)
    for note in notes:
        console.print(plain(note, "dim"), soft_wrap=True)


def risk_text(risk: float, mean: float, *, is_probability: bool) -> str:
    """A chance as a percentage, and any other risk as a multiple of the mean."""
    if not is_probability:
        return f"{risk / mean:.1f}×"
    return f"{risk:.1%}" if risk < 0.095 else f"{risk:.0%}"


def requests_for(
    output: Path | None, specifications: Sequence[str], kinds: Collection[str], inputs: Sequence[Path] = ()
) -> list[Request]:
    """Check `--output FILE` and each `--report KIND=PATH`, before any work is done."""
    formats = {kind: Format(module="", needs_path=kind != "github") for kind in kinds}
    requests = parse_requests(specifications, Path(), formats)
    if output:
        endings = [ending for ending, kind in ENDINGS.items() if kind in kinds]
        refuse_overwriting(output, inputs)
        if output.suffix.lower() not in endings:
            raise InputError(f"{output} has no ending that names a format. Use one of: {', '.join(endings)}.")
        requests.append(Request(ENDINGS[output.suffix.lower()], output))
    for path in filter(None, (request.path for request in requests)):
        refuse_overwriting(path, inputs)
    return requests


def write_reports(result: Result, requests: Sequence[Request], formats: Mapping[str, Callable[[Result], str]]) -> str:
    """Write the reports that go to files, and return the one to print. A closed pipe then cannot cost a file."""
    printed = ""
    for request in requests:
        if request.path:
            write_atomically(request.path, formats[request.kind](result))
        else:
            printed = formats[request.kind](result)
    return printed


def print_report(text: str) -> None:
    """Print in UTF-8, whatever the terminal's encoding, since a program will read it."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.flush()


def files_written(requests: Sequence[Request]) -> list[str]:
    return [f"Wrote {request.path}." for request in requests if request.path]


def table_csv(table: Table) -> str:
    """A metric table as CSV, which `fedrak predict`, `train`, `evaluate` and `join` read back."""
    rows = zip(table.names, table.values.tolist(), table.labels.tolist(), strict=True)
    cells = ([name, *map(number, values), number(label)] for name, values, label in rows)
    return as_csv(["name", *table.metrics, "defective"], cells)


def number(value: float) -> float | None:
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() else value


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Write CSV in which no text becomes a spreadsheet formula."""
    buffer = io.StringIO()
    lines = ([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([header], rows))
    csv.writer(buffer, lineterminator="\n").writerows(lines)
    return buffer.getvalue()


def inert(text: str) -> str:
    text = text.replace("\r", " ")
    return FORMULA.sub(r"\1'", text) if FORMULA.search(text) else text
