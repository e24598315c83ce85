"""Measures each change to a function from what was known when it landed, and labels it by the fixes that followed."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import asinh, log, log1p
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sbfl_fed.defects.changes.lineage import FunctionChange, Lineage, first_fixes, lineage_of
from sbfl_fed.defects.mining.functions import TOP_LEVEL
from sbfl_fed.defects.mining.history import DAY, YEAR, Commit
from sbfl_fed.defects.mining.repository import open_repository
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.progress import Progress, unreported

HORIZON = YEAR  # a change is defective if a fix blames it within this time
RECENT_COMMITS = 100  # of a module; older ones say little about today
SUPPORT_CHANGES = 1_500  # of a repository's own, to which the model is adapted


class Context(NamedTuple):
    """The commit around a change, and the state of the repository on the day."""

    functions: int  # that the commit changed
    commits_before: int
    commits_in_half_year: int
    recency: Callable[[Iterable[Commit], int], float]  # counts earlier commits, each halved with every half-life


class Feature(NamedTuple):
    typical: float  # subtracted from the value, since gradient descent is slow on inputs that are far from zero
    measure: Callable[[FunctionChange, Context], float]


def commits_of(changes: Iterable[FunctionChange]) -> list[Commit]:
    return [change.commit for change in changes]


def fixes_among(commits: Iterable[Commit]) -> list[Commit]:
    return [commit for commit in commits if commit.is_fix]


def recent_in_module(change: FunctionChange) -> list[Commit]:
    return change.earlier_in_module[-RECENT_COMMITS:]


def recent_fixes_in_module(change: FunctionChange) -> list[Commit]:
    return fixes_among(recent_in_module(change))


FEATURES = {
    "lines added": Feature(1.2, lambda change, _: log1p(change.added)),
    "adds nothing": Feature(0.1, lambda change, _: change.added == 0),
    "lines changed": Feature(1.3, lambda change, _: log(change.lines)),
    "logic added": Feature(0.9, lambda change, _: log1p(change.edit.added_logic)),
    "new words": Feature(1.8, lambda change, _: log1p(change.edit.new_words)),
    "decisions added": Feature(0.3, lambda change, _: log1p(change.edit.added_decisions)),
    "complexity gained": Feature(0.2, lambda change, _: asinh(change.edit.complexity - change.edit.complexity_before)),
    "outside functions": Feature(0.3, lambda change, _: change.edit.name == TOP_LEVEL),
    "earlier changes": Feature(1.3, lambda change, _: log1p(change.function_position)),
    "earlier fixes": Feature(0.4, lambda change, _: log1p(len(fixes_among(commits_of(change.earlier))))),
    "changes this month": Feature(
        0.4, lambda change, context: log1p(context.recency(commits_of(change.earlier), 30 * DAY))
    ),
    "module's commits": Feature(2.3, lambda change, context: log1p(context.recency(recent_in_module(change), YEAR))),
    "module's fixes": Feature(
        1.1, lambda change, context: log1p(context.recency(recent_fixes_in_module(change), YEAR))
    ),
    "functions changed": Feature(2.5, lambda _, context: log1p(context.functions)),
    "is a fix": Feature(0.1, lambda change, _: change.commit.is_fix),
    "repository's age": Feature(6.0, lambda _, context: log1p(context.commits_before)),
    "repository's pace": Feature(4.5, lambda _, context: log1p(context.commits_in_half_year)),
}
FEATURE_NAMES = tuple(FEATURES)


@dataclass(frozen=True, eq=False)
class Timeline:
    """A repository's changes in time. Nothing that is said of a commit depends on a later one, except its labels."""

    name: str
    lineage: Lineage
    times: Sequence[int]  # at which each step landed

    @cached_property
    def commits(self) -> list[Commit]:
        """Those that changed a function, in the order in which they landed."""
        return list(self.lineage.changes)

    @cached_property
    def positions(self) -> dict[Commit, int]:
        return {commit: position for position, commit in enumerate(self.commits)}

    def time_of(self, commit: Commit) -> int:
        return self.times[commit.step]

    def changes_of(self, commits: Iterable[Commit]) -> list[FunctionChange]:
        return [change for commit in commits for change in self.lineage.changes.get(commit, ())]

    def settled_by(self, moment: float) -> list[Commit]:
        """The commits whose labels were final at this moment."""
        return self.commits[: bisect_right(self.commits, moment - HORIZON, key=self.time_of)]

    def support_at(self, moment: float) -> list[FunctionChange]:
        """The latest changes whose labels were final at this moment."""
        return self.changes_of(self.settled_by(moment)[-SUPPORT_CHANGES:])[-SUPPORT_CHANGES:]

    def table_of(self, changes: Sequence[FunctionChange], *, labelled: bool = True) -> Table:
        """One row for each change. Give them in the order in which they landed."""
        contexts = {commit: self.context_of(commit) for commit in set(commits_of(changes))}
        rows = [
            [feature.measure(change, contexts[change.commit]) - feature.typical for feature in FEATURES.values()]
            for change in changes
        ]
        names = np.array([f"{change.path}:{change.edit.name}" for change in changes], dtype=object)
        labels = self.labels_of(changes) if labelled and changes else np.full(len(changes), np.nan)
        return Table(self.name, names, FEATURE_NAMES, np.array(rows).reshape(-1, len(FEATURES)), labels)

    def context_of(self, commit: Commit) -> Context:
        now, position = self.time_of(commit), self.positions[commit]

        def recency(commits: Iterable[Commit], half_life: int) -> float:
            return sum(0.5 ** ((now - self.times[earlier.step]) / half_life) for earlier in commits)

        return Context(
            functions=len(self.lineage.changes[commit]),
            commits_before=position,
            commits_in_half_year=commit.step - bisect_left(self.times, now - YEAR // 2),
            recency=recency,
        )

    def labels_of(self, changes: Sequence[FunctionChange]) -> Floats:
        """1 for each change that a fix blamed within the horizon, and 0 for the others."""
        start, end = self.time_of(changes[0].commit), self.time_of(changes[-1].commit) + HORIZON
        candidates = {*self.lineage.changes, *self.lineage.deletions}
        in_reach = [commit for commit in candidates if start <= self.time_of(commit) <= end]
        fixes = first_fixes(self.lineage, sorted(in_reach, key=self.time_of))
        deadlines = ((fixes.get(change.key), self.time_of(change.commit) + HORIZON) for change in changes)
        return np.array([fix is not None and self.time_of(fix) <= deadline for fix, deadline in deadlines], np.float64)

    def training_table(self, until: float | None = None) -> Table:
        """Every change whose label was final by then, or else by the latest commit."""
        moment = self.times[-1] if until is None else min(until, self.times[-1])
        return self.table_of(self.changes_of(self.settled_by(moment)))


def open_timeline(folder: Path, progress: Progress = unreported) -> Timeline:
    repository = open_repository(folder, progress)
    return Timeline(repository.name, lineage_of(repository.history.commits), repository.history.times)
