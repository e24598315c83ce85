"""A project's saved runs: relating a new run to them, and adding it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from sbfl_fed.errors import InputError
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run, save_run
from sbfl_fed.runs.run import Run

MANY_TESTS, LARGE_RUN_BYTES = 10_000, 1 << 20

WasDue = Callable[[str], bool]
"""Says whether a run would have included a test, so that one which is missing no longer exists."""


class History:
    def __init__(self, state: State) -> None:
        self._state = state

    def is_slow_for(self, run: Run) -> bool:
        """Whether relating and saving this run takes long enough to be announced."""
        last = self._state.last_run
        return len(run.results) > MANY_TESTS or (last.is_file() and last.stat().st_size > LARGE_RUN_BYTES)

    def relate(self, run: Run, was_due: WasDue, since: str | None) -> Run:
        """Add to a fresh run the passing tests that it left out and, if it is red, what changed since green."""
        if self._last:
            from sbfl_fed.runs.reuse import reuse_earlier

            run = reuse_earlier(run, self._last, self._state.root, was_due)
        if run.failing:
            from sbfl_fed.runs.recent import mark_recent

            run = mark_recent(run, self._state.root, since, _load(self._state.green_run))
        return run

    def unfixed_run(self) -> Run | None:
        """The last red run, unless a green one has followed it. Ask before saving a new run."""
        if self._last is None or self._last.is_green:
            return None
        return self._last if self._last.failing else _load(self._state.red_run)

    def save(self, run: Run) -> None:
        """Store a fresh run as the last one, and as the last green or red one."""
        paths = [self._state.last_run]
        if run.is_green:
            paths.append(self._state.green_run)
        if run.failing:
            paths.append(self._state.red_run)
        self._state.create()
        save_run(run, *paths)

    def save_findings(self, red: Run) -> None:
        """Store the last red run again, now that it holds findings."""
        paths = [self._state.red_run]
        if self._last and self._last.failing:
            paths.append(self._state.last_run)
        save_run(red, *paths)

    @cached_property
    def _last(self) -> Run | None:
        return _load(self._state.last_run)


def _load(path: Path) -> Run | None:
    """Read a saved run, or None. An earlier run only improves this one, so one that cannot be read is done without."""
    try:
        return load_run(path)
    except (OSError, InputError):
        return None
