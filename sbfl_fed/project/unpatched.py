"""The operating system's functions as they were at start-up, for code that runs in the middle of tests.

`mock.patch` replaces a module's attribute, and pyfakefs also searches every module's globals for names imported from
`os`. Neither reaches the attributes of a class.
"""

from __future__ import annotations

import os
import sys
from io import FileIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WINDOWS = sys.platform == "win32"
STANDARD_LIBRARY = os.path.dirname(os.__file__)


def _private_os_path() -> Any:
    """Copy `os.path`, so that its functions call each other and `os` as they are now."""
    copy: Any = type(sys)("path")
    names = vars(copy)
    names.update(vars(os.path), os=type(sys)("os"))
    vars(copy.os).update(vars(os), path=copy)
    function_type: Any = type(_private_os_path)
    for name, value in list(names.items()):
        if type(value) is function_type and value.__globals__ is vars(os.path):
            names[name] = function_type(value.__code__, names, name, value.__defaults__, value.__closure__)
            names[name].__kwdefaults__ = value.__kwdefaults__
    return copy


class System:
    path = _private_os_path()
    environ = os.environ
    fsdecode = staticmethod(os.fsdecode)
    getpid = os.getpid
    listdir = os.listdir
    stat = os.stat
    open = os.open
    write = os.write
    close = os.close
    replace = os.replace
    unlink = os.unlink
    putenv = os.putenv
    unsetenv = os.unsetenv
    FileIO = FileIO
    getframe = sys._getframe
    gettrace = sys.gettrace
    modules = sys.modules


def read_bytes(path: str, limit: int | None = None) -> bytes | None:
    """Return a regular file's content, or its first `limit` bytes; None if it cannot be read."""
    if not is_file(path):  # opening a named pipe would block
        return None
    try:
        with System.FileIO(path) as file:
            return file.readall() if limit is None else file.read(limit)
    except OSError:
        return None


def write_bytes(path: str, content: bytes, *, append: bool = False) -> None:
    """Write at the start or the end of an owner-only file, in one call. Errors are ignored."""
    flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
    try:
        descriptor = System.open(path, flags | os.O_APPEND if append else flags, 0o600)
        try:
            System.write(descriptor, content)
        finally:
            System.close(descriptor)
    except OSError:
        pass


def list_folder(path: str) -> list[str]:
    """Return the names in a folder; none if it cannot be listed."""
    try:
        return System.listdir(path)
    except (OSError, ValueError):
        return []


def is_file(path: str) -> bool:
    return _file_type(path) == 0o100000


def is_folder(path: str) -> bool:
    return _file_type(path) == 0o040000


def _file_type(path: str) -> int:
    try:
        return System.stat(path).st_mode & 0o170000
    except (OSError, ValueError):
        return 0
