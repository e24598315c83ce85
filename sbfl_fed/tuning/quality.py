"""How well weights rank known faults. Ties count as the average over every order."""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.tuning.batch import Batch
from sbfl_fed.tuning.faults import Fault

AT_A_TIME = 50  # faults, which bounds the memory that scoring takes
DEPTH = 100  # a fault ranked below this counts as not found


def standings(batch: Batch, vectors: Values) -> tuple[Values, Values, Values]:
    """For each fault's best faulty suspect: the suspects above it, those tied with it, and the faulty among those."""
    logits = batch.logits(vectors)
    best = batch.spread(batch.highest(np.where(batch.faulty, logits, -np.inf)))
    tied = logits == best
    return batch.sums(logits > best), batch.sums(tied), batch.sums(tied & batch.faulty)


def found_within(faults: Sequence[Fault], vector: Values) -> Values:
    """Faults × DEPTH: the chance that a faulty statement is among the first n + 1."""
    batches = (Batch(faults[start : start + AT_A_TIME]) for start in range(0, len(faults), AT_A_TIME))
    above, tied, faulty = np.hstack([standings(batch, vector) for batch in batches])[..., None]
    drawn = np.arange(DEPTH, dtype=float) - above  # how many of the tie come before this row
    missed = np.where(drawn < 0, 1, np.maximum(tied - faulty - drawn, 0) / np.maximum(tied - drawn, 1))
    return np.asarray(1 - np.cumprod(missed, axis=1), float)


def reciprocal_ranks(faults: Sequence[Fault], vector: Values) -> Values:
    """One for each fault: 1 if it is first, 1/2 if second, and so on."""
    ranks: Values = np.diff(found_within(faults, vector), prepend=0) @ (1 / np.arange(1, DEPTH + 1))
    return ranks
