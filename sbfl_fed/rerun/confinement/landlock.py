"""Has Linux refuse writes, connections and signals, also to C extensions and child processes. See landlock(7)."""

import os
import struct
from collections.abc import Iterable

from sbfl_fed.rerun.confinement import libc

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
GET_VERSION = 1
PATH_RULE, PORT_RULE = 1, 2
WRITE_FILE, REFER, TRUNCATE = 1 << 1, 1 << 13, 1 << 14
REMOVE_AND_MAKE = (1 << 13) - (1 << 4)
CONNECT_TCP = 1 << 1
ABSTRACT_SOCKETS_AND_SIGNALS = 0b11
# The version of Landlock that first restricts each.
RENAMING_SINCE, TRUNCATING_SINCE, PORTS_SINCE, SIGNALS_SINCE = 2, 3, 4, 6
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts")


def version() -> int:
    """The kernel's version of Landlock, or 0."""
    return max(libc.call("syscall", CREATE_RULESET, 0, 0, GET_VERSION), 0)


def restricts_ports() -> bool:
    return version() >= PORTS_SINCE


def restricts_signals() -> bool:
    return version() >= SIGNALS_SINCE


def restrict(folders: Iterable[str], ports: Iterable[int] | None = None) -> bool:
    """Allow writing only in `folders` and, if `ports` is given, TCP connections only to those.

    Returns whether the kernel now refuses every other write.
    """
    if not (present := version()):
        return False
    writes = WRITE_FILE | REMOVE_AND_MAKE
    writes |= REFER if present >= RENAMING_SINCE else 0
    writes |= TRUNCATE if present >= TRUNCATING_SINCE else 0
    network = 0 if ports is None else CONNECT_TCP
    scopes = ABSTRACT_SOCKETS_AND_SIGNALS if present >= SIGNALS_SINCE else 0
    handled = struct.pack("QQQ", writes, network, scopes)
    if (ruleset := libc.call("syscall", CREATE_RULESET, handled, len(handled), 0)) < 0:
        return False
    for folder in folders:
        _allow_path(ruleset, folder, writes)
    for device in filter(os.path.exists, DEVICES):
        _allow_path(ruleset, device, writes & (WRITE_FILE | TRUNCATE))
    for port in ports or ():
        libc.call("syscall", ADD_RULE, ruleset, PORT_RULE, struct.pack("QQ", CONNECT_TCP, port), 0)
    libc.forbid_new_privileges()
    restricted = libc.call("syscall", RESTRICT_SELF, ruleset, 0) == 0
    os.close(ruleset)
    return restricted and present >= TRUNCATING_SINCE


def _allow_path(ruleset: int, path: str, access: int) -> None:
    target = os.open(path, getattr(os, "O_PATH", os.O_RDONLY))
    libc.call("syscall", ADD_RULE, ruleset, PATH_RULE, struct.pack("=Qi", access, target), 0)
    os.close(target)
