from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sbfl_fed_cli.extras import needs_extra
from sbfl_fed_cli.options import Label
from sbfl_fed_cli.progress import progress_bar


def train(
    tables: Annotated[list[Path], typer.Argument(metavar="TABLE...", help="Labelled tables or git repositories.")],
    output: Annotated[Path, typer.Option(metavar="MODEL", help="Where to write the model, as safetensors.")],
    label: Label = None,
    learner: Annotated[
        str, typer.Option(metavar="NAME", help="compact; mobilevit, ECFML's network; or changes, for predict --since.")
    ] = "compact",
    rounds: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: enough for the learner.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="The same seed gives the same model.")] = 0,
) -> None:
    """Meta-train a defect model, each table acting as one client. Their metrics may differ."""
    with needs_extra("learn"):
        from sbfl_fed.defects.changes.features import open_timeline
        from sbfl_fed.defects.learning.learners import learner_named
        from sbfl_fed.defects.learning.meta import meta_train
        from sbfl_fed.defects.learning.model import refuse_replacing_other_files, save_model
        from sbfl_fed.defects.mining.repository import open_repository
        from sbfl_fed.defects.reports.output import print_notes
        from sbfl_fed.defects.tables.reading import read_table

        learner_named(learner)

    refuse_replacing_other_files(output)
    with progress_bar("Reading tables") as progress:
        clients = []
        for path in tables:
            if not path.is_dir():
                clients.append(read_table(path, label))
            elif learner == "changes":
                clients.append(open_timeline(path, progress).training_table())
            else:
                clients.append(open_repository(path, progress).labelled())
        model = meta_train(clients, learner, rounds, seed, partial(progress, "Training"))
    save_model(model, output)
    rows = sum(len(client.labelled) for client in clients)
    print_notes(note for client in clients for note in client.notes)
    print_notes([f"Wrote {output}: {len(model.weights):,} weights from {rows:,} labelled rows. Use it with --model."])
