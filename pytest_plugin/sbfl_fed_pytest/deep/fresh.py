"""A worker that starts from nothing: it confines itself, then has pytest collect the files that it needs."""

import os
import sys
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from sbfl_fed.experiments.mutation.worker import Worker, serve
from sbfl_fed.project.layout import Layout
from sbfl_fed.rerun.confinement import confine, kernel
from sbfl_fed.rerun.orders import Orders
from sbfl_fed_pytest.deep.rerun import Rerunner
from sbfl_fed_pytest.deep.seeder import Seeder, start_recording
from sbfl_fed_pytest.plugin import SESSION

# The options of pytest and its common plugins that write reports, start processes or leave tests out.
QUIET_OPTIONS: dict[str, object] = {
    **dict.fromkeys(["xmlpath", "report_log", "htmlpath", "allure_report_dir", "debug", "basetemp", "pastebin"]),
    **dict.fromkeys(["json_report", "lf", "failedfirst", "stepwise", "usepdb", "trace", "distload", "forked"], False),
    "log_file": os.devnull,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "no_cov": True,
    "cov_source": [],
    "continue_on_collection_errors": True,
    "maxfail": 0,
    "cacheclear": False,
}


class Quiet:
    """Lets pytest collect with the user's arguments, but without fedrak or reports, then hands the session over."""

    def __init__(self, files: Sequence[str], on_collected: Callable[[pytest.Session], None]) -> None:
        self._files, self._on_collected = files, on_collected

    def pytest_addoption(self, pluginmanager: pytest.PytestPluginManager) -> None:
        config: Any = pluginmanager.get_plugin("pytestconfig")
        config.stash[SESSION] = None  # as if fedrak had started already

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, Any, None]:
        vars(early_config.known_args_namespace).update(no_cov=True, cov_source=[])
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        vars(config.option).update({name: off for name, off in QUIET_OPTIONS.items() if name in config.option})
        config.args = list(self._files) or config.args
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        self._on_collected(session)
        os._exit(0)
        yield


def main(folder: str) -> None:
    orders = Orders.read(folder)
    jobs, replies, seconds = os.dup(0), os.dup(1), orders.seconds
    kernel.die_with_parent()
    sys.path[:] = orders.path or [os.getcwd(), *sys.path]
    auditor = confine(folder, (jobs, replies), seconds)

    root, sources = Path(orders.root), list(map(Path, orders.sources))
    recording = start_recording(Layout(root, sources)) if orders.seeding else None

    def work(session: pytest.Session) -> None:
        tests = Rerunner(session, folder, auditor, explain=bool(recording))
        if recording:
            session.config.pluginmanager.register(recording)
            session.config.pluginmanager.register(recording.fixtures)
        layout = Layout(root, sources, session.config.getini("python_files"))
        serve(Seeder(tests, layout.name_of) if recording else Worker(tests, layout.name_of, seconds), jobs, replies)

    pytest.main(list(orders.arguments), [Quiet(orders.files, work)])


if __name__ == "__main__":
    main(sys.argv[1])
