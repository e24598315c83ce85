from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.progress import progress_bar


def metrics(
    repo: Annotated[Path, typer.Argument(help="A git repository, or a folder in one.")] = Path(),
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv file. Default: standard output.")] = None,
    cutoff: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="Measure the code of this day, and label it by later fixes. Default: about a year before HEAD.",
        ),
    ] = None,
    head: Annotated[bool, typer.Option("--head", help="Measure the code at HEAD, which has no labels yet.")] = False,
) -> None:
    """Build a metric table from a Python repository, labelled from its bug-fix commits."""
    with needs_extra("learn"):
        from sbfl_fed.defects.mining.repository import open_repository
        from sbfl_fed.defects.reports.output import print_notes, print_report, requests_for, table_csv
        from sbfl_fed.project.files import write_atomically

    if head and cutoff:
        raise typer.BadParameter("give --head or --cutoff, not both.")
    requests_for(output, [], ["csv"])
    with progress_bar("Reading history") as progress:
        repository = open_repository(repo, progress)
        step = repository.step_on(cutoff.date()) if cutoff else repository.cutoff_before(repository.head)
        step = repository.head if head else step
        table = repository.modules_at(step, fixed_until=repository.head)
    if output:
        write_atomically(output, table_csv(table))
    else:
        print_report(table_csv(table))
    print_notes([repository.describe(table, step), *repository.caveats(table)], stderr=True)
