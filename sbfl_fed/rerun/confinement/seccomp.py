"""Has Linux refuse the sockets that Landlock does not govern, such as UDP and Unix ones. See seccomp(2)."""

import ctypes
import errno
import os
import struct
import sys
from collections.abc import Sequence
from socket import AF_INET, AF_INET6, SOCK_STREAM

from sbfl_fed.rerun.confinement import libc

SET_SECCOMP, FILTER_MODE = 22, 2
LOAD, AND, JUMP_IF_EQUAL, JUMP_IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, REFUSE = 0x7FFF0000, 0x50000 | errno.EPERM
CALL, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT = 0, 4, 16, 24  # offsets in `seccomp_data`
X32_CALLS = 0x40000000
SOCKET_TYPE_MASK = 0xF
# The audit number of each architecture, and its calls `socket`, `shmat` and `io_uring_setup`.
MACHINES = {"x86_64": (0xC000003E, 41, 30, 425), "aarch64": (0xC00000B7, 198, 196, 425)}

Step = tuple[int, int, int, int]  # the operation, the steps to skip if true and if false, and the operand


def restrict_sockets(*, allow_tcp: bool) -> bool:
    """Refuse new sockets and System V shared memory. Returns whether the kernel took the filter."""
    if sys.platform != "linux" or sys.maxsize < 1 << 32 or os.uname().machine not in MACHINES:
        return False
    architecture, socket_call, *refused_calls = MACHINES[os.uname().machine]
    refuse, allow = (RETURN, 0, 0, REFUSE), (RETURN, 0, 0, ALLOW)
    steps = [(LOAD, 0, 0, ARCHITECTURE), (JUMP_IF_EQUAL, 1, 0, architecture), refuse]
    steps += [(LOAD, 0, 0, CALL), (JUMP_IF_AT_LEAST, 0, 1, X32_CALLS), refuse]
    for call in refused_calls:
        steps += [(JUMP_IF_EQUAL, 0, 1, call), refuse]
    steps += [(JUMP_IF_EQUAL, 1, 0, socket_call), allow]
    if allow_tcp:
        steps += [(LOAD, 0, 0, FIRST_ARGUMENT), (JUMP_IF_EQUAL, 2, 0, AF_INET), (JUMP_IF_EQUAL, 1, 0, AF_INET6), refuse]
        steps += [(LOAD, 0, 0, SECOND_ARGUMENT), (AND, 0, 0, SOCKET_TYPE_MASK), (JUMP_IF_EQUAL, 0, 1, SOCK_STREAM)]
        steps.append(allow)
    return install([*steps, refuse])


def install(steps: Sequence[Step]) -> bool:
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc.forbid_new_privileges()
    return libc.call("prctl", SET_SECCOMP, FILTER_MODE, program, 0, 0) == 0
