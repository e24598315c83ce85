"""A model fine-tuned to one project."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.defects.learning.columns import ranks
from sbfl_fed.defects.learning.learners import NO_ROWS, Scorer, learner_named
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.odds import rate_of_defects, sigmoid
from sbfl_fed.defects.tables.table import Floats, Table

# The shares of clean and of defective modules that a predictor of usual quality flags where its G-mean peaks.
FLAGGED_CLEAN, FLAGGED_DEFECTIVE = 0.28, 0.72
DIGITS = 12  # beyond these, rounding differs from row to row and would break true ties


def flagging_threshold(risks: Floats, labels: Floats) -> float:
    """The risk above which modules are flagged. The defect rate alone sets it: one fitted to few labels does worse."""
    rate = rate_of_defects(labels)
    return float(np.quantile(risks, 1 - rate * FLAGGED_DEFECTIVE - (1 - rate) * FLAGGED_CLEAN))


@dataclass(frozen=True, eq=False)
class Predictor:
    table: Table
    ranked: Floats
    scorer: Scorer
    risks: Floats  # of the table's rows; those that were labelled have seen their own label
    threshold: float

    @property
    def flagged(self) -> NDArray[np.bool_]:
        return self.risks > self.threshold

    def risks_of(self, values: Floats) -> Floats:
        """Predict further modules of the same project."""
        return sigmoid(self.scorer(ranks(values, among=self.table.values))).round(DIGITS)


def fine_tune(model: Model, table: Table) -> Predictor:
    """Ranks every row of the table, and adapts to the labelled ones if they have both classes."""
    task = learner_named(model.learner).task(model, table)
    support = table.labelled if table.has_both_classes else NO_ROWS
    scorer = task.fine_tune(model.weights, support)
    risks = sigmoid(scorer(task.ranked)).round(DIGITS)
    # Labelled rows are fitted, so their risks are more extreme than those of the rows to be predicted.
    unseen = np.delete(risks, support) if len(table) - len(support) >= max(20, len(table) // 10) else risks
    return Predictor(table, task.ranked, scorer, risks, flagging_threshold(unseen, table.labels[support]))
