"""Starts recording as early as pytest allows, and concludes when the session ends."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from sbfl_fed.errors import InputError
from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings, check_setting, load_settings
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import parse_requests
from sbfl_fed.spectra.run import Run
from sbfl_fed_pytest.conclusion import Conclusion
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.outcomes import Outcomes
from sbfl_fed_pytest.recording import Recording, Wrapper
from sbfl_fed_pytest.selection import due_tests
from sbfl_fed_pytest.status import StatusLine

SPOOL = "fedrak_spool"


class Session:
    def __init__(self, config: pytest.Config, options: Namespace) -> None:
        self._config, self._guard = config, Guard()
        self._recording: Recording | None = None
        self._outcomes: Outcomes | None = None
        self._session: pytest.Session | None = None
        self._spool: str | None = None
        self._pid = os.getpid()
        self._interrupted = self._concluded = False
        root, start = config.rootpath, config.invocation_params.dir
        flags = _checked_flags(options, start)
        with self._guard:
            self._settings = settings = load_settings(root, **flags)
            sources = [(start if flags["source"] else root) / source for source in settings.source]
            layout = Layout(root, sources, config.getini("python_files"))
            requests = parse_requests(settings.report, start if flags["report"] else root)
            self._conclusion = Conclusion(layout, settings, requests)
            self._recording = Recording(layout, settings.recorder, self._guard)
            config.add_cleanup(self._recording.stop)
            self._recording.start()

    def configure(self) -> None:
        config, recording = self._config, self._recording
        worker: dict[str, Any] | None = getattr(config, "workerinput", None)
        if recording:
            config.pluginmanager.register(recording, "fedrak-recording")
            config.pluginmanager.register(recording.fixtures, "fedrak-fixtures")
            try:
                self._spool = recording.ledger.follow_children(_local_folder(worker))
            except OSError:
                self._spool = None  # without a temporary folder, child processes go unrecorded
        if worker is None:
            config.pluginmanager.register(self, "fedrak-session")
            if recording:
                grouped = getattr(config.option, "dist", "") == "loadgroup"
                self._outcomes = Outcomes(recording.layout.root, self._guard, strip_groups=grouped)
                config.pluginmanager.register(self._outcomes, "fedrak-outcomes")

    def report_conftest_error(self, error: BaseException) -> None:
        """pytest will stop before it has a session or a terminal."""
        if recording := self._recording:
            with self._guard:
                outcomes = Outcomes(recording.layout.root, self._guard)
                outcomes.add("conftest.py", "failed", recording.import_record(error, error))
                recording.stop()
                run, console = outcomes.finish(), self._console(sys.stderr)
                print(self._conclusion.conclude(run, lambda test: False, console, StatusLine()), file=sys.stderr)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Workers keep their files inside ours, so that one that crashes leaves nothing behind."""
        node.workerinput[SPOOL] = self._spool

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if getattr(self._config.option, "no_summary", False) or not self._reporter:
            self._conclude()

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        self._conclude()  # after `pytest.exit` with a code of its own, there is no summary

    @property
    def _reporter(self) -> Any:
        return self._config.pluginmanager.get_plugin("terminalreporter")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True, optionalhook=True)
    def pytest_terminal_summary(self) -> Wrapper:
        yield
        self._conclude()

    def _conclude(self) -> None:
        config, session = self._config, self._session
        if self._concluded or session is None or os.getpid() != self._pid:
            return
        self._concluded = True
        reporter = self._reporter
        console, text = self._console(sys.stdout, reporter), ""
        if self._recording:
            self._recording.stop()
        with self._guard:
            if self._outcomes and not self._guard.problem and not _runs_no_tests(config):
                stopped = self._interrupted or bool(session.shouldstop or session.shouldfail)
                was_due = due_tests(config, stopped or self._outcomes.collection_failed)
                run, status = self._outcomes.finish(), StatusLine(reporter)
                try:
                    text = self._conclusion.conclude(run, was_due, console, status, self._deepen(session, status))
                except KeyboardInterrupt:
                    self._guard.problem = "interrupted."
                finally:
                    status.clear()
        if self._guard.problem:
            text = console.render([[(f"fedrak: cannot rank: {self._guard.problem}", "")]])
        if text and reporter:
            reporter.ensure_newline()
            if config.get_terminal_writer().width_of_current_line:
                reporter.write("\n")
            reporter.write(text, flush=True)

    def _deepen(self, session: pytest.Session, status: StatusLine) -> Callable[[Run], Run] | None:
        by_user = self._interrupted and not (self._outcomes and self._outcomes.collection_failed)
        if not (self._settings.deep and self._recording) or by_user:
            return None
        from sbfl_fed_pytest.deep.deepen import deepen

        return partial(deepen, session, self._recording.layout, self._settings, status)

    def _console(self, stream: Any, reporter: Any = None) -> Console:
        console = Console(encoding=getattr(stream, "encoding", None) or "utf-8")
        if reporter:
            writer = self._config.get_terminal_writer()
            console = console._replace(width=writer.fullwidth - (sys.platform == "win32"), colour=writer.hasmarkup)
        return console.seen_from(self._config.invocation_params.dir, self._config.rootpath)


def _checked_flags(options: Namespace, start: Path) -> dict[str, Any]:
    """A bad flag is a usage error, like any other of pytest's."""
    flags = {name: getattr(options, f"fedrak_{name}", None) for name in Settings._fields}
    try:
        for name, value in flags.items():
            if value is not None:
                check_setting(name, value, f"--fedrak-{name}")
        parse_requests(flags["report"] or (), start)
        for source in flags["source"] or ():
            if not (start / source).exists():
                raise InputError(f"--fedrak-source: {source} does not exist. Give a folder or a Python file.")
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    return flags


def _local_folder(worker: dict[str, Any] | None) -> str | None:
    folder = worker.get(SPOOL) if worker else None
    return folder if folder and os.path.isdir(folder) else None


def _runs_no_tests(config: pytest.Config) -> bool:
    return any(getattr(config.option, name, False) for name in ("collectonly", "setuponly", "setupplan"))
