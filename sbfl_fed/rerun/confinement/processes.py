"""Bounds what a trial's processes can use, and ends them all."""

import faulthandler
import os
import re
import signal
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sbfl_fed.rerun.confinement import libc, windows_job

EXTRA_MEMORY = 2 << 30
MAX_FILE_BYTES = 1 << 30
SET_PARENT_DEATH_SIGNAL, SET_CHILD_SUBREAPER = 1, 36
# Popen's `creationflags` for a process that Ctrl-C does not reach. Windows ignores `start_new_session`.
OWN_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def cut_off_descriptors(keep: Collection[int]) -> None:
    """Point each at the null device. Closing would free its number, which its old owner could then misuse."""
    faulthandler.disable()
    null = os.open(os.devnull, os.O_RDWR)
    listing = next(filter(os.path.isdir, ("/proc/self/fd", "/dev/fd")), None)
    for descriptor in map(int, os.listdir(listing)) if listing else range(3):
        if descriptor != null and descriptor not in keep:
            os.dup2(null, descriptor, inheritable=descriptor < 3)
    os.close(null)


def limit_resources() -> None:
    """Bound the size of each file, and the memory that this process can add to what it has now."""
    if sys.platform == "win32":
        windows_job.enter(EXTRA_MEMORY)
        return
    import resource

    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
    with suppress(OSError):
        if used := re.search(rb"VmData:\s*(\d+)", Path("/proc/self/status").read_bytes()):
            limits[resource.RLIMIT_DATA] = int(used[1]) * 1024 + EXTRA_MEMORY
    for kind, most in limits.items():
        lowest = min([most, *(now for now in resource.getrlimit(kind) if now != resource.RLIM_INFINITY)])
        resource.setrlimit(kind, (lowest, lowest))


def die_with_parent() -> None:
    if sys.platform == "linux":
        libc.call("prctl", SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    """Become the parent of descendants that lose theirs, so that not even a daemon escapes `kill_descendants`.

    On Windows, they end with this process.
    """
    windows_job.enter()
    libc.call("prctl", SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants(ancestor: int) -> list[int]:
    """The processes below this one, on Linux."""
    parents = {}
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        with suppress(OSError, ValueError):
            parents[int(name)] = int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1])
    family = [ancestor]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return family[1:]


def kill_descendants(child: int) -> None:
    """End a child and whatever it started, and wait for them."""
    if sys.platform != "linux":
        return
    waiting = [child]
    while True:
        for pid in waiting:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        try:
            os.wait()
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        waiting = descendants(os.getpid())
