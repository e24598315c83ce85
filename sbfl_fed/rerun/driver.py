"""The pytest plugin that steers a trial: it collects only the tests that were asked for, and then serves jobs."""

import importlib
import os
import sys
from collections.abc import Callable, Generator, Mapping
from functools import partial
from typing import Any, NoReturn

import pytest

from sbfl_fed.project.secrets import mask_test_id
from sbfl_fed.rerun import imports, pytest_internals
from sbfl_fed.rerun.confinement import Confinement, processes
from sbfl_fed.rerun.fork_server import Channel
from sbfl_fed.rerun.messages import CONFTEST, Message, Observation, Setup
from sbfl_fed.rerun.runner import Runner, describe

# The options of pytest and its common plugins that write reports, start processes or leave tests out.
QUIET_OPTIONS: dict[str, object] = {
    **dict.fromkeys(["xmlpath", "report_log", "htmlpath", "allure_report_dir", "debug", "basetemp", "pastebin"]),
    **dict.fromkeys(["json_report", "lf", "failedfirst", "stepwise", "usepdb", "trace", "distload", "forked"], False),
    **dict.fromkeys(["cacheclear", "pyargs", "testmon", "fedrak_deep", "fedrak_unconfined"], False),
    **dict.fromkeys(["fedrak_report", "fedrak_ask", "deselect", "ignore", "ignore_glob"]),
    **dict.fromkeys(["keyword", "markexpr"], ""),
    "log_file": os.devnull,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "no_cov": True,
    "cov_source": [],
    "continue_on_collection_errors": True,
    "maxfail": 0,
}

_own_pid, _exit = partial(os.getpid), partial(os._exit)


class Driver:
    __name__ = "fedrak-driver"

    def __init__(self, setup: Setup, confinement: Confinement, pause: Callable[[], None]) -> None:
        """`pause` is called once pytest has its plugins, and before it loads anything of the project's."""
        self._setup, self._confinement, self._pause = setup, confinement, pause
        self._quiet = QUIET_OPTIONS | {"fedrak": setup.with_plugin}
        self._items: dict[str, pytest.Item] = {}
        self._collectors: dict[str, Observation] = {}

    def begin(self, request: Message, channel: Channel) -> None:
        """Take the request that this process, now a trial, is to serve."""
        self._request, self._channel = request, channel
        self._modules = set(sys.modules)
        parts = [test.partition("[")[0].split("::") for test in request["tests"]]
        self._files = list(dict.fromkeys(file for file, *_ in parts))
        self._whole_files = {file for file, *names in parts if not names}
        self._names = {name for _, *names in parts for name in names}

    def give_up(self, observation: Observation) -> NoReturn:
        """Tell the engine that pytest did not get as far as collecting."""
        self._channel.send({"result": {"items": [], "collectors": {"": observation}, "modules": []}})
        _exit(0)

    def pytest_addoption(self, pluginmanager: pytest.PytestPluginManager) -> None:
        """Pause ahead of every plugin's part in loading conftest files, which no order of hooks could promise."""

        def before(hook: str, implementations: object, arguments: Mapping[str, Any]) -> None:
            if hook == "pytest_load_initial_conftests":
                stop_monitoring()
                self._silence(arguments["early_config"].known_args_namespace)
                self._pause()

        stop_monitoring = pluginmanager.add_hookcall_monitoring(before, lambda *arguments: None)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        if error := (yield).exception:
            self.give_up(describe(error.__cause__ or error, self._confinement))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        self._silence(config.option)
        paths = [config.rootpath / file for file in self._files if file != CONFTEST]
        if self._files:
            config.args = [str(path) for path in paths if path.exists()]
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool | None:
        """Collect nothing, where pytest would take a lack of arguments for the whole suite."""
        return None if session.config.args else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """Skip the functions and classes that were not asked for, which is most of the cost of collecting."""
        is_wanted = not self._files or name in self._names or collector.nodeid.partition("::")[0] in self._whole_files
        return None if is_wanted else []

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items[mask_test_id(item.nodeid)] = item  # as a saved run spells it

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collectors.setdefault(report.nodeid, Observation("" if report.passed else "Skipped"))

    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any]) -> None:
        if call.excinfo and isinstance(node, pytest.Collector):
            error = call.excinfo.value
            is_wrapped = isinstance(error, pytest.Collector.CollectError) and error.__cause__
            self._collectors[node.nodeid] = describe(is_wrapped or error, self._confinement)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self._collectors.setdefault(CONFTEST, Observation())
        self.serve(session, self._items)

    def serve(self, session: pytest.Session, items: Mapping[str, pytest.Item]) -> NoReturn:
        """Say what was collected, then do the engine's jobs until it hangs up."""
        pid, channel = _own_pid(), self._channel
        try:
            modules = imports.worth_preloading(self._modules, self._confinement.in_view(self._confinement.top))
            if self._setup.confined:
                processes.limit_resources()
            runner = Runner(session, items, self._confinement, reported=self._setup.with_plugin)
            if not self._setup.with_plugin:
                pytest_internals.skip_explanations()
            module, name = self._request["observer"]
            observer = getattr(importlib.import_module(module), name)(runner, channel.send)
            result: object = {"items": list(items), "collectors": self._collectors, "modules": modules}
            while _own_pid() == pid:  # a test may have forked, and its child strayed here
                channel.send({"result": result})
                if (job := channel.receive()) is None:
                    break
                result = getattr(observer, job["job"])(**job["arguments"])
        finally:
            _exit(0)  # past pytest's reports, atexit handlers and buffered files

    def _silence(self, options: object) -> None:
        vars(options).update({name: value for name, value in self._quiet.items() if hasattr(options, name)})
