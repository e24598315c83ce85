from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.options import Label, ModelFile
from sbfl_fed_cli.progress import progress_bar


class Order(StrEnum):
    RISK = "risk"
    RISK_PER_LINE = "risk-per-line"


def predict(
    source: Annotated[
        Path, typer.Argument(metavar="TABLE_OR_REPO", help="CSV, TSV, ARFF, xlsx or a git repository.")
    ] = Path(),
    train: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="A labelled table with the same metrics; repeatable.")
    ] = None,
    label: Label = None,
    model: ModelFile = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write .csv, .json or .html.")] = None,
    order: Annotated[Order, typer.Option(help="risk-per-line finds most defects for the lines read.")] = Order.RISK,
    top: Annotated[int, typer.Option(min=0, metavar="N", help="Modules to show.")] = 10,
) -> None:
    """Rank modules by the risk of a defect. Needs no labels, and adapts to any it is given."""
    with needs_extra("learn"):
        from sbfl_fed.defects.learning.forecast import predict_repository
        from sbfl_fed.defects.learning.learners import learner_named
        from sbfl_fed.defects.learning.model import model_for
        from sbfl_fed.defects.learning.prediction import predict_table
        from sbfl_fed.defects.mining.repository import open_repository
        from sbfl_fed.defects.reports.output import format_for, print_notes
        from sbfl_fed.defects.reports.risk import FORMATS, print_risks
        from sbfl_fed.defects.tables.reading import read_table
        from sbfl_fed.project.files import write_atomically

    report = format_for(output, FORMATS, [source, *(train or ())]) if output else None
    if label and source.is_dir() and not train:
        raise typer.BadParameter("--label names a column of a table, and a repository is labelled by its history.")
    weights, origin = model_for(source, model)
    with needs_extra("learn"):
        learner_named(weights.learner)
    with progress_bar(f"Reading {source}") as progress:
        training = [read_table(path, label) for path in train or ()]
        if source.is_dir():
            prediction = predict_repository(weights, open_repository(source, progress), training)
        else:
            table = read_table(source, label, label_optional=bool(training))
            progress("Predicting", 1, 3)
            prediction = predict_table(weights, table, training)
        rows = prediction.review_order(per_line=order is Order.RISK_PER_LINE)
        if order is Order.RISK_PER_LINE:
            prediction = replace(prediction, notes=("Ordered by risk for each line to read.", *prediction.notes))
        if output and report:
            progress(f"Writing {output}", 2, 3)
            write_atomically(output, report(prediction, rows))
    print_risks(prediction, rows, top)
    print_notes([*origin, *([f"Wrote {output}."] if output else [])])
