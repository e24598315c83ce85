"""Where a project begins, seen from a folder inside it."""

from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from sbfl_fed.project.state import FOLDER_NAME, State

ROOT_MARKERS = (FOLDER_NAME, "pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg", "setup.py", ".git")


def find_root(start: Path) -> Path:
    """Find the nearest folder at or above `start` that looks like a project, or else `start`."""
    start = start.resolve()
    candidates = (folder for folder in (start, *start.parents) if any((folder / m).exists() for m in ROOT_MARKERS))
    return next(candidates, start)


def project_root(start: Path) -> Path:
    """Find pytest's root by its saved run, since a package inside a larger project has markers of its own."""
    start = start.resolve()
    top = repository_top(start)
    folders = (folder for folder in (start, *start.parents) if top is None or folder.is_relative_to(top))
    return next((folder for folder in folders if State(folder).last_run.exists()), None) or find_root(start)


def state_around(start: Path) -> State:
    """Find the nearest project's state. It does not move when pytest runs higher up, so a ledger stays in use."""
    return State(find_root(start))


def repository_top(start: Path) -> Path | None:
    """Find the top folder of the git repository around `start`."""
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def common_folder(files: Iterable[str]) -> str:
    """Give the deepest folder that holds all of these files, whose names have forward slashes."""
    levels = zip(*(file.split("/")[:-1] for file in files), strict=False)
    return "/".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))
