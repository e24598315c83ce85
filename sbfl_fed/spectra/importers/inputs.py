"""Tells the kinds of input apart, by content, and reads them."""

import os
from collections.abc import Sequence
from pathlib import Path

from sbfl_fed.errors import InputError
from sbfl_fed.project.state import State
from sbfl_fed.spectra.importers import gzoltar
from sbfl_fed.spectra.importers.loaded import Loaded
from sbfl_fed.spectra.importers.saved_runs import read_saved_runs

SAVED, COVERAGE, GZOLTAR = "a saved run", "coverage.py data", "a GZoltar folder"
SIGNATURES = {b"PK": SAVED, b"SQLite format 3": COVERAGE}
ACCEPTED = "Give saved runs, a GZoltar folder, or a coverage.py data file with --junit FILE."
MAX_DEPTH = 4


def read_inputs(paths: Sequence[Path], junit: Sequence[Path], root: Path) -> Loaded:
    """Read and merge the inputs. No paths means the project's last run or, with `junit`, its `.coverage`."""
    found = {path.resolve(): (path, kind) for given in paths or [_default(root, junit)] for path, kind in _find(given)}
    (first, kind), *others = found.values()
    for path, other_kind in others:
        if other_kind != kind or kind == GZOLTAR:
            raise InputError(f"{first} ({kind}) cannot be merged with {path} ({other_kind}). Rank them one at a time.")
    if kind == COVERAGE and not junit:
        raise InputError(f"{first} is coverage.py data, which holds no test outcomes. Add --junit FILE.")
    if kind != COVERAGE and junit:
        raise InputError(f"{first} is {kind}, which holds its own test outcomes. Leave out --junit.")
    files = [path for path, _ in found.values()]
    if kind == SAVED:
        run = read_saved_runs(files)
        if not paths and run.still_failing and not run.failing and State(root).red_run.exists():
            red = read_saved_runs([State(root).red_run])
            run = red._replace(notes=[*red.notes, "This is the last run that failed. The latest left those tests out."])
        return Loaded(run, root)
    if kind == GZOLTAR:
        return gzoltar.read_folder(first, root)
    from sbfl_fed.spectra.importers.coverage_py import read_coverage

    return read_coverage(files, junit, root)


def _default(root: Path, junit: Sequence[Path]) -> Path:
    if junit:
        return root / ".coverage"
    last_run = State(root).last_run
    if not last_run.exists():
        raise InputError(f"there is no saved run at {last_run}. Run `pytest --fedrak` first.")
    return last_run


def _find(path: Path) -> list[tuple[Path, str]]:
    if not path.exists():
        raise InputError(f"{path} does not exist. {ACCEPTED}")
    if path.is_dir():
        return _search(path)
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Save it to one first.")
    with path.open("rb") as file:
        start = file.read(16)
    for signature, kind in SIGNATURES.items():
        if start.startswith(signature):
            return [(path, kind)]
    if gzoltar.is_part(path.name):
        return [(path.parent, GZOLTAR)]
    what = "XML, which holds no lines for each test" if start.startswith(b"<") else "not a spectrum"
    raise InputError(f"{path} is {what if start else 'empty'}. {ACCEPTED}")


def _search(top: Path) -> list[tuple[Path, str]]:
    """A project's last run; or else what lies in and below a folder, such as the artifacts of CI shards."""
    if State(top).last_run.is_file():
        return [(State(top).last_run, SAVED)]
    found: list[tuple[Path, str]] = []
    for name, subfolders, files in os.walk(top):
        folder = Path(name)
        subfolders[:] = sorted(subfolders) if len(folder.relative_to(top).parts) < MAX_DEPTH else []
        if any(map(gzoltar.is_part, files)):
            found.append((folder, GZOLTAR))
        elif (last_run := State(top).last_run.name) in files:
            found.append((folder / last_run, SAVED))
            subfolders.clear()  # the rest of a state folder is not part of the run
        else:
            found += [(folder / file, SAVED) for file in sorted(files) if file.endswith(".zip")]
    if not found:
        raise InputError(f"{top} holds no saved run and no GZoltar output. {ACCEPTED}")
    return found
