"""What git knows of the project's files: which are ignored or uncommitted, and what they held at a commit."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

from sbfl_fed.project.git import GitError, contents_of, detached_work_tree, git
from sbfl_fed.project.ignore_rules import IgnoreRules
from sbfl_fed.project.roots import repository_top
from sbfl_fed.project.state import FOLDER_NAME

GIT_SECONDS = 20
MAX_WALKED_FILES = 1000
NOT_THE_PROJECT = {"__pycache__", "node_modules", "site-packages", "htmlcov", FOLDER_NAME}
STATUS = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames --untracked-files=normal --ignored=matching"


class Blob(NamedTuple):
    """One version of a file in git."""

    repository: str  # its folder, from pytest's root
    id: str


class Status(NamedTuple):
    """One repository's work tree. Names start at pytest's root, and a folder's ends with a slash."""

    head: str  # empty if no commit holds the project
    modified: dict[str, Blob | None]  # tracked files, with their version in HEAD
    untracked: set[str]
    ignored: set[str]


class Checkout:
    """The repository around pytest's root, with the submodules and other repositories that hold some named files.

    Each costs one `git status`. Whatever git refuses is left unknown, and `problems` says why.
    """

    def __init__(self, root: Path, names: Collection[str]) -> None:
        self.root = root
        self.problems: list[str] = []
        self._names = names
        self._repositories: dict[str, str | None] = {}
        self.main = self._repository_of("")

    @property
    def heads(self) -> dict[str, str]:
        """The commit that is checked out in each repository, by its folder."""
        return {repository: status.head for repository, status in self._statuses.items() if status.head}

    @cached_property
    def modified(self) -> dict[str, Blob | None]:
        """The tracked files with uncommitted changes, and their version in HEAD."""
        return {name: blob for status in self._statuses.values() for name, blob in status.modified.items()}

    @cached_property
    def untracked(self) -> set[str]:
        """The files that git neither tracks nor ignores. Of a large folder, only some beyond the named ones."""
        entries = {entry for status in self._statuses.values() if status.head for entry in status.untracked}
        folders = [entry for entry in sorted(entries) if entry.endswith("/")]
        walked = islice((name for folder in folders for name in files_under(self.root, folder[:-1])), MAX_WALKED_FILES)
        named = (name for name in self._names if _is_within(name, entries) and (self.root / name).is_file())
        names = {*entries.difference(folders), *walked, *named}
        return {name for name in names if not self.ignores(name) and self._is_untracked_in_its_repository(name)}

    def ignores(self, name: str) -> bool:
        """Say whether git ignores a file. Where git cannot be asked, the project's ignore files decide."""
        repository = self._repository_of(name)
        if repository is not None and repository in self._statuses:
            return _is_within(name, self._statuses[repository].ignored)
        return self._ignore_rules.match(name)

    def commits_at(self, ref: str) -> dict[str, str]:
        """Find each repository's commit at `ref`. On a branch, that is where the two parted. Raises GitError."""
        if self.main is None or self.main not in self.heads:
            raise GitError(self.problems[0] if self.problems else "No git commit holds this project.")
        try:
            commit = self._ask(self.main, "merge-base", ref, "HEAD").strip()
        except GitError:  # a shallow clone may not reach back to where they parted
            try:
                commit = self._ask(self.main, "rev-parse", "--verify", f"{ref}^{{commit}}").strip()
            except GitError as error:
                raise GitError(
                    "Check the name; a shallow clone may lack it (on GitHub, set fetch-depth: 0)."
                ) from error
        commits = {**self.heads, self.main: commit}
        for inner in sorted(commits.keys() - {self.main}, key=len):
            outer = self._repository_of(inner)
            path = name_from(self.root / (outer or "."), self.root / inner)
            if outer is not None and outer in commits and not path.startswith(".."):
                entry = self._ask(outer, "ls-tree", commits[outer], "--", path).split()
                commits[inner] = entry[2] if entry[1:2] == ["commit"] else commits[inner]
        return commits

    def changed_since(self, commits: Mapping[str, str]) -> dict[str, Blob | None]:
        """Find the files that differ from some commits, with their version there. An added file had none."""
        changed: dict[str, Blob | None] = {}
        for repository, status in self._statuses.items():
            if not status.head or repository not in commits:
                continue
            try:
                committed = self._committed_changes(repository, commits[repository], status.head)
            except GitError:
                self.problems.append(f"The repository at {self.root / repository} lacks {commits[repository][:12]}.")
                continue
            added = {name: None for name in self.untracked if self._repository_of(name) == repository}
            uncommitted = {**added, **status.modified}
            versions = {**uncommitted, **committed}
            undone = {name for name in uncommitted if self._is_same(name, versions[name])}
            changed |= {name: blob for name, blob in versions.items() if name not in undone}
        return {name: blob for name, blob in changed.items() if NOT_THE_PROJECT.isdisjoint(name.split("/"))}

    def read(self, blobs: Iterable[Blob]) -> dict[Blob, bytes]:
        """Read those of the blobs that the repositories have. Nothing is downloaded."""
        contents: dict[Blob, bytes] = {}
        for repository, group in groupby(sorted(set(blobs)), key=lambda blob: blob.repository):
            wanted = list(group)
            try:
                found = contents_of(self.root / repository, [blob.id for blob in wanted])
                contents.update(zip(wanted, found, strict=True))
            except GitError as error:
                self.problems.append(str(error))
        return contents

    @cached_property
    def _statuses(self) -> dict[str, Status]:
        statuses = {}
        for repository in sorted(filter(None, {self.main, *map(self._repository_of, self._names)})):
            try:
                status = self._read_status(repository)
            except GitError as error:
                self.problems.append(str(error))
                continue
            if not _covers_root(status.ignored):  # else the project merely lies in another's build or home folder
                statuses[repository] = status._replace(head="") if _covers_root(status.untracked) else status
        return statuses

    def _read_status(self, repository: str) -> Status:
        listing = self._ask(repository, *STATUS.split(), "--ignore-submodules=all", "--", *self._scope(repository))
        head, modified, others = "", {}, {"?": set[str](), "!": set[str]()}
        for entry in listing.split("\0"):
            if entry.startswith("# branch.oid ") and "(initial)" not in entry:
                head = entry.split()[-1]
            elif entry[:1] in others:
                others[entry[0]].add(self._name(repository, entry[2:]))
            elif entry.startswith("1 "):
                _, _, _, mode, _, _, blob, _, path = entry.split(" ", 8)
                modified[self._name(repository, path)] = _blob(repository, mode, blob)
            elif entry.startswith("u "):  # a conflict, in which the second stage is HEAD's side
                _, _, _, _, mode, _, _, _, blob, _, path = entry.split(" ", 10)
                modified[self._name(repository, path)] = _blob(repository, mode, blob)
        return Status(head, modified, others["?"], others["!"])

    def _committed_changes(self, repository: str, commit: str, head: str) -> dict[str, Blob | None]:
        if commit == head:
            return {}
        if not commit.isalnum():  # it comes from a saved run, and must not be taken for an option
            raise GitError(f"{commit!r} is not a commit.")
        options = ["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=all"]
        fields = self._ask(repository, *options, commit, head, "--", *self._scope(repository)).split("\0")[:-1]
        changes = {}
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            mode, _, old, new, _ = about.removeprefix(":").split()
            if old != new:
                changes[self._name(repository, path)] = _blob(repository, mode, old)
        return changes

    def _scope(self, repository: str) -> list[str]:
        """Limit a command to the project's part of a larger repository, with the files in its top folder."""
        if not repository.endswith(".."):
            return []
        top = os.path.normpath(self.root / repository)
        outside = {
            dirname(name) for name in self._names if name.startswith("..") and self._repository_of(name) == repository
        }
        paths = [Path(os.path.relpath(self.root / folder, top)).as_posix() for folder in ("", *sorted(outside))]
        paths += [entry.name for entry in os.scandir(top) if entry.is_file() and entry.name != ".git"]
        return [f":(literal){path}" for path in paths if path != "."]

    def _is_same(self, name: str, blob: Blob | None) -> bool:
        """Say whether a file is as it was in a blob after all: an edit was undone, or only its mode changed."""
        path = self.root / name
        if blob is None or not path.is_file():
            return blob is None and not os.path.lexists(path)
        digest = hashlib.new("sha1" if len(blob.id) == 40 else "sha256", usedforsecurity=False)
        digest.update(b"blob %d\0" % path.stat().st_size)
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, lambda: digest).hexdigest() == blob.id
        except OSError:
            return False

    def _is_untracked_in_its_repository(self, name: str) -> bool:
        """Tell an untracked file from one that a repository inside an untracked folder tracks."""
        status = self._statuses.get(self._repository_of(name) or "")
        return status is not None and _is_within(name, status.untracked)

    def _repository_of(self, name: str) -> str | None:
        folder = dirname(name)
        if folder not in self._repositories:
            path = Path(os.path.normpath(self.root / folder))
            top = repository_top(path)
            if top is None and (tree := detached_work_tree()) and path.is_relative_to(tree):
                top = tree
            self._repositories[folder] = name_from(self.root, top) if top else None
        return self._repositories[folder]

    def _name(self, repository: str, path: str) -> str:
        if repository == ".":
            return path
        name = name_from(self.root, self.root / repository / path)
        return f"{name}/" if path.endswith("/") else name

    def _ask(self, repository: str, *arguments: str) -> str:
        return os.fsdecode(git(Path(os.path.normpath(self.root / repository)), *arguments, seconds=GIT_SECONDS))

    @cached_property
    def _ignore_rules(self) -> IgnoreRules:
        refused = self.main is not None and bool(self.problems)
        return IgnoreRules(self.root, self.main if refused and self.main else ".")


def name_from(root: Path, path: Path) -> str:
    """Name a path as runs do: from pytest's root, with forward slashes."""
    return Path(os.path.relpath(path, root) if path.drive == root.drive else path).as_posix()


def files_under(root: Path, folder: str) -> Iterator[str]:
    """Name the files in a folder, at any depth, leaving out caches, environments and hidden folders."""
    base = folder.rpartition("/")[2]
    if base in NOT_THE_PROJECT or base.startswith(".") or base.endswith(".egg-info"):
        return
    try:
        entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
    except OSError:
        return
    if any(entry.name in ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG") for entry in entries):
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from files_under(root, f"{folder}/{entry.name}")
        elif entry.is_file():
            yield f"{folder}/{entry.name}"


def _blob(repository: str, mode: str, blob: str) -> Blob | None:
    return Blob(repository, blob) if mode != "000000" else None


def _is_within(name: str, entries: Collection[str]) -> bool:
    """Say whether a file, or a folder that holds it, is among git's entries."""
    if name in entries:
        return True
    while (name := dirname(name)).strip("/"):
        if f"{name}/" in entries:
            return True
    return False


def _covers_root(entries: Iterable[str]) -> bool:
    return any(not entry.strip("./") for entry in entries)
