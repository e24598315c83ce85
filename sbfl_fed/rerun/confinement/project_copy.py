"""A worker's own copy of the project, for systems on which no view can be mounted in place."""

import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sbfl_fed.errors import FedrakError

MAX_COPIED_FILE_BYTES = 32 << 20  # a larger file is linked, so it can be read but not written
MAX_FILES = 200_000
LINKED_FOLDERS = (".git", ".hg", "node_modules", ".tox", ".nox")
SKIPPED_FOLDERS = (".fedrak", ".mypy_cache", ".ruff_cache")
MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


class ProjectCopy:
    def __init__(self, top: str, scratch: str, root: str, files: Iterable[str]) -> None:
        """Of a repository larger than pytest's `root`, only the folders that hold one of `files` are copied too."""
        self._top, self._root, self._scratch = top, Path(root), scratch
        self._copy = os.path.join(scratch, "project", os.path.basename(top))
        needed = [self._root, *(Path(os.path.normpath(self._root / file)) for file in files)]
        self._needed_folders = {folder for path in needed for folder in path.parents}
        self._top_in_text = _pattern_for_folder(top)
        self._count = 0

    def translate(self, text: str) -> str:
        return self._top_in_text.sub(lambda match: self._copy, text)

    def refresh(self) -> None:
        """Make the copy equal to the project, touching only what differs in size or time."""
        self._count = 0
        self._refresh_folder(self._top, self._copy)

    def empty(self, folder: str) -> None:
        for name in os.listdir(folder):
            remove(os.path.join(folder, name))

    def _refresh_folder(self, source: str, target: str) -> None:
        os.makedirs(target, exist_ok=True)
        try:
            originals = [entry for entry in os.scandir(source) if not self._is_skipped(entry)]
        except PermissionError:
            originals = []
        self._count += len(originals)
        if self._count > MAX_FILES:
            raise FedrakError(f"{self._top} holds over {MAX_FILES:,} files, which is too many to copy for reruns.")
        copies = {entry.name: entry for entry in os.scandir(target)}
        for original in originals:
            with suppress(PermissionError, FileNotFoundError):  # what cannot be read is of no use to a test either
                self._refresh_entry(original, copies.pop(original.name, None), os.path.join(target, original.name))
        for added in copies.values():
            remove(added.path)

    def _refresh_entry(self, original: os.DirEntry[str], copy: os.DirEntry[str] | None, target: str) -> None:
        if link := self._link_for(original):
            if copy and not (copy.is_symlink() and os.readlink(target) == link):
                remove(target)
            _link(link, target, original)
        elif original.is_dir():
            if copy and not copy.is_dir(follow_symlinks=False):
                remove(target)
            self._refresh_folder(original.path, target)
        elif original.is_file() and not (copy and _state(copy) == _state(original)):
            remove(target)
            shutil.copy2(original.path, target)

    def _is_skipped(self, entry: os.DirEntry[str]) -> bool:
        # The temporary folder may lie in the project.
        return entry.name in SKIPPED_FOLDERS or entry.path == os.path.dirname(self._scratch)

    def _link_for(self, entry: os.DirEntry[str]) -> str | None:
        """Where a link in the copy should lead, or None for an entry that is copied."""
        if entry.is_symlink():
            return self.translate(os.readlink(entry.path))
        if not entry.is_dir():
            return entry.path if entry.stat().st_size > MAX_COPIED_FILE_BYTES else None
        folder = Path(entry.path)
        is_needed = folder in self._needed_folders or folder.is_relative_to(self._root)
        is_environment = any(os.path.exists(folder / mark) for mark in MARKS_OF_AN_ENVIRONMENT)
        return entry.path if entry.name in LINKED_FOLDERS or is_environment or not is_needed else None


def _pattern_for_folder(folder: str) -> re.Pattern[str]:
    """Match a folder's path in a longer path or a list of them. Windows takes either slash, and any case."""
    end = r"(?![^\\/:;])"
    if sys.platform == "win32":
        return re.compile(r"[\\/]".join(map(re.escape, folder.split(os.sep))) + end, re.IGNORECASE)
    return re.compile(re.escape(folder) + end)


def _state(entry: os.DirEntry[str]) -> tuple[int, int, int]:
    status = entry.stat(follow_symlinks=False)
    return status.st_size, status.st_mtime_ns, status.st_mode


def _link(destination: str, path: str, original: os.DirEntry[str]) -> None:
    if os.path.lexists(path):
        return
    if sys.platform != "win32":
        os.symlink(destination, path)
    elif original.is_dir():  # symbolic links take a privilege there
        import _winapi

        with suppress(OSError):  # not every file system has junctions, and most tests do without these folders
            _winapi.CreateJunction(os.path.realpath(original.path), path)
    else:
        shutil.copy2(original.path, path)


def remove(path: str) -> None:
    """Remove a file, a link or a whole folder, as far as that is possible."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except OSError:
        if sys.platform == "win32":
            _remove_read_only(path)
        shutil.rmtree(path, ignore_errors=True)


def _remove_read_only(path: str) -> None:
    """Remove what Windows keeps because it is marked read-only, as git's objects are. Links are not followed."""
    with suppress(OSError):
        if getattr(os.lstat(path), "st_reparse_tag", 0):
            return
        os.chmod(path, stat.S_IWRITE)
        if os.path.isdir(path):
            for name in os.listdir(path):
                remove(os.path.join(path, name))
        else:
            os.unlink(path)
