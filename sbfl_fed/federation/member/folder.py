"""The member's own files, in `.fedrak/team`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from sbfl_fed.project.state import State


def team_folder(state: State) -> Path:
    return state.folder / "team"


def ledger_path(state: State) -> Path:
    return team_folder(state) / "privacy-ledger.json"


@contextmanager
def sole_member(state: State) -> Iterator[None]:
    """A second `fedrak join` in the same project waits its turn, and then finds the records spent."""
    state.create()
    team_folder(state).mkdir(exist_ok=True)
    with FileLock(team_folder(state) / "join.lock"):
        yield
