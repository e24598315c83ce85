"""Makes the Python children that a test starts record their lines.

Only the child's environment is changed, and the child changes it back before its own code runs.
"""

from __future__ import annotations

import sys
from io import FileIO
from os import environ, fsdecode, fsencode, pathsep

from sbfl_fed.collection.imports import Imports
from sbfl_fed.collection.patches import Patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

OWNER_VARIABLE = "FEDRAK_CHILD_OF"


class Launches:
    def __init__(self, spool: str, owner: Callable[[], str | None]) -> None:
        """`spool` holds the `sitecustomize` that starts a child's recording; `owner` names who gets its lines."""
        self._spool, self._owner = spool, owner
        self._patches = Patches()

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
                preexec, close_fds, pass_fds, cwd, env, *rest = args
                if _runs_python(command, executable, cwd, env) and (owner := self._owner()):
                    args = (preexec, close_fds, pass_fds, cwd, self._environment(env, owner), *rest)
            except (TypeError, ValueError, LookupError, AttributeError):
                pass  # bad arguments are for subprocess to report
            return execute(popen, command, executable, *args, **kwargs)

        self._patches.set(subprocess.Popen, "_execute_child", execute_followed)

    def _environment(self, given: Any, owner: str) -> dict[str, str]:
        env = {fsdecode(name): fsdecode(value) for name, value in (environ if given is None else given).items()}
        path = [self._spool, env["PYTHONPATH"]] if "PYTHONPATH" in env else [self._spool]
        return {**env, "PYTHONPATH": pathsep.join(path), OWNER_VARIABLE: owner}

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
