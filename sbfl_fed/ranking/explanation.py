"""Puts the prior's scores into words: a few reasons for each suspect, or every signal's part."""

from functools import cached_property

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.signals import FAMILIES, INHERITED, NAMES, SIGNALS
from sbfl_fed.results import Contribution
from sbfl_fed.spectra.spectrum import Values

MAX_REASONS = 3
MIN_REASON = 0.15  # in log-odds, over a typical rival
MIN_VALUE = 0.3
MIN_EFFECT = 0.005
CONSTANT, CHANGED = NAMES.index("constant"), NAMES.index("changed")
FAMILY_OF = [family for family, signals in FAMILIES.items() for _ in signals]
THE_REST = Contribution("other", 1.0, "evidence that is absent or weaker here than at other suspects")


class PriorExplanation:
    """`values` is the suspects × signals matrix, and `weights` has a weight for each signal."""

    def __init__(self, evidence: Evidence, values: Values, weights: Values) -> None:
        self._evidence, self._values, self._weights = evidence, values, weights

    def reasons(self, column: int) -> tuple[str, ...]:
        """List what most sets a suspect apart, leaving out whatever a report's counts and source already show."""
        position = self._position(column)
        indices = self._strongest(position)
        if self._values[position, CONSTANT]:
            indices = [*(index for index in indices if not INHERITED[index]), CONSTANT]
        if self._values[position, CHANGED]:  # worth saying even where every suspect has changed
            indices = [CHANGED, *indices]
        return tuple(dict.fromkeys(SIGNALS[index].describe(self._evidence, position) for index in indices))

    def contributions(self, column: int) -> list[Contribution]:
        """List each signal's factor. Signals that read the same are one, and so are all that the suspect lacks."""
        position = self._position(column)
        effects = self._effects[position]
        found: dict[str, Contribution] = {}
        for index in np.flatnonzero(np.abs(effects) >= MIN_EFFECT).tolist():
            is_lacking = effects[index] * self._weights[index] < 0
            part = THE_REST if is_lacking else Contribution(NAMES[index], 1.0, self._describe(position, index))
            earlier = found.get(part.text, part)
            found[part.text] = earlier._replace(factor=earlier.factor * float(np.exp(effects[index])))
        return sorted(found.values(), key=lambda contribution: -contribution.factor)

    def _position(self, column: int) -> int:
        return int(self._evidence.columns.searchsorted(column))

    @cached_property
    def _effects(self) -> Values:
        """Each signal's log-odds against the suspects that Ochiai favours, which a reader compares with."""
        rivals = self._evidence.ochiai**2
        typical = (self._values * rivals[:, None]).sum(axis=0) / rivals.sum()
        effects: Values = (self._values - typical) * self._weights
        return effects

    @cached_property
    def _candidates(self) -> list[list[int]]:
        """For each suspect, the signals that are strong enough to be reasons, strongest first."""
        can_be_reason = np.array([bool(signal.is_reason) for signal in SIGNALS]) & (self._weights > 0)
        positions, indices = np.nonzero(can_be_reason & (self._values >= MIN_VALUE) & (self._effects >= MIN_REASON))
        order = np.argsort(-self._effects[positions, indices], kind="stable")
        candidates: list[list[int]] = [[] for _ in range(len(self._evidence))]
        for position, index in zip(positions[order].tolist(), indices[order].tolist(), strict=True):
            candidates[position].append(index)
        return candidates

    def _strongest(self, position: int) -> list[int]:
        """Choose a suspect's reasons. Signals of one family say much the same, so each family gives one."""
        chosen: dict[str, int] = {}
        for index in self._candidates[position]:
            if FAMILY_OF[index] not in chosen and SIGNALS[index].is_reason_at(self._evidence, position):
                chosen[FAMILY_OF[index]] = index
                if len(chosen) == MAX_REASONS:
                    break
        return list(chosen.values())

    def _describe(self, position: int, index: int) -> str:
        text = SIGNALS[index].describe(self._evidence, position)
        return f"for its reader, {text}" if self._values[position, CONSTANT] and INHERITED[index] else text
