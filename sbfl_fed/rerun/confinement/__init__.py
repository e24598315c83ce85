"""Keeps trials away from the user's files and services. docs/reference/why.md lists what each platform enforces.

A trial works in a private view of the project, which it may change freely. Linux's namespaces give that view in
place and for nothing. Where they are not allowed, the view is a copy, and Landlock, seccomp and Python's audit events
guard the rest as far as each is present.
"""

import os
import sys
import tempfile
import zlib
from pathlib import Path

from sbfl_fed.errors import FedrakError
from sbfl_fed.project.roots import repository_top
from sbfl_fed.rerun.confinement import landlock, namespaces, seccomp, services
from sbfl_fed.rerun.confinement.audit import Auditor
from sbfl_fed.rerun.confinement.project_copy import ProjectCopy, remove
from sbfl_fed.rerun.messages import Overlay, Setup

SHARED_MEMORY = "/dev/shm"
OVERLAY_EPOCH = 1_000_000_000


class Confinement:
    """Made once in each worker. `enter_trial` then completes it in each trial."""

    def __init__(self, setup: Setup, scratch: str) -> None:
        self._confined, self._scratch = setup.confined, os.path.realpath(scratch)
        self.temporary = os.path.join(self._scratch, "tmp")
        self.bytecode = os.path.join(self._scratch, "bytecode")  # outlives each trial
        for folder in (self.temporary, self.bytecode):
            os.makedirs(folder, exist_ok=True)
        tempfile.tempdir = self.temporary
        os.environ.update(TMPDIR=self.temporary, TEMP=self.temporary, TMP=self.temporary)

        root = Path(setup.root)
        self.top = str(repository_top(root) or root)
        self._users_ports = services.listening_ports()
        self._mounts = namespaces.enter(self.top, self._scratch, confined=self._confined)
        self._copy = None if self._mounts else ProjectCopy(self.top, self._scratch, setup.root, setup.files)
        self._root = self.in_view(setup.root)
        self.auditor = Auditor(self._users_ports)
        if self._copy:
            self.leave_trial()  # the worker before this one may have been a trial itself
            self._guard_copy()

    @property
    def is_in_place(self) -> bool:
        """Whether the private view lies at the project's own paths."""
        return self._copy is None

    def in_view(self, text: str) -> str:
        """A path, or text that holds one, as it reads in the private view."""
        return self._copy.translate(text) if self._copy else text

    def enter_trial(self, overlay: Overlay) -> None:
        """Start from the project as it stands, and write the overlay into the private view."""
        folder = os.getcwd()
        if self._mounts:
            writable = self._mounts.mount_view(self.temporary, self.bytecode)
            if self._confined:
                namespaces.drop_privileges()
                landlock.restrict(writable)
                self.auditor.watch_isolated()
        os.chdir(folder)  # the old working directory lies under the new view
        for name, content in overlay.items():
            self._replace(name, content)

    def leave_trial(self) -> None:
        """In the worker: forget what a trial wrote. A mounted view has gone with the trial already."""
        if self._copy:
            self._copy.refresh()
            self._copy.empty(self.temporary)

    def _guard_copy(self) -> None:
        if not self._confined:
            self.auditor.protect(self.top)
            return
        writable = [self._scratch]
        # Locks and queues of `multiprocessing` live here, but so may the user's shared memory.
        if os.path.isdir(SHARED_MEMORY) and not services.has_writable_files(SHARED_MEMORY):
            writable.append(SHARED_MEMORY)
        ports = services.ports_for_own_servers(self._users_ports) if landlock.restricts_ports() else None
        files_guarded = landlock.restrict(writable, ports)
        sockets_guarded = seccomp.restrict_sockets(allow_tcp=files_guarded and ports is not None)
        self.auditor.enforce(writable, programs_guarded=files_guarded and sockets_guarded)

    def _replace(self, name: str, content: bytes | None) -> None:
        path = Path(self._root, name)
        if not Path(os.path.realpath(path.parent)).is_relative_to(self.in_view(self.top)):
            raise FedrakError(f"{name} lies outside the project, so a rerun cannot replace it.")
        mode = path.stat().st_mode if path.exists() else 0o644
        remove(str(path))  # a symbolic link must not be followed
        if content is None:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        # Cached bytecode is matched by time and size, so each content gets a time of its own.
        stamp = OVERLAY_EPOCH + zlib.crc32(content) % (1 << 28)
        os.utime(path, (stamp, stamp))
        path.chmod(mode)


def can_fork() -> bool:
    """On macOS, system libraries start threads unseen, whose locks a fork would keep."""
    return sys.platform == "linux"
