"""A repository's commits in the order in which they landed, and which of them are fixes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sbfl_fed.defects.mining.diffs import Change, changes_of, is_product
from sbfl_fed.defects.mining.fixes import describes_fix, fixes_are_recognised, is_fix
from sbfl_fed.progress import Progress
from sbfl_fed.project.git import git
from sbfl_fed.runtime import no_garbage_collection

DAY = 86_400
YEAR = 365 * DAY
FEWEST_RECENT, MOST_RECENT = 100, 1_000  # commits by which the messages are judged
SHALLOW = "This clone is shallow, so older history is missing. `git fetch --unshallow` brings it."
SMALL_BRANCH = 3  # commits; what the merge of a longer branch says does not describe each of them


@dataclass(eq=False)
class Commit:
    id: str
    step: int  # the position of the mainline commit that brought it in
    time: int
    author: str
    message: str
    changes: Sequence[Change]
    merge_message: str = ""  # of the merge that brought it in, if its branch was small
    fix_pattern: re.Pattern[str] | None = None  # the project's own

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]

    @cached_property
    def says_fix(self) -> bool:
        """Whether its own message calls it a fix."""
        return describes_fix(self.message, self.fix_pattern)

    @cached_property
    def is_fix(self) -> bool:
        """Whether it fixed a defect in product code, going by its message, its merge and its diff."""
        return is_fix(self.message, self.merge_message, self.changes, self.fix_pattern)

    @cached_property
    def edited_modules(self) -> int:
        return sum(change.lines > 0 and is_product(change.path) for change in self.changes)


@dataclass(frozen=True)
class History:
    mainline: list[str]  # first parents of the tip, oldest first
    times: list[int]  # of the mainline, sorted, so that one wrong clock cannot move a cut-off far
    commits: list[Commit]  # without merges
    shallow: bool

    @cached_property
    def recognises_fixes(self) -> bool:
        """Whether the messages of the last year tell fixes apart well enough for a chance to be stated."""
        edits = [commit for commit in self.commits if commit.edited_modules]
        in_last_year = sum(commit.time > self.times[-1] - YEAR for commit in edits)
        recent = edits[-min(max(in_last_year, FEWEST_RECENT), MOST_RECENT) :]
        has_own_pattern = any(commit.fix_pattern for commit in recent)
        fixes = [commit.is_fix for commit in recent]
        return fixes_are_recognised([commit.message for commit in recent], fixes, has_own_pattern=has_own_pattern)


@no_garbage_collection()
def read_history(
    folder: Path,
    progress: Progress,
    fix_pattern: re.Pattern[str] | None = None,
    tip: str = "HEAD",
    *,
    write_cache: bool = True,
) -> History:
    """Read the commits up to `tip`."""
    log = git(folder, "rev-list", "--topo-order", "--encoding=UTF-8", "--format=%P%n%ct%n%aN%n%B%x00", tip, "--")
    parents, times, authors, messages = {}, {}, {}, {}
    for record in log.decode(errors="replace").split("\0\n")[:-1]:
        header, parent_list, time, author, message = record.split("\n", 4)
        commit = header.removeprefix("commit ")
        parents[commit] = parent_list.split()
        times[commit], authors[commit], messages[commit] = int(time or 0), author.casefold(), message

    mainline = [next(iter(parents))]
    while parents[mainline[-1]]:
        mainline.append(parents[mainline[-1]][0])
    mainline.reverse()
    steps = {commit: step for step, commit in enumerate(mainline)}
    for commit, its_parents in parents.items():  # children come before their parents
        for parent in its_parents:
            steps[parent] = min(steps.get(parent, len(mainline)), steps[commit])

    landed = sorted((commit for commit in reversed(parents) if len(parents[commit]) < 2), key=steps.__getitem__)
    changes = changes_of(
        folder, {commit: "".join(parents[commit]) for commit in landed}, progress, write_cache=write_cache
    )
    branch_sizes = Counter(steps[commit] for commit in landed)
    commits = []
    for commit in filter(changes.get, landed):
        step = steps[commit]
        on_small_branch = mainline[step] != commit and branch_sizes[step] <= SMALL_BRANCH
        merge_message = messages[mainline[step]] if on_small_branch else ""
        commits.append(
            Commit(
                commit,
                step,
                times[commit],
                authors[commit],
                messages[commit],
                changes[commit],
                merge_message,
                fix_pattern,
            )
        )
    is_shallow = git(folder, "rev-parse", "--is-shallow-repository").strip() == b"true"
    return History(mainline, sorted(times[commit] for commit in mainline), commits, is_shallow)
