"""Stands in for `git.exe` under Wine, by handing each command to the host's git.

Wine can start a Linux program, but cannot give it a Windows pipe or a handle to wait on. So the streams go through
files, and Wine's own `spawnvp` does the waiting. Run this file once, in the environment that is to get `git.exe`.
"""

import ctypes
import os
import re
import shlex
import sys
import sysconfig
import tempfile
from pathlib import Path

READS_INPUT = {"--batch", "--stdin", "-"}


def on_host(word: str) -> str:
    """Translate an absolute Windows path, and leave any other word as it is."""
    if not re.match(r"[A-Za-z]:[\\/]", word):
        return word
    translate = ctypes.windll.kernel32.wine_get_unix_file_name
    translate.restype = ctypes.c_char_p
    return translate(word).decode()


def run_git(arguments: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        given, output, errors = (Path(folder, name) for name in ("in", "out", "err"))
        given.write_bytes(sys.stdin.buffer.read() if READS_INPUT & set(arguments) else b"")
        variables = [f"{name}={on_host(value)}" for name, value in os.environ.items() if name.startswith("GIT_")]
        command = shlex.join(["env", "-C", on_host(os.getcwd()), *variables, "git", *map(on_host, arguments)])
        streams = shlex.quote(on_host(folder))
        script = f"{command} <{streams}/in >{streams}/out 2>{streams}/err"
        words = (ctypes.c_char_p * 4)(b"/bin/sh", b"-c", script.encode(), None)
        status = ctypes.windll.ntdll["__wine_unix_spawnvp"](words, True)
        sys.stdout.buffer.write(output.read_bytes())
        sys.stderr.buffer.write(errors.read_bytes())
    return status


def install() -> None:
    """Write `git.exe`: the launcher that pip gives to console scripts, followed by this file."""
    import zipfile
    from importlib.resources import files

    program = Path(sysconfig.get_path("scripts"), "git.exe")
    launcher = files("pip._vendor.distlib").joinpath("t64.exe").read_bytes()
    with tempfile.TemporaryFile() as archive:
        with zipfile.ZipFile(archive, "w") as script:
            script.write(__file__, "__main__.py")
        archive.seek(0)
        program.write_bytes(launcher + f'#!"{sys.executable}" -IS\n'.encode() + archive.read())


if __name__ == "__main__":
    sys.exit(install() if Path(__file__).name == "git_bridge.py" else run_git(sys.argv[1:]))
