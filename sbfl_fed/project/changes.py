"""Earlier versions of the project's files, from git."""

import os
from collections.abc import Collection
from pathlib import Path

from sbfl_fed.errors import FedrakError
from sbfl_fed.project.git import contents_of, git
from sbfl_fed.project.roots import repository_top

GIT_SECONDS = 20


def earlier_sources(root: Path, names: Collection[str], ref: str = "HEAD") -> dict[str, bytes] | None:
    """What those of the named files that have changed held at `ref`; a new file held nothing.

    None if git cannot say: there is no git, no repository, or no such commit.
    """
    if (top := repository_top(root)) is None:
        return None
    wanted = {Path(os.path.relpath(root / name, top)).as_posix(): name for name in names if not os.path.isabs(name)}
    try:
        blobs = {wanted[path]: blob for path, blob in _earlier_blobs(top, _base(top, ref)).items() if path in wanted}
        stored = {name: blob for name, blob in blobs.items() if blob}
        contents = contents_of(top, list(stored.values())) if stored else []
    except (FedrakError, OSError):
        return None
    return dict.fromkeys(blobs, b"") | dict(zip(stored, contents, strict=True))


def _base(top: Path, ref: str) -> str:
    """On a branch, what `ref` gained since they parted is not this branch's change."""
    try:
        return ref if ref == "HEAD" else _ask(top, "merge-base", ref, "HEAD").strip()
    except FedrakError:  # a shallow clone may not reach back to where they parted
        return ref


def _earlier_blobs(top: Path, base: str) -> dict[str, str]:
    """For each Python file that differs from `base`, the blob that it had there. A new file has none."""
    changes = _ask(top, "diff", "--raw", "--no-abbrev", "-z", "--find-renames", "--no-ext-diff", base, "--", "*.py")
    blobs = dict.fromkeys(_ask(top, "ls-files", "-z", "--others", "--exclude-standard", "--", "*.py").split("\0"), "")
    fields = iter(changes.split("\0")[:-1])
    for change in fields:
        *_, blob, _, status = change.split()
        old_path = next(fields)
        blobs[next(fields) if status[0] in "RC" else old_path] = blob if blob.strip("0") else ""
    return blobs


def _ask(top: Path, *arguments: str) -> str:
    return os.fsdecode(git(top, *arguments, seconds=GIT_SECONDS))
