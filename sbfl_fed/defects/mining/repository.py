"""Metric tables of a git repository: metrics from before a cut-off, and labels from the fixes after it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from functools import cached_property
from pathlib import Path

import numpy as np

from sbfl_fed.defects.mining.activity import HISTORY_METRICS, Module, follow, history_metrics
from sbfl_fed.defects.mining.code import CODE_METRICS, code_metrics
from sbfl_fed.defects.mining.diffs import is_product
from sbfl_fed.defects.mining.fixes import UNRECOGNISED, fix_pattern_for
from sbfl_fed.defects.mining.history import SHALLOW, YEAR, History, read_history
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.errors import InputError
from sbfl_fed.progress import Progress, unreported
from sbfl_fed.project.git import contents_of, files_at
from sbfl_fed.wording import first_few

METRICS = (*CODE_METRICS, *HISTORY_METRICS)
WINDOW = YEAR  # after a cut-off, in which fixes label modules
WINDOW_FIXES = 30  # a quiet project's window grows until it holds so many


@dataclass(frozen=True, eq=False)
class Repository:
    """A point in time is a `step`: a position on the mainline. Only committed code is read."""

    folder: Path
    history: History
    progress: Progress
    measured: dict[str, list[float]] = field(default_factory=dict)  # by blob, since most files outlast a cut-off

    @property
    def name(self) -> str:
        return str(self.folder) if self.folder.name not in ("", "..") else self.folder.resolve().name

    @property
    def head(self) -> int:
        return len(self.history.mainline) - 1

    @cached_property
    def fix_steps(self) -> list[int]:
        return [commit.step for commit in self.history.commits if commit.is_fix]

    def day_of(self, step: int) -> date:
        return datetime.fromtimestamp(self.history.times[step], UTC).date()

    def step_at(self, moment: float) -> int:
        """The last mainline commit up to this Unix time; -1 before the first."""
        return bisect_right(self.history.times, moment) - 1

    def step_on(self, day: date) -> int:
        """The last commit of that day, or before it."""
        step = self.step_at(datetime.combine(day, time.max, UTC).timestamp())
        if not 0 <= step < self.head:
            raise InputError(
                f"the history of {self.folder} runs from {self.day_of(0)} to {self.day_of(self.head)}, "
                f"so the cut-off {day} leaves no commits on one side. Choose a day in between."
            )
        return step

    def cutoff_before(self, end: int) -> int:
        """The step a year before `end`, or earlier to take in enough fixes, but never in the history's first half."""
        fixes = self.fix_steps[: bisect_right(self.fix_steps, end)]
        by_fixes = fixes[-WINDOW_FIXES] - 1 if len(fixes) >= WINDOW_FIXES else 0
        by_date = self.step_at(self.history.times[end] - WINDOW)
        return max(min(by_date, by_fixes), end // 2)

    def table_at(self, step: int, fixed_until: int | None = None) -> Table:
        """The modules as they were, labelled by whether a fix touched them from then until a later step."""
        blobs = {p: blob for p, blob in files_at(self.folder, self.history.mainline[step]).items() if is_product(p)}
        self.measure(list(blobs.values()), f"Measuring the code of {self.day_of(step)}")
        by_path = self._modules_until(step)
        modules = [by_path.setdefault(path, Module(path)) for path in blobs]
        rows = [
            [*self.measured[blob], *history_metrics(module.edits, self.history.times[step])]
            for blob, module in zip(blobs.values(), modules, strict=True)
        ]
        labels = np.full(len(modules), np.nan)
        if fixed_until is not None and fixed_until > step:
            follow((commit for commit in self.history.commits if step < commit.step <= fixed_until), by_path)
            labels[:] = [module.was_fixed_after(step) for module in modules]
        values = np.array(rows, dtype=np.float64).reshape(-1, len(METRICS)).round(4)
        table = Table(self.name, np.array(list(blobs), dtype=object), METRICS, values, labels)
        return table.take(values[:, 0] > 0)  # an empty __init__.py is trivially clean, and would flatter any score

    def fixed_in_year_before(self, step: int, paths: Iterable[str]) -> Floats:
        """1 for each module that had a fix in the year up to this step, and 0 for the others."""
        by_path, start = self._modules_until(step), self.step_at(self.history.times[step] - WINDOW)
        return np.array([path in by_path and by_path[path].was_fixed_after(start) for path in paths], np.float64)

    def _modules_until(self, step: int) -> dict[str, Module]:
        by_path: dict[str, Module] = {}
        follow((commit for commit in self.history.commits if commit.step <= step), by_path)
        return by_path

    def modules_at(self, step: int, fixed_until: int | None = None) -> Table:
        """`table_at`, refusing an empty one."""
        table = self.table_at(step, fixed_until)
        if not len(table):
            raise InputError(
                f"{self.folder} had no committed Python modules on {self.day_of(step)}, other than tests and examples. "
                f"Give a Python repository{'' if step == self.head else ', or a later cut-off'}."
            )
        return table

    def labelled(self) -> Table:
        """The modules at the latest cut-off, labelled by the fixes since."""
        return self.modules_at(self.cutoff_before(self.head), fixed_until=self.head)

    def past_tables(self, step: int, count: int) -> list[Table]:
        """Up to so many tables whose labels were all known at this step, latest first."""
        tables: list[Table] = []
        while step > 0 and len(tables) < count:
            cutoff = self.cutoff_before(step)
            tables.append(self.table_at(cutoff, fixed_until=step))
            step = cutoff
        return [table for table in tables if table.has_both_classes]

    def first_paths(self) -> dict[str, str]:
        """For each path that a rename has made, the one under which its module began."""
        first: dict[str, str] = {}
        for commit in self.history.commits:
            first |= {
                each.path: first.get(each.old_path, each.old_path) for each in commit.changes if each.status == "R"
            }
        return first

    def describe(self, table: Table, step: int) -> str:
        fixed = f"{int(table.labels.sum()):,} of them fixed since" if len(table.labelled) else "not yet labelled"
        return f"{len(table):,} modules as of {self.day_of(step)}, {fixed}."

    def caveats(self, table: Table) -> list[str]:
        """List what the user should know about a table of this repository."""
        notes = []
        if self.history.shallow:
            notes.append(SHALLOW)
        if not self.history.recognises_fixes:
            notes.append(UNRECOGNISED)
        unparsed = table.names[np.isnan(table.values[:, METRICS.index("statements")])]
        if len(unparsed):
            notes.append(
                f"Only lines and history were measured for what does not parse: {first_few(unparsed.tolist(), 3)}."
            )
        return notes

    def measure(self, blobs: Sequence[str], stage: str) -> None:
        """Add the code metrics of these blobs to `measured`."""
        new = [blob for blob in dict.fromkeys(blobs) if blob not in self.measured]
        for done, (blob, source) in enumerate(zip(new, contents_of(self.folder, new), strict=True), 1):
            self.measured[blob] = code_metrics(source)
            self.progress(stage, done, len(new))


def open_repository(folder: Path, progress: Progress = unreported, *, write_cache: bool = True) -> Repository:
    history = read_history(folder, progress, fix_pattern_for(folder), write_cache=write_cache)
    return Repository(folder, history, progress)
