"""What the federation needs of a model, and of the records that one codebase holds for it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.aggregation import Descent
from sbfl_fed.federation.arrays import LARGEST_WEIGHT, Lists, Named, find_flaw, from_lists
from sbfl_fed.federation.privacy.ledger import Marks
from sbfl_fed.progress import Progress, unreported
from sbfl_fed.project.state import State

Chosen = NDArray[np.bool_]

HELD_BACK = 4  # one record in this many never leaves, and judges the team's weights instead


class Records(Protocol):
    """A codebase's faults or table rows, each with a mark of its own."""

    @property
    def marks(self) -> Marks: ...

    @property
    def identities(self) -> Marks:
        """Rows of marks by which each record would be known again. The first is `marks`."""

    @property
    def as_of(self) -> float:
        """The time up to which these records are known to be complete."""

    def release(self, weights: Named, chosen: Chosen, epsilon: float) -> tuple[Named, int]:
        """The noised sum of gradients at `weights`, and its count. It has no name that the shipped model lacks."""

    def personalise(self, weights: Named, chosen: Chosen) -> Named: ...

    def suffice(self, chosen: Chosen) -> bool:
        """Whether these are enough to tell two sets of weights apart."""

    def quality(self, path: Path | None, chosen: Chosen) -> float:
        """Of the weights in `path`, or of the shipped ones. Higher is better; NaN if the records cannot say."""


def held_back(marks: Marks) -> Chosen:
    """Decided by each record's own mark, so that every machine agrees and no record affects another."""
    return np.asarray(marks % np.uint64(HELD_BACK) == 0)


@dataclass(frozen=True)
class Sources:
    """Where a member's records come from."""

    state: State
    table: Path | None = None
    label: str | None = None
    say: Callable[[str], None] = lambda line: None
    progress: Callable[[str], AbstractContextManager[Progress]] = lambda stage: nullcontext(unreported)


@dataclass(frozen=True)
class FederatedModel:
    name: str
    noun: str  # for one record
    measure: str  # what `Records.quality` returns
    fewest: int  # new records that are worth a release
    # Whether marks may be left, sealed, with the server. A row's mark could be guessed from its path; a fault's cannot.
    shares_marks: bool
    descent: Descent
    start: Callable[[], Named]
    gather: Callable[[Sources], Records | None]
    path: Callable[[State], Path]
    write: Callable[[Named, Path], None]
    is_modest: Callable[[Path], bool]  # whether these weights may be used where there is no data to check them

    def align(self, offered: Lists) -> Named:
        """The team's weights by name. Those that this fedrak lacks are dropped; those the server lacks stay shipped."""
        start = self.start()
        known = from_lists({name: values for name, values in offered.items() if name in start})
        if flaw := find_flaw(known, start, LARGEST_WEIGHT):
            raise FedrakError(f"the server's {self.name} model cannot be used: {flaw}. Nothing was changed here.")
        return start | known
