"""Builds the shipped model of change risk from clones of Python repositories, each of which is one client.

python -m training.defects_by_change REPO...

Nothing that happened after --until is used, so later years are left to test on.
"""

from datetime import UTC, datetime
from pathlib import Path

from benchmarks.script import parser_for, with_progress
from sbfl_fed.defects.changes import learner
from sbfl_fed.defects.changes.features import open_timeline
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.model import save_model

UNTIL = "2020-01-01"
FEWEST_DEFECTIVE = 20  # changes; every client counts alike, so one with fewer would add mostly noise


def moment_of(day: str) -> float:
    return datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--until", type=moment_of, default=UNTIL, metavar="YYYY-MM-DD")
    parser.add_argument("--output", type=Path, default=learner.SHIPPED)
    options = parser.parse_args()
    folders = with_progress(options.repositories, "Reading")
    tables = [open_timeline(folder).training_table(options.until) for folder in folders]
    clients = [table for table in tables if table.labels.sum() >= FEWEST_DEFECTIVE]
    model = meta_train(clients, learner.NAME)
    save_model(model, options.output)
    print(f"{sum(map(len, clients)):,} changes of {', '.join(model.trained_on.values())}")
    for name, weight in zip(model.names, model.weights, strict=True):
        print(f"{weight:6.2f}  {name}")


if __name__ == "__main__":
    main()
