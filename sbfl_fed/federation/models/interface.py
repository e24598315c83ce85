"""What the federation needs of a model, and of the records that one codebase holds for it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from sbfl_fed.errors import FedrakError
from sbfl_fed.federation.aggregation import Descent
from sbfl_fed.federation.arrays import LARGEST_WEIGHT, Lists, Named, find_flaw, from_lists
from sbfl_fed.federation.privacy.ledger import Chosen, Identities, Marks
from sbfl_fed.federation.privacy.releases import Release
from sbfl_fed.progress import Progress, unreported
from sbfl_fed.project.state import State

HELD_BACK = 4  # one record in this many takes no part in any update, and judges the team's weights instead


class Records(Protocol):
    """A codebase's faults or table rows. No record's content depends on which others there are."""

    @property
    def identities(self) -> Identities: ...

    @property
    def marks(self) -> Marks:
        """One for each record, all different."""

    def for_team(self, metrics: list[str]) -> "Records | None":
        """These records as a team that declared `metrics` uses them, or None if it cannot."""

    def release(self, weights: Named, chosen: Chosen, epsilon: float, count: int | None = None) -> tuple[Named, int]:
        """The noised sum of gradients at `weights`, and its count. It has no name that `weights` lacks."""

    def release_gain(self, weights: Named, chosen: Chosen, epsilon: float, count: int | None = None) -> Release:
        """The noised sum of what `weights` gain over the shipped ones."""

    def personalise(self, weights: Named, chosen: Chosen) -> Named:
        """The weights after fitting them to the chosen records."""

    def suffice(self, chosen: Chosen) -> bool:
        """Whether the chosen records are enough to tell two sets of weights apart."""

    def quality(self, path: Path | None, chosen: Chosen) -> float:
        """Scores the weights in `path`, or the shipped ones. Higher is better; NaN if the records cannot say."""


def held_back(marks: Marks) -> Chosen:
    """Which records are held back. Each one's own mark decides, so every machine agrees and none affects another."""
    return np.asarray(marks % np.uint64(HELD_BACK) == 0)


@dataclass(frozen=True)
class Sources:
    """Where a member's records come from, and where news of reading them goes."""

    state: State
    table: Path | None = None
    label: str | None = None
    say: Callable[[str], None] = lambda line: None
    progress: Callable[[str], AbstractContextManager[Progress]] = lambda stage: nullcontext(unreported)
    write_cache: bool = True  # of the repository's history


@dataclass(frozen=True)
class FederatedModel:
    name: str
    noun: str  # for one record
    describe: Callable[[int], str]  # what an update with this count holds, in words
    measure: str  # what `Records.quality` returns
    batch: int  # about so many new records make a release, after the first
    gain_sensitivity: float  # the most that one record moves the sum in `Records.release_gain`
    descent: Descent
    start: Callable[[], Named]
    gather: Callable[[Sources], Records | None]
    path: Callable[[State], Path]
    write: Callable[[Named, Path], None]
    is_modest: Callable[[Path], bool]  # whether these weights may be used where there is no data to check them

    def align(self, offered: Lists) -> Named:
        """Matches the team's weights to this model's by name. Unknown ones are dropped, and missing ones shipped."""
        start = self.start()
        known = from_lists({name: values for name, values in offered.items() if name in start})
        if flaw := find_flaw(known, start, LARGEST_WEIGHT):
            raise FedrakError(f"the server's {self.name} model cannot be used: {flaw}. Nothing was changed here.")
        return start | known
