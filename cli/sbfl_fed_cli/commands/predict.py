import gc
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from sbfl_fed.runtime import no_garbage_collection
from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.options import Label, ModelFile
from sbfl_fed_cli.progress import progress_bar


class Order(StrEnum):
    RISK = "risk"
    RISK_PER_LINE = "risk-per-line"


class View(NamedTuple):
    """How the user wants the result."""

    output: Path | None
    reports: list[str]
    top: int
    per_line: bool


def predict(
    source: Annotated[
        Path, typer.Argument(metavar="TABLE_OR_REPO", help="CSV, TSV, ARFF, JSON, xlsx or a git repository.")
    ] = Path(),
    since: Annotated[
        str | None, typer.Option(metavar="REF", help="Rank the functions changed since this branch, tag or commit.")
    ] = None,
    train: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="A labelled table with the same metrics; repeatable.")
    ] = None,
    label: Label = None,
    model: ModelFile = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write .csv, .json or .html; with --since, .md too.")
    ] = None,
    report: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND=PATH",
            help="Write csv, json or html; with --since, markdown and github too. The path - prints it. Repeatable.",
        ),
    ] = None,
    order: Annotated[Order, typer.Option(help="risk-per-line finds most defects for the lines read.")] = Order.RISK,
    top: Annotated[int, typer.Option(min=0, metavar="N", help="Modules or functions to show.")] = 10,
) -> None:
    """Rank modules, or the functions that a branch changed, by the risk of a defect. Needs no labels.

    \b
    Examples:
      fedrak predict --since main
      fedrak predict --since origin/main --report github --report markdown=risk.md
      fedrak predict . --output risk.html
      fedrak predict now.csv --train past.csv
    """
    if since is not None and (train or label or source.is_file()):
        raise typer.BadParameter("--since reviews a git repository, so it takes no table, --train or --label.")
    if label and source.is_dir() and not train:
        raise typer.BadParameter("--label names a column of a table, and a repository is labelled by its history.")
    view = View(output, report or [], top, per_line=order is Order.RISK_PER_LINE)
    if since is None:
        _predict_modules(source, train or [], label, model, view)
    else:
        _review_change(source, since, model, view)


def _review_change(folder: Path, since: str, model_file: Path | None, view: View) -> None:
    with needs_extra("learn"):
        from sbfl_fed.defects.changes.learner import SHIPPED
        from sbfl_fed.defects.changes.review import review_change
        from sbfl_fed.defects.learning.model import model_or_shipped
        from sbfl_fed.defects.reports import output
        from sbfl_fed.defects.reports.changes import FORMATS, print_review

    requests = output.requests_for(view.output, view.reports, FORMATS, [model_file] if model_file else [])
    model, weights = model_or_shipped(model_file, SHIPPED)
    with progress_bar("Reading history") as progress, no_garbage_collection():
        review = review_change(model, weights, folder, since, progress, per_line=view.per_line)
        gc.freeze()  # the process is about to end, and collecting a long history would take a fifth of its time
    output.print_report(output.write_reports(review, requests, FORMATS))
    if not any(request.alone for request in requests):
        print_review(review, view.top)
        output.print_notes(output.files_written(requests))


def _predict_modules(source: Path, train: list[Path], label: str | None, model_file: Path | None, view: View) -> None:
    with needs_extra("learn"):
        from sbfl_fed.defects.learning.learners import learner_named
        from sbfl_fed.defects.learning.model import model_for
        from sbfl_fed.defects.learning.prediction import predict_repository, predict_table
        from sbfl_fed.defects.mining.repository import open_repository
        from sbfl_fed.defects.reports import output
        from sbfl_fed.defects.reports.risk import FORMATS, print_risks
        from sbfl_fed.defects.tables.reading import read_table

        requests = output.requests_for(view.output, view.reports, FORMATS, [source, *train])
        model, weights = model_for(source, model_file)
        learner_named(model.learner)  # which may need an extra of its own

    with progress_bar(f"Reading {source}") as progress:
        training = [read_table(path, label) for path in train]
        if source.is_dir():
            prediction = predict_repository(model, open_repository(source, progress), training)
        else:
            table = read_table(source, label, label_optional=bool(training))
            progress("Predicting", 1, 3)
            prediction = predict_table(model, table, training)
        prediction = replace(prediction, weights=weights, per_line=view.per_line)
        progress("Writing", 2, 3)
        printed = output.write_reports(prediction, requests, FORMATS)
    output.print_report(printed)
    if not any(request.alone for request in requests):
        print_risks(prediction, view.top)
        output.print_notes([f"Predicted with {weights}.", *output.files_written(requests)])
