"""Made-up faults, in which one signal may give the fault away."""

import numpy as np

from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.tuning.faults import Fault

TELLING = NAMES.index("has_regex")


def made_up_faults(count, *, telling=True, seed=0):
    rng, faults = np.random.default_rng(seed), []
    for number in range(count):
        values, faulty = np.zeros((12, len(NAMES))), np.arange(12) == rng.integers(12)
        values[:, :4] = rng.random((12, 4)).round(2)
        values[:, TELLING] = faulty * telling
        faults.append(Fault(f"{seed}x{number}", values, rng.choice([0.25, 0.5], 12), faulty))
    return faults
