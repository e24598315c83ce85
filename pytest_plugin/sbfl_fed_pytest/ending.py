"""Hands the finished run to the library, once, however the session ends, and prints what comes back."""

import os
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pytest

from sbfl_fed.diagnose import conclude
from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings
from sbfl_fed.project.state import State
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import Request
from sbfl_fed.runs.history import WasDue
from sbfl_fed.runs.run import Run
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.invocation import invocation_of
from sbfl_fed_pytest.outcomes import Outcomes
from sbfl_fed_pytest.selection import Selection
from sbfl_fed_pytest.status import StatusLine
from sbfl_fed_pytest.summary import Summary


class Recorded(NamedTuple):
    """The plugins that watched the tests."""

    stop: Callable[[], None]
    outcomes: Outcomes
    selection: Selection


class Ending:
    def __init__(self, config: pytest.Config, guard: Guard) -> None:
        self._config, self._guard = config, guard
        self._session: pytest.Session | None = None
        self._recorded: Recorded | None = None
        self._pid = os.getpid()
        self._interrupted = self._ended = False

    def prepare(self, layout: Layout, settings: Settings, requests: Sequence[Request]) -> None:
        """Take the project's settings, once they have been read without error."""
        self._layout, self._settings = layout, settings
        self._summary = Summary(layout, settings, requests)

    def expect(self, recorded: Recorded) -> None:
        self._recorded = recorded

    def report_early(self, run: Run) -> None:
        """Report a run that failed before pytest had a terminal."""
        print(self._diagnose(run, lambda test: False, self._console(sys.stderr), StatusLine()), file=sys.stderr)

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if getattr(self._config.option, "no_summary", False) or not self._reporter:
            self._end()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True, optionalhook=True)
    def pytest_terminal_summary(self) -> Generator[None, Any, None]:
        yield
        self._end()

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        self._end()  # after `pytest.exit` with a code of its own, there is no summary

    @property
    def _reporter(self) -> Any:
        return self._config.pluginmanager.get_plugin("terminalreporter")

    def _end(self) -> None:
        if self._ended or self._session is None or os.getpid() != self._pid:
            return
        self._ended = True
        console, text = self._console(sys.stdout, self._reporter), ""
        if self._recorded:
            self._recorded.stop()
            with self._guard:
                if not self._guard.problem and not _runs_no_tests(self._config):
                    text = self._finish(self._session, self._recorded, console)
        if self._guard.problem:
            text = console.render([[(f"fedrak: cannot rank: {self._guard.problem}", "")]])
        self._print(text)

    def _finish(self, session: pytest.Session, recorded: Recorded, console: Console) -> str:
        outcomes, status = recorded.outcomes, StatusLine(self._reporter)
        stopped = self._interrupted or bool(session.shouldstop or session.shouldfail)
        was_due = recorded.selection.was_due(stopped or outcomes.collection_failed)
        # pytest reports errors at collection as an interruption too.
        stopped_by_user = self._interrupted and not outcomes.collection_failed
        experiment = None
        if self._settings.deep and not stopped_by_user:
            from sbfl_fed_pytest.deep.deepen import deepen

            experiment = partial(deepen, session, self._layout, self._settings, status)
        try:
            return self._diagnose(outcomes.finish(), was_due, console, status, experiment)
        except KeyboardInterrupt:
            self._guard.problem = "interrupted."
            return ""
        finally:
            status.clear()

    def _diagnose(
        self,
        run: Run,
        was_due: WasDue,
        console: Console,
        status: StatusLine,
        experiment: Callable[[Run], Run] | None = None,
    ) -> str:
        run = run._replace(invocation=invocation_of(self._config))
        with warnings.catch_warnings(action="ignore"):
            run = conclude(run, State(self._layout.root), self._settings, was_due, experiment, status.show)
            status.clear()
            return self._summary.report(run, console, status.show)

    def _print(self, text: str) -> None:
        if text and (reporter := self._reporter):
            reporter.ensure_newline()
            if self._config.get_terminal_writer().width_of_current_line:
                reporter.write("\n")
            reporter.write(text, flush=True)

    def _console(self, stream: Any, reporter: Any = None) -> Console:
        console = Console(encoding=getattr(stream, "encoding", None) or "utf-8")
        if reporter:
            writer = self._config.get_terminal_writer()
            console = console._replace(width=writer.fullwidth - (sys.platform == "win32"), colour=writer.hasmarkup)
        return console.seen_from(self._config.invocation_params.dir, self._config.rootpath)


def _runs_no_tests(config: pytest.Config) -> bool:
    return any(getattr(config.option, name, False) for name in ("collectonly", "setuponly", "setupplan"))
