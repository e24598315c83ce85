"""Writes changed files as a patch that `git apply` takes in pytest's root, and saves it for the user."""

import difflib
import hashlib
import io
import json
import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from sbfl_fed.project.files import write_atomically
from sbfl_fed.project.secrets import mask
from sbfl_fed.project.state import State

KEPT_PATCHES = 50
NO_NEWLINE = "\n\\ No newline at end of file\n"


class FileVersions(NamedTuple):
    name: str
    before: bytes | None  # None if the file does not exist
    after: bytes | None
    unquoted: bool = False  # a file that is deleted is named by its digest, without its text


def write_patch(files: Iterable[FileVersions], folder_in_repository: str = "") -> str | None:
    """Return the patch, or None if it would quote a secret or binary data, or reach outside pytest's root."""
    changed = sorted(file for file in files if file.before != file.after)
    if not changed or any(file.name.startswith("../") for file in changed):
        return None
    # git takes a plain diff that follows a header of its own for a part of that file's.
    changed.sort(key=_needs_git_header)
    try:
        patch = "".join(_diff(file, folder_in_repository) for file in changed)
    except UnicodeDecodeError:
        return None
    return patch if mask(patch) == patch else None


def save_patch(state: State, kind: str, patch: str | None) -> str:
    """Save a patch in `.fedrak`. Returns its path from pytest's root, or nothing if it was not saved.

    The name comes from the content, so a command that was printed earlier never applies another patch.
    """
    if patch is None:
        return ""
    name = f"{kind}-{hashlib.sha256(patch.encode()).hexdigest()[:6]}.patch"
    try:
        state.create()
        write_atomically(state.folder / name, patch)
    except OSError:
        return ""
    return f"{state.folder.name}/{name}"


def remove_patches(state: State) -> None:
    """Remove all but the newest of the saved patches."""
    with suppress(OSError):
        for path in sorted(state.folder.glob("*.patch"), key=os.path.getmtime)[:-KEPT_PATCHES]:
            path.unlink()


def _needs_git_header(file: FileVersions) -> bool:
    return not (file.before or file.after) or (file.unquoted and file.after is None)


def _diff(file: FileVersions, folder_in_repository: str) -> str:
    if _needs_git_header(file):
        # Paths in git's own header start at the top of the repository.
        path = posixpath.normpath(posixpath.join(folder_in_repository, file.name))
        action = "new" if file.before is None else "deleted"
        old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
        header = f"diff --git {old_name} {new_name}\n{action} file mode 100644\n"
        if not file.before:
            return header
        blob = hashlib.sha1(b"blob %d\0%b" % (len(file.before), file.before), usedforsecurity=False).hexdigest()
        return f"{header}index {blob}..{'0' * len(blob)}\nBinary files {old_name} and /dev/null differ\n"
    before, after = (
        io.StringIO((text or b"").decode(), newline="\n").readlines() for text in (file.before, file.after)
    )
    old_name = "/dev/null" if file.before is None else _quoted(f"a/{file.name}")
    new_name = "/dev/null" if file.after is None else _quoted(f"b/{file.name}")
    lines = difflib.unified_diff(before, after, old_name, new_name)
    return "".join(line if line.endswith("\n") else line + NO_NEWLINE for line in lines)


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False) if any(mark in path for mark in ' "\\\t\n') else path
