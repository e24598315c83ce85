"""The riskiest modules: in the terminal, and as CSV, JSON or HTML."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sbfl_fed.defects.reports.metrics import number
from sbfl_fed.defects.reports.output import as_csv, plain, print_notes
from sbfl_fed.defects.tables.results import Prediction, Reason
from sbfl_fed.reports.templates import fill_template

Order = NDArray[np.intp]
HTML_ROWS = 2_000


def describe(reason: Reason) -> str:
    value = f"{reason.value:,.0f}" if 100 <= abs(reason.value) < 1e12 else f"{reason.value:.3g}"
    side, share = ("top", 1 - reason.quantile) if reason.quantile > 0.5 else ("bottom", reason.quantile)
    return f"{reason.metric} {value} ({side} {max(1, math.ceil(100 * share))}%)"


def summary(prediction: Prediction) -> list[str]:
    pending, flagged = int(prediction.pending.sum()), int((prediction.flagged & prediction.pending).sum())
    kind = "modules" if prediction.pending.all() else "unlabelled modules"
    return [f"{flagged:,} of {pending:,} {kind} are flagged for review.", *prediction.notes]


def records(prediction: Prediction, order: Order, rows: Order) -> Iterator[dict[str, Any]]:
    """Only flagged modules carry reasons: the others are not risky."""
    lines = prediction.table.lines
    columns = (
        rows.tolist(),
        prediction.table.names[rows],
        prediction.risks[rows].tolist(),
        prediction.flagged[rows].tolist(),
        (np.argsort(order) + 1)[rows].tolist(),
        [None] * len(rows) if lines is None else map(number, lines[rows].tolist()),
    )
    for row, name, risk, flagged, rank, size in zip(*columns, strict=True):
        reasons = [describe(reason) for reason in prediction.reasons(row)] if flagged else []
        yield {"name": name, "risk": risk, "flagged": flagged, "rank": rank, "lines": size, "reasons": reasons}


def in_input_order(prediction: Prediction, order: Order) -> Iterator[dict[str, Any]]:
    return records(prediction, order, np.arange(len(order)))


def risk_csv(prediction: Prediction, order: Order) -> str:
    rows = (
        (r["name"], r["risk"], str(r["flagged"]).lower(), r["rank"], r["lines"], " · ".join(r["reasons"]))
        for r in in_input_order(prediction, order)
    )
    return as_csv(("name", "risk", "flagged", "rank", "lines", "reasons"), rows)


def risk_json(prediction: Prediction, order: Order) -> str:
    modules = list(in_input_order(prediction, order))
    return json.dumps({"format": 1, "source": prediction.table.source, "notes": prediction.notes, "modules": modules})


def risk_html(prediction: Prediction, order: Order) -> str:
    pending = order[prediction.pending[order]]
    return fill_template(
        __package__,
        "risk.html",
        source=prediction.table.source,
        notes=summary(prediction),
        modules=list(records(prediction, order, pending[:HTML_ROWS])),
        omitted=len(pending[HTML_ROWS:]),
    )


def print_risks(prediction: Prediction, order: Order, top: int) -> None:
    sized = prediction.table.lines is not None
    table = Table(
        Column("#", justify="right", no_wrap=True),
        Column("module" if prediction.table.named else "row", overflow="fold"),
        Column("risk", justify="right", no_wrap=True),
        *([Column("lines", justify="right", no_wrap=True)] if sized else []),
        Column("why", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for module in records(prediction, order, order[prediction.pending[order]][:top]):
        table.add_row(
            str(module["rank"]),
            plain(module["name"], "bold"),
            Text(f"{module['risk']:.0%}", "red" if module["flagged"] else ""),
            *([f"{module['lines']:,.0f}"] if sized else []),
            Text("\n").join(map(plain, module["reasons"])),
        )
    if top:
        Console().print(table, "")
    print_notes(summary(prediction))


FORMATS = {".csv": risk_csv, ".json": risk_json, ".html": risk_html}
