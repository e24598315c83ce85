"""Makes the Python children that a test starts record their lines.

Only the child's environment is changed, and the child changes it back before its own code runs.
"""

from __future__ import annotations

import os
from _thread import allocate_lock
from functools import wraps

from sbfl_fed.project.unpatched import WINDOWS, System, read_bytes
from sbfl_fed.recording.commands import NO_PYTHON, RECORDABLE, CommandReader, split_commands
from sbfl_fed.recording.imports import ImportEvents
from sbfl_fed.recording.patches import Patches, hide_own_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Each has a `get_preparation_data`, whose result is the first thing that its children unpickle.
SPAWNING_MODULES = (
    "multiprocessing.spawn",
    "multiprocess.spawn",
    "billiard.spawn",
    "loky.backend.spawn",
    "joblib.externals.loky.backend.spawn",
)
THROUGH_EXEC = "started Python through os.exec or os.posix_spawn, which cannot be recorded"
LOCK_SECONDS = 2  # a fork may have copied the lock while it was held
_SEPARATOR = os.pathsep


class Launches:
    def __init__(self, spool: str, context: Callable[[], str | None], note_gap: Callable[[str], None]) -> None:
        """`spool` holds the `sitecustomize` that starts a child's recording.

        `context` names who gets a new child's lines, and `note_gap` is told why a child cannot be recorded.
        """
        self._spool, self._context, self._note_gap = spool, context, note_gap
        self._patches = Patches()
        self._lock = allocate_lock()

    def start(self, imports: ImportEvents) -> None:
        imports.when_imported("subprocess", self._follow_subprocess)
        for name in SPAWNING_MODULES:
            imports.when_imported(name, self._follow_spawning)
        self._follow_system(os.system)
        self._patches.listen("os.exec", self._on_exec)
        self._patches.listen("os.posix_spawn", self._on_exec)

    def stop(self) -> None:
        self._patches.undo()

    def _follow_subprocess(self, subprocess: Any) -> None:
        execute = subprocess.Popen._execute_child

        def execute_followed(popen: Any, command: Any, executable: Any, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            try:
                folder, env, _, _, shell = args[3:8]
                context = self._context_of_command(command, executable, folder, env, shell)
                if context and env is not None:
                    variables = {System.fsdecode(name): value for name, value in env.items()}
                    variables["PYTHONPATH"] = self._python_path(variables.get("PYTHONPATH"), context)
                    args, context = (*args[:4], variables, *args[5:]), None
            except (TypeError, ValueError, LookupError, AttributeError):
                context = None  # bad arguments are for subprocess to report
            is_changed = context and self._change_inherited_path(context)
            try:
                return execute(popen, command, executable, *args, **kwargs)
            except BaseException as error:
                hide_own_frame(error)
                raise
            finally:
                if is_changed:
                    self._restore_inherited_path()

        self._patches.set(subprocess.Popen, "_execute_child", execute_followed)

    def _follow_system(self, system: Callable[[Any], int]) -> None:
        @wraps(system)
        def system_followed(command: Any) -> int:
            context = isinstance(command, str) and self._context_of_command(command, None, None, None, True)
            if context and not WINDOWS:
                # Set in the shell, since other threads go on while this command runs.
                path = self._python_path(System.environ.get("PYTHONPATH"), context).replace("'", "'\\''")
                return system(f"export PYTHONPATH='{path}'; {command}")
            is_changed = context and self._change_inherited_path(context)
            try:
                return system(command)
            finally:
                if is_changed:
                    self._restore_inherited_path()

        self._patches.set_builtin(os, "system", system_followed)

    def _follow_spawning(self, spawn: Any) -> None:
        prepare = spawn.get_preparation_data

        def prepare_followed(*args: Any, **kwargs: Any) -> Any:
            preparation = prepare(*args, **kwargs)
            if context := self._context():
                preparation["fedrak"] = _StartsRecording(self._spool, context)
            return preparation

        self._patches.set(spawn, "get_preparation_data", prepare_followed)

    def _on_exec(self, arguments: tuple[Any, ...]) -> None:
        program, words, _ = arguments
        is_from_subprocess = System.getframe(2).f_globals.get("__name__") == "subprocess"
        if not is_from_subprocess and _verdict(words, program, None, None, False) != NO_PYTHON:
            self._note_gap(THROUGH_EXEC)

    def _context_of_command(self, command: Any, executable: Any, folder: Any, env: Any, shell: bool) -> str | None:
        """Return who gets the lines of a command, or None if it is not to be recorded."""
        verdict = _verdict(command, executable, folder, env, shell)
        if verdict == RECORDABLE:
            return self._context()
        if verdict != NO_PYTHON:
            self._note_gap(verdict)
        return None

    def _python_path(self, original: Any, context: str) -> str:
        """Return a PYTHONPATH from which the spool's `sitecustomize` reads its context and the original value."""
        if original is None:
            return _SEPARATOR.join([self._spool, f"{self._spool}/unset/{context}"])
        entries = [self._spool, f"{self._spool}/set/{context}", System.fsdecode(original)]
        return _SEPARATOR.join(filter(None, entries))

    def _change_inherited_path(self, context: str) -> bool:
        """Change the C environment, which children inherit and which may hold more than `os.environ` knows of."""
        if not self._lock.acquire(timeout=LOCK_SECONDS):
            return False
        System.putenv("PYTHONPATH", self._python_path(System.environ.get("PYTHONPATH"), context))
        return True

    def _restore_inherited_path(self) -> None:
        if "PYTHONPATH" in System.environ:
            System.putenv("PYTHONPATH", System.environ["PYTHONPATH"])
        else:
            System.unsetenv("PYTHONPATH")
        self._lock.release()


class _StartsRecording:
    """Runs the spool's `sitecustomize` when it is unpickled, even in a Python that cannot import fedrak."""

    def __init__(self, spool: str, context: str) -> None:
        self._script, self._context = f"{spool}/sitecustomize.py", context

    def __reduce__(self) -> tuple[Any, ...]:
        script = read_bytes(self._script) or b""  # a test may have emptied the temporary folder
        return exec, (script, {"__name__": "spawned", "context": self._context})


def _verdict(command: Any, executable: Any, folder: Any, env: Any, shell: bool) -> str:
    """Judge a command, given as `subprocess.Popen` takes it."""
    is_single = isinstance(command, str | bytes) or hasattr(command, "__fspath__")
    if not is_single and not isinstance(command, list | tuple):
        return NO_PYTHON  # an iterator must be left for subprocess
    words = [System.fsdecode(word) for word in ([command] if is_single else command)]
    search_path = (System.environ if env is None else env).get("PATH", "")
    reader = CommandReader(System.fsdecode(folder or "."), System.fsdecode(search_path))
    if shell and (is_single or not WINDOWS):
        return reader.verdict_on_shell(words[0])
    if is_single and WINDOWS and isinstance(command, str):
        words = split_commands(command)[0]
    if executable:
        words[0] = System.fsdecode(executable)
    return reader.verdict(words)
