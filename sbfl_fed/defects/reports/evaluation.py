"""Scores beside their baselines: in the terminal, and as CSV, JSON or HTML with ROC plots."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sbfl_fed.defects.reports.output import as_csv, plain, print_notes
from sbfl_fed.defects.results import FALSE_ALARMS, Estimate, Evaluation
from sbfl_fed.reports.templates import fill_template

TITLES = {
    "auc": "AUC",
    "g_mean": "G-mean",
    "mcc": "MCC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "accuracy": "Accuracy",
    "f1": "F1",
    "recall_at_20": "Recall, 20% lines",
}
MEANINGS = {
    "auc": "The chance that a defective module is ranked above a clean one. Guessing gives 0.5, and the best is 1.",
    "g_mean": "The geometric mean of sensitivity and specificity, which is high only if both are.",
    "mcc": "The correlation between the flags and the labels. Guessing gives 0, and the best is 1.",
    "sensitivity": "The share of defective modules that were flagged.",
    "specificity": "The share of clean modules that were not flagged.",
    "accuracy": "The share of modules that were judged rightly. Where defects are rare, flagging nothing scores well.",
    "f1": "The harmonic mean of sensitivity and the share of flags that were right.",
    "recall_at_20": "The share of defective modules found by reading a fifth of the lines, most risk per line first.",
}
STROKES = {  # each method's colour and dashes, the same in every plot
    "fedrak": ("#d1242f", "none"),
    "size alone": ("#0072b2", "6 2"),
    "churn alone": ("#a64ca6", "1 3"),
    "logistic regression": ("#009e73", "2 2"),
    "random forest": ("#b8860b", "6 2 2 2"),
}
INTERVALS = "Each range holds 95% of the scores when a test set and its rows are drawn again."
Cells = dict[str, dict[str, tuple[str, str]]]  # by method and measure: a mean, and its range


def cells_of(evaluation: Evaluation) -> Cells:
    def cell(estimate: Estimate) -> tuple[str, str]:
        return f"{estimate.mean:.3f}", f"{estimate.low:.2f}–{estimate.high:.2f}"

    return {name: {m: cell(e) for m, e in method.measures.items()} for name, method in evaluation.methods.items()}


def mean_cells(evaluations: Sequence[Evaluation]) -> Cells:
    """Average over the evaluations, for the methods and measures that all of them have."""
    first = evaluations[0].methods
    return {
        name: {
            measure: (f"{fmean(e.methods[name].measures[measure].mean for e in evaluations):.3f}", "")
            for measure in first[name].measures
            if all(measure in e.methods[name].measures for e in evaluations)
        }
        for name in first
        if all(name in e.methods for e in evaluations)
    }


def terminal_table(cells: Mapping[str, Mapping[str, tuple[str, str]]], width: int) -> Table:
    columns = (Column(method.replace(" ", "\n"), overflow="fold") for method in cells)
    table = Table("", *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    gap = " " if width >= 18 + 17 * len(cells) else "\n"
    for measure in cells["fedrak"]:
        scores = (method[measure] for method in cells.values())
        table.add_row(TITLES[measure], *(Text.assemble(mean, (span and gap + span, "dim")) for mean, span in scores))
    return table


def print_evaluations(evaluations: Sequence[Evaluation]) -> None:
    console = Console()
    for evaluation in evaluations:
        console.print(plain(evaluation.source, "bold"), soft_wrap=True)
        print_notes(evaluation.notes)
        console.print(terminal_table(cells_of(evaluation), console.width), "")
    if len(evaluations) > 1:
        console.print(Text(f"Mean of all {len(evaluations)}", "bold"))
        console.print(terminal_table(mean_cells(evaluations), console.width), "")
    print_notes([INTERVALS])


def evaluation_csv(evaluations: Sequence[Evaluation]) -> str:
    rows = (
        (evaluation.source, name, measure, *estimate)
        for evaluation in evaluations
        for name, method in evaluation.methods.items()
        for measure, estimate in method.measures.items()
    )
    return as_csv(("source", "method", "measure", *Estimate._fields), rows)


def evaluation_json(evaluations: Sequence[Evaluation]) -> str:
    results = [
        {
            "source": evaluation.source,
            "notes": evaluation.notes,
            "methods": {
                name: {**{m: e._asdict() for m, e in method.measures.items()}, "roc": method.roc.round(4).tolist()}
                for name, method in evaluation.methods.items()
            },
        }
        for evaluation in evaluations
    ]
    return json.dumps({"format": 1, "false_alarms": FALSE_ALARMS.round(4).tolist(), "evaluations": results})


def evaluation_html(evaluations: Sequence[Evaluation]) -> str:
    def curves(evaluation: Evaluation) -> dict[str, str]:
        return {
            name: " ".join(f"{200 * x:.1f},{200 * (1 - y):.1f}" for x, y in zip(FALSE_ALARMS, method.roc, strict=True))
            for name, method in evaluation.methods.items()
        }

    sections = [(e.source, e.notes, cells_of(e), curves(e)) for e in evaluations]
    if len(evaluations) > 1:
        sections.insert(0, (f"Mean of all {len(evaluations)}", (), mean_cells(evaluations), {}))
    return fill_template(
        __package__,
        "evaluation.html",
        sections=sections,
        titles=TITLES,
        meanings=MEANINGS,
        strokes=STROKES,
        intervals=INTERVALS,
    )


FORMATS = {"csv": evaluation_csv, "json": evaluation_json, "html": evaluation_html}
