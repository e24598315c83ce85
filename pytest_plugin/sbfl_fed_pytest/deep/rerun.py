"""Runs single tests again inside a worker, without telling pytest's reporters."""

import os
import signal
import sys
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from time import process_time
from traceback import walk_tb
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from sbfl_fed.experiments.mutation.effects import Sighting, steady
from sbfl_fed.rerun.confinement.audit import Auditor
from sbfl_fed_pytest.failures import frame_of_test
from sbfl_fed_pytest.items import function_of_test

SILENCED_HOOKS = ("runtest_logreport", "exception_interact", "warning_recorded")
DROPPED_PLUGINS = ("fedrak-recording", "fedrak-fixtures", "_cov", "_cov_contexts", "pdbtrace", "faulthandler")
SLOW_SETUP = 0.05
MAX_TEXT = 2000


class OutOfTime(BaseException):
    pass


class Rerunner:
    """A pytest plugin that takes the session over. It is only ever made in a process that will not return."""

    def __init__(self, session: pytest.Session, folder: str, auditor: Auditor, *, explain: bool = False) -> None:
        """`explain` keeps pytest's wording of failures, which is slow."""
        self._explain = explain
        self.reports: list[pytest.TestReport] = []  # of the last test
        self._session: Any = session
        self._folder, self._auditor = os.path.realpath(folder), auditor
        self.items = {item.nodeid: item for item in session.items}
        self._sighting = Sighting()
        self._compared: tuple[str, ...] = ()
        self._lost = self._slow_setup = False
        self._take_over(session.config)

    def _take_over(self, config: Any) -> None:
        manager = config.pluginmanager
        for plugin in filter(None, map(manager.get_plugin, DROPPED_PLUGINS)):
            manager.unregister(plugin)
        silenced = SILENCED_HOOKS + ("assertrepr_compare",) * (not self._explain)
        for hook in (getattr(config.hook, f"pytest_{name}") for name in silenced):
            for plugin in {id(each.plugin): each.plugin for each in hook.get_hookimpls()}.values():
                hook._remove_plugin(plugin)
        if capture := manager.get_plugin("capturemanager"):
            self._old_capture = capture._global_capturing  # kept, so that its files are not closed
            capture._method, capture._global_capturing = "no", None
            capture.start_global_capturing()
        sys.stdin = open(os.devnull)  # noqa: SIM115
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
        sys.settrace(None)
        config.option.usepdb, config.option.maxfail = False, 0
        self._session._shouldfail = self._session._shouldstop = False
        if sys.platform != "win32":
            signal.signal(signal.SIGPROF, self._on_alarm)
        manager.register(self, "fedrak-rerunner")
        self.finish(always=True)

    def run(self, test: str, seconds: float, around: AbstractContextManager[None] | None = None) -> Sighting | None:
        if (item := self.items.get(test)) is None:
            return None
        _prepare(item, self._explain)
        self.reports = []
        self._sighting, self._compared, self._lost, self._auditor.refused = Sighting(), (), False, ""
        start = process_time()
        try:
            _set_alarm(seconds)
            try:
                self._session._setupstate.teardown_exact(item)
                with around or nullcontext():
                    item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            finally:
                _set_alarm(0)
        except BaseException as error:  # such as `pytest.exit`, which pytest lets through
            self._sighting = Sighting(type(error).__name__)
            self.finish(always=True)
        return self._sighting._replace(seconds=process_time() - start, lost=self._lost, refused=self._auditor.refused)

    def finish(self, *, always: bool = False) -> None:
        if always or not self._slow_setup:
            with suppress(BaseException):
                self._session._setupstate.teardown_exact(None)
            if factory := getattr(self._session.config, "_tmp_path_factory", None):
                factory._given_basetemp, factory._basetemp = Path(self._folder, "pytest"), None  # emptied on next use

    def _on_alarm(self, number: int, frame: object) -> None:
        self._lost = True
        raise OutOfTime

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        self.reports = runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> list[str]:
        with suppress(Exception):
            self._compared = (self._text(left), self._text(right)) if op == "==" else ()
        return [] if self._explain else [op]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        self._slow_setup |= call.when == "setup" and call.duration > SLOW_SETUP and not self._lost
        if call.excinfo and not report.passed and not self._sighting.exception:
            self._sighting = self._describe(item, call.excinfo.value)

    def _describe(self, item: pytest.Item, error: BaseException) -> Sighting:
        self._lost |= isinstance(error, MemoryError)
        function = function_of_test(item)
        in_test = frame_of_test(error, function.__code__ if function else None)
        compared, message = self._compared if isinstance(error, AssertionError) else (), ""
        with suppress(Exception):
            message = steady(str(error)[:MAX_TEXT], self._folder)
            for frame, _ in walk_tb(error.__traceback__):
                if frame.f_code.co_name == "assertEqual":
                    compared = self._text(frame.f_locals["first"]), self._text(frame.f_locals["second"])
            for failure in getattr(error, "failures", [error]) if isinstance(item, pytest.DoctestItem) else ():
                compared = steady(failure.got, self._folder), failure.example.want
        return Sighting(type(error).__name__, in_test[1] or 0 if in_test else 0, message, compared)

    def _text(self, value: object) -> str:
        return steady(repr(value)[:MAX_TEXT], self._folder)


def _prepare(item: Any, explain: bool) -> None:
    if not explain:
        item.repr_failure = item._repr_failure_py = lambda *arguments, **options: ""
    item._report_sections.clear()
    item.user_properties.clear()
    if isinstance(item, pytest.DoctestItem):  # whose globals are emptied by each run
        item.dtest.globs = dict(vars(item.parent.obj)) if item.parent.obj else {"__name__": "__main__"}  # type: ignore[union-attr]


def _set_alarm(seconds: float) -> None:
    """It counts processor time, so a busy machine does not set it off, and repeats in case it is caught."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, min(seconds, 1e6), 0.05)
