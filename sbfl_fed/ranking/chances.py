"""Shares a group's chances between its statements and "not a line of the project's code"."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sbfl_fed.ranking.kinds import CODE_KINDS, Circumstances
from sbfl_fed.ranking.suspects import Scored, highest_function_total
from sbfl_fed.results import CauseKind, Place
from sbfl_fed.runs.findings import Conclusion

RIVAL_CHANGE_CAP = 0.5  # where a change of another kind could explain the failure
NOT_CODE_CAP = 0.2  # where no product code has changed since the tests passed, or reruns point elsewhere
MOST_WITHOUT_PROOF = 0.97  # the fault may be in a statement that no failing test ran
AFTER_VERIFIED_EDIT = 0.99
AFTER_OTHER_VERIFIED_CAUSE = 0.05
ROUNDING_MARGIN = 1e-9  # so that a sum of chances stays within its cap in floating point
WEAK_BELOW = 0.25


class Allowance(NamedTuple):
    """How much chance the statements of a group may have."""

    total: float
    cap: float = 1.0  # for any one function, and so for any statement


def allowance_before_reruns(circumstances: Circumstances, kinds: Mapping[CauseKind, float]) -> Allowance:
    """Give the statements the chance of the kinds that mean product code, under the cap that the changes call for."""
    total = min(sum(kinds.get(kind, 0.0) for kind in CODE_KINDS), MOST_WITHOUT_PROOF)
    changed = {change.kind for change in circumstances.changes}
    if circumstances.passed_before and "edit" not in changed:
        return Allowance(total, NOT_CODE_CAP)
    return Allowance(total, RIVAL_CHANGE_CAP if changed - {"edit"} else 1.0)


def allowance_after_reruns(conclusion: Conclusion, circumstances: Circumstances, before: Allowance) -> Allowance:
    """Revise the allowance from `before` the reruns by what they concluded."""
    cause = conclusion.cause
    if cause.kind == "unknown":
        return before._replace(cap=NOT_CODE_CAP)
    if cause.kind not in CODE_KINDS:
        most = AFTER_OTHER_VERIFIED_CAUSE if cause.verified else NOT_CODE_CAP
        return Allowance(min(before.total, most), NOT_CODE_CAP)
    if cause.verified:
        return Allowance(AFTER_VERIFIED_EDIT)
    if cause.kind == "edit":
        return before
    rivals = {change.kind for change in circumstances.changes} - {"edit"}
    if conclusion.edits_cleared:
        rivals -= {"test", "data"}
    return Allowance(MOST_WITHOUT_PROOF, RIVAL_CHANGE_CAP if rivals else 1.0)


def within(allowance: Allowance, scored: Scored, places: Sequence[Place]) -> Scored:
    """Scale all the chances by one factor, so that their order stays as it is."""
    if scored.probabilities is None:
        return scored
    chances = scored.probabilities * (allowance.total / scored.probabilities.sum())
    highest = highest_function_total(places, scored.columns, chances)
    if highest > allowance.cap - ROUNDING_MARGIN:
        chances *= (allowance.cap - ROUNDING_MARGIN) / highest
    return scored._replace(probabilities=chances)


def weakness(scored: Scored, places: Sequence[Place]) -> str:
    """Say why a ranking is weak, if it is."""
    if scored.probabilities is None:
        return ""
    highest = highest_function_total(places, scored.columns, scored.probabilities)
    if highest >= WEAK_BELOW:
        return ""
    return f"This ranking is weak: no function is more than {max(highest, 0.01):.0%} likely to hold the cause."
