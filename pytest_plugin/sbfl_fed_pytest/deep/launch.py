"""Starts workers: by forking the finished pytest where that is safe, and otherwise as a fresh pytest."""

import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pytest

from sbfl_fed.experiments.mutation.worker import Worker, serve
from sbfl_fed.project.layout import Layout
from sbfl_fed.rerun.confinement import confine, kernel
from sbfl_fed.rerun.orders import Orders
from sbfl_fed.rerun.pool import Launcher, Process
from sbfl_fed_pytest.deep.rerun import Rerunner

MAX_FILES = 30  # that a fresh worker collects


class _Fork(NamedTuple):
    pid: int

    def wait(self) -> object:
        return os.waitpid(self.pid, 0)


def launcher_for(session: pytest.Session, layout: Layout, seconds: float, tests: Sequence[str]) -> Launcher:
    if session.items and _is_safe_to_fork():
        return partial(_fork, session, layout, seconds)
    config = session.config
    files = [str(config.rootpath / file) for file in dict.fromkeys(test.partition("::")[0] for test in tests)]
    return Orders(
        arguments=list(map(str, config.invocation_params.args)),
        start=str(config.invocation_params.dir),
        root=str(layout.root),
        sources=list(map(str, layout.sources)),
        seconds=seconds,
        files=list(filter(os.path.isfile, files))[:MAX_FILES],
        path=sys.path,
    ).launch


def _is_safe_to_fork() -> bool:
    """A fork keeps the locks that other threads held. On macOS, system libraries start threads unseen."""
    return sys.platform == "linux" and os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1


def _fork(session: pytest.Session, layout: Layout, seconds: float, folder: str, jobs: int, replies: int) -> Process:
    if pid := os.fork():
        return _Fork(pid)
    try:
        os.setsid()
        kernel.die_with_parent()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        auditor = confine(folder, (jobs, replies), seconds)
        serve(Worker(Rerunner(session, folder, auditor), layout.name_of, seconds), jobs, replies)
    finally:
        os._exit(0)  # past pytest's reports, atexit handlers and buffered files
