"""Reruns in ways that every platform has. Where there is no fork, each trial is a new process in a copy."""

import socket
import stat
from contextlib import suppress

import pytest

from sbfl_fed.rerun.budget import Budget
from sbfl_fed.rerun.engine import Engine
from sbfl_fed.rerun.messages import Request, Setup
from sbfl_fed.tuning.seeding import seed_faults

PATIENT = 240  # seconds, for a loaded machine


@pytest.fixture
def engine(project, monkeypatch):
    """Starts an engine with one worker on a module of tests."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def start(tests, confined=True):
        root = str(project.write({"test_it.py": tests}).root)
        return Engine(Setup(root, root, [], confined=confined), Budget(PATIENT), workers=1)

    return start


def test_a_trial_finds_nothing_that_the_last_one_left(project, engine):
    tests = """
    import os, stat, tempfile
    def test_leaves_files():
        for folder in (".", tempfile.gettempdir()):
            os.mkdir(os.path.join(folder, "left"))
            open(path := os.path.join(folder, "left", "file"), "x").close()
            os.chmod(path, stat.S_IREAD)
    """
    with engine(tests) as reruns:
        for _ in range(2):
            [observation] = reruns.run(Request(["test_it.py::test_leaves_files"])).values()
            assert observation.passed, observation
    assert not (project.root / "left").exists()


def test_a_read_only_file_is_replaced_in_the_trial_alone(project, engine):
    project.write({"rate.txt": "old"})
    (project.root / "rate.txt").chmod(stat.S_IREAD)
    with engine("def test_rate(): assert open('rate.txt').read() == 'new'") as reruns:
        [control] = reruns.run(Request(["test_it.py::test_rate"])).values()  # it sets the time that the next may take
        [observation] = reruns.run(Request(["test_it.py::test_rate"], {"rate.txt": b"new"})).values()
    assert (control.passed, observation.passed) == (False, True), observation
    assert (project.root / "rate.txt").read_text() == "old"


def test_a_trial_may_log_to_the_null_device_but_reaches_no_server_or_file_of_the_users(engine, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        tests = f"""
        import asyncio, contextlib, logging, os, socket
        def test_log(): logging.FileHandler(os.devnull).close()
        def test_loop(): asyncio.run(asyncio.sleep(0))
        def test_socket(): socket.create_connection({server.getsockname()})
        def test_asyncio(): asyncio.run(asyncio.open_connection(*{server.getsockname()}))
        def test_datagram():
            async def send():
                with socket.socket(type=socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
                    sender.setblocking(False)
                    await asyncio.get_running_loop().sock_sendto(sender, b"x", {datagrams.getsockname()})
            asyncio.run(send())
        def test_write():
            with contextlib.suppress(OSError):
                open({str(tmp_path / "outside")!r}, "w").close()
        """
        names = ["log", "loop", "socket", "asyncio", "datagram", "write"]
        with engine(tests) as reruns:
            observations = reruns.run(Request([f"test_it.py::test_{name}" for name in names]))
        assert [each.passed for each in observations.values()] == [True, True, False, False, True, True], observations
        server.setblocking(False)
        datagrams.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
        with pytest.raises(BlockingIOError):
            datagrams.recv(1)
    assert not (tmp_path / "outside").exists()


def test_a_program_that_an_unconfined_trial_started_ends_with_it(engine):
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = f"import socket; s = socket.create_connection({server.getsockname()}); print(flush=True); s.recv(1)"
        tests = f"""
        import subprocess, sys
        def test_starts(): subprocess.Popen([sys.executable, "-c", {program!r}], stdout=-1).stdout.readline()
        """
        with engine(tests, confined=False) as reruns:
            [observation] = reruns.run(Request(["test_it.py::test_starts"])).values()
        assert observation.passed, observation
        with server.accept()[0] as connection, suppress(ConnectionResetError):
            connection.settimeout(60)
            assert connection.recv(1) == b""


def test_why_verifies_an_edit_since_the_green_run_without_git(project):
    project.with_calc().edit("calc.py", "n * 2", "n / 2")
    assert project.run().code == 0
    project.edit("calc.py", "n / 2  # bug", "n * 2  # bug")
    project.run()
    run = project.why()
    assert run.verdict == ("edit", True), run.out
    [group] = run.report["groups"]
    assert "+        return n / 2  # bug" in group["cause"]["patch"]


def test_deep_finds_a_lead(project):
    run = project.with_calc().deep()
    assert run.code == 1
    assert project.place("bug") in [(lead["file"], lead["line"]) for lead in run.report["leads"]], run.out


def test_tune_records_the_tests_on_mutants(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.with_calc().edit("calc.py", "n * 2", "n / 2")
    [seeded] = seed_faults(project.root, 1, PATIENT, [], lambda count: None)
    assert seeded.run.failing and seeded.file == "calc.py"
    assert all(seeded.run.hits(result)["calc.py"] >> seeded.line & 1 for result in seeded.run.failing)


def test_annotations_keep_their_lines_where_the_output_is_cp1252(project):
    project.with_calc().edit("test_calc.py", "== -2", '== -2, "half \\u2192 less"')
    run = project.run("--tb=no", "-rN", "--fedrak-report=github", env={"PYTHONIOENCODING": "cp1252"})
    assert sum(line.startswith("::") for line in run.out.splitlines()) >= 2, run.out
    assert "\\n" not in run.out
