"""Reads the options, and starts recording as early as pytest allows."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

import pytest

from sbfl_fed.errors import InputError
from sbfl_fed.project.layout import Layout
from sbfl_fed.project.settings import Settings, check_setting, load_settings
from sbfl_fed.reports.formats import parse_requests
from sbfl_fed_pytest.ending import Ending, Recorded
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.outcomes import Outcomes
from sbfl_fed_pytest.recording import Recording
from sbfl_fed_pytest.selection import Selection

SPOOL = "fedrak_spool"


class Session:
    def __init__(self, config: pytest.Config, options: Namespace) -> None:
        self._config, self._guard = config, Guard()
        self._recording: Recording | None = None
        self._spool: str | None = None
        self._ending = Ending(config, self._guard)
        config.pluginmanager.register(_EarlyErrors(self), "fedrak-early-errors")
        root, start = config.rootpath, config.invocation_params.dir
        flags = _checked_flags(options, start)
        with self._guard:
            settings = load_settings(root, **flags)
            sources = [(start if flags["source"] else root) / source for source in settings.source]
            layout = Layout(root, sources, config.getini("python_files"))
            self._ending.prepare(layout, settings, parse_requests(settings.report, start if flags["report"] else root))
            self._recording = Recording(layout, settings.recorder, self._guard)
            config.add_cleanup(self._recording.stop)
            self._recording.start()

    def configure(self) -> None:
        config, recording = self._config, self._recording
        worker: dict[str, Any] | None = getattr(config, "workerinput", None)
        selection = Selection(config)
        config.pluginmanager.register(selection, "fedrak-selection")
        if recording:
            config.pluginmanager.register(recording, "fedrak-recording")
            config.pluginmanager.register(recording.fixtures, "fedrak-fixtures")
            try:
                self._spool = recording.collector.follow_children(_local_folder(worker))
            except OSError:
                self._spool = None  # without a temporary folder, child processes go unrecorded
        if worker is not None:
            return
        config.pluginmanager.register(self, "fedrak-session")
        config.pluginmanager.register(self._ending, "fedrak-ending")
        if recording:
            grouped = getattr(config.option, "dist", "") == "loadgroup"
            outcomes = Outcomes(recording.layout.root, self._guard, strip_groups=grouped)
            config.pluginmanager.register(outcomes, "fedrak-outcomes")
            self._ending.expect(Recorded(recording.stop, outcomes, selection))

    def report_early_error(self, error: BaseException) -> None:
        """Rank an error in a conftest file or its hooks, if pytest stops there before it has collected anything."""
        if (recording := self._recording) and not self._ending.has_begun and not hasattr(self._config, "workerinput"):
            with self._guard:
                outcomes = Outcomes(recording.layout.root, self._guard)
                outcomes.add("conftest.py", "failed", recording.import_record(error, error))
                recording.stop()
                self._ending.report_early(outcomes.finish())

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Workers keep their files inside ours, so that one that crashes leaves nothing behind."""
        node.workerinput[SPOOL] = self._spool


class _EarlyErrors:
    """A hook that loads the project, as Django's set-up does, can fail before the other plugins are registered."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._session.report_early_error(excinfo.value)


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
