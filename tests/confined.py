"""What the tests of reruns share: traps for mutants, and running where namespaces are not allowed."""

import sys
import time
from pathlib import Path

import pytest

# Docker's default filter refuses `unshare` in just this way.
WITHOUT_NAMESPACES = """
import os, sys
from sbfl_fed.rerun.confinement import seccomp as s
unshare = {"x86_64": 272, "aarch64": 97}[os.uname().machine]
steps = [(s.LOAD, 0, 0, s.CALL), (s.JUMP_IF_EQUAL, 0, 1, unshare), (s.RETURN, 0, 0, s.REFUSE)]
assert s.install([*steps, (s.RETURN, 0, 0, s.ALLOW)])
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""
PYTEST = ("-m", "pytest")
LAUNCHERS = (
    {"view": PYTEST, "copy": ("-c", WITHOUT_NAMESPACES, *PYTEST)} if sys.platform == "linux" else {"copy": PYTEST}
)

each_confinement = pytest.mark.parametrize("launcher", LAUNCHERS.values(), ids=LAUNCHERS)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses what only Linux has")


def with_trap(project, *traps, top=""):
    """A project with a bug. Forcing a condition, as a mutant does, springs its trap."""
    body = "".join(f"    if n > 100:\n        {trap}\n" for trap in traps)
    code = f"import ctypes, os, shutil, subprocess, sys, time{top}\ndef work(n):\n{body}    return n * 3\n"
    tests = "from work import work\ndef test_work():\n    assert work(1) == 2\n"
    return project.write({"work.py": code, "test_work.py": tests})


def processes_in(folder, name=""):
    """The processes that work in a folder, or in a view of it."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if entry.readlink() == folder and name in entry.with_name("comm").read_text():
                found.append(int(entry.parent.name))
        except OSError:
            continue
    return found


def wait_until(condition):
    end = time.monotonic() + 60
    while not condition() and time.monotonic() < end:
        time.sleep(0.05)
    return condition()
