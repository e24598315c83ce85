"""Limits that Python itself enforces on every platform, through its audit events."""

import errno
import os
import sys
from collections.abc import Callable
from functools import partial
from os import fsdecode
from os.path import join, normcase, realpath, split
from socket import AF_INET, AF_INET6
from typing import Any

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
NETWORK = "bind connect sendto getaddrinfo gethostbyname gethostbyaddr getnameinfo sethostname"
# Where the kernel does not confine them, these would be ways around the rest.
PROGRAMS = "subprocess.Popen os.system os.exec os.spawn os.posix_spawn os.startfile os.fork os.forkpty"
PROGRAMS += " _winapi.CreateProcess _posixsubprocess.fork_exec"
REGISTRY = "winreg.CreateKey winreg.DeleteKey winreg.DeleteValue winreg.SetValue winreg.SaveKey winreg.LoadKey"


# These packages connect from native code, where no audit event is raised.
NATIVE_CLIENTS = "psycopg psycopg2 MySQLdb mariadb _mysql_connector pyodbc pymssql oracledb cx_Oracle ibm_db"
NATIVE_CLIENTS += " adbc_driver_manager connectorx grpc pycurl zmq confluent_kafka pylibmc couchbase ldap uvloop"


class Auditor:
    """`refused` is the last thing that it did not allow."""

    def __init__(self, folder: str, *, kernel_files: bool, kernel_sockets: bool) -> None:
        self.refused = ""
        self._kernel_files, self._kernel_sockets = kernel_files, kernel_sockets
        self._folder = normcase(join(folder, ""))

    def hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        checks: dict[str, Callable[[tuple[Any, ...]], None]] = {"open": self._open}
        checks |= {event: partial(self._change, places, False) for event, places in ENTRY_CHANGES.items()}
        checks |= {event: partial(self._change, places, True) for event, places in CONTENT_CHANGES.items()}
        checks |= {f"socket.{call}": self._network for call in NETWORK.split()}
        checks |= {"os.kill": self._signal, "os.killpg": self._signal}
        checks |= dict.fromkeys(REGISTRY.split(), lambda arguments: self._refuse("write to the registry"))
        if not self._kernel_sockets:
            checks["import"] = self._import
        if self._kernel_files and self._kernel_sockets:
            checks["socket.__new__"] = self._socket
        else:
            checks |= dict.fromkeys(PROGRAMS.split(), lambda arguments: self._refuse("start a program"))
            checks["sqlite3.connect"] = self._database

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in checks:
                checks[event](arguments)

        return on_event

    def _open(self, arguments: tuple[Any, ...]) -> None:
        path, _, flags = arguments
        if flags & WRITING and not isinstance(path, int) and fsdecode(path) != os.devnull:
            self._check(path, None, follow=True)

    def _database(self, arguments: tuple[Any, ...]) -> None:
        name = fsdecode(arguments[0])
        if name and ":memory:" not in name and "mode=memory" not in name:
            self._check(name.removeprefix("file:").partition("?")[0], None, follow=True)

    def _change(self, places: list[tuple[int, Any]], follow: bool, arguments: tuple[Any, ...]) -> None:
        for path, base in places:
            self._check(arguments[path], None if base is None else arguments[base], follow)

    def _check(self, path: Any, base: int | None, follow: bool) -> None:
        path = _path_of(path) if isinstance(path, int) else fsdecode(path)
        if base is not None and base >= 0:
            path = join(_path_of(base), path)
        parent, name = split(path)
        real = realpath(path) if follow or name in ("", ".", "..") else join(realpath(parent), name)
        if not normcase(join(real, "")).startswith(self._folder):
            self._refuse(f"write to {real}")

    def _network(self, arguments: tuple[Any, ...]) -> None:
        # Windows builds `socketpair`, which asyncio needs, from a loopback connection to itself.
        if not sys._getframe(2).f_code.co_name.endswith("socketpair"):
            self._refuse("use the network")

    def _socket(self, arguments: tuple[Any, ...]) -> None:
        """The kernel would refuse too, but the report could not say why."""
        if arguments[1] in (AF_INET, AF_INET6):
            self._refuse("use the network")

    def _import(self, arguments: tuple[Any, ...]) -> None:
        """As an ImportError, so that code which can do without the package does."""
        if (package := arguments[0].partition(".")[0]) in NATIVE_CLIENTS.split():
            self.refused = f"import {package}, whose connections cannot be watched"
            raise ModuleNotFoundError(f"a fedrak probe may not {self.refused}", name=package)

    def _signal(self, arguments: tuple[Any, ...]) -> None:
        pid, number = arguments
        if pid != os.getpid() and (
            sys.platform == "win32" or (number and (pid < 0 or os.getpgid(pid) != os.getpgrp()))
        ):
            self._refuse("signal another process")

    def _refuse(self, action: str) -> None:
        self.refused = action
        raise PermissionError(errno.EACCES, f"a fedrak probe may not {action}")


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return realpath(f"/proc/self/fd/{descriptor}")
