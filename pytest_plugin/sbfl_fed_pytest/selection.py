"""Which tests exist, as seen by watching pytest collect them. Options cannot tell, since any plugin may select."""

import json
from collections.abc import Callable, Generator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import pytest

OUTPUT_KEY = "fedrak_collected"


class Selection:
    """A plugin in every process of the session, xdist's workers included."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._opened: set[str] = set()  # the collectors whose members are all known
        self._seen: set[str] = set()  # those members, whether or not they were then selected

    # As the innermost wrapper, it sees a collector's members before `--lf` and others filter them.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.exception is not None or (report := outcome.get_result()).failed:
            return
        # `--lf` passes over a file without failures by reporting it as empty.
        if report.result or not self._config.pluginmanager.has_plugin("lfplugin-collskip"):
            self._opened.add(collector.nodeid)
            self._seen.update(node.nodeid for node in report.result)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._seen.update(item.nodeid for item in items if hasattr(item, "nodeid"))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._seen.update(item.nodeid for item in session.items)  # a plugin may have renamed them
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            output[OUTPUT_KEY] = json.dumps([sorted(self._opened), sorted(self._seen)])

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Take what a worker collected, since xdist's controller collects nothing."""
        if collected := getattr(node, "workeroutput", {}).pop(OUTPUT_KEY, None):
            opened, seen = json.loads(collected)
            self._opened.update(opened)
            self._seen.update(seen)

    def was_due(self) -> Callable[[str], bool]:
        """Make the function that says whether an earlier run's test, absent from this one, no longer exists.

        It says the same of an error at collection that has gone.
        """
        file_exists = cache(lambda file: (self._config.rootpath / file).exists())

        def is_gone(test: str) -> bool:
            file = test.partition("::")[0]
            if test in self._opened or (test == file and (file.endswith("conftest.py") or not file_exists(file))):
                return True
            if test in self._seen:
                return False
            path = [*_collectors_of(test), test]
            missing = (member not in self._seen for collector, member in pairwise(path) if collector in self._opened)
            return not file_exists(file) or any(missing)

        return is_gone


def _collectors_of(test: str) -> list[str]:
    """List the file and classes that hold a test, outermost first."""
    parts = test.partition("[")[0].split("::")
    return ["::".join(parts[:length]) for length in range(1, len(parts))]
