"""What the defect reports share: the CSV, HTML and the choice between them."""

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

Format = TypeVar("Format")
# At the start of a cell, or of what a spreadsheet that expects another separator would take for one.
FORMULA = re.compile(r'(^|[;\t\n])(?=[ "]*[-=+@])')


def printable(text: str) -> str:
    """A name from a file cannot send commands to the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def print_notes(notes: Iterable[str], *, stderr: bool = False) -> None:
    console = Console(stderr=stderr)
    for note in notes:
        console.print(plain(note, "dim"), soft_wrap=True)


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input, and writing there would destroy it. Give --output another name.")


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


def as_html(template: str, **fields: object) -> str:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(fields)
