import numpy as np

from sbfl_fed.ranking.groups import group_failures
from sbfl_fed.spectra.spectrum import Coverage

ENTRY, HELPER = 0, 1


def sizes(failing_rows, passing_rows):
    coverage = Coverage.from_rows([*failing_rows, *passing_rows], 100)
    failing = np.arange(coverage.test_count) < len(failing_rows)
    groups = group_failures(coverage.only(failing), failing, coverage.only(~failing).counts())
    return [int(group.sum()) for group in groups]


PASSING = [[ENTRY]] * 200 + [[ENTRY, HELPER]] * 10


def test_many_callers_of_one_rarely_passing_helper_are_one_cause():
    assert sizes([[ENTRY, HELPER, caller] for caller in range(10, 40)], PASSING) == [30]


def test_two_bugs_behind_one_helper_stay_apart():
    assert sizes([[ENTRY, HELPER, 10]] * 40 + [[ENTRY, HELPER, 11]], PASSING) == [40, 1]


def test_failures_that_share_only_what_every_test_runs_stay_apart():
    assert sizes([[ENTRY, own] for own in range(10, 18)], PASSING[:5]) == [1] * 8


def test_a_failure_that_ran_nothing_is_in_no_group():
    assert sizes([[], [ENTRY, 10]], PASSING) == [1]
