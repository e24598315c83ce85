"""The member's own files, in `.fedrak/team`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from sbfl_fed.project.state import State


def ledger_path(state: State) -> Path:
    return state.folder / "team" / "privacy-ledger.json"


@contextmanager
def sole_member(state: State) -> Iterator[None]:
    """A second `fedrak join` in the same project waits its turn, and then finds the records spent."""
    state.create()
    ledger_path(state).parent.mkdir(exist_ok=True)
    with FileLock(ledger_path(state).with_name("join.lock")):
        yield
