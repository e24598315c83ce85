"""The riskiest modules: in the terminal, and as CSV, JSON or HTML."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sbfl_fed.defects.reports.output import as_csv, number, plain, print_notes, risk_text
from sbfl_fed.defects.results import Prediction, Reason
from sbfl_fed.defects.tables.vocabulary import in_words
from sbfl_fed.reports.templates import fill_template

HTML_ROWS = 2_000


def value_text(reason: Reason) -> str:
    return f"{reason.value:,.0f}" if 100 <= abs(reason.value) < 1e12 else f"{reason.value:.3g}"


def standing(reason: Reason) -> tuple[bool, int]:
    """Whether the value is high among the modules, and the percentage of them that are at least as extreme."""
    is_high = reason.quantile > 0.5
    return is_high, max(1, math.ceil(100 * (1 - reason.quantile if is_high else reason.quantile)))


def brief(reason: Reason, name: str) -> str:
    is_high, percent = standing(reason)
    return f"{name} {value_text(reason)} ({'top' if is_high else 'bottom'} {percent}%)"


def sentence(reason: Reason) -> str:
    is_high, percent = standing(reason)
    name = in_words(reason.metric)
    return f"{name}: {value_text(reason)}, among the {'highest' if is_high else 'lowest'} {percent}% of modules."


def without_reason(prediction: Prediction) -> str:
    """Why a module stands where it does, if none of its metrics raises its risk."""
    return "short, so quick to review" if prediction.per_line else "no metric stands out"


def headline(prediction: Prediction) -> str:
    pending, flagged = int(prediction.pending.sum()), int((prediction.flagged & prediction.pending).sum())
    kind = "modules" if prediction.pending.all() else "unlabelled modules"
    return f"{flagged:,} of {pending:,} {kind} are flagged for review."


def explanations(prediction: Prediction) -> list[str]:
    sentences = [prediction.meaning or "Risk is relative: 2× is twice as likely to be defective as the average module."]
    if prediction.per_line:
        sentences.append("Ordered by risk for each line to read.")
    return [*sentences, *prediction.notes]


def shown_rows(prediction: Prediction, most: int) -> Iterator[tuple[int, str, str]]:
    """The first rows to review, each with its risk and its size as text."""
    order = prediction.order
    mean, sizes = float(prediction.risks[prediction.pending].mean()), prediction.table.sizes
    for row in order[prediction.pending[order]][:most].tolist():
        size = "" if sizes is None or np.isnan(sizes[row]) else f"{sizes[row]:,.10g}"
        yield row, risk_text(prediction.risks[row], mean, is_probability=prediction.is_probability), size


def records(prediction: Prediction) -> Iterator[dict[str, Any]]:
    """Every row, in the order of the input. Only flagged ones carry reasons."""
    table = prediction.table
    ranks: NDArray[np.intp] = np.argsort(prediction.order) + 1
    sizes = [None] * len(table) if table.sizes is None else map(number, table.sizes.tolist())
    columns = (table.names, prediction.risks.tolist(), prediction.flagged.tolist(), ranks.tolist(), sizes)
    for row, (name, risk, flagged, rank, size) in enumerate(zip(*columns, strict=True)):
        reasons = [brief(reason, reason.metric) for reason in prediction.reasons(row)] if flagged else []
        yield {"name": name, "risk": risk, "flagged": flagged, "rank": rank, "lines": size, "reasons": reasons}


def risk_csv(prediction: Prediction) -> str:
    rows = (
        (r["name"], r["risk"], str(r["flagged"]).lower(), r["rank"], r["lines"], " · ".join(r["reasons"]))
        for r in records(prediction)
    )
    return as_csv(("name", "risk", "flagged", "rank", "lines", "reasons"), rows)


def risk_json(prediction: Prediction) -> str:
    document = {
        "format": 1,
        "source": prediction.table.source,
        "is_probability": prediction.is_probability,
        "weights": prediction.weights,
        "notes": [*filter(None, [prediction.meaning]), *prediction.notes],
        "modules": list(records(prediction)),
    }
    return json.dumps(document) + "\n"


def risk_html(prediction: Prediction) -> str:
    table = prediction.table
    full_bar = 1 if prediction.is_probability else prediction.risks.max()
    rows = [
        {
            "name": table.title_of(row) if table.named else f"Row {table.names[row]}",
            "place": size and f"{size} lines",
            "risk": risk,
            "share": prediction.risks[row] / full_bar,
            "flagged": prediction.flagged[row],
            "reasons": [*map(sentence, prediction.reasons(row))] or [f"{without_reason(prediction)}."],
            "fixes": (),
        }
        for row, risk, size in shown_rows(prediction, HTML_ROWS)
    ]
    flagging = "Flagged modules are the riskiest, as many as balance missed defects against false alarms."
    return fill_template(
        __package__,
        "risk.html",
        title=f"Defect risk: {table.source}",
        headline=headline(prediction),
        explanations=[*explanations(prediction), flagging, f"Predicted with {prediction.weights}."],
        rows=rows,
        omitted=int(prediction.pending.sum()) - len(rows),
    )


def print_risks(prediction: Prediction, top: int) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("#", justify="right", no_wrap=True)
    table.add_column("module" if prediction.table.named else "row", overflow="fold")
    table.add_column("risk", justify="right", no_wrap=True)
    has_sizes = prediction.table.sizes is not None
    if has_sizes:
        table.add_column("lines", justify="right", no_wrap=True)
    table.add_column("why", overflow="fold")
    for rank, (row, risk, size) in enumerate(shown_rows(prediction, top), 1):
        cells = [Text(str(rank)), plain(prediction.table.title_of(row), "bold")]
        cells.append(Text(risk, "red" if prediction.flagged[row] else ""))
        if has_sizes:
            cells.append(Text(size))
        reasons = [brief(reason, in_words(reason.metric)) for reason in prediction.reasons(row)]
        table.add_row(*cells, Text("\n").join(map(plain, reasons or [without_reason(prediction)])))
    if top:
        Console().print(table, "")
    print_notes([headline(prediction), *explanations(prediction)])


FORMATS = {"csv": risk_csv, "json": risk_json, "html": risk_html}
