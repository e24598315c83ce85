from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed_cli.progress import progress_bar


def tune(
    pytest_arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- PYTEST_ARGUMENTS]", help="For the runs that seed mutants.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, help="Time for seeding mutants; 0 seeds none.")] = 60,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped weights.")] = False,
) -> None:
    """Fit this project's ranking weights to its known faults.

    With few known faults, it also runs the tests on mutants, in a sandbox. The new weights are kept only
    if they rank held-back faults better.

    \b
    Examples:
      fedrak tune
      fedrak tune --seconds 300 -- tests/unit
    """
    from sbfl_fed.project.roots import project_root
    from sbfl_fed.project.state import State
    from sbfl_fed.ranking.weights import project_weights
    from sbfl_fed.tuning.project import tune_project
    from sbfl_fed.wording import plural

    state = State(project_root(Path.cwd()))
    if reset:
        state.ranking_weights.unlink(missing_ok=True)
        typer.echo("The shipped weights are in use.")
        return
    with progress_bar("Reading known faults") as progress:
        known, seeded, trial = tune_project(state, seconds, pytest_arguments or [], progress)
    typer.echo(f"Fitted to {plural(known, 'known fault')} and {plural(seeded, 'seeded mutant')}.")
    typer.echo(
        f"Mean reciprocal rank of {plural(len(trial.before), 'held-back fault')}: "
        f"{trial.before.mean():.3f} now, {trial.after.mean():.3f} tuned."
    )
    if trial.is_better:
        typer.echo(f"Kept in {state.ranking_weights}. `fedrak tune --reset` goes back.")
        if not project_weights(state).calibration:
            typer.echo("They are far from the shipped weights, so reports will show scores in place of percentages.")
    else:
        typer.echo("That is not clearly better, so the weights stay as they are.")
