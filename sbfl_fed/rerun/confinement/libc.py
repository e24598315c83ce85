"""Linux's system calls that Python does not wrap."""

import ctypes
import os
import sys
from functools import cache

SET_NO_NEW_PRIVILEGES = 38


def call(name: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library. It returns -1 on failure, and on other systems."""
    if sys.platform != "linux":
        return -1
    values = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    return int(getattr(_library(), name)(*values))


def checked(name: str, *arguments: int | bytes | None) -> None:
    """`call`, raising OSError on failure."""
    if call(name, *arguments) < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), name)


def forbid_new_privileges() -> None:
    """Stop `exec` from gaining privileges, as Landlock and seccomp require."""
    call("prctl", SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
