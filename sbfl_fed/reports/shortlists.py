"""The few suspects that the short formats show for each cause."""

from typing import NamedTuple

from sbfl_fed.results import Group, Place, Ranking, Region, Suspect
from sbfl_fed.wording import plural

MIN_ROWS = 3  # for each cause, when several share the rows
MAX_MARKED = 3
MAX_COUNTED_TIES = 100  # counting tied functions means building each of them
MIN_MARKED_SHARE = 0.2  # of the score of a function's best statement, for another to be marked beside it


class Entry(NamedTuple):
    """A ranked statement, function or file."""

    rank: int
    tied: bool
    score: float
    probability: float | None
    marked: tuple[Suspect, ...]  # its most suspect statements, best first

    @property
    def best(self) -> Suspect:
        return self.marked[0]

    @property
    def places(self) -> list[Place]:
        return [suspect.place for suspect in self.marked]


class Shortlist(NamedTuple):
    entries: list[Entry]
    hidden_ties: str = ""  # a line that says how many more tie with the last entry, if any do


def shortlist(group: Group, by: str, rows: int) -> Shortlist:
    """A group's best statements, functions or files. None is listed once reruns have proved the cause."""
    if group.cause.verified or not rows or not group.suspects:
        return Shortlist([])
    if by == "statement":
        best = group.suspects.top(rows)
        hidden = group.suspects.tie_size(best[-1]) - sum(suspect.rank == best[-1].rank for suspect in best)
        return Shortlist(
            [statement_entry(suspect) for suspect in best],
            _tie_line(plural(hidden, "more statement"), best[-1].rank) if hidden else "",
        )
    list_regions = group.suspects.functions if by == "function" else group.suspects.files
    regions = list_regions(rows)
    entries, last = [_region_entry(region) for region in regions], regions[-1]
    following = list_regions(rows + MAX_COUNTED_TIES)[rows:] if last.tied else []
    hidden = sum(region.rank == last.rank for region in following)
    if not hidden:
        return Shortlist(entries)
    more = plural(hidden, f"more {by}")
    return Shortlist(entries, _tie_line(f"at least {more}" if hidden == MAX_COUNTED_TIES else more, last.rank))


def _tie_line(more: str, rank: int) -> str:
    return f"… and {more} tied at rank {rank:,}"


def rows_for_each(ranking: Ranking, top: int, causes_shown: int) -> int:
    """Share `top` rows among the causes."""
    causes = max(min(len(ranking.groups), causes_shown), 1)
    return min(top, max(top // causes, MIN_ROWS))


def statement_entry(suspect: Suspect) -> Entry:
    return Entry(suspect.rank, suspect.tied, suspect.score, suspect.probability, (suspect,))


def _region_entry(region: Region) -> Entry:
    best, *others = region.suspects[:MAX_MARKED]
    close = [suspect for suspect in others if suspect.score >= MIN_MARKED_SHARE * best.score]
    return Entry(region.rank, region.tied, region.score, region.probability, (best, *close))
