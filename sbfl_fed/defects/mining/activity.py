"""What happened to each module over time, followed through renames."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from sbfl_fed.defects.mining.history import Commit
from sbfl_fed.project.layout import TEST_FILES

DAY = 86_400
HALF_LIFE = 365 * DAY  # of the "recent" metrics
SWEEP = 15  # a commit that edits more modules than this is a sweep, such as reformatting, and no fix
NOT_PRODUCT = re.compile(
    r"(^|/)(tests?|testsuite|_?vendor(ed)?|third_party|site-packages|node_modules|\.[^/]+)/"
    r"|^(t|testing|docs?|examples?|demos?|benchmarks?)/"
)
HISTORY_METRICS = (
    *("commits", "recent_commits", "churn", "recent_churn", "earlier_fixes", "recent_fixes"),
    *("authors", "ownership", "age_days", "days_since_change"),
)


class Edit(NamedTuple):
    commit: Commit
    lines: int
    focus: float  # 1 if the commit edited this module alone, less the more it edited
    is_fix: bool


@dataclass(eq=False)
class Module:
    path: str  # the latest
    edits: list[Edit] = field(default_factory=list)

    def was_fixed_after(self, step: int) -> bool:
        return any(edit.is_fix and edit.commit.step > step for edit in self.edits)


@lru_cache(maxsize=65_536)
def is_product(path: str) -> bool:
    """Whether a path is the project's own Python code, rather than its tests, its examples or a copy of another's."""
    is_test = any(fnmatchcase(path.rpartition("/")[2], pattern) for pattern in TEST_FILES)
    return path.endswith(".py") and not is_test and not NOT_PRODUCT.search(path)


def follow(commits: Iterable[Commit], modules: dict[str, Module]) -> None:
    """Add each commit's edits to the modules. Old paths stay, since other branches may still edit them."""
    for commit in commits:
        edited = edited_modules(commit)
        before = [modules.get(change.old_path) for change in commit.changes]
        for change, module in zip(commit.changes, before, strict=True):
            if module is None or (change.status == "A" and module.path != change.path):
                module = Module(change.path)
            if change.status == "R":
                module.path = change.path
            modules[change.path] = module
            if change.status == "A" or (change.lines and change.status != "D"):
                is_fix = fixes_product(commit, edited) and change.status != "A"
                module.edits.append(Edit(commit, change.lines, max(edited, 1) ** -0.5, is_fix))


def edited_modules(commit: Commit) -> int:
    return sum(change.lines > 0 and is_product(change.path) for change in commit.changes)


def fixes_product(commit: Commit, edited: int) -> bool:
    return commit.says_fix and 0 < edited <= SWEEP


def history_metrics(edits: Sequence[Edit], now: int) -> list[float]:
    """In the order of `HISTORY_METRICS`."""
    if not edits:  # a merge commit made the file
        return [float("nan")] * len(HISTORY_METRICS)
    ages = [max(now - edit.commit.time, 0) for edit in edits]
    recency = [edit.focus * 0.5 ** (age / HALF_LIFE) for edit, age in zip(edits, ages, strict=True)]
    authors = Counter(edit.commit.author for edit in edits)
    return [
        len(edits),
        sum(recency),
        sum(edit.lines for edit in edits),
        sum(weight * edit.lines for weight, edit in zip(recency, edits, strict=True)),
        sum(edit.is_fix for edit in edits),
        sum(weight * edit.is_fix for weight, edit in zip(recency, edits, strict=True)),
        len(authors),
        max(authors.values()) / len(edits),
        max(ages) // DAY,
        min(ages) // DAY,
    ]
