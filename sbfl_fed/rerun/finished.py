"""Forks of the finished pytest process, which stand by as workers that need not load the project again."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from sbfl_fed.rerun.confinement import can_fork, processes
from sbfl_fed.rerun.fork_server import Channel
from sbfl_fed.rerun.worker import Worker

# fedrak's own plugins, and those that would measure or debug a rerun.
DROPPED_PLUGINS = ("fedrak-", "_cov", "pdbtrace", "faulthandler")


class Standby(NamedTuple):
    """A fork, and the engine's ends of its pipes."""

    pid: int
    jobs: int
    replies: int

    def dismiss(self) -> None:
        os.close(self.jobs)
        os.close(self.replies)
        with suppress(OSError):
            os.kill(self.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            os.waitpid(self.pid, 0)


def fork_standbys(session: pytest.Session, count: int) -> list[Standby]:
    """Fork this process, unless a fork would inherit something that it could harm or wait on."""
    return [_fork(session) for _ in range(count)] if session.items and _is_safe_to_fork() else []


def _is_safe_to_fork() -> bool:
    """A fork keeps the locks of other threads, and writes through shared mappings such as a database's."""
    try:
        if not can_fork() or len(os.listdir("/proc/self/task")) > 1:
            return False
        permissions = [line.split()[1] for line in Path("/proc/self/maps").read_bytes().splitlines()]
    except OSError:
        return False
    return not any(b"w" in each and b"s" in each for each in permissions)


def _fork(session: pytest.Session) -> Standby:
    if sys.platform == "win32":
        raise NotImplementedError
    (jobs_in, jobs_out), (replies_in, replies_out) = os.pipe(), os.pipe()
    if pid := os.fork():
        os.close(jobs_in)
        os.close(replies_out)
        return Standby(pid, jobs_out, replies_in)
    try:
        os.setsid()
        processes.die_with_parent()
        for descriptor in (jobs_out, replies_in):
            os.close(descriptor)
        processes.cut_off_descriptors([jobs_in, replies_out])
        engine = Channel(jobs_in, replies_out)
        if greeting := engine.receive():
            _forget_the_run(session)
            Worker(greeting, engine).start_from(session)
    finally:
        os._exit(0)  # past pytest's reports, atexit handlers and buffered files


def _forget_the_run(session: pytest.Session) -> None:
    manager = session.config.pluginmanager
    for name, plugin in manager.list_name_plugin():
        if plugin is not None and name.startswith(DROPPED_PLUGINS):
            manager.unregister(plugin)
    session.config.option.usepdb, session.config.option.maxfail = False, 0
    sys.settrace(None)
