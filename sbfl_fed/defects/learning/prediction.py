"""Predicts a table: chooses the labels to learn from, fine-tunes, and explains."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.defects.learning.columns import on_scale_of
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.learning.predictor import fine_tune
from sbfl_fed.defects.learning.reasons import drivers
from sbfl_fed.defects.tables.results import Prediction
from sbfl_fed.defects.tables.table import Table, stack


def predict_table(model: Model, table: Table, training: Sequence[Table] = ()) -> Prediction:
    """No row's risk depends on its own label: a labelled row is predicted from the `training` tables alone."""
    for other in training:
        other.require_both_classes()
    pending = np.isnan(table.labels)
    teachers, strangers = [], []
    for other in (other.with_metrics_of(table) for other in training):
        known = other.labelled
        in_other, in_table = shared_rows(table, other.take(known))
        if not in_other.any():
            other = replace(other, values=on_scale_of(other.values, table.values))
        pending &= ~in_other
        teachers.append(other.take(known))
        strangers.append(other.take(known[~in_table]))

    rows = slice(len(table))
    if pending.all() or not pending.any():
        informed = blind = fine_tune(model, stack([table.without_labels(), *strangers]))
        pending[:] = True
    else:
        pooled = stack([table, *teachers])
        pooled.require_both_classes()
        informed, blind = fine_tune(model, pooled), fine_tune(model, stack([table.without_labels(), *strangers]))
    risks = np.where(pending, informed.risks[rows], blind.risks[rows])
    flagged = np.where(pending, informed.flagged[rows], blind.flagged[rows])
    notes = [learnt_from(informed.table, "rows")]
    if table.fingerprint in model.trained_on:
        notes.append("The model's weights were trained on this very table.")
    return Prediction(table, risks, flagged, pending, *drivers(informed.ranked[rows], risks), tuple(notes))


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
        return "Predicted without labels, so trust the order more than the percentages."
    return f"Adapted to {len(table.labelled):,} labelled {kind}, {int(np.nansum(table.labels)):,} of them defective."
