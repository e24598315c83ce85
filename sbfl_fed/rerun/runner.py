"""Runs single tests inside a trial, and describes how each ended."""

import errno
import os
import re
import signal
import sys
from collections.abc import Callable, Generator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from time import process_time
from traceback import walk_tb
from typing import Any

import pytest

from sbfl_fed.project.layout import Layout
from sbfl_fed.recording.pytest_items import frame_of_test, function_of_test, linked_errors
from sbfl_fed.rerun import pytest_internals
from sbfl_fed.rerun.confinement import Confinement
from sbfl_fed.rerun.messages import Observation

SLOW_SETUP_SECONDS = 0.05
MAX_TEXT = 2000
ALARM_REPEAT_SECONDS = 0.05
VARYING = re.compile(r"0x[0-9a-fA-F]{6,}|\b\d{10,}(\.\d+)?")  # addresses and timestamps
# Native clients and child programs pass on the system's words only.
OBSTACLES = {
    "Read-only file system|readonly database": "write outside the project",
    "Connection refused|Network is unreachable|name resolution|translate host name": "reach a server",
    "Operation not permitted|Permission denied": "do what the system refused",
}

# Tests and their plugins replace the attributes of modules, which these no longer are.
processor_time = partial(process_time)
_set_timer = partial(getattr(signal, "setitimer", lambda *arguments: None), getattr(signal, "ITIMER_PROF", 0))


class OutOfTime(BaseException):
    pass


class Runner:
    """A pytest plugin that has taken over a session, in a process that will not return to it."""

    def __init__(
        self, session: pytest.Session, items: Mapping[str, pytest.Item], confinement: Confinement, *, reported: bool
    ) -> None:
        self.session, self.items = session, items
        layout = Layout(session.config.rootpath, (), session.config.getini("python_files"))
        self.name_of: Callable[[str], str | None] = layout.name_of
        self._confinement, self._reported = confinement, reported
        self._observation = Observation()
        self._compared: tuple[str, ...] = ()
        self._lost = self._slow_setup = False
        session.config.pluginmanager.register(self, "fedrak-runner")
        self.tear_down()

    def run(self, test: str, seconds: float, around: AbstractContextManager[None] | None = None) -> Observation | None:
        """Run a test for at most this much processor time; None if there is no such test.

        Its shared fixtures stay up for the next test, as they would in a suite.
        """
        if (item := self.items.get(test)) is None:
            return None
        self._observation, self._compared, self._lost = Observation(), (), False
        auditor, start = self._confinement.auditor, processor_time()
        auditor.refused = ""
        try:
            self._start_alarm(seconds)
            try:
                with around or nullcontext():
                    item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            finally:
                _set_timer(0)
        except BaseException as error:  # such as `pytest.exit`, which pytest lets through
            self._observation = Observation(type(error).__name__)
            self.tear_down()
        refused = auditor.refused or self._observation.refused
        return self._observation._replace(seconds=processor_time() - start, lost=self._lost, refused=refused)

    def tear_down(self, *, unless_slow: bool = False) -> Observation:
        """Tear down the fixtures that tests share, and say whether that failed."""
        try:
            if not (unless_slow and self._slow_setup):
                pytest_internals.tear_down(self.session, self._confinement.temporary)
        except BaseException as error:
            return describe(error, self._confinement)
        return Observation()

    def _start_alarm(self, seconds: float) -> None:
        """The alarm counts processor time, so a busy machine does not set it off, and repeats in case it is caught."""
        if sys.platform != "win32":
            signal.signal(signal.SIGPROF, self._on_alarm)
            _set_timer(min(seconds, 1e6), ALARM_REPEAT_SECONDS)

    def _on_alarm(self, number: int, frame: object) -> None:
        self._lost = True
        raise OutOfTime

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """Run the test once, in place of plugins that would retry or fork it."""
        pytest_internals.run_test(item, nextitem, reported=self._reported)
        return True

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        with suppress(Exception):
            self._compared = (self._text(left), self._text(right)) if op == "==" and not self._reported else ()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        self._slow_setup |= call.when == "setup" and call.duration > SLOW_SETUP_SECONDS and not self._lost
        if not report.passed and self._observation.passed:
            self._observation = self._describe(item, call.excinfo.value) if call.excinfo else Observation("Failed")
            if report.skipped:
                self._observation = self._observation._replace(exception="Skipped")

    def _describe(self, item: pytest.Item, error: BaseException) -> Observation:
        self._lost |= isinstance(error, MemoryError)
        function = function_of_test(item)
        in_test = frame_of_test(error, function.__code__ if function else None)
        compared = self._compared if isinstance(error, AssertionError) else ()
        with suppress(Exception):
            for frame, _ in walk_tb(error.__traceback__):
                if frame.f_code.co_name == "assertEqual" and not self._reported:
                    compared = self._text(frame.f_locals["first"]), self._text(frame.f_locals["second"])
            for failure in getattr(error, "failures", [error]) if isinstance(item, pytest.DoctestItem) else ():
                compared = _steady(failure.got, self._confinement), failure.example.want
        line = in_test[1] if in_test else 0
        return describe(error, self._confinement)._replace(line=line or 0, compared=compared)

    def _text(self, value: object) -> str:
        return _steady(repr(value), self._confinement)


def describe(error: BaseException, confinement: Confinement) -> Observation:
    """An exception's class and message, and what it shows of an obstacle that confinement put in the way."""
    message = refused = ""
    with suppress(Exception):
        message = _steady(str(error), confinement)
        refused = next(filter(None, map(_obstacle, linked_errors(error))), "")
    return Observation(type(error).__name__, message=message, refused=confinement.auditor.refused or refused)


def _obstacle(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno in (errno.EROFS, errno.EACCES) and error.filename:
        return f"write to {os.path.abspath(error.filename)}"
    return next((action for words, action in OBSTACLES.items() if re.search(words, str(error))), "")


def _steady(text: str, confinement: Confinement) -> str:
    """Text without what differs from rerun to rerun: addresses, timestamps and temporary paths."""
    text, folder = text[:MAX_TEXT], os.path.dirname(confinement.temporary)
    if folder in text:
        text = re.sub(re.escape(folder) + r"[\\/]+(?:project|tmp)([\\/]+pytest)?[\\/]+[\w.-]+", "", text)
    return VARYING.sub("", text)
