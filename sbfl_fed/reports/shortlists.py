"""The few suspects that the short formats show, for each cause."""

from typing import NamedTuple

from sbfl_fed.results import Group, RankedTest, Ranking, Suspect, Tally

MAX_GROUPS = 6
MIN_GROUP_ROWS = 3


class Shortlist(NamedTuple):
    title: str  # empty where the failures seem to have one cause
    tests: tuple[RankedTest, ...]
    tally: Tally  # counts only these failing tests
    suspects: list[Suspect]
    hidden_ties: int  # statements that tie with the last one shown


def shortlists(ranking: Ranking, top: int) -> list[Shortlist]:
    if len(ranking.groups) < 2:
        whole = Group(tuple(test for test in ranking.tests if test.failed), ranking.suspects)
        return [_shortlist("", whole, ranking.tally, top)]
    groups = ranking.groups[:MAX_GROUPS]
    rows = min(top, max(top // len(groups), MIN_GROUP_ROWS))
    return [
        _shortlist(f"Cause {number} of {len(ranking.groups)}", group, ranking.tally, rows)
        for number, group in enumerate(groups, 1)
    ]


def unlisted_failures(ranking: Ranking) -> int:
    """Failing tests whose group has no shortlist."""
    return sum(len(group.tests) for group in ranking.groups[MAX_GROUPS:])


def _shortlist(title: str, group: Group, tally: Tally, rows: int) -> Shortlist:
    shown = group.suspects.top(rows)
    hidden = group.suspects.tie_size(shown[-1]) - sum(each.rank == shown[-1].rank for each in shown) if shown else 0
    return Shortlist(title, group.tests, tally._replace(failed=len(group.tests)), shown, hidden)
