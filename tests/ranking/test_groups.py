from sbfl_fed import spectrum_from_lines
from sbfl_fed.ranking.contrast import Contrast

ENTRY, HELPER = 0, 1


def sizes(failing_rows, passing_rows):
    covered = {str(test): [("a.py", line) for line in row] for test, row in enumerate([*failing_rows, *passing_rows])}
    causes = Contrast(spectrum_from_lines(covered, list(covered)[: len(failing_rows)])).groups()
    return [int(group.sum()) for group in causes]


PASSING = [[ENTRY]] * 200 + [[ENTRY, HELPER]] * 10


def test_many_callers_of_one_rarely_passing_helper_are_one_cause():
    assert sizes([[ENTRY, HELPER, caller] for caller in range(10, 40)], PASSING) == [30]


def test_two_bugs_behind_one_helper_stay_apart():
    assert sizes([[ENTRY, HELPER, 10]] * 40 + [[ENTRY, HELPER, 11]], PASSING) == [40, 1]


def test_failures_that_share_only_what_every_test_runs_stay_apart():
    assert sizes([[ENTRY, own] for own in range(10, 18)], PASSING[:5]) == [1] * 8


def test_a_failure_that_ran_nothing_is_a_group_of_its_own():
    assert sizes([[], [ENTRY, 10]], PASSING) == [1, 1]
