"""Each layer of the sandbox by itself, in a child process, on scratch folders and loopback."""

import json
import socket
import subprocess
import sys

import pytest
from sbfl_fed.rerun.confinement.kernel import landlock_version

SCRIPT = """
import json, os, shutil, socket, sqlite3, subprocess, sys, tempfile
from sbfl_fed.experiments.mutation import sandbox
layer, port, attempts = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
inherited, out = socket.create_connection(("127.0.0.1", port)), os.dup(1)
if layer == "audit":
    sandbox.kernel.restrict_files = sandbox.kernel.restrict_sockets = lambda *arguments: False
if layer == "kernel":
    sys.addaudithook = lambda hook: None
sandbox.confine("own", [out], 60)
def is_allowed(attempt):
    try:
        exec(attempt)
    except (OSError, ImportError, sqlite3.Error, subprocess.CalledProcessError):
        return False
    return True
os.write(out, json.dumps([attempt for attempt in attempts if is_allowed(attempt)]).encode())
"""
ALLOWED = [
    "open('other/file').read()",
    "os.makedirs('own/a/b'); open('own/a/b/c', 'w').close(); os.rename('own/a/b/c', 'own/c'); shutil.rmtree('own/a')",
    "tempfile.TemporaryDirectory().cleanup(); tempfile.TemporaryFile().close()",
    "open(os.devnull, 'w').close()",
    "sqlite3.connect('own/db').execute('create table t (a)')",
    "import asyncio; asyncio.run(asyncio.sleep(0))",
    "os.symlink(os.path.abspath('other'), 'own/link')",
]
REFUSED = [
    "open('other/file', 'a')",
    "open('other/new', 'x')",
    "open('own/link/file', 'w')",
    "open('own/../other/file', 'w')",
    "open('owner', 'w')",
    "os.truncate('other/file', 0)",
    "os.remove('other/file')",
    "os.remove('file', dir_fd=os.open('other', os.O_RDONLY))",
    "os.rename('other/file', 'own/file')",
    "os.link('other/file', 'own/hard')",
    "shutil.rmtree('other')",
    "sqlite3.connect('other/db').execute('create table t (a)')",
    "subprocess.run(['rm', 'other/file'], check=True)",
    "socket.create_connection(('127.0.0.1', port))",
    "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))",
    "inherited.sendall(b'x')",
]


@pytest.mark.skipif(sys.platform == "win32", reason="the attempts are written for POSIX")
@pytest.mark.parametrize("layer", ["both", "audit", "kernel"])
def test_only_the_probes_own_folder_can_be_changed(tmp_path, layer):
    if layer == "kernel" and landlock_version() < 3:
        pytest.skip("needs Landlock")
    for name in ("own", "other"):
        (tmp_path / name).mkdir()
    (tmp_path / "other/file").write_text("kept")
    attempts = ALLOWED + REFUSED + ["os.chmod('other/file', 0)"] * (layer != "kernel")
    (tmp_path / "psycopg2.py").touch()
    attempts += ["import psycopg2"] * (layer == "audit")
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [sys.executable, "-c", SCRIPT, layer, str(server.getsockname()[1]), json.dumps(attempts)]
        assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == ALLOWED
        with server.accept()[0] as connection:
            assert connection.recv(1) == b""
    assert {path.name: path.read_text() for path in (tmp_path / "other").iterdir()} == {"file": "kept"}
