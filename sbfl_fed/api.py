"""The public Python API: load or build a spectrum, rank it, and render the ranking. See docs/reference/api.md."""

from collections.abc import Collection, Iterable, Sequence
from os import PathLike
from pathlib import Path

from sbfl_fed.diagnose import diagnose
from sbfl_fed.errors import InputError
from sbfl_fed.localize import rank_spectrum
from sbfl_fed.project.roots import project_root, repository_top
from sbfl_fed.project.settings import check_setting
from sbfl_fed.project.state import State
from sbfl_fed.reports.formats import FORMATS, Options, render_report
from sbfl_fed.results import Ranking
from sbfl_fed.runs.run import Run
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
    inputs = [Path(path) for path in paths]
    outcomes = [Path(path) for path in ([junit] if isinstance(junit, str | PathLike) else junit)]
    if root is not None:
        return read_inputs(inputs, outcomes, Path(root).resolve())
    if not outcomes and (project := project_folder(inputs)):
        return read_inputs([], [], project)
    loaded = read_inputs(inputs, outcomes, project_root(Path.cwd()))
    return _in_this_checkout(loaded) if inputs else loaded


def project_folder(inputs: Sequence[Path]) -> Path | None:
    """The folder that `inputs` name, if they name just one project that has a last run."""
    return inputs[0].resolve() if len(inputs) == 1 and State(inputs[0]).last_run.is_file() else None


def _in_this_checkout(loaded: Loaded) -> Loaded:
    """Find the root of a run from another checkout, such as a CI shard's, in the repository around us."""
    folder = loaded.data.repository_folder if isinstance(loaded.data, Run) else None
    top = repository_top(loaded.root)
    if folder is None or top is None:
        return loaded
    root = (top / folder).resolve()
    return loaded._replace(root=root) if root.is_dir() and root.is_relative_to(top) else loaded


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


def render(ranking: Ranking, kind: str = "text", *, top: int | None = None, by: str = "function") -> str:
    """Render a report of any kind that `--report` takes, or the terminal's as `text`, which lists `by`."""
    if top is not None:
        check_setting("top", top, "top")
    check_setting("by", by, "by")
    options = Options(top=top, by=by)
    if kind == "text":
        from sbfl_fed.reports import console, terminal

        return terminal.render(ranking, options, console.Console())
    if kind not in FORMATS:
        raise InputError(f"kind: {kind!r} is not valid. Give one of text, {', '.join(FORMATS)}.")
    return render_report(ranking, kind, options)
