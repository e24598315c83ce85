"""A pytest plugin for oracle_coverage.py. It runs beside pytest-cov, without fedrak.

It only splits a test's context by why the lines ran, so that each difference is explained by what coverage.py saw and
never by the recorder that is being checked.
"""

import contextlib
import importlib._bootstrap
import json
import os
import sys
import unittest.case
from collections.abc import Generator, Iterator
from typing import Any

import coverage
import pytest
from _pytest.assertion import rewrite

causes, now, facts = ["test"], [""], {"fixtures": {}, "parents": []}


def switch() -> None:
    if now[0] and coverage.Coverage.current():
        coverage.Coverage.current().switch_context(f"{now[0]}|{causes[-1]}")


def enter(cause: str) -> None:
    causes.append(cause)
    switch()


def leave() -> None:
    causes.pop()
    switch()


@contextlib.contextmanager
def because(cause: str) -> Iterator[None]:
    enter(cause)
    try:
        yield
    finally:
        leave()


for module, name, cause in [
    (importlib._bootstrap, "_load_unlocked", "import"),
    (rewrite, "_saferepr", "explanation"),
    (rewrite, "_call_reprcompare", "explanation"),
    (rewrite, "_format_assertmsg", "explanation"),
    (unittest.case, "safe_repr", "explanation"),
    (unittest.case, "_common_shorten_repr", "explanation"),
]:
    setattr(module, name, because(cause)(getattr(module, name)))


@sys.addaudithook
def notice_children(event: str, args: object) -> None:
    if event in ("subprocess.Popen", "os.fork", "os.posix_spawn"):
        facts["parents"].append(now[0])


@pytest.fixture(autouse=True)
def witness_fixtures(request: pytest.FixtureRequest) -> Iterator[None]:
    yield
    facts["fixtures"][request.node.nodeid] = request.fixturenames


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
    if request.scope == "function":
        return (yield)
    cause = f"fixture {fixturedef.argname}"
    fixturedef.addfinalizer(leave)
    try:
        with because(cause):
            return (yield)
    finally:
        fixturedef.addfinalizer(lambda: enter(cause))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
    now[0] = item.nodeid
    with because("explanation") if call.excinfo else contextlib.nullcontext():
        return (yield)


def pytest_runtest_logstart(nodeid: str) -> None:
    now[0] = nodeid


def pytest_sessionfinish() -> None:
    with open(os.environ["WITNESS_FACTS"], "w") as file:
        json.dump(facts, file)
