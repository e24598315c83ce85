"""Many faults' suspects in one array, for arithmetic without loops."""

from collections.abc import Sequence

import numpy as np

from sbfl_fed.spectra.spectrum import Mask, Values
from sbfl_fed.tuning.faults import Fault


class Batch:
    def __init__(self, faults: Sequence[Fault]) -> None:
        self.values = np.concatenate([fault.values for fault in faults], dtype=float)
        self.offsets = np.log(np.concatenate([fault.ochiai for fault in faults]))
        self.faulty = np.concatenate([fault.faulty for fault in faults])
        self.sizes = np.array([len(fault.faulty) for fault in faults])
        self.starts = np.cumsum(self.sizes) - self.sizes

    def recentre(self, centre: Values, free: Mask) -> None:
        """From now on, take a vector to be a change to the `free` weights of `centre`."""
        self.offsets = self.offsets + self.values @ centre
        self.values = self.values[:, free]

    def logits(self, vectors: Values) -> Values:
        """Score the suspects for one weight vector, or for several as rows; suspects run along the last axis."""
        logits: Values = np.round(vectors @ self.values.T + self.offsets, 6)
        return logits

    def sums(self, values: Values | Mask) -> Values:
        """Add up the values of each fault's suspects."""
        return np.add.reduceat(values, self.starts, axis=-1, dtype=float)

    def highest(self, values: Values) -> Values:
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def spread(self, per_fault: Values) -> Values:
        """Repeat each fault's value for every one of its suspects."""
        return np.repeat(per_fault, self.sizes, axis=-1)
