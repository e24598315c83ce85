import os
from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed_cli.options import Reports, Tests
from sbfl_fed_cli.progress import status_line
from sbfl_fed_cli.reviewing import check_reports, show_diagnosis

SIGNAL_EXIT_BASE = 128


def why(
    project: Annotated[
        Path | None, typer.Argument(help="pytest's root. Default: the one around this folder.", show_default=False)
    ] = None,
    tests: Tests = None,
    budget: Annotated[float | None, typer.Option(metavar="SECONDS", help="Time for reruns. Default: 10.")] = None,
    report: Reports = None,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Let reruns of your own code reach your database and services.")
    ] = False,
    ask: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Consult your language model through this command. Default: $FEDRAK_ASK."),
    ] = None,
) -> None:
    """Find the cause of the last red run by rerunning its failing tests.

    Reruns work on a private view of the project, so your files, index and data stay as they are.

    \b
    Examples:
      fedrak why
      fedrak why --test test_coupons --budget 60
      fedrak why --report brief=-
    """
    check_reports(report)
    with status_line() as status:
        from sbfl_fed import diagnose
        from sbfl_fed.experiments.interruption import noting_signals
        from sbfl_fed.experiments.options import Options
        from sbfl_fed.project.roots import project_root
        from sbfl_fed.project.settings import load_settings
        from sbfl_fed.project.state import State
        from sbfl_fed.rerun.budget import Budget
        from sbfl_fed.spectra.importers.loaded import Loaded

        state = State(project_root(project or Path.cwd()))
        seconds = load_settings(state.root, budget=budget).budget
        options = Options(seconds, unconfined, ask or os.environ.get("FEDRAK_ASK") or None, tests or ())
        clock = Budget(seconds)
        with noting_signals(clock.interrupt) as signals:
            run = diagnose.why(state, options, clock, status)
    show_diagnosis(Loaded(run, state.root), tests, report)
    if signals:
        raise typer.Exit(SIGNAL_EXIT_BASE + signals[0])
