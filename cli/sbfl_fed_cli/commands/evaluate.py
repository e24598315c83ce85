from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.options import Label, ModelFile
from sbfl_fed_cli.progress import progress_bar


def evaluate(
    tables: Annotated[
        list[Path], typer.Argument(metavar="TABLE...", help="Labelled tables, or git repositories to split by time.")
    ],
    label: Label = None,
    model: ModelFile = None,
    known: Annotated[
        int | None,
        typer.Option("--known", min=0, metavar="N", help="Labels known, up to half of them. Default: half."),
    ] = None,
    splits: Annotated[int, typer.Option(min=1, metavar="N", help="Random splits of each table.")] = 15,
    seed: Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="The same seed gives the same splits.")] = 0,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=".html with ROC plots, .json or .csv. Default: .fedrak/evaluation.html."),
    ] = None,
) -> None:
    """Score defect prediction on unseen rows, beside size alone, logistic regression and a random forest."""
    with needs_extra("learn"):
        from sbfl_fed.defects.learning.evaluation import Design, evaluate_all
        from sbfl_fed.defects.learning.learners import learner_named
        from sbfl_fed.defects.learning.model import model_for
        from sbfl_fed.defects.mining.repository import open_repository
        from sbfl_fed.defects.reports.evaluation import FORMATS, print_evaluations
        from sbfl_fed.defects.reports.output import print_notes, requests_for, write_reports
        from sbfl_fed.defects.tables.reading import read_table
        from sbfl_fed.project.roots import state_around

    state = state_around(Path.cwd())
    destination = output or state.folder / "evaluation.html"
    requests = requests_for(destination, [], FORMATS, tables)
    weights, origin = model_for(tables[0], model)
    with needs_extra("learn"):
        learner_named(weights.learner)
    with progress_bar("Reading tables") as progress:
        sources = [open_repository(path, progress) if path.is_dir() else read_table(path, label) for path in tables]
        evaluations = evaluate_all(weights, sources, Design(known, splits, seed), progress)
    if not output:
        state.create()
    write_reports(evaluations, requests, FORMATS)
    print_evaluations(evaluations)
    print_notes([f"Scored {origin}.", f"Wrote {destination}." if output else f"ROC plots: {destination}"])
