"""The report formats, and writing the ones that were asked for."""

import importlib
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import write_atomically
from sbfl_fed.project.roots import repository_top
from sbfl_fed.results import Ranking
from sbfl_fed.runtime import no_garbage_collection


class Format(NamedTuple):
    module: str  # has `render(ranking, options) -> str`; imported only when needed
    printed: bool = False


FORMATS = {
    "json": Format("sbfl_fed.reports.json_report"),
    "html": Format("sbfl_fed.reports.html_report"),
    "sarif": Format("sbfl_fed.reports.sarif"),
    "markdown": Format("sbfl_fed.reports.markdown"),
    "github": Format("sbfl_fed.reports.annotations", printed=True),
}
DEFAULT_TOP = 10


class Options(NamedTuple):
    root: Path | None = None  # what the ranking's files are relative to
    top: int = DEFAULT_TOP  # suspects in the formats that do not list them all

    def repository_path(self, file: str) -> str:
        """A file as code hosts name it: from the top of the repository, which may be above the project."""
        if self.root is None or (top := repository_top(self.root)) is None:
            return file
        return posixpath.normpath(posixpath.join(self.root.relative_to(top).as_posix(), file))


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


@no_garbage_collection()
def render_report(ranking: Ranking, kind: str, root: Path | None = None, top: int = DEFAULT_TOP) -> str:
    """A `top` of 0 silences the terminal only."""
    text: str = importlib.import_module(FORMATS[kind].module).render(ranking, Options(root, top or DEFAULT_TOP))
    return text


def write_report(ranking: Ranking, request: Request, root: Path | None = None, top: int = DEFAULT_TOP) -> str:
    """Write a report to its file, or return it if it is one to print."""
    text = render_report(ranking, request.kind, root, top)
    if request.path is None:
        return text
    try:
        write_atomically(request.path, text)
    except OSError as error:
        error.filename = str(request.path)  # not the draft beside it
        raise
    return ""
