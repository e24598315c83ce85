"""The files that differ between a run and its baseline, with their old text where it can be had."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from posixpath import dirname, join
from typing import Literal, NamedTuple

from sbfl_fed.project.checkout import MAX_WALKED_FILES, Blob, Checkout, files_under
from sbfl_fed.project.digests import MISSING, DigestKey
from sbfl_fed.project.files import read_if_possible
from sbfl_fed.project.layout import Layout
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_if_readable
from sbfl_fed.runs.drift import drift
from sbfl_fed.runs.run import Run
from sbfl_fed.runs.snapshots import configuration_files, inputs_of, list_folder, texts_of

__all__ = ["Baseline", "BaselineFiles", "ChangedFile", "FileChange", "drift", "file_changes", "file_kind"]

FileKind = Literal["edit", "test", "data"]
GREEN = "the last green run"
LFS_POINTER = b"version https://git-lfs"
PYTEST_SECTION = re.compile(rb"(?ms)^\[(?:pytest|tool:pytest|tool\.pytest[^\]\n]*)\].*?(?=^\[|\Z)")


class FileChange(NamedTuple):
    name: str  # from pytest's root
    kind: FileKind
    old: bytes | None  # None for an added file
    new: bytes | None  # None for a deleted file
    quotable: bool  # false for binary and git-ignored files


class Baseline(NamedTuple):
    label: str  # completes "changed since ..."
    commits: Mapping[str, str]  # by repository
    run: Run | None = None  # a saved run, which says how the files then differed from those commits


class ChangedFile(NamedTuple):
    """A file that differs from the baseline, whether or not its old text is known."""

    name: str
    existed: bool
    exists: bool
    old: bytes | None = None  # an outline, if the file is withheld
    blobs: tuple[Blob, ...] = ()  # where git may have the old text
    digest: str = ""  # that the old text must have


def file_changes(run: Run, state: State) -> list[FileChange]:
    """List every file that differs from a red run's baseline and can be put back.

    That leaves out an edited or deleted file whose old text is neither in git nor stored, such as an ignored one.
    """
    if run.baseline_commits:
        baseline = Baseline(run.changed_since, run.baseline_commits)
    elif run.changed_since == GREEN and (green := load_if_readable(state.green_run)):
        baseline = green_baseline(green)
    else:
        return []
    checkout = Checkout(state.root, {*texts_of(run), *inputs_of(run).files})
    comparison = BaselineFiles(run, baseline, checkout, DigestKey(state))
    withheld = {*run.withheld, *(baseline.run.withheld if baseline.run else ())}
    files = [file for file in comparison.changed_files() if not _is_output(file, run, checkout)]
    changes = []
    for file in comparison.with_old_texts(files):
        new = read_if_possible(state.root / file.name)
        if (file.exists and new is None) or (file.existed and (file.old is None or file.name in withheld)):
            continue
        is_secret = file.name in withheld or checkout.ignores(file.name)
        quotable = not is_secret and _is_text(file.old) and _is_text(new)
        if file.old != new:
            changes.append(FileChange(file.name, comparison.kind_of(file.name, file.old, new), file.old, new, quotable))
    return changes


def _is_output(file: ChangedFile, run: Run, checkout: Checkout) -> bool:
    """Recognise a report or a log: a new, untracked file in pytest's root, which no code reads or names."""
    if file.existed or "/" in file.name or file.name.endswith(".py"):
        return False
    if checkout.heads and file.name not in checkout.untracked:
        return False
    is_listed = any(difference.change.name == file.name for difference in run.differences)
    return not is_listed and not any(os.fsencode(file.name) in text for text in texts_of(run).values())


def green_baseline(green: Run) -> Baseline:
    return Baseline(GREEN, green.snapshot.commits if green.snapshot else {}, green)


