"""Limits that Python itself enforces on every platform, through its audit events. They also name what was refused."""

import errno
import ipaddress
import os
import socket
import sys
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from os import fsdecode
from os.path import abspath, join, lexists, normcase, realpath, split
from typing import Any

from sbfl_fed.rerun.confinement import landlock, processes

WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
# For each event, the positions of a path and of the descriptor that it is relative to.
ENTRY_CHANGES: dict[str, list[tuple[int, Any]]] = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
    "shutil.rmtree": [(0, 1)],
    "_winapi.CreateJunction": [(1, None)],
}
CONTENT_CHANGES: dict[str, list[tuple[int, Any]]] = {  # these follow symbolic links
    "os.link": [(0, 2), (1, 3)],
    "os.truncate": [(0, None)],
    "os.chmod": [(0, 2)],
    "os.chown": [(0, 3)],
    "os.chflags": [(0, None)],
    "os.utime": [(0, 3)],
    "os.setxattr": [(0, None)],
    "os.removexattr": [(0, None)],
    "shutil.copyfile": [(1, None)],
    "_winapi.CopyFile2": [(1, None)],
}
# Where the kernel does not confine them, these would be ways around the rest.
PROGRAMS = "subprocess.Popen os.system os.exec os.spawn os.posix_spawn os.startfile os.fork os.forkpty"
PROGRAMS += " _winapi.CreateProcess _posixsubprocess.fork_exec"
REGISTRY = "winreg.CreateKey winreg.DeleteKey winreg.DeleteValue winreg.SetValue winreg.SaveKey winreg.LoadKey"
# These packages connect from native code, where no audit event is raised.
NATIVE_CLIENTS = "psycopg psycopg2 MySQLdb mariadb _mysql_connector pyodbc pymssql oracledb cx_Oracle ibm_db"
NATIVE_CLIENTS += " adbc_driver_manager connectorx grpc pycurl zmq confluent_kafka pylibmc couchbase ldap uvloop"


Arguments = tuple[Any, ...]
Check = Callable[[Arguments], None]


