"""The `.fedrak` folder."""

from contextlib import suppress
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

    @property
    def digest_key(self) -> Path:
        """The key of the digests in saved runs, without which nobody can test a guess against one."""
        return self.folder / "digest-key.json"

    def create(self) -> None:
        """Make the folder, owner-only and ignored by git. Call this before writing into it."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (mode := self.folder.stat().st_mode) & 0o077:
            with suppress(OSError):  # it is another user's, or the file system has no modes
                self.folder.chmod(mode & 0o700)
        ignore = self.folder / ".gitignore"
        if not ignore.exists():
            write_atomically(ignore, "*\n")
