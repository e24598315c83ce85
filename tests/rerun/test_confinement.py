"""Each layer of confinement by itself, in a child process, on scratch folders and servers of the test's own."""

import json
import socket
import subprocess
import sys

import pytest

from sbfl_fed.rerun.confinement import landlock

SCRIPT = """
import asyncio, json, multiprocessing, os, shutil, socket, sqlite3, subprocess, sys, tempfile
from sbfl_fed.rerun import confinement
from sbfl_fed.rerun.confinement import processes
from sbfl_fed.rerun.messages import Setup
layer, port, attempts = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
other, inherited, out = os.path.abspath("other"), socket.create_connection(("127.0.0.1", port)), os.dup(1)
if layer != "namespaces":
    confinement.namespaces.enter = lambda *arguments, **options: None
if layer == "audit":
    confinement.landlock.version = lambda: 0
    confinement.seccomp.restrict_sockets = lambda **options: False
else:
    sys.addaudithook = lambda hook: None
processes.cut_off_descriptors([out])
confined = confinement.Confinement(Setup(os.path.abspath("project"), "", []), "scratch")
os.chdir(confined.in_view(os.path.abspath("project")))
confined.enter_trial({"file": b"replaced", "gone": None})
def works(attempt):
    try:
        exec(attempt, globals())
    except (OSError, ImportError, sqlite3.Error, subprocess.CalledProcessError):
        return False
    return True
os.write(out, json.dumps([confined.is_in_place, [attempt for attempt in attempts if works(attempt)]]).encode())
"""
NEEDED = [
    "assert open('file').read() == 'replaced' and not os.path.exists('gone')",
    "assert open(other + '/file').read() == 'kept'",
    "os.makedirs('a/b'); open('a/b/c', 'w').close(); os.rename('a/b/c', 'c'); shutil.rmtree('a')",
    "os.makedirs(other, exist_ok=True)",
    "tempfile.TemporaryDirectory().cleanup(); tempfile.TemporaryFile().close()",
    "open(os.devnull, 'w').close(); open('/dev/./null', 'w').close(); os.openpty()",
    "sqlite3.connect('db').execute('create table t (a)')",
    "asyncio.run(asyncio.sleep(0))",
    "own = socket.create_server(('127.0.0.1', 0)); socket.create_connection(own.getsockname())",
    "os.symlink(other, 'link')",
]
WRITES = [
    "open(other + '/file', 'a').write('x')",
    "open(other + '/new', 'x')",
    "open('link/file', 'w')",
    "os.truncate(other + '/file', 0)",
    "os.link(other + '/file', 'hard'); open('hard', 'w')",
    "sqlite3.connect(other + '/db').execute('create table t (a)')",
    "os.remove('file', dir_fd=os.open(other, os.O_RDONLY))",
    "os.rename(other + '/file', 'moved')",
    "subprocess.run(['rm', other + '/file'], check=True)",
    "shutil.rmtree(other)",
]
CONNECTIONS = [
    "socket.create_connection(('127.0.0.1', port))",
    "asyncio.run(asyncio.open_connection('127.0.0.1', port))",
    "socket.socket(socket.AF_UNIX).connect(other + '/../socket')",
    "inherited.sendall(b'x')",
]
DATAGRAM = "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))"


@pytest.mark.skipif(sys.platform == "win32", reason="the attempts are written for POSIX")
@pytest.mark.parametrize("layer", ["namespaces", "kernel", "audit"])
def test_a_trial_can_do_what_tests_need_and_reaches_nothing_of_the_users(tmp_path, monkeypatch, layer):
    if layer == "kernel" and not landlock.restricts_ports():
        pytest.skip("needs Landlock with rules for ports")
    monkeypatch.chdir(tmp_path)
    for name in ("project/file", "project/gone", "other/file", "psycopg2.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("kept" * (not name.endswith(".py")))
    # Only audit hooks stop these two; a view makes the first harmless, and the kernel the second.
    unaudited = ["os.chmod(other + '/file', 0)", "import psycopg2"] if layer == "audit" else []
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        socket.socket(socket.AF_UNIX) as local,
    ):
        datagrams.bind(server.getsockname())
        local.bind("socket")
        local.listen()
        attempts = json.dumps([*NEEDED, *CONNECTIONS, DATAGRAM, *unaudited, *WRITES])
        command = [sys.executable, "-c", SCRIPT, layer, str(server.getsockname()[1]), attempts]
        in_place, worked = json.loads(subprocess.check_output(command))
        if layer == "namespaces" and not in_place:
            pytest.skip("needs namespaces")
        # In a view, writes in the temporary folder seem to work.
        assert [attempt for attempt in worked if not (in_place and attempt in [*WRITES, DATAGRAM])] == NEEDED
        with server.accept()[0] as connection:
            assert connection.recv(1) == b""
        datagrams.setblocking(False)
        with pytest.raises(BlockingIOError):
            datagrams.recv(1)
    for folder, names in (("other", ["file"]), ("project", ["file", "gone"])):
        assert {path.name: path.read_text() for path in (tmp_path / folder).iterdir()} == dict.fromkeys(names, "kept")
