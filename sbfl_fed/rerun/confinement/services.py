"""What the user has running on this machine, which a trial must not reach. Only Linux can tell."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

LISTENING = "0A"
SOCKET_FOLDER, SOCKET_DEPTH = "/run", 3


def listening_ports() -> frozenset[int] | None:
    """The TCP ports of the user's servers, or None where they cannot be listed."""
    rows = [*_table("/proc/net/tcp"), *_table("/proc/net/tcp6")]
    if not os.path.exists("/proc/net/tcp"):
        return None
    return frozenset(int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == LISTENING)


def ports_for_own_servers(users_ports: frozenset[int] | None) -> list[int]:
    """The ports that the kernel gives to a server that asks for any, less those in use."""
    try:
        low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    except (OSError, ValueError):
        return []
    return [] if users_ports is None else [port for port in range(low, high + 1) if port not in users_ports]


def unix_sockets(mount_points: Iterable[str]) -> set[str]:
    """The paths of Unix sockets. Those that a container was given from outside are not in the kernel's table."""
    bound = [" ".join(row[7:]) for row in _table("/proc/net/unix")]
    paths = {*bound, *mount_points, *_entries(SOCKET_FOLDER, SOCKET_DEPTH)}
    return {path for path in paths if path.startswith("/") and _is_socket(path)}


def has_writable_files(folder: str) -> bool:
    return any(os.access(path, os.W_OK) for path in _entries(folder, 1))


def _table(path: str) -> list[list[str]]:
    try:
        return [line.split() for line in os.fsdecode(Path(path).read_bytes()).splitlines()[1:]]
    except OSError:
        return []


def _entries(folder: str, depth: int) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            yield entry.path
            if depth > 1 and entry.is_dir(follow_symlinks=False) and not os.path.ismount(entry.path):
                yield from _entries(entry.path, depth - 1)


def _is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.lstat(path).st_mode)
    except OSError:
        return False
