"""Are a repository's risks the chance of a fix within a year? Predicts each of its last four years from the one before.

python -m benchmarks.defects.backtest REPO...
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.script import parser_for, print_table
from sbfl_fed.defects.learning.model import load_model
from sbfl_fed.defects.learning.prediction import PAST_WINDOWS, for_one_year, learn_from_past
from sbfl_fed.defects.mining.repository import WINDOW, Repository, open_repository

YEARS = 4


def backtests(repository: Repository) -> Iterator[list[float]]:
    """The share of modules that were fixed; then the mean risk and the Brier score, as learnt and as shown."""
    times = repository.history.times
    for step in (repository.step_at(times[-1] - years * WINDOW) for years in range(1, YEARS + 1)):
        if past := repository.past_tables(step, PAST_WINDOWS):
            table = repository.table_at(step, fixed_until=repository.step_at(times[step] + WINDOW))
            fixed, learnt = np.nan_to_num(table.labels), learn_from_past(load_model(), table, past)
            shown = for_one_year(learnt, repository.fixed_in_year_before(step, table.names))
            both = learnt.risks, shown.risks
            yield [fixed.mean(), *map(np.mean, both), *(np.mean((risks - fixed) ** 2) for risks in both)]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("repositories", type=Path, nargs="+")
    folders = parser.parse_args().repositories
    means = {folder.resolve().name: np.mean([*backtests(open_repository(folder))], axis=0) for folder in folders}
    means["Mean"] = np.mean(list(means.values()), axis=0)
    header = ("Repository", "Fixed", "Mean risk, unscaled", "Mean risk", "Brier score, unscaled", "Brier score")
    print_table("Means over the years", header, ([name, *row] for name, row in means.items()))


if __name__ == "__main__":
    main()
