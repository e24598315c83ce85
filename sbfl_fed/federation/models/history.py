"""Rows from a repository's history, each of which depends on its own module's commits and on the calendar alone.

The rows of `fedrak metrics` would not do. Their cut-off moves with the number of fixes, and a commit counts for less
the more modules it edits, so one module can change every other row.
"""

from collections.abc import Iterable

import numpy as np

from sbfl_fed.defects.mining.activity import Edit, Module, history_metrics, modules_of
from sbfl_fed.defects.mining.diffs import is_product
from sbfl_fed.defects.mining.history import DAY, YEAR, Commit
from sbfl_fed.defects.mining.repository import METRICS, Repository
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.project.git import files_at


def independent_table(repository: Repository, now: float) -> Table:
    """The modules as they were a year before `now`, labelled by whether they have had a fix since."""
    cutoff = int(now - YEAR) // DAY * DAY
    step, history = repository.step_at(cutoff), repository.history
    files = files_at(repository.folder, history.mainline[step]) if step >= 0 else {}
    blobs = {path: blob for path, blob in files.items() if is_product(path)}
    repository.measure(list(blobs.values()), "Measuring the code of a year ago")

    by_path: dict[str, Module] = {}
    add_own_edits((commit for commit in history.commits if commit.step <= step), by_path)
    modules = [by_path.setdefault(path, Module(path)) for path in blobs]
    rows = [
        [*repository.measured[blob], *history_metrics(module.edits, cutoff)]
        for blob, module in zip(blobs.values(), modules, strict=True)
    ]
    add_own_edits((commit for commit in history.commits if commit.step > step), by_path)
    labels = np.array([module.was_fixed_after(step) for module in modules], dtype=np.float64)

    values = np.array(rows, dtype=np.float64).reshape(-1, len(METRICS)).round(4)
    table = Table(repository.name, np.array(list(blobs), dtype=object), METRICS, values, labels)
    return table.take(values[:, METRICS.index("loc")] > 0)


def add_own_edits(commits: Iterable[Commit], by_path: dict[str, Module]) -> None:
    """Adds each commit's edits to the modules, without regard to what else the commit changed."""
    for commit in commits:
        for change, module in zip(commit.changes, modules_of(commit.changes, by_path), strict=True):
            if change.status == "A":
                module.edits.append(Edit(commit, change.lines, focus=1.0, is_fix=False))
            elif change.lines and change.status != "D":
                is_fix = bool(change.function_fields) and commit.says_fix
                module.edits.append(Edit(commit, change.lines, focus=1.0, is_fix=is_fix))
