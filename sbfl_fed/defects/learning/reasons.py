"""Which metrics make each module risky, whatever the learner."""

import numpy as np

from sbfl_fed.defects.learning.columns import RANK_RANGE, sample_rows
from sbfl_fed.defects.learning.learners import Indices
from sbfl_fed.defects.learning.odds import log_odds
from sbfl_fed.defects.tables.table import Floats

SHOWN = 3
RIDGE = 0.1
NOTABLE = 0.1 * RANK_RANGE  # a value this far from its column's median is worth naming


def drivers(ranked: Floats, risks: Floats) -> tuple[Indices, Floats]:
    """Each row's columns that add most to a linear imitation of the model, and their quantiles."""
    rows = sample_rows(len(risks))
    sample, odds = ranked[rows], log_odds(risks[rows])
    slopes = sample.T @ (odds - odds.mean()) / len(rows)
    weights = np.linalg.solve(sample.T @ sample / len(rows) + RIDGE * np.eye(len(slopes)), slopes)
    # A weight against its column's own trend only offsets other columns, and explains nothing to a reader.
    weights[weights * slopes <= 0] = 0
    effects = np.where(np.abs(ranked) > NOTABLE, ranked * weights, 0)
    columns = np.argsort(-effects, axis=1)[:, :SHOWN]
    raises_risk = np.take_along_axis(effects, columns, axis=1) > 1e-9
    return np.where(raises_risk, columns, -1), np.take_along_axis(ranked, columns, axis=1) / RANK_RANGE + 0.5
