"""Measures of how well predicted risks match the labels.

scikit-learn has most of them, and the tests compare with it. It is too slow to call for every resample, and to import
for `fedrak join`.
"""

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.defects.learning.columns import quantiles
from sbfl_fed.defects.tables.table import Floats

REVIEWED_SHARE = 0.2


def auc(labels: Floats, scores: Floats) -> float:
    """The chance that a defective module outranks a clean one, a tie counting half. Needs both classes."""
    return float(quantiles(scores[labels == 1, None], among=scores[labels == 0, None]).mean())


def roc_curve(labels: Floats, scores: Floats, false_alarms: Floats) -> Floats:
    """The share of defective modules found at each of these shares of false alarms."""
    _, level = np.unique(-scores, return_inverse=True)
    found, raised = (np.append(0, np.bincount(level, kind).cumsum() / kind.sum()) for kind in (labels, 1 - labels))
    return np.asarray(np.interp(false_alarms, raised, found))


def recall_at_effort(labels: Floats, risks: Floats, lines: Floats) -> float:
    """The share of defective modules found by reviewing a fifth of the lines, highest risk per line first."""
    order = np.argsort(-risks / lines, kind="stable")
    reviewed = order[lines[order].cumsum() <= REVIEWED_SHARE * lines.sum()]
    return float(labels[reviewed].sum() / labels.sum())


def measures(labels: Floats, risks: Floats, flagged: NDArray[np.bool_], lines: Floats | None) -> dict[str, float]:
    """ECFML Eq. 14 and FEDRak Eq. 22–27, with MCC and the recall at a fixed effort."""
    defective = labels == 1
    hits, misses = float((flagged & defective).sum()), float((~flagged & defective).sum())
    alarms, passes = float((flagged & ~defective).sum()), float((~flagged & ~defective).sum())
    sensitivity, specificity = hits / (hits + misses), passes / (passes + alarms)
    spread = ((hits + alarms) * (hits + misses) * (passes + alarms) * (passes + misses)) ** 0.5
    measured = {
        "auc": auc(labels, risks),
        "g_mean": (sensitivity * specificity) ** 0.5,
        "mcc": (hits * passes - alarms * misses) / spread if spread else 0.0,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "accuracy": (hits + passes) / len(labels),
        "f1": 2 * hits / (2 * hits + alarms + misses),
    }
    return measured if lines is None else {**measured, "recall_at_20": recall_at_effort(labels, risks, lines)}
