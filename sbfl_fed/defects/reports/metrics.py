"""A metric table as CSV, which `fedrak predict`, `train`, `evaluate` and `join` read back."""

import math

from sbfl_fed.defects.reports.output import as_csv
from sbfl_fed.defects.tables.table import Table


def table_csv(table: Table) -> str:
    rows = zip(table.names, table.values.tolist(), table.labels.tolist(), strict=True)
    cells = ([name, *map(number, values), number(label)] for name, values, label in rows)
    return as_csv(["name", *table.metrics, "defective"], cells)


def number(value: float) -> float | None:
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() else value


FORMATS = {".csv": table_csv}
