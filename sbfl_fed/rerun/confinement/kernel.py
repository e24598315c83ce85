"""Linux's own limits, which also bind C extensions and child processes. See landlock(7) and seccomp(2)."""

import ctypes
import errno
import os
import signal
import struct
import sys
from functools import cache

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
GET_VERSION = PATH_BENEATH = 1
WRITE_FILE, REFER, TRUNCATE = 1 << 1, 1 << 13, 1 << 14
REMOVE_AND_MAKE = (1 << 13) - (1 << 4)
TCP_BIND_AND_CONNECT = ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

SET_PARENT_DEATH_SIGNAL, SET_SECCOMP, SET_NO_NEW_PRIVILEGES = 1, 22, 38
FILTER_MODE = 2
LOAD, JUMP_IF_EQUAL, JUMP_IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
ALLOW, REFUSE = 0x7FFF0000, 0x50000 | errno.EPERM
X32_CALLS = 0x40000000
# The audit number of each architecture, then socket, setpgid, setsid and io_uring_setup. The middle two
# would let a child leave the process group that is killed; the last can open sockets by itself.
REFUSED_CALLS = {"x86_64": (0xC000003E, 41, 109, 112, 425), "aarch64": (0xC00000B7, 198, 154, 157, 425)}


def landlock_version() -> int:
    """0 where there is no Landlock."""
    return max(_call("syscall", CREATE_RULESET, 0, 0, GET_VERSION), 0)


def restrict_files(folder: str) -> bool:
    """Returns whether the kernel now refuses every write outside `folder`."""
    if not (version := landlock_version()):
        return False
    writes = WRITE_FILE | REMOVE_AND_MAKE | REFER * (version >= 2) | TRUNCATE * (version >= 3)
    handled = struct.pack(
        "QQQ", writes, TCP_BIND_AND_CONNECT * (version >= 4), ABSTRACT_SOCKETS_AND_SIGNALS * (version >= 6)
    )
    if (ruleset := _call("syscall", CREATE_RULESET, handled, len(handled), 0)) < 0:
        return False
    for path, allowed in ((folder, writes), (os.devnull, writes & (WRITE_FILE | TRUNCATE))):
        target = os.open(path, os.O_RDONLY)
        _call("syscall", ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", allowed, target), 0)
        os.close(target)
    _call("prctl", SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    restricted = _call("syscall", RESTRICT_SELF, ruleset, 0) == 0
    os.close(ruleset)
    return restricted and version >= 3


def restrict_sockets() -> bool:
    """Returns whether the kernel now refuses new sockets. Landlock alone would leave UDP and Unix sockets open."""
    if sys.platform != "linux" or sys.maxsize < 1 << 32 or os.uname().machine not in REFUSED_CALLS:
        return False
    architecture, *calls = REFUSED_CALLS[os.uname().machine]
    steps = [(LOAD, 0, 0, 4), (JUMP_IF_EQUAL, 0, len(calls) + 3, architecture), (LOAD, 0, 0, 0)]
    steps.append((JUMP_IF_AT_LEAST, len(calls) + 1, 0, X32_CALLS))
    steps += [(JUMP_IF_EQUAL, len(calls) - index, 0, call) for index, call in enumerate(calls)]
    steps += [(RETURN, 0, 0, ALLOW), (RETURN, 0, 0, REFUSE)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _call("prctl", SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    return _call("prctl", SET_SECCOMP, FILTER_MODE, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0


def die_with_parent() -> None:
    if sys.platform == "linux":
        _call("prctl", SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def _call(name: str, *arguments: int | bytes) -> int:
    if sys.platform != "linux":
        return -1
    return int(getattr(_libc(), name)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
