"""The `.fedrak` folder."""

from pathlib import Path
from typing import NamedTuple

from sbfl_fed.project.files import write_atomically

FOLDER_NAME = ".fedrak"


class State(NamedTuple):
    """Where a project's saved runs, known faults and weights live."""

    root: Path

    @property
    def folder(self) -> Path:
        return self.root / FOLDER_NAME

    @property
    def last_run(self) -> Path:
        return self.folder / "last-run.zip"

    @property
    def green_run(self) -> Path:
        """The last run that left no test failing; edits since then are recent."""
        return self.folder / "green-run.zip"

    @property
    def red_run(self) -> Path:
        """The last run in which a test failed, kept so that its fix can be learned from."""
        return self.folder / "red-run.zip"

    @property
    def faults(self) -> Path:
        return self.folder / "faults"

    @property
    def ranking_weights(self) -> Path:
        return self.folder / "ranking-weights.json"

    def create(self) -> None:
        """Make the folder, ignored by git. Call this before writing into it."""
        ignore = self.folder / ".gitignore"
        if not ignore.exists():
            write_atomically(ignore, "*\n")
