"""Predicts a repository's next year from its own past."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.odds import log_odds, sigmoid
from sbfl_fed.defects.learning.prediction import learnt_from
from sbfl_fed.defects.learning.predictor import DIGITS, Predictor, fine_tune, flagging_threshold
from sbfl_fed.defects.learning.reasons import drivers
from sbfl_fed.defects.mining.repository import WINDOW, Repository
from sbfl_fed.defects.tables.results import Prediction
from sbfl_fed.defects.tables.table import Floats, Table, stack

PAST_WINDOWS = 2
# Labels from earlier years count as much as the model's own weights when there are this many. They are worth less than
# a table's: the same modules recur, and their fixes are already among the metrics.
PAST_ROWS_FOR_HALF = 1_000


def learn_from_past(model: Model, present: Table, past: Sequence[Table]) -> Predictor:
    unadapted = fine_tune(model, present.without_labels())
    if not past:
        return unadapted
    pooled = stack([present.without_labels(), *past])
    labels = pooled.labels[pooled.labelled]
    adapted = log_odds(fine_tune(model, pooled).risks[: len(present)])
    expected = log_odds(unadapted.risks) - log_odds(unadapted.risks).mean() + adapted.mean()
    trust = len(labels) / (len(labels) + PAST_ROWS_FOR_HALF)
    risks = sigmoid(trust * adapted + (1 - trust) * expected).round(DIGITS)
    return replace(unadapted, risks=risks, threshold=flagging_threshold(risks, labels))


def for_one_year(predictor: Predictor, fixed_last_year: Floats) -> Predictor:
    """A quiet project's labels span many years. Moves all odds alike, to expect as many fixed modules as last year."""
    from scipy.optimize import brentq  # SciPy is slow to import

    odds, share = log_odds(predictor.risks), (fixed_last_year.sum() + 0.5) / (len(fixed_last_year) + 1)
    risks = sigmoid(odds + brentq(lambda shift: sigmoid(odds + shift).mean() - share, -50, 50)).round(DIGITS)
    return replace(predictor, risks=risks, threshold=flagging_threshold(risks, fixed_last_year))


def predict_repository(model: Model, repository: Repository, training: Sequence[Table] = ()) -> Prediction:
    """The modules at HEAD, from the repository's own past and any `training` tables."""
    present = repository.modules_at(repository.head)
    for other in training:
        other.require_both_classes()
    own_past = repository.past_tables(repository.head, PAST_WINDOWS)
    past = [*own_past, *(table.with_metrics_of(present) for table in training)]
    past = list({table.fingerprint: table for table in past}.values())  # `fedrak metrics` writes one of them
    predictor = learn_from_past(model, present, past)
    notes = [learnt_from(stack([present, *past]), "modules from earlier dates"), *repository.caveats(present)]
    if own_past and repository.history.times[-1] - repository.history.times[0] >= WINDOW:
        fixed = repository.fixed_in_year_before(repository.head, present.names)
        predictor = for_one_year(predictor, fixed)
        notes.insert(1, f"Risk is the chance of a fix within a year; {int(fixed.sum()):,} had one in the last.")
    measured = (
        f"Measured as committed at {repository.history.mainline[-1][:8]}, on {repository.day_of(repository.head)}."
    )
    everything = np.ones(len(present), dtype=bool)
    return Prediction(
        present,
        predictor.risks,
        predictor.flagged,
        everything,
        *drivers(predictor.ranked, predictor.risks),
        (measured, *notes),
    )
