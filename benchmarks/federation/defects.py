"""Local-only against federated defect prediction, from untrained weights.

python -m benchmarks.federation.defects DATA

Each published table is a member. A quarter of them at a time is left out of the federation and scored: with no labels
of its own, and after `fedrak predict` has adapted to 20 of them.
"""

import numpy as np

from benchmarks.federation.rounds import OPEN, PRIVACY, Setting, federate, gain, rule_settings
from benchmarks.script import parser_for
from sbfl_fed.defects.learning.compact import prior
from sbfl_fed.defects.learning.meta import unadapted_scores
from sbfl_fed.defects.learning.predictor import fine_tune
from sbfl_fed.defects.learning.scores import auc
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.federation.arrays import Floats, Named
from sbfl_fed.federation.models.defect import DEFECT, Rows, as_model

FOLDS = 4
LABELS = 20


def untrained() -> Named:
    return dict(zip(DEFECT.start(), prior(list(DEFECT.start()))[:, None], strict=True))


def score(weights: Named, table: Table, seed: int) -> list[float]:
    """AUC with no labels, and on the other rows after adapting to a few."""
    model, rng = as_model(weights), np.random.default_rng(seed)
    while True:
        known, unknown = np.split(rng.permutation(len(table)), [LABELS])
        if table.take(known).has_both_classes and table.take(unknown).has_both_classes:
            break
    adapted = fine_tune(model, table.keep_labels(known)).risks
    return [auc(table.labels, unadapted_scores(model, table)), auc(table.labels[unknown], adapted[unknown])]


def measure(tables: list[Table], start: Named, setting: Setting | None, repeats: int) -> Floats:
    """For each table, the two scores averaged over the repeats. No setting means no federation."""
    members, scores = [Rows.of(table) for table in tables], np.zeros((len(tables), 2))
    for fold in range(FOLDS):
        others = [member for at, member in enumerate(members) if at % FOLDS != fold]
        weights = start
        for seed in range(repeats):
            if setting and (seed == 0 or setting != OPEN):  # ten nights without noise hardly vary
                weights = federate(DEFECT, start, others, setting, np.random.default_rng(seed))
            scores[fold::FOLDS] += [score(weights, table, seed) for table in tables[fold::FOLDS]]
    return scores / repeats


def main() -> None:
    parser = parser_for(__doc__, "data")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--shipped", action="store_true", help="start from the shipped weights, to see any harm")
    options = parser.parse_args()
    paths = [path for path in sorted(options.data.glob("tables/*/*")) if path.parent.name != "nasa_original"]
    tables = [read_table(path) for path in paths]
    start = DEFECT.start() if options.shipped else untrained()
    ones = np.ones(len(tables))
    local = measure(tables, start, None, options.repeats)
    print("| Weights | AUC, no labels | Gain | AUC, 20 labels | Gain |\n|---|---|---|---|---|")
    print(f"| Local only | {local[:, 0].mean():.3f} | | {local[:, 1].mean():.3f} | |")
    for setting in [Setting()] if options.shipped else (*PRIVACY, *rule_settings()):
        scores = measure(tables, start, setting, options.repeats)
        cells = " | ".join(f"{scores[:, at].mean():.3f} | {gain(scores[:, at], local[:, at], ones)}" for at in range(2))
        print(f"| {setting.title} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
