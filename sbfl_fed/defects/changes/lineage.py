"""Follows each function through a history, and blames the lines that fixes changed on the commits that wrote them.

The blaming is SZZ (Śliwerski, Zimmermann and Zeller 2005). A line is known by its text within its function, so
indenting it, reformatting it or moving its function does not shift the blame.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sbfl_fed.defects.mining.activity import Module, modules_of
from sbfl_fed.defects.mining.diffs import Change
from sbfl_fed.defects.mining.functions import DIGEST_LENGTH, FunctionEdit, split_digests
from sbfl_fed.defects.mining.history import Commit
from sbfl_fed.runtime import no_garbage_collection

SAME_FUNCTION = 0.5  # a new function is one that vanished, renamed or moved, if it has more than this of its lines


class FunctionChange(NamedTuple):
    """One commit's change to one function. What came before it is a prefix of lists that go on growing."""

    commit: Commit
    path: str
    edit: FunctionEdit
    function_log: list["FunctionChange"]
    function_position: int
    module_log: list[Commit]
    module_position: int

    @property
    def earlier(self) -> list["FunctionChange"]:
        """The function's changes before this one, oldest first."""
        return self.function_log[: self.function_position]

    @property
    def earlier_in_module(self) -> list[Commit]:
        return self.module_log[: self.module_position]

    @property
    def added(self) -> int:
        return len(self.edit.added) // DIGEST_LENGTH

    @property
    def removed(self) -> int:
        return len(self.edit.removed) // DIGEST_LENGTH

    @property
    def lines(self) -> int:
        """How many lines there are to review. At least one, since lines may have been indented or reordered."""
        return max(1, self.added + self.removed)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.commit.id, self.path, self.edit.name


@dataclass(eq=False)
class Lineage:
    """Commits are added in the order in which they landed."""

    changes: dict[Commit, list[FunctionChange]] = field(default_factory=dict)  # deleted functions are left out
    modules: dict[str, Module] = field(default_factory=dict)  # by every path that each has had
    module_logs: dict[Module, list[Commit]] = field(default_factory=lambda: defaultdict(list))
    function_logs: dict[tuple[Module, str], list[FunctionChange]] = field(default_factory=lambda: defaultdict(list))
    deletions: dict[Commit, list[FunctionChange]] = field(default_factory=lambda: defaultdict(list))

    def add(self, commit: Commit) -> list[FunctionChange]:
        """Record a commit, and return its changes to the functions that exist after it."""
        modules = modules_of(commit.changes, self.modules)
        edits = [
            (module, change, edit)
            for module, change in zip(modules, commit.changes, strict=True)
            for edit in change.functions
        ]
        changes: list[FunctionChange] = []
        for module, change, edit in self._with_moves_joined(edits):
            function_log, module_log = self.function_logs[module, edit.name], self.module_logs[module]
            recorded = FunctionChange(
                commit, change.path, edit, function_log, len(function_log), module_log, len(module_log)
            )
            function_log.append(recorded)
            if edit.size:
                changes.append(recorded)
            else:
                self.deletions[commit].append(recorded)
        for module, change in zip(modules, commit.changes, strict=True):
            if change.lines:
                self.module_logs[module].append(commit)
        if changes:
            self.changes[commit] = changes
        return changes

    def _with_moves_joined(
        self, edits: list[tuple[Module, Change, FunctionEdit]]
    ) -> list[tuple[Module, Change, FunctionEdit]]:
        """Turn a function that vanished and a new one much like it into one edit, and hand on its past.

        One that was only moved is no edit at all.
        """
        vanished = [at for at, (_, _, edit) in enumerate(edits) if not edit.size]
        if not vanished:
            return edits
        holders = defaultdict(list)
        for at in vanished:
            for digest in set(split_digests(edits[at][2].removed)):
                holders[digest].append(at)
        joined, taken, unchanged = list(edits), set[int](), set[int]()
        for at, (module, change, edit) in enumerate(edits):
            if edit.size_before:
                continue
            digests = set(split_digests(edit.added))
            # A line that very many functions have tells none of them apart, and would make this quadratic.
            shared = Counter(old for digest in digests for old in holders.get(digest, ())[:50] if old not in taken)
            for old, count in shared.most_common(1):
                if count > SAME_FUNCTION * (len(digests) - 1):  # less one, for the line that has its name
                    old_module, _, old_edit = edits[old]
                    self.function_logs[module, edit.name] = self.function_logs.pop((old_module, old_edit.name), [])
                    joined[at] = module, change, as_one_edit(old_edit, edit)
                    taken.add(old)
                    if Counter(split_digests(edit.added)) == Counter(split_digests(old_edit.removed)):
                        unchanged.add(at)
        return [entry for at, entry in enumerate(joined) if at not in taken and at not in unchanged]

    def blamed_by(self, fix: Commit) -> list[FunctionChange]:
        """The changes that wrote the lines which this commit changed or removed.

        Those that landed together with it are left out: that fix was made before the branch was merged.
        """
        changes = [*self.changes.get(fix, ()), *self.deletions.get(fix, ())]
        return [author for change in changes for author in authors_of(change) if author.commit.step < fix.step]


def as_one_edit(deletion: FunctionEdit, addition: FunctionEdit) -> FunctionEdit:
    """The edit that turns the deleted function into the added one. Its counts shrink with its share of new lines."""
    old, new = Counter(split_digests(deletion.removed)), Counter(split_digests(addition.added))
    share = (new - old).total() / new.total()
    return addition._replace(
        added="".join((new - old).elements()),
        removed="".join((old - new).elements()),
        size_before=deletion.size_before,
        complexity_before=deletion.complexity_before,
        new_words=round(share * addition.new_words),
        added_logic=round(share * addition.added_logic),
        added_decisions=round(share * addition.added_decisions),
    )


def authors_of(change: FunctionChange) -> list[FunctionChange]:
    """The earlier changes that last wrote the lines which this one removed."""
    unexplained = written_only(change.edit.removed, change.edit.added)
    authors = []
    for earlier in reversed(change.earlier):
        if not unexplained:
            break
        if written := unexplained & written_only(earlier.edit.added, earlier.edit.removed):
            authors.append(earlier)
            unexplained -= written
    return authors


def written_only(digests: str, other_digests: str) -> set[str]:
    """A line that is on both sides of an edit was only reformatted."""
    return set(split_digests(digests)) - set(split_digests(other_digests))


@no_garbage_collection()
def lineage_of(commits: Iterable[Commit]) -> Lineage:
    lineage = Lineage()
    for commit in commits:
        lineage.add(commit)
    return lineage


def first_fixes(lineage: Lineage, commits: Sequence[Commit]) -> dict[tuple[str, str, str], Commit]:
    """For the key of each change that one of these commits fixed, the first that did."""
    fixes: dict[tuple[str, str, str], Commit] = {}
    for commit in commits:
        if commit.is_fix:
            for change in lineage.blamed_by(commit):
                fixes.setdefault(change.key, commit)
    return fixes
