"""What makes a table's row the same record when it is met again, so that it is not released twice."""

import posixpath
from collections.abc import Mapping

import numpy as np

from sbfl_fed.defects.tables.table import Table
from sbfl_fed.defects.tables.vocabulary import letters_and_digits
from sbfl_fed.federation.privacy.ledger import Marks, mark_records

TELLING_METRICS = 8  # rows that agree in so many are the same module under two names, or as good as


def identify_rows(table: Table, first_paths: Mapping[str, str]) -> Marks:
    """Rows of marks, with a column for each module. No label makes a row new, nor do new metrics if it is named."""
    if not table.named:
        return _by_metrics(table)[None]
    marks = [_by_name(table.names.tolist())]
    marks += [_by_name([first_paths.get(name, name) for name in table.names])] if first_paths else []
    marks += [_by_metrics(table)] if len(table.metrics) >= TELLING_METRICS else []
    return np.array(marks)


def _by_name(names: list[str]) -> Marks:
    paths = (posixpath.normpath(name.replace("\\", "/")) for name in names)
    return mark_records(path.encode(errors="backslashreplace") for path in paths)


def _by_metrics(table: Table) -> Marks:
    order = np.argsort([letters_and_digits(metric) for metric in table.metrics], kind="stable")
    values = np.nan_to_num(table.values[:, order], nan=-1e30).clip(-1e30, 1e30).astype("<f4") + 0
    return mark_records(row.tobytes() for row in values)
