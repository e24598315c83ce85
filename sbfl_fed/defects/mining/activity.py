"""What happened to each module over time, followed through renames."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sbfl_fed.defects.mining.diffs import Change
from sbfl_fed.defects.mining.history import DAY, YEAR, Commit

HALF_LIFE = YEAR  # of the "recent" metrics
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


def modules_of(changes: Sequence[Change], by_path: dict[str, Module]) -> list[Module]:
    """The module that each of one commit's changes belongs to. `by_path` learns the new paths.

    Old paths stay in it, since other branches may still edit them.
    """
    # All are looked up first, because a commit may give one module's old path to another.
    known = [by_path.get(change.old_path) for change in changes]
    modules = []
    for change, module in zip(changes, known, strict=True):
        if module is None or (change.status == "A" and module.path != change.path):
            module = Module(change.path)
        if change.status == "R":
            module.path = change.path
        by_path[change.path] = module
        modules.append(module)
    return modules


def follow(commits: Iterable[Commit], by_path: dict[str, Module]) -> None:
    """Add each commit's edits to the modules."""
    for commit in commits:
        focus = max(commit.edited_modules, 1) ** -0.5
        for change, module in zip(commit.changes, modules_of(commit.changes, by_path), strict=True):
            if change.status == "A":
                module.edits.append(Edit(commit, change.lines, focus, is_fix=False))
            elif change.lines and change.status != "D":
                changed_code = bool(change.function_fields)
                module.edits.append(Edit(commit, change.lines, focus, is_fix=changed_code and commit.is_fix))


def history_metrics(edits: Sequence[Edit], now: int) -> list[float]:
    """Measure a module's edits, in the order of `HISTORY_METRICS`."""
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
