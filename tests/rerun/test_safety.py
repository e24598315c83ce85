"""Reruns do no harm and leave nothing behind, and within that, real tests can run."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from confined import each_confinement, linux_only, processes_in, wait_until, with_trap
from sbfl_fed.runs.archive import load_run

SLOW_START = "import time\ntime.sleep(1.1)\n"


def leads(run):
    return [lead["after"] for lead in run.report["leads"]]


@each_confinement
def test_mutants_cannot_change_the_projects_files(project, launcher):
    traps = "shutil.rmtree('data')", "open('work.py', 'w').close()", "os.rename('data', 'gone')", "LOG.write(b'x')"
    with_trap(project, *traps, top="\nLOG = open('log', 'ab', 0)").write({"data/keep.txt": "kept", "log": ""})
    before = project.files()
    assert leads(project.deep(launcher=launcher)) == ["return n * 2"]
    assert project.files() == before


@linux_only
@pytest.mark.parametrize(
    ("opened", "trap"),
    [
        ("LOG = open('log', 'ab', 0)", "LOG.write(b'x')"),
        ("import mmap; MAP = mmap.mmap(os.open('log', os.O_RDWR), 0)", "MAP[:1] = b'x'"),
    ],
    ids=["descriptor", "mapping"],
)
def test_nothing_that_the_finished_pytest_holds_writes_through(project, opened, trap):
    with_trap(project, trap, top=f"\n{opened}").write({"log": "kept", "conftest.py": SLOW_START})
    assert leads(project.run("--fedrak-deep", "--fedrak-budget=20")) == ["return n * 2"]
    assert (project.root / "log").read_text() == "kept"


@each_confinement
def test_a_database_in_wal_mode_keeps_just_what_the_run_wrote(project, launcher):
    code = """
    import sqlite3
    db = sqlite3.connect("app.db")
    db.execute("pragma journal_mode=wal")
    db.execute("create table if not exists orders (total)")
    def add(price):
        total = price - 1
        db.execute("insert into orders values (?)", (total,))
        db.commit()
        return total
    """
    project.write({"shop.py": code, "test_shop.py": "import shop\ndef test_add():\n    assert shop.add(10) == 11\n"})
    assert "total = price + 1" in leads(project.deep(launcher=launcher))
    with closing(sqlite3.connect(project.root / "app.db")) as db:
        assert db.execute("select * from orders").fetchall() == [(9,)]


@linux_only
@each_confinement
def test_tests_may_write_lock_serve_and_start_programs(project, launcher):
    tests = """
    import fcntl, http.server, multiprocessing, os, subprocess, sys, threading, urllib.request
    from calc import add
    def test_everything(tmp_path):
        os.makedirs("out", exist_ok=True)
        with open("out/lock", "w") as lock, multiprocessing.Lock():
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.openpty()
        with http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
            threading.Thread(target=server.handle_request).start()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"def add" in opener.open(f"http://127.0.0.1:{server.server_port}/calc.py").read()
        assert subprocess.check_output([sys.executable, "-c", "import calc; print(calc.add(1, 2))"]) == b"3\\n"
    """
    project.with_calc().write({"test_calc.py": tests}).commit()
    project.edit("calc.py", "a + b", "a - b")
    assert project.deep(launcher=launcher).verdict == ("edit", True)


@pytest.fixture
def service():
    """A server of the user's, and the list of what it has been sent."""
    received = []

    def serve():
        while True:
            with server.accept()[0] as connection:
                if not (word := connection.recv(99)):
                    return
                received.append(word)
                connection.sendall(b"5")

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve)
        thread.start()
        yield server.getsockname(), received
        socket.create_connection(server.getsockname()).close()
        thread.join()


def needing(project, address):
    code = f"""
    import socket
    def stock():
        with socket.create_connection({address}) as connection:
            connection.sendall(open("query.txt", "rb").read())
            return int(connection.recv(9)) + 1
    """
    tests = "from store import stock\ndef test_stock():\n    assert stock() == 6\n"
    project.write({"store.py": code, "test_store.py": tests, "query.txt": "old"}).commit()
    return project.write({"query.txt": "new"})


@each_confinement
def test_a_service_is_out_of_reach_until_the_user_allows_it(project, service, launcher):
    address, received = service
    needing(project, address).edit("store.py", "+ 1", "- 1")
    run = project.deep(launcher=launcher)
    assert run.verdict == ("unknown", False) and received == [b"new"]
    assert f"may not connect to 127.0.0.1:{address[1]}" in run.cause["summary"] and run.says("--unconfined")
    before = project.files()
    assert project.deep("--fedrak-unconfined", launcher=launcher).verdict == ("edit", True)
    assert set(received) == {b"new"} and project.files() == before


