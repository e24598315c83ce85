"""Suspects and leads as messages pinned to lines, which is what code hosts show."""

from itertools import zip_longest
from typing import Literal, NamedTuple

from sbfl_fed.reports.phrases import LEAD_TITLE, coverage_phrase, lead_diff, lead_evidence, standing
from sbfl_fed.reports.shortlists import Shortlist, shortlists
from sbfl_fed.results import Lead, Place, Ranking, Suspect
from sbfl_fed.wording import first_line, shorten

MAX_LINE = 240
MAX_LINES = 12


class Finding(NamedTuple):
    kind: Literal["suspect", "lead"]
    place: Place
    prominent: bool
    title: str
    lines: list[str]  # each printable and short
    suspect: Suspect | None = None


def findings(ranking: Ranking, top: int) -> list[Finding]:
    """Leads, then the best suspect of each cause, then the second best, and so on. A statement appears once."""
    columns = [[(suspect, each) for suspect in each.suspects] for each in shortlists(ranking, top)]
    suspects: dict[int, Finding] = {}
    for suspect, shortlist in (entry for row in zip_longest(*columns) for entry in row if entry):
        if suspect.column not in suspects:
            suspects[suspect.column] = _of_suspect(suspect, shortlist, ranking)
    return [*map(_of_lead, ranking.leads), *suspects.values()]


def _of_suspect(suspect: Suspect, shortlist: Shortlist, ranking: Ranking) -> Finding:
    title = standing(suspect) + (f" ({shortlist.title.lower()})" if shortlist.title else "")
    ran = (
        {ranking.tests[test].id for test in ranking.tests_of(suspect.column)} if _is_partial(suspect, shortlist) else ()
    )
    failure = next((test for test in shortlist.tests if test.id in ran), shortlist.tests[0])
    lines = [
        f"{title}: {coverage_phrase(suspect, shortlist.tally)}.",
        *(f"Evidence: {reason}." for reason in suspect.reasons),
        f"Failing: {failure.id}",
        first_line(failure.message),
    ]
    return Finding("suspect", suspect.place, suspect.rank == 1, title, _short(lines), suspect)


def _is_partial(suspect: Suspect, shortlist: Shortlist) -> bool:
    return suspect.failed < len(shortlist.tests)


def _of_lead(lead: Lead) -> Finding:
    return Finding(
        "lead", lead.place, True, LEAD_TITLE, _short([f"{LEAD_TITLE}. {lead_evidence(lead)}", *lead_diff(lead)])
    )


def _short(lines: list[str]) -> list[str]:
    return [shorten(line, MAX_LINE) for line in lines[:MAX_LINES] if line]
