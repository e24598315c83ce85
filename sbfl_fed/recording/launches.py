"""Makes the Python children that a test starts record their lines.

Only the child's environment is changed, and the child changes it back before its own code runs.
"""

from __future__ import annotations

import sys
from _thread import allocate_lock
from io import FileIO
from os import environ, fsdecode, fsencode, pathsep, putenv, unsetenv

from sbfl_fed.recording.imports import Imports
from sbfl_fed.recording.patches import Patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

OWNER_VARIABLE = "FEDRAK_CHILD_OF"
LOCK_SECONDS = 2  # a fork may have copied the lock while it was held


class Launches:
    def __init__(self, spool: str, owner: Callable[[], str | None]) -> None:
        """`spool` holds the `sitecustomize` that starts a child's recording; `owner` names who gets its lines."""
        self._spool, self._owner = spool, owner
        self._patches = Patches()
        self._lock = allocate_lock()

    def start(self, imports: Imports) -> None:
        imports.when_imported("subprocess", self._follow_subprocess)
        imports.when_imported("multiprocessing.spawn", self._follow_multiprocessing)

    def stop(self) -> None:
        self._patches.undo()

    def _follow_subprocess(self, subprocess: Any) -> None:
        execute = subprocess.Popen._execute_child

        def execute_followed(popen: Any, command: Any, executable: Any, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            try:
                cwd, env = args[3:5]
                owner = _runs_python(command, executable, cwd, env) and self._owner()
                if owner and env is not None:
                    named = {fsdecode(name): fsdecode(value) for name, value in env.items()}
                    args = (*args[:4], named | self._additions(named, owner), *args[5:])
            except (TypeError, ValueError, LookupError, AttributeError):
                owner = None  # bad arguments are for subprocess to report
            if not owner or env is not None or not self._lock.acquire(timeout=LOCK_SECONDS):
                return execute(popen, command, executable, *args, **kwargs)
            # The child inherits the C environment, which may hold more than `os.environ` knows of.
            additions = self._additions(environ, owner)
            try:
                for name, value in additions.items():
                    putenv(name, value)
                return execute(popen, command, executable, *args, **kwargs)
            finally:
                for name in additions:
                    putenv(name, environ[name]) if name in environ else unsetenv(name)
                self._lock.release()

        self._patches.set(subprocess.Popen, "_execute_child", execute_followed)

    def _additions(self, env: Mapping[str, str], owner: str) -> dict[str, str]:
        path = [self._spool, env["PYTHONPATH"]] if "PYTHONPATH" in env else [self._spool]
        return {"PYTHONPATH": pathsep.join(path), OWNER_VARIABLE: owner}

    def _follow_multiprocessing(self, spawn: Any) -> None:
        """Spawned and fork-server children first unpickle what this function returns."""
        prepare = spawn.get_preparation_data

        def prepare_followed(*args: Any, **kwargs: Any) -> Any:
            preparation = prepare(*args, **kwargs)
            if owner := self._owner():
                preparation["fedrak"] = _Passenger(self._spool, owner)
            return preparation

        self._patches.set(spawn, "get_preparation_data", prepare_followed)


class _Passenger:
    """Runs the spool's `sitecustomize` when it is unpickled, even in a Python that cannot import fedrak."""

    def __init__(self, spool: str, owner: str) -> None:
        self._script, self._owner = f"{spool}/sitecustomize.py", owner

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            with FileIO(self._script) as script:
                return exec, (script.readall(), {"__name__": "passenger", "owner": self._owner})
        except OSError:  # a test has emptied the temporary folder
            return tuple, ()


def _runs_python(command: Any, executable: Any, cwd: Any, env: Any) -> bool:
    arguments = [command] if isinstance(command, str | bytes) or hasattr(command, "__fspath__") else command
    if not isinstance(arguments, list | tuple):
        return False  # an iterator must be left for subprocess
    texts = [fsdecode(argument) for argument in [executable, *arguments] if argument]
    words = [word.strip("\"'();") for text in texts for word in text.split()]
    if not words or "-I" in texts[:4] or "-E" in texts[:4] or "-S" in texts[:4]:
        return False  # these ignore sitecustomize, and so would never restore their environment
    for word in words:
        name = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
        if name.rstrip("0123456789.tw") in ("python", "py"):
            return True
    path = fsdecode((environ if env is None else env).get("PATH", ""))
    return any(_is_python_script(program, fsdecode(cwd or "."), path) for program in {texts[0], words[0]})


def _is_python_script(program: str, cwd: str, path: str) -> bool:
    if sys.platform == "win32":  # console scripts are small executables beside the interpreter
        folders, program = [sys.prefix + "/Scripts"], program.rpartition("\\")[2].removesuffix(".exe") + ".exe"
    else:
        folders = [""] if program.startswith("/") else [cwd] if "/" in program else path.split(pathsep)
    for folder in folders:
        try:
            with FileIO(fsencode(f"{folder}/{program}")) as file:
                head = file.read(512)
        except OSError:
            continue
        return sys.platform == "win32" or (head.startswith(b"#!") and b"python" in head)
    return False
