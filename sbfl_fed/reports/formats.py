"""The table of report formats, and writing the ones that were asked for."""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sbfl_fed.errors import InputError
from sbfl_fed.project.files import write_atomically
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Ranking
from sbfl_fed.runtime import no_garbage_collection

STANDARD_OUTPUT = "-"


class Format(NamedTuple):
    module: str  # has `render(ranking, options) -> str`; imported only when needed
    needs_path: bool = True  # otherwise the kind alone asks for it to be printed above the terminal report


FORMATS = {
    "json": Format("sbfl_fed.reports.json_report"),
    "brief": Format("sbfl_fed.reports.brief"),
    "html": Format("sbfl_fed.reports.html_report"),
    "sarif": Format("sbfl_fed.reports.sarif"),
    "markdown": Format("sbfl_fed.reports.markdown"),
    "github": Format("sbfl_fed.reports.annotations", needs_path=False),
    "prompt": Format("sbfl_fed.reports.prompt"),
}


class Options(NamedTuple):
    viewpoint: Viewpoint = Viewpoint()
    top: int | None = None  # suspects in the formats that do not list them all; None leaves it to the format
    by: str = "function"  # what the terminal lists


class Request(NamedTuple):
    kind: str
    path: Path | None  # None for a report that is printed
    alone: bool = False  # a `fedrak` command prints nothing beside it


def parse_requests(specifications: Sequence[str], base: Path, formats: Mapping[str, Format] = FORMATS) -> list[Request]:
    """Read `KIND=PATH` arguments. Relative paths start at `base`."""
    requests = list(dict.fromkeys(_parse_request(specification, base, formats) for specification in specifications))
    printed = [request for request in requests if request.path is None]
    if len(printed) > 1:
        kinds = " and ".join(request.kind for request in printed)
        raise InputError(f"reports {kinds} would be mixed on standard output. Give a path to all but one.")
    return requests


def _parse_request(specification: str, base: Path, formats: Mapping[str, Format]) -> Request:
    kind, _, path = specification.partition("=")
    kind = kind.strip().lower()
    if kind not in formats:
        raise InputError(f"report {specification!r}: unknown kind. Use {', '.join(formats)}.")
    if path == STANDARD_OUTPUT:
        return Request(kind, None, alone=True)
    if path:
        return Request(kind, base / Path(path).expanduser())
    if formats[kind].needs_path:
        raise InputError(f"report {specification!r} is not valid. Give {kind}=PATH, or {kind}=- to print it.")
    return Request(kind, None)


@no_garbage_collection()
def render_report(ranking: Ranking, kind: str, options: Options) -> str:
    """Render one format. A `top` of 0 silences the terminal only, so here it counts as not given."""
    module = importlib.import_module(FORMATS[kind].module)
    text: str = module.render(ranking, options._replace(top=options.top or None))
    return text


def write_reports(ranking: Ranking, requests: Sequence[Request], options: Options) -> tuple[str, list[str]]:
    """Write each report to its file. Returns the text to print, and a sentence for each file that was not written."""
    printed, problems = "", []
    for request in requests:
        text = render_report(ranking, request.kind, options)
        if request.path is None:
            printed += text
            continue
        try:
            write_atomically(request.path, text)
        except OSError as error:
            problems.append(f"{request.path} was not written: {error.strerror or error}.")
    return printed, problems
