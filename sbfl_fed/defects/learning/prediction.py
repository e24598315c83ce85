"""`fedrak predict`: the risks of a table's rows, or of a repository's modules, and the metrics that raise them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.defects.learning.columns import RANK_RANGE, on_scale_of, sample_rows
from sbfl_fed.defects.learning.learners import Indices
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.odds import log_odds, sigmoid
from sbfl_fed.defects.learning.predictor import DIGITS, Predictor, fine_tune, flagging_threshold
from sbfl_fed.defects.mining.repository import WINDOW, Repository
from sbfl_fed.defects.results import Prediction
from sbfl_fed.defects.tables.table import Floats, Table, stack

FEWEST_OF_EACH_CLASS = 5  # labels, for a risk to be stated as a chance
PAST_WINDOWS = 2
# Labels from earlier years count as much as the model's own weights when there are this many. They are worth less than
# a table's: the same modules recur, and their fixes are already among the metrics.
PAST_ROWS_FOR_HALF = 1_000
REASONS = 3
RIDGE = 0.1
NOTABLE = 0.1 * RANK_RANGE  # a value this far from its column's median is worth naming


def predict_table(model: Model, table: Table, training: Sequence[Table] = ()) -> Prediction:
    """Predict every row of a table, learning from its labelled rows and from the `training` tables.

    No row's risk depends on its own label: a labelled row is predicted from the `training` tables alone.
    """
    for other in training:
        other.require_both_classes()
        table = table.without_metrics(other.outcomes)
    pending = np.isnan(table.labels)
    all_labelled = []  # of the training tables
    labelled_elsewhere = []  # the same, less the rows that `table` has too
    for other in (other.with_metrics_of(table) for other in training):
        known = other.labelled
        in_other, in_table = shared_rows(table, other.take(known))
        if not in_other.any():
            other = replace(other, values=on_scale_of(other.values, table.values))
        pending &= ~in_other
        all_labelled.append(other.take(known))
        labelled_elsewhere.append(other.take(known[~in_table]))

    rows = slice(len(table))
    if pending.all() or not pending.any():
        informed = blind = fine_tune(model, stack([table.without_labels(), *labelled_elsewhere]))
        pending[:] = True
    else:
        pooled = stack([table, *all_labelled])
        pooled.require_both_classes()
        informed, blind = (
            fine_tune(model, pooled),
            fine_tune(model, stack([table.without_labels(), *labelled_elsewhere])),
        )
    risks = np.where(pending, informed.risks[rows], blind.risks[rows])
    flagged = np.where(pending, informed.flagged[rows], blind.flagged[rows])
    notes = [learnt_from(informed.table, "rows"), *(note for each in (table, *training) for note in each.notes)]
    if table.fingerprint in model.trained_on:
        notes.append("The model's weights were trained on this very table.")
    rarer_class = min((informed.table.labels == kind).sum() for kind in (0, 1))
    meaning = "Risk is the chance that a module is defective, in the sense of the labels."
    meaning = meaning if rarer_class >= FEWEST_OF_EACH_CLASS else ""
    columns, quantiles = drivers(informed.ranked[rows], risks)
    return Prediction(table, risks, flagged, pending, columns, quantiles, meaning, tuple(notes))


def shared_rows(table: Table, other: Table) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The rows of each that are in both, if one table is part of the other. Two releases share rows only by chance."""
    mine, theirs = (
        [
            (name if table.named and other.named else "", row.tobytes())
            for name, row in zip(t.names, t.values, strict=True)
        ]
        for t in (table, other)
    )
    shared = set(mine) & set(theirs)
    in_other, in_table = (np.array([key in shared for key in keys]) for keys in (mine, theirs))
    is_part = in_other.all() or in_table.all()
    return in_other & is_part, in_table & is_part


def learnt_from(table: Table, kind: str) -> str:
    if not table.has_both_classes:
        return "Predicted without labels."
    return f"Adapted to {len(table.labelled):,} labelled {kind}, {int(np.nansum(table.labels)):,} of them defective."


def learn_from_past(model: Model, present: Table, past: Sequence[Table]) -> Predictor:
    """Blend the model as it is with the model adapted to earlier tables, trusting those by their size."""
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
    """Move all odds alike, to expect as many fixed modules as last year. A quiet project's labels span many years."""
    from scipy.optimize import brentq  # SciPy is slow to import

    odds, share = log_odds(predictor.risks), (fixed_last_year.sum() + 0.5) / (len(fixed_last_year) + 1)
    risks = sigmoid(odds + brentq(lambda shift: sigmoid(odds + shift).mean() - share, -50, 50)).round(DIGITS)
    return replace(predictor, risks=risks, threshold=flagging_threshold(risks, fixed_last_year))


def predict_repository(model: Model, repository: Repository, training: Sequence[Table] = ()) -> Prediction:
    """Predict the modules at HEAD, from the repository's own past and any `training` tables."""
    history, head = repository.history, repository.head
    present = repository.modules_at(head)
    for other in training:
        other.require_both_classes()
    own_past = repository.past_tables(head, PAST_WINDOWS) if history.recognises_fixes else []
    past = [*own_past, *(table.with_metrics_of(present) for table in training)]
    past = list({table.fingerprint: table for table in past}.values())  # `fedrak metrics` writes one of them
    predictor, meaning = learn_from_past(model, present, past), ""
    if own_past and history.times[-1] - history.times[0] >= WINDOW:
        fixed = repository.fixed_in_year_before(head, present.names)
        predictor = for_one_year(predictor, fixed)
        meaning = f"Risk is the chance of a fix within a year; {int(fixed.sum()):,} had one in the last."
    notes = (
        f"Measured as committed at {history.mainline[-1][:8]}, on {repository.day_of(head)}.",
        learnt_from(stack([present, *past]), "modules from earlier dates"),
        *repository.caveats(present),
    )
    everything = np.ones(len(present), dtype=bool)
    columns, quantiles = drivers(predictor.ranked, predictor.risks)
    return Prediction(present, predictor.risks, predictor.flagged, everything, columns, quantiles, meaning, notes)


def drivers(ranked: Floats, risks: Floats) -> tuple[Indices, Floats]:
    """Each row's columns that add most to a linear imitation of the model, and their quantiles."""
    rows = sample_rows(len(risks))
    sample, odds = ranked[rows], log_odds(risks[rows])
    slopes = sample.T @ (odds - odds.mean()) / len(rows)
    weights = np.linalg.solve(sample.T @ sample / len(rows) + RIDGE * np.eye(len(slopes)), slopes)
    # A weight against its column's own trend only offsets other columns, and explains nothing to a reader.
    weights[weights * slopes <= 0] = 0
    effects = np.where(np.abs(ranked) > NOTABLE, ranked * weights, 0)
    columns = np.argsort(-effects, axis=1)[:, :REASONS]
    raises_risk = np.take_along_axis(effects, columns, axis=1) > 1e-9
    return np.where(raises_risk, columns, -1), np.take_along_axis(ranked, columns, axis=1) / RANK_RANGE + 0.5
