"""What a learner provides, and the table of learners."""

import importlib
from collections.abc import Callable, Sequence
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.tables.table import Floats, Table
from sbfl_fed.errors import InputError

Indices = NDArray[np.intp]
Scorer = Callable[[Floats], Floats]  # from rows of ranks to the log-odds of a defect

NO_ROWS: Indices = np.empty(0, dtype=np.intp)

# Imported on demand: only MobileViT needs torch, which takes seconds to load.
LEARNERS = {
    "compact": "sbfl_fed.defects.learning.compact",
    "mobilevit": "sbfl_fed.defects.learning.mobilevit",
    "changes": "sbfl_fed.defects.changes.learner",
}
DEFAULT_LEARNER = "compact"


class Task(Protocol):
    """One table, encoded for one learner. Rows are given by position, and an empty support set means no adapting."""

    @property
    def ranked(self) -> Floats:
        """The table's rows as the scorer takes them: for a table of modules, `columns.ranks` of its values."""

    def query_gradient(self, weights: Floats, support: Indices, query: Indices) -> Floats:
        """Adapt on the support set, then differentiate the query set's loss (ECFML Eq. 4–6, to first order)."""

    def fine_tune(self, weights: Floats, support: Indices) -> Scorer:
        """The target client's model. The support set is empty or has both classes."""


class Learner(Protocol):
    """A module in `LEARNERS`."""

    ROUNDS: int
    RATE: float  # the server's step size

    def untrained(self, metrics: Sequence[str] = (), seed: int = 0) -> Model:
        """Starting weights, for tables that have these metrics among them."""

    def task(self, model: Model, table: Table) -> Task: ...

    def penalty_gradient(self, model: Model) -> Floats:
        """Pulls the weights towards their prior, with a strength measured in clients."""


def learner_named(name: str) -> Learner:
    if name not in LEARNERS:
        raise InputError(f'there is no learner "{name}". Use one of: {", ".join(LEARNERS)}.')
    return cast(Learner, importlib.import_module(LEARNERS[name]))
