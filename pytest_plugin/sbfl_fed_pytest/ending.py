"""Hands the finished run to the library, once, however the session ends, and prints what comes back."""

import os
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from sbfl_fed.diagnose import conclude
from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings
from sbfl_fed.project.state import State
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import Request
from sbfl_fed.runs.history import FIRST_ENVIRONMENT, WasDue
from sbfl_fed.runs.run import Run
from sbfl_fed_pytest.consent import consent_of
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.invocation import invocation_of
from sbfl_fed_pytest.outcomes import Outcomes
from sbfl_fed_pytest.selection import Selection
from sbfl_fed_pytest.status import StatusLine
from sbfl_fed_pytest.summary import Summary
from sbfl_fed_pytest.termination import Termination

if TYPE_CHECKING:
    from sbfl_fed_pytest.deep import Deep

DRIVER = "fedrak-driver"  # the plugin that steers a rerun, in which there are no further reruns and no reports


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
        self._deep: Deep | None = None
        self._consent = consent_of(config, FIRST_ENVIRONMENT)
        self._termination = Termination(self._save_before_termination)
        self._pid = os.getpid()
        self._collecting = self._interrupted = self._ended = False

    def prepare(self, layout: Layout, settings: Settings, requests: Sequence[Request]) -> None:
        """Take the project's settings, once they have been read without error."""
        self._layout, self._settings = layout, settings
        self._summary = Summary(layout, settings, requests)
        if (settings.deep or any(self._consent)) and not self._config.pluginmanager.has_plugin(DRIVER):
            from sbfl_fed.experiments.options import Options
            from sbfl_fed_pytest.deep import Deep

            self._deep = Deep(State(layout.root), Options(settings.budget, *self._consent), FIRST_ENVIRONMENT)

    def expect(self, recorded: Recorded) -> None:
        self._recorded = recorded
        self._termination.install()
        self._config.add_cleanup(self._termination.remove)

    @property
    def has_begun(self) -> bool:
        """Whether pytest has got as far as collecting, or the run has been reported."""
        return self._collecting or self._ended

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        self._collecting = True
        yield

    def report_early(self, run: Run) -> None:
        """Report a run that failed before pytest had collected anything."""
        self._ended, self._session = True, None
        print(
            self._diagnose(run, lambda test: False, self._console(sys.stderr), StatusLine(), may_rerun=True),
            file=sys.stderr,
        )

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
        self._termination.remove()
        console, text = self._console(sys.stdout, self._reporter), ""
        if self._recorded:
            self._recorded.stop()
            with self._guard:
                if not self._guard.problem and not _runs_no_tests(self._config):
                    text = self._finish(self._recorded, console)
        if self._guard.problem:
            text = console.render([[(f"fedrak: cannot rank: {self._guard.problem}", "")]])
        self._print(text)
        if self._deep:
            self._deep.pass_on_signals()

    def _save_before_termination(self) -> None:
        """Keep the tests that have run, and remove the recorder's files. There may be no time for more."""
        if self._recorded and not self._guard.problem:
            with self._guard:
                self._recorded.stop()
                run = self._recorded.outcomes.finish()._replace(invocation=invocation_of(self._config))
                conclude(run, State(self._layout.root), self._settings, self._recorded.selection.was_due())

    def _finish(self, recorded: Recorded, console: Console) -> str:
        outcomes, status = recorded.outcomes, StatusLine(self._reporter)
        was_due = recorded.selection.was_due()
        # pytest reports errors at collection as an interruption too.
        stopped_by_user = self._interrupted and not outcomes.collection_failed
        try:
            return self._diagnose(outcomes.finish(), was_due, console, status, may_rerun=not stopped_by_user)
        except KeyboardInterrupt:
            self._guard.problem = "interrupted."
            return ""
        finally:
            status.clear()

    def _diagnose(self, run: Run, was_due: WasDue, console: Console, status: StatusLine, *, may_rerun: bool) -> str:
        run = run._replace(invocation=invocation_of(self._config))
        experiment = partial(self._deep.experiment, self._session, status) if self._deep and may_rerun else None
        with warnings.catch_warnings(action="ignore"):
            run = conclude(run, State(self._layout.root), self._settings, was_due, experiment, status.show)
            status.clear()
            if self._config.pluginmanager.has_plugin(DRIVER):
                return ""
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
        return console


def _runs_no_tests(config: pytest.Config) -> bool:
    return any(getattr(config.option, name, False) for name in ("collectonly", "setuponly", "setupplan"))
