"""The trial's side of seeding: let the plugin record the tests as it always does, and fetch its saved run."""

import shutil
from collections.abc import Callable

import pytest

from sbfl_fed.project.state import State
from sbfl_fed.rerun.messages import Message
from sbfl_fed.rerun.observer import Observer
from sbfl_fed.rerun.runner import Runner


class RecordingObserver(Observer):
    def __init__(self, runner: Runner, tell: Callable[[Message], None]) -> None:
        super().__init__(runner, tell)
        self._failing_functions: set[str] = set()
        self._most_failing: int | None = None
        runner.session.config.pluginmanager.register(self)

    def stop_after(self, failing_functions: int) -> None:
        """Give up on the run once more test functions than this have failed."""
        self._most_failing = failing_functions

    def should_stop(self) -> bool:
        return self._most_failing is not None and len(self._failing_functions) > self._most_failing

    def saved_run(self) -> str | None:
        """End the session, and return what the plugin saved in this trial's private view."""
        if self.should_stop():
            return None
        config = self.runner.session.config
        state = State(config.rootpath)
        shutil.rmtree(state.folder, ignore_errors=True)  # so that no earlier run is carried over
        config.hook.pytest_unconfigure(config=config)
        return state.last_run.read_bytes().decode("latin-1") if state.last_run.exists() else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failing_functions.add(report.nodeid.partition("[")[0])
