"""The report formats, and writing the ones that were asked for."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import write_atomically
from sbfl_fed.results import Ranking


class Format(NamedTuple):
    module: str  # has `render(ranking) -> str`; imported only when needed
    printed: bool = False


FORMATS = {
    "json": Format("sbfl_fed.reports.json_report"),
}


class Request(NamedTuple):
    kind: str
    path: Path | None  # None for a format that is printed


def parse_requests(specifications: Sequence[str], base: Path) -> list[Request]:
    """Read `KIND=PATH` arguments. Relative paths start at `base`."""
    requests = []
    for specification in specifications:
        kind, _, path = specification.partition("=")
        kind = kind.strip().lower()
        if kind not in FORMATS:
            raise InputError(f"report {specification!r}: unknown kind. Use {', '.join(FORMATS)}.")
        if FORMATS[kind].printed == bool(path):
            remedy = f"{kind} alone; it is printed" if path else f"{kind}=PATH"
            raise InputError(f"report {specification!r} is not valid. Give {remedy}.")
        requests.append(Request(kind, base / Path(path).expanduser() if path else None))
    return requests


def write_report(ranking: Ranking, request: Request) -> str:
    """Write a report to its file, or return it if it is one to print."""
    text: str = importlib.import_module(FORMATS[request.kind].module).render(ranking)
    if request.path is None:
        return text
    write_atomically(request.path, text)
    return ""