class Auditor:
    def __init__(self, users_ports: frozenset[int] | None) -> None:
        """`users_ports` are those of the servers that were running before, if the system can tell."""
        self.refused = ""  # the last thing that was not allowed
        self._users_ports = users_ports
        self._own_servers: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._may_write: Callable[[str], bool] = lambda path: True
        self._isolated = False
        self._worker = os.getpid()

    def watch_isolated(self) -> None:
        """Note what namespaces keep out of reach, and let the kernel give its own errors."""
        self._isolated = True
        self._install(self._network_checks() | self._signal_checks())

    def protect(self, folder: str) -> None:
        """Refuse writes in this folder alone."""
        self._may_write = lambda path: not _is_in(path, folder)
        self._install(self._file_checks())

    def enforce(self, writable: Sequence[str], *, programs_guarded: bool) -> None:
        """Refuse writes outside `writable`, and every server but the trial's own."""
        self._may_write = lambda path: any(_is_in(path, folder) for folder in writable)
        checks = self._file_checks() | self._network_checks() | self._signal_checks()
        checks |= dict.fromkeys(REGISTRY.split(), lambda arguments: self._refuse("write to the registry"))
        if not programs_guarded:
            self._users_ports = None  # without programs, every server of the trial's is seen to start
            checks["import"] = self._import
            checks |= dict.fromkeys(PROGRAMS.split(), lambda arguments: self._refuse("start a program"))
        self._install(checks)
        _audit_windows_event_loop()

    def _install(self, checks: dict[str, Check]) -> None:
        def on_event(event: str, arguments: Arguments) -> None:
            if event in checks:
                checks[event](arguments)

        sys.addaudithook(on_event)

    def _file_checks(self) -> dict[str, Check]:
        checks: dict[str, Check] = {"open": self._open, "sqlite3.connect": self._database}
        checks |= {event: partial(self._change, places, False) for event, places in ENTRY_CHANGES.items()}
        checks |= {event: partial(self._change, places, True) for event, places in CONTENT_CHANGES.items()}
        return checks | {"os.mkdir": self._make_folder}

    def _network_checks(self) -> dict[str, Check]:
        checks: dict[str, Check] = {"socket.bind": self._bind}
        checks |= dict.fromkeys(["socket.connect", "socket.sendto", "socket.sendmsg"], self._connect)
        return checks | dict.fromkeys(["socket.getaddrinfo", "socket.gethostbyname"], self._look_up)

    def _signal_checks(self) -> dict[str, Check]:
        return {} if landlock.restricts_signals() else dict.fromkeys(["os.kill", "os.killpg"], self._signal)

    def _open(self, arguments: Arguments) -> None:
        path, _, flags = arguments
        if flags & WRITING and not isinstance(path, int) and not _is_harmless_device(fsdecode(path)):
            self._check_write(path, None, follow=True)

    def _database(self, arguments: Arguments) -> None:
        name = fsdecode(arguments[0])
        if name and not any(mark in name for mark in (":memory:", "mode=memory", "mode=ro")):
            self._check_write(name.removeprefix("file:").partition("?")[0], None, follow=True)

    def _make_folder(self, arguments: Arguments) -> None:
        """Making a folder that exists writes nothing, and `exist_ok` needs the system's own error."""
        path, _, base = arguments
        if base not in (None, -1) or not lexists(path):
            self._check_write(path, base, follow=False)

    def _change(self, places: list[tuple[int, Any]], follow: bool, arguments: Arguments) -> None:
        for path, base in places:
            self._check_write(arguments[path], None if base is None else arguments[base], follow)

    def _check_write(self, path: Any, base: int | None, follow: bool) -> None:
        path = _path_of(path) if isinstance(path, int) else fsdecode(path)
        if base is not None and base >= 0:
            path = join(_path_of(base), path)
        parent, name = split(path)
        real = realpath(path) if follow or name in ("", ".", "..") else join(realpath(parent), name)
        if not self._may_write(real):
            self._refuse(f"write to {real}")

    def _bind(self, arguments: Arguments) -> None:
        server, address = arguments
        if isinstance(address, str) and not address.startswith("\0"):
            self._check_write(address, None, follow=True)
        with suppress(TypeError):
            self._own_servers.add(server)

    def _connect(self, arguments: Arguments) -> None:
        address = arguments[1]
        if isinstance(address, tuple) and not (_is_this_machine(address[0]) and self._is_own_port(address[1])):
            self._refuse_network(f"connect to {address[0]}:{address[1]}")
        elif isinstance(address, str) and not self._isolated and not self._may_write(realpath(address)):
            self._refuse_network(f"connect to {address}")

    def _is_own_port(self, port: object) -> bool:
        for server in list(self._own_servers):
            with suppress(OSError):
                if server.getsockname()[1:2] == (port,):
                    return True
        return self._users_ports is not None and port not in self._users_ports

    def _look_up(self, arguments: Arguments) -> None:
        if not _is_this_machine(arguments[0]):
            self._refuse_network(f"reach {fsdecode(arguments[0])}")

    def _import(self, arguments: Arguments) -> None:
        """Refuse with an ImportError, so that code which can do without the package does."""
        if (package := arguments[0].partition(".")[0]) in NATIVE_CLIENTS.split():
            self.refused = f"import {package}, whose connections cannot be watched"
            raise ModuleNotFoundError(f"a fedrak rerun may not {self.refused}", name=package)

    def _signal(self, arguments: Arguments) -> None:
        pid, number = arguments
        only_asks = number == 0 and sys.platform != "win32"
        if not only_asks and abs(pid) not in (0, os.getpid(), *processes.descendants(self._worker)):
            self._refuse("signal another process")

    def _refuse_network(self, action: str) -> None:
        if self._isolated:
            self.refused = action
        else:
            self._refuse(action)

    def _refuse(self, action: str) -> None:
        self.refused = action
        raise PermissionError(errno.EACCES, f"a fedrak rerun may not {action}")


def _is_in(path: str, folder: str) -> bool:
    return normcase(join(path, "")).startswith(normcase(join(folder, "")))


def _is_harmless_device(path: str) -> bool:
    """Whether this is the null device, however it is spelt, or a pseudo-terminal."""
    return normcase(abspath(path)) == normcase(abspath(os.devnull)) or path.startswith(landlock.DEVICES)


def _is_this_machine(host: str | bytes | None) -> bool:
    name = fsdecode(host or "localhost")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost"
    return address.is_loopback or address.is_unspecified


def _audit_windows_event_loop() -> None:
    """Have asyncio raise the events of a plain socket. On Windows it connects through calls that raise none."""
    if sys.platform != "win32":
        return
    proactor_class: Any = import_module("asyncio.windows_events").IocpProactor
    connect, send_to = proactor_class.connect, proactor_class.sendto

    def audited_connect(proactor: Any, connection: Any, address: Any) -> Any:
        sys.audit("socket.connect", connection, address)
        return connect(proactor, connection, address)

    def audited_send_to(proactor: Any, connection: Any, data: Any, flags: int = 0, addr: Any = None) -> Any:
        sys.audit("socket.sendto", connection, addr)
        return send_to(proactor, connection, data, flags, addr)

    proactor_class.connect, proactor_class.sendto = audited_connect, audited_send_to


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return realpath(f"/proc/self/fd/{descriptor}")
