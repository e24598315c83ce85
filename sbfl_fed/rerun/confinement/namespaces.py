"""A private, copy-on-write view of the machine, from Linux's namespaces. See namespaces(7) and mount_setattr(2).

Every file system is read-only. The project, the home folder and the temporary folders get a writable layer in memory,
which goes when the trial ends. The network is a loopback of its own.
"""

import os
import re
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

from sbfl_fed.rerun.confinement import libc, services

NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x40000000
BIND, RECURSIVE, PRIVATE = 0x1000, 0x4000, 0x40000
MOUNT_SETATTR, CURRENT_FOLDER, WHOLE_TREE, READ_ONLY = 442, -100, 0x8000, 1
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 1
CAPABILITIES_VERSION = 0x20080522
# chown, dac_override, fowner, fsetid, setgid, setuid and net_bind_service: what tests that run as root rely on.
ROOTS_EVERYDAY_CAPABILITIES = sum(1 << number for number in (0, 1, 3, 4, 6, 7, 10))
MEMORY_FOR_FILES = "size=2g"
USUAL_PLACES_TO_WRITE = ("/tmp", "/var/tmp", "/dev/shm", "~")


class Mounts:
    """The namespaces of one worker."""

    def __init__(self, top: str, scratch: str, *, confined: bool) -> None:
        self._top, self._confined = top, confined
        self._layers = os.path.join(scratch, "layers")
        os.makedirs(self._layers, exist_ok=True)
        self._mount_points = _mount_points()
        if self._hides_mounts(top):
            raise OSError("a layer over the project would hide the file systems that are mounted in it")
        sockets = services.unix_sockets(self._mount_points) if confined else ()
        self._in_user_namespace = _unshare(NEW_MOUNTS | NEW_IPC | NEW_NETWORK if confined else NEW_MOUNTS)
        _mount(None, "/", flags=RECURSIVE | PRIVATE)
        if confined:
            _start_loopback()
            for path in sockets:  # a read-only socket still takes connections
                with suppress(FileNotFoundError):
                    _mount(os.devnull, path, flags=BIND)
            _mount(scratch, scratch, flags=BIND)
            _set_read_only("/", True)
            _set_read_only(scratch, False)

    def mount_view(self, temporary: str, kept: str) -> list[str]:
        """Give this process writable layers of its own, and return their folders. Writes to `kept` outlive it."""
        libc.checked("unshare", NEW_MOUNTS)
        _mount("tmpfs", self._layers, "tmpfs", options=MEMORY_FOR_FILES)
        # A layer over /tmp hides these two paths.
        layers, kept_folder = os.open(self._layers, os.O_RDONLY), os.open(kept, os.O_RDONLY)
        covered: list[str] = []
        for number, folder in enumerate(self._folders_to_cover()):
            if not any(Path(folder).is_relative_to(outer) for outer in covered):
                try:
                    self._cover(folder, f"/proc/self/fd/{layers}/{number}")
                    covered.append(folder)
                except OSError:
                    if folder == self._top:
                        raise
        _mount(f"/proc/self/fd/{kept_folder}", kept, flags=BIND)
        _mount("tmpfs", temporary, "tmpfs", options=f"{MEMORY_FOR_FILES},mode=700")
        os.close(layers)
        os.close(kept_folder)
        return [*covered, temporary, kept]

    def _folders_to_cover(self) -> list[str]:
        """Outer folders come first."""
        others = map(os.path.realpath, map(os.path.expanduser, USUAL_PLACES_TO_WRITE)) if self._confined else ()
        return sorted({self._top, *(folder for folder in others if not self._hides_mounts(folder))})

    def _hides_mounts(self, folder: str) -> bool:
        return any(point != folder and Path(point).is_relative_to(folder) for point in self._mount_points)

    def _cover(self, folder: str, layer: str) -> None:
        os.makedirs(f"{layer}/upper")
        os.makedirs(f"{layer}/work")
        os.chmod(f"{layer}/upper", os.stat(folder).st_mode)
        lower = os.open(folder, os.O_RDONLY)  # its name may hold the commas and colons that part the options
        try:
            options = f"lowerdir=/proc/self/fd/{lower},upperdir={layer}/upper,workdir={layer}/work"
            options += ",userxattr" if self._in_user_namespace else ",redirect_dir=on"
            _mount("overlay", folder, "overlay", options=options)
        finally:
            os.close(lower)


def enter(top: str, scratch: str, *, confined: bool) -> Mounts | None:
    """Move this process into namespaces of its own, or return None if the system does not allow it."""
    if sys.platform != "linux":
        return None
    # Some systems refuse only halfway, and there is no way back, so a child tries first.
    if (child := os.fork()) == 0:
        try:
            folders = os.path.join(scratch, "tmp"), os.path.join(scratch, "bytecode")
            Mounts(top, scratch, confined=confined).mount_view(*folders)
            os.mkdir(os.path.join(top, ".fedrak-view"))
            os._exit(0)
        finally:
            os._exit(1)
    return Mounts(top, scratch, confined=confined) if os.waitpid(child, 0)[1] == 0 else None


def drop_privileges() -> None:
    """Give up the capabilities with which the view could be undone."""
    kept = ROOTS_EVERYDAY_CAPABILITIES if sys.platform == "linux" and os.geteuid() == 0 else 0
    header = struct.pack("Ii", CAPABILITIES_VERSION, 0)
    if libc.call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0)) < 0:
        libc.checked("capset", header, bytes(24))
    libc.forbid_new_privileges()


def _unshare(kinds: int) -> bool:
    """Enter new namespaces. Returns whether that took a user namespace, in which this user stays the same."""
    if sys.platform != "linux" or libc.call("unshare", kinds) == 0:
        return False
    user, group = os.geteuid(), os.getegid()
    libc.checked("unshare", kinds | NEW_USER)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    return True


def _mount(source: str | None, target: str, kind: str = "", *, flags: int = 0, options: str = "") -> None:
    arguments = os.fsencode(source) if source else None, os.fsencode(target), kind.encode() or None
    libc.checked("mount", *arguments, flags, options.encode() or None)


def _set_read_only(folder: str, read_only: bool) -> None:
    to_set, to_clear = (READ_ONLY, 0) if read_only else (0, READ_ONLY)
    attributes = struct.pack("4Q", to_set, to_clear, 0, 0)
    libc.checked("syscall", MOUNT_SETATTR, CURRENT_FOLDER, os.fsencode(folder), WHOLE_TREE, attributes, len(attributes))


def _start_loopback() -> None:
    with socket.socket() as handle:
        libc.checked("ioctl", handle.fileno(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))


def _mount_points() -> list[str]:
    escaped = [line.split()[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]
    return [os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), each)) for each in escaped]
