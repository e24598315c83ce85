"""What the defect reports share: the terminal, CSV, and the choice of a format."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import refuse_overwriting
from sbfl_fed.wording import printable

Format = TypeVar("Format")
# At the start of a cell, or of what a spreadsheet that expects another separator would take for one.
FORMULA = re.compile(r'(^|[;\t\n])(?=[ "]*[-=+@])')


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def print_notes(notes: Iterable[str], *, stderr: bool = False) -> None:
    console = Console(stderr=stderr)
    for note in notes:
        console.print(plain(note, "dim"), soft_wrap=True)


def format_for(output: Path, formats: Mapping[str, Format], inputs: Iterable[Path] = ()) -> Format:
    refuse_overwriting(output, inputs)
    if output.suffix.lower() not in formats:
        raise InputError(f"{output} has no ending that names a format. Use one of: {', '.join(formats)}.")
    return formats[output.suffix.lower()]


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """No text becomes a spreadsheet formula."""
    buffer = io.StringIO()
    lines = ([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([header], rows))
    csv.writer(buffer, lineterminator="\n").writerows(lines)
    return buffer.getvalue()


def inert(text: str) -> str:
    text = text.replace("\r", " ")
    return FORMULA.sub(r"\1'", text) if FORMULA.search(text) else text
