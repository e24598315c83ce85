"""The `.fedrak` folder, and the project root that holds it."""

from dataclasses import dataclass
from pathlib import Path

from sbfl_fed.project.files import write_atomically

FOLDER_NAME = ".fedrak"
ROOT_MARKERS = (FOLDER_NAME, "pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg", "setup.py", ".git")


def find_root(start: Path) -> Path:
    """The nearest folder at or above `start` that looks like a project, or else `start`."""
    start = start.resolve()
    candidates = (folder for folder in (start, *start.parents) if any((folder / m).exists() for m in ROOT_MARKERS))
    return next(candidates, start)


@dataclass(frozen=True)
class State:
    """Where a project's saved runs, known faults and weights live."""

    root: Path

    @property
    def folder(self) -> Path:
        return self.root / FOLDER_NAME

    def create(self) -> None:
        """Make the folder, ignored by git. Call this before writing into it."""
        ignore = self.folder / ".gitignore"
        if not ignore.exists():
            write_atomically(ignore, "*\n")