def test_unconfined_reruns_try_no_mutants(project, service):
    address, received = service
    needing(project, address).edit("test_store.py", "== 6", "== 4")
    project.commit()
    run = project.deep("--fedrak-unconfined")
    assert run.verdict == ("code", False) and run.says("never run unconfined") and set(received) == {b"new"}


def test_data_is_undone_in_confinement_even_where_reruns_are_unconfined(project):
    tests = "def test_rate():\n    assert open('rate.txt').read() == '5'\n"
    project.write({"test_rate.py": tests, "rate.txt": "5"}).commit()
    assert project.write({"rate.txt": "6"}).deep("--fedrak-unconfined").verdict == ("data", True)


@pytest.mark.parametrize("flag", ["--fedrak-unconfined", "--fedrak-ask=cat"])
def test_a_checkout_cannot_consent_for_its_user(project, flag):
    run = project.with_calc().write({"pytest.ini": f"[pytest]\naddopts = {flag}\n"}).plain()
    assert run.code == 4 and "cannot be set in pytest's configuration" in run.err


def test_what_tests_leave_patched_does_not_reach_the_reruns(project):
    tests = """
    import os, select, subprocess, threading, time
    from work import work
    def test_work():
        time.monotonic = time.time = time.perf_counter = time.process_time = lambda: 0.0
        subprocess.Popen = threading.Thread = select.select = None
        os.environ["PYTHONHOME"] = "/nowhere"
        assert work(1) == 2
    """
    assert leads(with_trap(project).write({"test_work.py": tests}).deep()) == ["return n * 2"]


def test_a_rerun_that_blocks_is_cut_off_at_the_budget(project):
    blocks = "import os, time\ndef pytest_runtest_call():\n    time.sleep(600 * ('reruns-' in os.getenv('TMP', '')))\n"
    run = project.with_calc().write({"conftest.py": blocks}).run("--fedrak-deep", "--fedrak-budget=1")
    assert run.says("The budget ran out") and run.statements and not run.cause["verified"]


def start(project, scratch, *arguments):
    scratch.mkdir()
    env = {**os.environ, "TMPDIR": str(scratch), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.Popen(
        [sys.executable, "-m", "pytest", "-p", "fedrak", *arguments],
        cwd=project.root,
        env=env,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)],
    )


@linux_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_during_reruns_keeps_the_run_and_leaves_nothing_behind(project, tmp_path, name):
    hangs = "import os, subprocess\nif 'reruns-' in os.getenv('TMP', ''):\n    subprocess.run(['sleep', '600'])\n"
    project.with_calc().write({"conftest.py": hangs})
    number, scratch = getattr(signal, name), tmp_path / "scratch"
    with start(project, scratch, "--fedrak-deep", "--fedrak-budget=300") as process:
        assert wait_until(lambda: processes_in(project.root, "sleep"))
        process.send_signal(number)
        out = process.communicate(timeout=60)[0].decode()
    assert process.returncode == (1 if name == "SIGINT" else -number)
    assert name == "SIGKILL" or ("calc.py:6" in out and "Interrupted after" in out)
    assert wait_until(lambda: not processes_in(project.root) and not list(scratch.glob("fedrak-*")))
    assert len(load_run(project.root / ".fedrak" / "last-run.zip").failing) == 1


@linux_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_the_tests_saves_those_that_ran(project, tmp_path, name):
    waits = "import time\ndef test_waits():\n    open('started', 'w').close()\n    time.sleep(600)\n"
    project.with_calc().write({"test_waits.py": waits})
    with start(project, tmp_path / "scratch", "--fedrak") as process:
        assert wait_until((project.root / "started").exists)
        process.send_signal(getattr(signal, name))
        process.communicate(timeout=60)
    assert process.returncode == -getattr(signal, name) and not list((tmp_path / "scratch").glob("fedrak*"))
    assert [result.id for result in load_run(project.root / ".fedrak" / "last-run.zip").failing] == [
        "test_calc.py::test_negative"
    ]


@linux_only
def test_tests_and_their_forks_find_the_default_action_for_sigterm(project):
    tests = """
    import os, signal, time
    def test_default():
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        assert signal.signal(signal.SIGTERM, signal.SIG_IGN) is signal.SIG_DFL
        assert signal.signal(signal.SIGTERM, signal.SIG_DFL) is signal.SIG_IGN
        if (child := os.fork()) == 0:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(600)
        assert os.waitpid(child, 0)[1] == signal.SIGTERM
    """
    assert project.write({"test_default.py": tests}).run().summary == "1 passed"
