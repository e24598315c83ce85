"""What a Python repository gains from a team of others, starting from the shipped weights.

    python -m benchmarks.federation.repositories REPO...

Each repository in turn is the new member. The others release their rows as `fedrak join` would have on the day of their
last commit. It is scored without labels on the table of `fedrak metrics`, which is the kind that `fedrak predict` uses.
"""

import math
from pathlib import Path

import numpy as np

from benchmarks.federation.declared import mean_with_interval, newcomers_gains, unlabelled_auc
from benchmarks.federation.rounds import Setting
from benchmarks.script import parser_for, print_table
from sbfl_fed.defects.mining.repository import METRICS, open_repository
from sbfl_fed.federation.models.defect import DEFECT, history_rows, with_declared_metrics


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, metavar="REPO")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    repositories = [open_repository(folder) for folder in options.repositories]
    members = [history_rows(repository, repository.history.times[-1]) for repository in repositories]
    tables = [repository.labelled() for repository in repositories]
    teams = {
        "Default": (DEFECT, members),
        "With `--metrics`": (with_declared_metrics(METRICS), [rows.for_team(list(METRICS)) for rows in members]),
    }
    rows = []
    for title, (model, team) in teams.items():
        gains = [
            newcomers_gains(model, model.start(), team, tables, setting, options.repeats)
            for setting in (Setting(), Setting(math.inf))
        ]
        rows.append([title, *(mean_with_interval([each]) for each in gains)])
    alone = np.mean([unlabelled_auc(DEFECT.start(), table) for table in tables])
    title = f"Gain over an AUC of {alone:.3f} alone, from {sum(len(rows.table) for rows in members):,} rows"
    print_table(title, ["Team", "ε = 4.2", "No privacy"], rows)


if __name__ == "__main__":
    main()
