"""Chooses the tests to trace: a failing one that is typical of its group, and the passing one most like it."""

import numpy as np

from sbfl_fed.results import Group
from sbfl_fed.runs.run import Result
from sbfl_fed.spectra.of_run import RunSpectrum

LEADERS = 3
REACHES_LEADER = 0.25  # added to a test's likeness, which is at most 1, since its values can then be shown


def choose_tests(recorded: RunSpectrum, group: Group, usable: set[str]) -> tuple[Result, Result | None] | None:
    """The shortest failing test that runs most of the top suspects, and its nearest passing test by coverage."""
    coverage, results = recorded.spectrum.coverage, recorded.results
    places = {suspect.place for suspect in group.suspects.top(LEADERS)}
    leaders = np.array([place in places for place in recorded.spectrum.places], float)
    leaders_run = coverage.test_sums(leaders)
    members = {test.id for test in group.tests}
    failing = [at for at, result in enumerate(results) if result.id in members and result.node_id in usable]
    if not failing:
        return None
    chosen = min(failing, key=lambda at: (-leaders_run[at], len(results[at].row)))

    passed = np.array([result.outcome == "passed" for result in results])
    rarity = 1 / np.sqrt(1 + coverage.only(passed).counts())
    own = rarity * coverage.columns_of(chosen)
    # The spectrum has only what failing tests ran, so a test's whole size is judged by its row.
    sizes = np.array([len(result.row) for result in results]) + 1
    likeness = coverage.test_sums(own) / max(own.sum(), 1e-9) * np.sqrt(np.minimum(sizes[chosen] / sizes, 1))
    likeness += REACHES_LEADER * leaders_run / LEADERS
    nearest = int(np.argmax(likeness * passed))
    return results[chosen], results[nearest] if passed[nearest] and likeness[nearest] else None
