"""Splits failing tests into groups that seem to share a cause. A group is a mask over the spectrum's tests.

Two failures are related when they ran the same statements among those that passing tests rarely run, the same recent
edits, or ended in the same error.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress

import numpy as np

from sbfl_fed.results import RankedTest
from sbfl_fed.runs.run import Failure
from sbfl_fed.spectra.of_run import RunSpectrum
from sbfl_fed.spectra.spectrum import Coverage, Mask, Values
from sbfl_fed.wording import first_line

MAX_GROUPS = 12
RARITY_EXPONENT = 1.5
MIN_SIMILARITY = 0.2
CAUSE_COST = 0.5  # one cause fewer is worth this much in the logarithm of the passing tests that ran it
MAX_PASSING_SHARE = 0.2  # a statement that more of the passing tests run joins nothing

FAILED_CHECKS = ("AssertionError", "Failed")
# Addresses, ports and pytest's temporary folders differ between tests that meet one error.
INCIDENTAL = re.compile(r"0x[0-9a-fA-F]+|\d{4,}|pytest-of-[^\s'\"]+")


def group_by_coverage(failing: Coverage, tests: Mask, passed: Values, total_passed: int) -> list[Mask]:
    """Group those of `tests` that ran a statement, by the cosine between their rows.

    `failing` holds the failing tests' rows. `passed` counts passing tests by column, and makes a column weigh less.
    """
    weights = (1 + passed) ** -RARITY_EXPONENT
    totals = failing.test_sums(weights)
    waiting = tests & (totals > 0)
    groups: list[Mask] = []
    while waiting.any() and len(groups) < MAX_GROUPS - 1:
        centre = _most_typical(failing, waiting, weights, totals)
        shared = failing.test_sums(weights * failing.columns_of(centre))
        group = waiting & (shared >= MIN_SIMILARITY * np.sqrt(totals * totals[centre]))
        groups.append(group)
        waiting = waiting & ~group
    if waiting.any():
        groups.append(waiting)
    if len(groups) > 1:
        groups = _join_by_shared_statement(failing, groups, passed, total_passed)
    return largest_first(groups)


def group_by_file(tests: Sequence[RankedTest], chosen: Mask) -> list[Mask]:
    """Group the `chosen` tests by the file in their ids, for failures of which nothing else is known."""
    files: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(tests), bool))
    for test in np.flatnonzero(chosen).tolist():
        file, colons, _ = tests[test].id.partition("::")
        files[file if colons or file.endswith(".py") else ""][test] = True
    return list(files.values())


def join_by_edits(failing: Coverage, groups: list[Mask], edited: Mask) -> list[Mask]:
    """Join the groups that ran just the same edits: one edit to code that much depends on breaks tests all over."""
    joined: dict[bytes | int, Mask] = {}
    for number, group in enumerate(groups):
        shared = edited & _run_by_all(failing, group)
        key = shared.tobytes() if shared.any() else number
        joined[key] = joined[key] | group if key in joined else group
    return largest_first(joined.values())


def join_by_errors(groups: list[Mask], recording: RunSpectrum) -> list[Mask]:
    """Put all the tests that ended in one error together, with the rest of each group that they make up most of."""
    numbers = np.full(len(recording.results), -1)
    for number, group in enumerate(groups):
        numbers[group] = number
    by_error: defaultdict[Hashable, list[int]] = defaultdict(list)
    for test in np.flatnonzero(numbers >= 0).tolist():
        if error := _error_of(recording.results[test].failure, recording):
            by_error[error].append(test)
    next_number = len(groups)
    for tests in by_error.values():
        touched, with_error = np.unique(numbers[tests], return_counts=True)
        if len(touched) > 1:
            sizes = np.bincount(numbers[numbers >= 0])[touched]
            numbers[np.isin(numbers, touched[2 * with_error > sizes])] = next_number
            numbers[tests] = next_number
            next_number += 1
    return [numbers == number for number in sorted(set(numbers.tolist()) - {-1})]


def largest_first(groups: Iterable[Mask]) -> list[Mask]:
    return sorted(groups, key=lambda group: -int(group.sum()))


def _most_typical(failing: Coverage, tests: Mask, weights: Values, totals: Values) -> int:
    """Find the test that has most in common with the others, so that groups do not depend on tests' names."""
    divisors = np.where(tests, totals, 1)
    in_common = failing.test_sums(weights * failing.column_sums(tests / divisors))
    return int(np.argmax(np.where(tests, in_common / divisors**0.5, -1)))


def _run_by_all(failing: Coverage, group: Mask) -> Mask:
    complete: Mask = failing.only(group).counts() == group.sum()
    return complete


def _join_by_shared_statement(failing: Coverage, groups: list[Mask], passed: Values, total_passed: int) -> list[Mask]:
    """Join groups if one statement explains them nearly as well as their own best ones do.

    A fault in a helper with many callers otherwise looks like many causes.
    """
    explains = np.array([_run_by_all(failing, group) for group in groups])  # groups × columns
    costs = np.log1p(passed)  # a statement is a worse explanation for every passing test that ran it
    own_costs = np.where(explains, costs, costs.max()).min(axis=1)
    explained = explains.sum(axis=0)
    mean_own_costs = own_costs @ explains / np.maximum(explained, 1)
    savings = CAUSE_COST * (explained - 1) - costs + mean_own_costs
    savings[(explained < 2) | (passed > MAX_PASSING_SHARE * total_passed)] = -1
    if savings.max() < 0:
        return groups
    together = explains[:, np.argmax(savings)]
    union = np.any(list(compress(groups, together)), axis=0)
    return [union, *compress(groups, ~together)]


def _error_of(failure: Failure | None, recording: RunSpectrum) -> Hashable:
    """What two failures must share to be one error. None where a test's own check failed, which any fault can cause."""
    if failure is None or not failure.exception:
        return None
    if not failure.frames and failure.test_line and failure.exception in FAILED_CHECKS:
        return None
    message = INCIDENTAL.sub("", first_line(failure.message))
    if not failure.frames:
        return failure.exception, message
    frame = failure.frames[0]
    statement = recording.files[frame.file].at(frame.line) if frame.file in recording.files else None
    # A line that crashes does so for one reason, whatever the values. A `raise` reports many different problems.
    crashed = statement is not None and not isinstance(statement.node, ast.Raise | ast.Assert)
    return failure.exception, frame, "" if crashed else message