class BaselineFiles:
    """A run's files beside those of a baseline."""

    def __init__(self, run: Run, baseline: Baseline, checkout: Checkout, key: DigestKey) -> None:
        self._run, self._baseline, self._checkout, self._key = run, baseline, checkout, key
        self._root = checkout.root
        earlier = baseline.run
        self._texts = texts_of(run)
        self._old_texts = texts_of(earlier) if earlier else {}
        self._old_withheld = set(earlier.withheld if earlier else ())
        self._snapshot = earlier.snapshot if earlier else None
        self._same_key = self._snapshot is not None and self._snapshot.key_id == key.id
        self._layout = Layout(self._root)

    def changed_files(self) -> list[ChangedFile]:
        """Find the files that differ. What a saved run says of one counts before what git says."""
        in_git = self._checkout.changed_since(self._baseline.commits)
        digests = self._snapshot.files if self._snapshot else {}
        used = {*self._texts, *inputs_of(self._run).files}
        found = {
            file.name: file
            for file in self._added_and_deleted()
            if file.name in used or dirname(file.name) in used or not self._checkout.ignores(file.name)
        }
        for name, blob in in_git.items():
            found[name] = ChangedFile(name, blob is not None, self._exists(name), blobs=(blob,) if blob else ())
        for name in {*digests, *self._old_texts}:
            if name in self._old_texts and name not in self._old_withheld:
                changed = self._compare_text(name)
            elif name in digests and (self._same_key or digests[name] == MISSING):
                changed = self._compare_digest(name, digests[name], in_git.get(name))
            else:
                continue
            found.pop(name, None)
            if changed:
                found[name] = changed
        return [found[name] for name in sorted(found)]

    def with_old_texts(self, files: Sequence[ChangedFile]) -> list[ChangedFile]:
        """Fill in from git the old text of those files that lack it."""
        contents = self._checkout.read(blob for file in files for blob in file.blobs)
        return [file._replace(old=self._old_text(file, contents)) if file.blobs else file for file in files]

    def kind_of(self, name: str, old: bytes | None, new: bytes | None) -> FileKind:
        runs = [self._run, *filter(None, [self._baseline.run])]
        return file_kind(name, old, new, runs, self._layout)

    def _compare_text(self, name: str) -> ChangedFile | None:
        old = self._old_texts[name]
        withheld = name in self._run.withheld
        new = self._texts[name] if name in self._texts and not withheld else read_if_possible(self._root / name)
        if new is not None and old.replace(b"\r\n", b"\n") == new.replace(b"\r\n", b"\n"):
            return None
        return ChangedFile(name, existed=True, exists=new is not None, old=None if withheld else old)

    def _compare_digest(self, name: str, digest: str, blob: Blob | None) -> ChangedFile | None:
        if self._key.still_matches(self._root / name, digest):
            return None
        if digest == MISSING:
            return ChangedFile(name, existed=False, exists=True)
        if name in self._old_withheld:
            comparable = name in self._run.withheld  # both sides are outlines
            return ChangedFile(name, True, self._exists(name), self._old_texts[name] if comparable else None)
        # A version that was uncommitted then may have been committed since.
        blobs = tuple(filter(None, [blob, self._checkout.modified.get(name)]))
        return ChangedFile(name, existed=True, exists=self._exists(name), blobs=blobs, digest=digest)

    def _added_and_deleted(self) -> Iterator[ChangedFile]:
        """Yield the files that came or went in the folders that the saved run listed."""
        listings = self._snapshot.listings if self._snapshot else {}
        for folder, before in listings.items():
            if (now := list_folder(self._root, folder)) is None:
                continue  # it has grown too large to compare
            for entry in set(before).symmetric_difference(now):
                name = join(folder, entry).removeprefix("./")
                if (self._root / name).is_dir():
                    inside = islice(files_under(self._root, name), MAX_WALKED_FILES)
                    yield from (ChangedFile(each, existed=False, exists=True) for each in inside)
                else:
                    yield ChangedFile(name, existed=entry in before, exists=entry in now)

    def _old_text(self, file: ChangedFile, contents: Mapping[Blob, bytes]) -> bytes | None:
        if file.name in self._run.withheld:
            return None
        new = self._texts.get(file.name) or read_if_possible(self._root / file.name) or b""
        for stored in (contents[blob] for blob in file.blobs if blob in contents):
            old = _with_line_ends_of(new, stored)
            if file.digest:
                if matching := [text for text in (old, stored) if self._key.describes(text, file.digest)]:
                    return matching[0]
            elif not stored.startswith(LFS_POINTER):
                return old
        return None

    def _exists(self, name: str) -> bool:
        return (self._root / name).is_file()


def file_kind(name: str, old: bytes | None, new: bytes | None, runs: Sequence[Run], layout: Layout) -> FileKind:
    """Tell product code from tests and pytest's configuration, and both from other files."""
    if any(name in run.sources for run in runs):
        return "edit"
    if any(name in run.test_sources for run in runs):
        return "test"
    if name.endswith(".py"):
        return "edit" if layout.is_own(Path(os.path.normpath(layout.root / name))) else "test"
    if name in configuration_files(runs[0], layout.root):
        unknown = old == b"" == new  # it is withheld
        return "test" if unknown or _pytest_settings(old) != _pytest_settings(new) else "data"
    return "data"


def _pytest_settings(configuration: bytes | None) -> list[bytes]:
    lines = (
        line.strip() for section in PYTEST_SECTION.findall(configuration or b"") for line in section.splitlines()[1:]
    )
    return [line for line in lines if line and not line.startswith((b"#", b";"))]


def _with_line_ends_of(new: bytes, old: bytes) -> bytes:
    """Give git's version the line ends that a checkout on Windows would have."""
    converted = b"\r\n" in new and b"\r" not in old and _is_text(old)
    return old.replace(b"\n", b"\r\n") if converted else old


def _is_text(content: bytes | None) -> bool:
    return b"\0" not in (content or b"")
