"""Earlier versions of the project's files, from git."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

GIT_SECONDS = 20


def earlier_sources(root: Path, names: Collection[str], ref: str = "HEAD") -> dict[str, bytes] | None:
    """What those of the named files that have changed held at `ref`; a new file held nothing.

    None if git cannot say: there is no git, no repository, or no such commit.
    """
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    if top is None:
        return None
    # On a branch, what `ref` gained since they parted is not this branch's change.
    base = ref if ref == "HEAD" else os.fsdecode(_git(top, "merge-base", ref, "HEAD") or b"").strip() or ref
    changes = _git(top, "diff", "--name-status", "-z", "--find-renames", "--no-ext-diff", base, "--", "*.py")
    if changes is None:
        return None
    wanted = {Path(os.path.relpath(root / name, top)).as_posix(): name for name in names if not os.path.isabs(name)}
    untracked = _git(top, "ls-files", "-z", "--others", "--exclude-standard", "--", "*.py") or b""
    earlier = {wanted[path]: b"" for path in os.fsdecode(untracked).split("\0") if path in wanted}
    fields = iter(os.fsdecode(changes).split("\0")[:-1])
    for status in fields:
        old_path = next(fields)
        path = next(fields) if status[0] in "RC" else old_path
        if path in wanted:
            earlier[wanted[path]] = _git(top, "cat-file", "blob", f"{base}:{old_path}") or b""
    return earlier


def _git(top: Path, *arguments: str) -> bytes | None:
    env = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}  # no fetching
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=top, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None
