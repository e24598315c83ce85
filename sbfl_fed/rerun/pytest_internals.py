"""Everything that reruns take from pytest's private parts. CI runs it on the oldest and the newest pytest."""

import os
import sys
from pathlib import Path
from typing import Any

import pytest
from _pytest.assertion import util
from _pytest.runner import runtestprotocol

_captures_kept_open: list[object] = []


def run_test(item: Any, next_item: Any, *, reported: bool) -> None:
    """Set a test up, call it, and tear down what `next_item` does not need. It may have run before.

    Unless it is `reported`, no reporter hears of it, and its failure is not put into words, which is slow.
    """
    if not reported:
        item.repr_failure = item._repr_failure_py = lambda *arguments, **options: ""
    item._report_sections.clear()
    item.user_properties.clear()
    if isinstance(item, pytest.DoctestItem):
        _restore_globals(item)
    item.session._setupstate.teardown_exact(item)
    runtestprotocol(item, log=reported, nextitem=next_item)


def skip_explanations() -> None:
    """Stop pytest from working out how the sides of a failed comparison differ, which can take seconds."""
    vars(util)["assertrepr_compare"] = lambda *arguments, **options: ()


def tear_down(session: Any, temporary: str) -> None:
    """Tear down every fixture, and have `tmp_path` start from an empty folder in `temporary`."""
    try:
        session._setupstate.teardown_exact(None)
    finally:
        if factory := getattr(session.config, "_tmp_path_factory", None):
            factory._given_basetemp, factory._basetemp = Path(temporary, "pytest"), None


def reopen(session: Any) -> None:
    """Let a fork of a finished session run tests again. Its descriptors have been cut off, the capture's too."""
    if capture := session.config.pluginmanager.get_plugin("capturemanager"):
        _captures_kept_open.append(capture._global_capturing)
        capture._method, capture._global_capturing = "no", None
        capture.start_global_capturing()
    sys.stdin = open(os.devnull)  # noqa: SIM115
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    session._shouldfail = session._shouldstop = False


def _restore_globals(doctest: Any) -> None:
    """Each run of a doctest empties its globals."""
    if not doctest.dtest.globs:
        module = doctest.parent.obj
        doctest.dtest.globs = dict(vars(module)) if module else {"__name__": "__main__"}
