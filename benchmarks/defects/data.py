"""The published tables, and the seeded splits that the defect benchmarks share."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sbfl_fed.defects.learning.learners import Indices
from sbfl_fed.defects.learning.scores import measures
from sbfl_fed.defects.learning.trials import Outcome, split
from sbfl_fed.defects.tables.reading import read_table
from sbfl_fed.defects.tables.table import Table

ECFML_SUITES = {
    "AEEEM": ("aeeem/EQ", "aeeem/JDT", "aeeem/LC"),
    "Relink": ("relink/Apache", "relink/Safe", "relink/Zxing"),
    "NASA": ("nasa/PC3", "nasa_original/PC4", "nasa/MW1"),
    "SOFTLAB": ("softlab/ar1", "softlab/ar3", "softlab/ar4"),
}
ECFML_PAIRS = {
    f"{first} + {second}": ECFML_SUITES[first] + ECFML_SUITES[second]
    for first, second in (("AEEEM", "Relink"), ("NASA", "Relink"), ("NASA", "AEEEM"), ("NASA", "SOFTLAB"))
}
KNOWN_LABELS = {"0": 0, "20": 20, "half": None}


def read_tables(data: Path) -> dict[str, Table]:
    """By names such as "nasa/PC3"."""
    return {f"{path.parent.name}/{path.stem}": read_table(path) for path in sorted(data.glob("tables/*/*"))}


def splits_of(table: Table, known: int | None, count: int) -> Iterator[tuple[Indices, Indices]]:
    """The same splits as `fedrak evaluate` draws."""
    rng = np.random.default_rng(0)
    return (split(table, known, rng) for _ in range(1 if known == 0 else count))


def mean_measures(outcomes: Iterable[Outcome]) -> dict[str, float]:
    scored = [measures(*outcome) for outcome in outcomes]
    return {name: float(np.mean([score[name] for score in scored])) for name in scored[0]}
