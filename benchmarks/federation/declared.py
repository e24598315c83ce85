"""What a new member with no labels gains from a team that has declared its metrics.

    python -m benchmarks.federation.declared DATA

Each suite of published tables is a team, and starts from weights trained on the other suites alone. Each table in turn
is the new member: the suite's other tables make their first releases, and it is scored with the weights that result.
"""

import math
from collections.abc import Sequence

import numpy as np

from benchmarks.federation.rounds import Setting, federate
from benchmarks.script import parser_for, print_table
from sbfl_fed.defects.learning.meta import meta_train, unadapted_scores
from sbfl_fed.defects.learning.scores import auc
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.federation.arrays import Floats, Named
from sbfl_fed.federation.models.defect import Rows, as_model, weight_name, with_declared_metrics
from sbfl_fed.federation.models.interface import FederatedModel, Records

UNFAMILIAR = ("nasa", "relink", "softlab")  # whose metrics the other suites say least about
SUITES = (*UNFAMILIAR, "aeeem", "promise")


def unlabelled_auc(weights: Named, table: Table) -> float:
    return auc(table.labels, unadapted_scores(as_model(weights), table))


def newcomers_gains(
    model: FederatedModel, start: Named, members: list[Records], tables: Sequence[Table], setting: Setting, repeats: int
) -> Floats:
    """For each member and repeat, the AUC that its table gains from a team of all the other members."""
    rng, gains = np.random.default_rng(0), []
    for newcomer, table in enumerate(tables):
        team = members[:newcomer] + members[newcomer + 1 :]
        after = [unlabelled_auc(federate(model, start, team, setting, rng), table) for _ in range(repeats)]
        gains.append(np.array(after) - unlabelled_auc(start, table))
    return np.array(gains)


def mean_with_interval(suites: Sequence[Floats]) -> str:
    """The mean of the suites' mean gains, with a 95% bootstrap interval over the projects of each."""
    rng = np.random.default_rng(0)
    resampled = [rng.choice(gains.mean(axis=1), (5000, len(gains))).mean(axis=1) for gains in suites]
    low, high = np.quantile(np.mean(resampled, axis=0), [0.025, 0.975])
    return f"{np.mean([gains.mean() for gains in suites]):+.4f} ({low:+.3f} to {high:+.3f})"


def main() -> None:
    parser = parser_for(__doc__, "data")
    parser.add_argument("--repeats", type=int, default=10, help="a tenth of them for suites of over 1,000 rows")
    parser.add_argument("--epsilon", type=float, default=Setting().epsilon)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=UNFAMILIAR, help="those to score")
    options = parser.parse_args()
    suites = {name: [read_table(path) for path in sorted(options.data.glob(f"tables/{name}/*"))] for name in SUITES}
    gains, rows = {}, []
    for name in options.suites:
        tables = suites[name]
        trained = meta_train([table for other in SUITES if other != name for table in suites[other]])
        metrics = list(dict.fromkeys(metric for table in tables for metric in table.metrics))
        start = {weight_name(metric): np.zeros(1) for metric in metrics}
        start |= dict(zip(trained.names, trained.weights[:, None], strict=True))
        model, members = with_declared_metrics(metrics), [Rows.of(table).for_team(metrics) for table in tables]
        repeats = options.repeats if sum(map(len, tables)) <= 1000 else math.ceil(options.repeats / 10)
        gains[name] = newcomers_gains(model, start, members, tables, Setting(options.epsilon), repeats)
        alone = float(np.mean([unlabelled_auc(start, table) for table in tables]))
        rows.append([name, len(tables), alone, mean_with_interval([gains[name]]), f"{(gains[name] < 0).mean():.0%}"])
    rows.append(["Mean", "", "", mean_with_interval(list(gains.values())), ""])
    print_table(f"At ε = {options.epsilon:g}", ["Suite", "Projects", "AUC alone", "Gain", "Runs with a loss"], rows)


if __name__ == "__main__":
    main()
