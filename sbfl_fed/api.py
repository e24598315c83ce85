"""The public Python API: load or build a spectrum, rank it, and render the ranking. See docs/reference/api.md."""

from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path

from sbfl_fed.diagnose import diagnose
from sbfl_fed.errors import InputError
from sbfl_fed.localize import rank_spectrum
from sbfl_fed.project.roots import project_root
from sbfl_fed.project.settings import check_setting
from sbfl_fed.reports.formats import DEFAULT_TOP, FORMATS, render_report
from sbfl_fed.results import Ranking
from sbfl_fed.runtime import no_garbage_collection
from sbfl_fed.spectra.importers.inputs import read_inputs
from sbfl_fed.spectra.importers.loaded import Loaded
from sbfl_fed.spectra.selection import with_failures
from sbfl_fed.spectra.spectrum import Spectrum

AnyPath = str | PathLike[str]


def load(*paths: AnyPath, junit: AnyPath | Iterable[AnyPath] = (), root: AnyPath | None = None) -> Loaded:
    """Read saved runs, which are merged; a GZoltar folder; or coverage.py data with its `junit` files.

    No path means the last run of the project at `root`, which defaults to the one around the working directory.
    """
    outcomes = [junit] if isinstance(junit, str | PathLike) else junit
    folder = project_root(Path.cwd()) if root is None else Path(root).resolve()
    return read_inputs([Path(path) for path in paths], [Path(path) for path in outcomes], folder)


@no_garbage_collection()
def rank(data: Loaded | Spectrum, formula: str = "fedrak", *, tests: Collection[str] = ()) -> Ranking:
    """Rank the statements that failing tests ran. `tests` limits the failing tests that count.

    What `load` returned is ranked with its project's tuned weights, if it has any.
    """
    check_setting("formula", formula, "formula")
    if not isinstance(data, Loaded | Spectrum):
        raise InputError(f"data: a {type(data).__name__} cannot be ranked. Give a Spectrum, or what `load` returned.")
    wanted = [tests] if isinstance(tests, str) else tests
    if isinstance(data, Spectrum):
        return rank_spectrum(with_failures(data, wanted), formula)
    return diagnose(data, formula, wanted)


def render(ranking: Ranking, kind: str = "text", *, top: int = DEFAULT_TOP) -> str:
    """A report as text: `text`, `json`, `html`, `sarif`, `markdown` or `github`."""
    check_setting("top", top, "top")
    if kind == "text":
        from sbfl_fed.reports import console, terminal

        return terminal.render(ranking, console.Console(), top, hint=False)
    if kind not in FORMATS:
        raise InputError(f"kind: {kind!r} is not valid. Give one of text, {', '.join(FORMATS)}.")
    return render_report(ranking, kind, top=top)
