"""Projects whose mutants misbehave, in scratch folders."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.mutation_log import Effect

DEEP = "--fedrak-deep", "--fedrak-budget=120"
THREAD = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n"
TESTS = "from work import work\ndef test_work():\n    assert work(1) == 2\n"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")


def with_trap(project, *traps):
    """Forcing a condition, as a mutant does, springs its trap."""
    body = "".join(f"    if n > 100:\n        {trap}\n" for trap in traps)
    code = f"import ctypes, os, shutil, subprocess, sys, time\ndef work(n):\n{body}    return n * 3\n"
    return project.write({"work.py": code, "test_work.py": TESTS})


def processes_in(folder):
    found = []
    for entry in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [int(entry.parent.name)] * (entry.readlink() == folder)
        except OSError:
            continue
    return found


def wait_until(condition):
    end = time.monotonic() + 60
    while not condition() and time.monotonic() < end:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize("fresh", [False, True])
def test_mutants_cannot_change_the_projects_files(project, fresh):
    traps = "shutil.rmtree('data')", "open('work.py', 'w').close()", "os.rename('data', 'gone')", "LOG.write(b'x')"
    with_trap(project, *traps).write({"data/keep.txt": "kept", "conftest.py": THREAD * fresh, "log": ""})
    project.edit("work.py", "def work", "LOG = open('log', 'ab', 0)\ndef work")
    if fresh:  # a fresh worker could not even import a module that opens a log
        project.edit("work.py", "'log', 'ab'", "'log', 'rb'")
    before = (project.root / "work.py").read_bytes()
    run = project.run(*DEEP)
    assert [lead["after"] for lead in run.report["leads"]] == ["return n * 2"]
    assert (project.root / "data/keep.txt").read_text() == "kept"
    assert ((project.root / "work.py").read_bytes(), (project.root / "log").read_bytes()) == (before, b"")


@linux_only
@pytest.mark.parametrize(
    "trap",
    [
        "while True: print('x' * 9999)",
        "os._exit(3)",
        "ctypes.string_at(0)",
        "bytearray(2 << 30)",
        "subprocess.run(['sleep', '600'])",
    ],
)
def test_a_probe_that_runs_wild_is_stopped_and_probing_goes_on(project, trap):
    run = with_trap(project, trap).run(*DEEP)
    assert (run.code, run.summary) == (1, "1 failed") and len(run.out) < 9999
    assert [lead["after"] for lead in run.report["leads"]] == ["return n * 2"]
    probes = load_run(project.root / ".fedrak" / "last-run.zip").findings.mutation.mutants
    assert {*(e for p in probes if p.line == 3 for e in p.effects.values())} & {Effect.LOST, Effect.RAISED}
    assert wait_until(lambda: not processes_in(project.root))


def test_tests_that_need_what_probes_may_not_do_are_named(project):
    tests = """
    import socket
    from work import work
    def test_writes():
        open("result.txt", "a").write("x")
        assert work(1) == 2
    def test_listens():
        socket.create_server(("127.0.0.1", 0)).close()
        assert work(1) == 2
    """
    run = with_trap(project).write({"test_work.py": tests}).run(*DEEP)
    assert run.says("and 1 other test. It tried to") and run.says("which a probe may not do")
    assert (project.root / "result.txt").read_text() == "x"
    assert run.statements and not run.report["leads"]


@linux_only
def test_ctrl_c_prints_the_ranking_and_leaves_nothing_behind(project, tmp_path):
    with_trap(project, "subprocess.run(['sleep', '600'])")
    (scratch := tmp_path / "scratch").mkdir()
    env = {**os.environ, "TMPDIR": str(scratch), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "fedrak", *DEEP]
    with subprocess.Popen(
        command, cwd=project.root, env=env, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        assert wait_until(lambda: len(processes_in(project.root)) > 1 and any(scratch.glob("fedrak-probes-*/*")))
        process.send_signal(signal.SIGINT)
        out = process.communicate(timeout=60)[0].decode()
    assert process.returncode == 1 and "where to look" in out and "Probing was interrupted" in out
    assert wait_until(lambda: not processes_in(project.root))
    assert not list(scratch.glob("fedrak-*"))
