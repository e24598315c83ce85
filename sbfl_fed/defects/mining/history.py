"""A repository's commits in the order they landed, with what each did to Python files."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sbfl_fed.progress import Progress
from sbfl_fed.project.git import git
from sbfl_fed.runtime import core_count

BATCH = 500

FIX = re.compile(
    r"\b(fix(e[sd]|ing)?|(bug|hot)-?fix(es)?|bugs?|crash(es|ed|ing)?|regression|broken|incorrect(ly)?)\b", re.IGNORECASE
)
CLOSES_REPORT = re.compile(r"\bfix(e[sd])?:?\s+(#\d|gh-\d|https?://|[A-Z]+-\d)", re.IGNORECASE)
NOT_A_DEFECT = re.compile(
    r"^(docs?|tests?|tst|style|sty|chore|ci|build|refactor|feat|enh)(\(.*\))?!?:"
    r"|\b(typos?|spelling|grammar|wording|docs?|docstrings?|documentation|changelog|readme|whitespace|indentation"
    r"|lint(ing|er)?|flake8|pyflakes|pep ?8|ruff|isort|mypy|pyright|typing|type hints?|pre-commit|code ?style)\b"
    r"|\bfix\w* (the |some |a )?(failing |broken |flaky )?(tests?|ci|build|comments?|formatting|style|merge)\b",
    re.IGNORECASE,
)


class Change(NamedTuple):
    status: str  # git's letter: Added, Modified, Renamed, Deleted or Type changed
    old_path: str
    path: str
    lines: int  # added and removed


class Commit(NamedTuple):
    step: int  # the position of the mainline commit that brought it in
    time: int
    author: str
    says_fix: bool
    changes: Sequence[Change]


@dataclass(frozen=True)
class History:
    mainline: list[str]  # first parents of HEAD, oldest first
    times: list[int]  # of the mainline, sorted, so that one wrong clock cannot move a cut-off far
    commits: list[Commit]  # without merges
    shallow: bool


def describes_fix(message: str) -> bool:
    subject = message.strip().partition("\n")[0]
    return bool(FIX.search(subject) or CLOSES_REPORT.search(message)) and not NOT_A_DEFECT.search(subject)


def read_history(folder: Path, progress: Progress) -> History:
    log = git(folder, "rev-list", "--topo-order", "--encoding=UTF-8", "--format=%P%n%ct%n%aN%n%B%x00", "HEAD", "--")
    parents, details = {}, {}
    for record in log.decode(errors="replace").split("\0\n")[:-1]:
        header, parent_list, time, author, message = record.split("\n", 4)
        commit = header.removeprefix("commit ")
        parents[commit] = parent_list.split()
        details[commit] = int(time or 0), author.casefold(), describes_fix(message)

    mainline = [next(iter(parents))]
    while parents[mainline[-1]]:
        mainline.append(parents[mainline[-1]][0])
    mainline.reverse()
    steps = {commit: step for step, commit in enumerate(mainline)}
    for commit, its_parents in parents.items():  # children come before their parents
        for parent in its_parents:
            steps[parent] = min(steps.get(parent, len(mainline)), steps[commit])

    landed = sorted((commit for commit in reversed(parents) if len(parents[commit]) < 2), key=steps.__getitem__)
    batches = [landed[start : start + BATCH] for start in range(0, len(landed), BATCH)]
    changes: dict[str, list[Change]] = {}
    with ThreadPoolExecutor(core_count()) as pool:
        for done, found in enumerate(pool.map(lambda batch: dict(changes_in(folder, batch)), batches), 1):
            changes |= found
            progress("Reading history", min(done * BATCH, len(landed)), len(landed))
    return History(
        mainline,
        sorted(details[commit][0] for commit in mainline),
        [Commit(steps[commit], *details[commit], changes[commit]) for commit in landed if commit in changes],
        shallow=git(folder, "rev-parse", "--is-shallow-repository").strip() == b"true",
    )


def changes_in(folder: Path, commits: Sequence[str]) -> Iterator[tuple[str, list[Change]]]:
    options = ("--stdin", "-r", "-z", "--root", "--find-renames", "-l5000", "--raw", "--numstat")
    output = git(folder, "diff-tree", *options, "--", ":(top)*.py", lines=commits)
    fields = iter(output.decode(errors="backslashreplace").split("\0"))
    field = next(fields)
    while commit := field:
        # Each file is listed once with its status, and then again, in the same order, with its line counts.
        files = []
        while (field := next(fields)).startswith(":"):
            status, old_path = field.split()[-1][0], next(fields)
            files.append((status, old_path, next(fields) if status == "R" else old_path))
        changes = []
        for status, old_path, path in files:
            counts = field.split("\t")[:2]
            changes.append(Change(status, old_path, path, sum(int(count) for count in counts if count != "-")))
            for _ in range(3 if status == "R" else 1):
                field = next(fields)
        yield commit, changes
