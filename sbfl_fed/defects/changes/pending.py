"""The change under review: all that a branch and its working tree did since they parted from a git ref."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sbfl_fed.defects.mining.diffs import Change, is_product
from sbfl_fed.defects.mining.functions import Outline, compare, outline
from sbfl_fed.errors import InputError
from sbfl_fed.project.git import contents_of, files_at, git


@dataclass(frozen=True, eq=False)
class PendingFile:
    change: Change
    location: Path
    source: bytes
    before: Outline
    after: Outline


@dataclass(frozen=True, eq=False)
class PendingChange:
    top: Path  # of the working tree
    base: str  # the commit at which the branch parted from the ref
    time: int  # of HEAD
    message: str  # as squashing the branch would word it
    paths: frozenset[str]  # of every file that differs, of any kind
    files: list[PendingFile]  # of product code


def pending_change(folder: Path, ref: str) -> PendingChange:
    top = Path(os.fsdecode(git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
    base = merge_base(top, ref)
    differences = list(differences_from(top, base))
    product = [change for change in differences if is_product(change.path)]
    blobs = files_at(top, base)
    old_paths = [change.old_path for change in product if change.old_path in blobs]
    old_sources = dict(zip(old_paths, contents_of(top, [blobs[path] for path in old_paths]), strict=True))
    files = [pending_file(top, change, old_sources.get(change.old_path, b"")) for change in product]
    log = git(top, "rev-list", "--reverse", "--no-merges", "--format=%x00%B%x00", f"{base}..HEAD", "--")
    messages = [message.strip() for message in log.decode(errors="replace").split("\0")[1::2]]
    time = int(git(top, "rev-list", "--timestamp", "--max-count=1", "HEAD", "--").split()[0])
    paths = frozenset(path for change in differences for path in (change.old_path, change.path))
    return PendingChange(top, base, time, "\n\n* ".join(messages), paths, files)


def merge_base(top: Path, ref: str) -> str:
    """Where HEAD parted from `ref`. What `ref` has gained since is not this branch's change."""
    try:
        commit = git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    except InputError as error:
        raise InputError(
            f"--since: {top} has no branch, tag or commit {ref!r}. Check the name, or fetch it. "
            "In CI, check out the whole history."
        ) from error
    try:
        return git(top, "merge-base", commit, "HEAD").decode().strip()
    except InputError as error:
        raise InputError(
            f"--since: HEAD and {ref!r} have no commit in common here. "
            "If the clone is shallow, `git fetch --unshallow` brings the rest."
        ) from error


def differences_from(top: Path, base: str) -> Iterator[Change]:
    """The files of the working tree that differ from `base`, untracked ones included. Lines are not counted."""
    listing = git(top, "diff", "--name-status", "-z", "--find-renames", "--no-ext-diff", base, "--")
    untracked = set(fields_of(git(top, "ls-files", "-z", "--others", "--exclude-standard")))
    fields = iter(fields_of(listing))
    for status in fields:
        old_path = next(fields)
        path = next(fields) if status[0] in "RC" else old_path
        yield Change("M" if path in untracked else status[0], old_path, path, 0, 0)
        untracked.discard(path)
    yield from (Change("A", path, path, 0, 0) for path in sorted(untracked))


def fields_of(output: bytes) -> list[str]:
    return output.decode(errors="backslashreplace").split("\0")[:-1]


def pending_file(top: Path, change: Change, old_source: bytes) -> PendingFile:
    location = top / change.path
    exists = change.status != "D" and location.is_file() and not location.is_symlink()
    source = location.read_bytes() if exists else b""
    before, after = outline(old_source), outline(source)
    return PendingFile(change._replace(function_fields=compare(before, after)), location, source, before, after)
