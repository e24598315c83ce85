"""Causes, suspects, leads and a model's answers as messages pinned to lines, which is what code hosts show."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from sbfl_fed.reports import phrases
from sbfl_fed.reports.excerpts import as_text, excerpt
from sbfl_fed.reports.shortlists import rows_for_each, shortlist
from sbfl_fed.reports.viewpoint import is_pytest_id, pytest_ids
from sbfl_fed.results import Group, Lead, Place, Proposal, Ranking, Suspect
from sbfl_fed.wording import first_few, first_line, shorten

DEFAULT_TOP = 10
MAX_CAUSES = 6  # whose suspects are listed
MAX_LINE = 240
MAX_CHANGES = 8
MAX_PATCH_LINES = 20


class Remark(NamedTuple):
    kind: Literal["suspect", "lead", "cause", "proposal"]
    place: Place | None  # None if not even the failing test has a file
    prominent: bool
    title: str
    lines: list[str]  # each printable and short
    suspect: Suspect | None = None
    patch: str | None = None


def remarks(ranking: Ranking, top: int) -> list[Remark]:
    """Causes, a model's answers and leads; then the best suspect of each cause, the second best, and so on."""
    found = [_of_cause(ranking, group) for group in ranking.groups if _stands_alone(group)]
    found += [_of_proposal(group, group.proposal) for group in ranking.groups if group.proposal]
    found += map(_of_lead, ranking.leads)
    counted, rows = phrases.totals(ranking), rows_for_each(ranking, top, MAX_CAUSES)
    columns = [
        [(entry.best, number) for entry in shortlist(group, "statement", rows).entries]
        for number, group in enumerate(ranking.groups[:MAX_CAUSES])
    ]
    seen = set()
    for row in zip_longest(*columns):
        for suspect, number in filter(None, row):
            if suspect.column not in seen:
                seen.add(suspect.column)
                found.append(_of_suspect(ranking, number, suspect, counted))
    return found


def _stands_alone(group: Group) -> bool:
    """Whether a cause gets a remark of its own. Otherwise its best suspect tells of it."""
    return group.cause.verified or group.cause.kind not in ("edit", "code") or not group.suspects


def _of_cause(ranking: Ranking, group: Group) -> Remark:
    cause = group.cause
    verdict = phrases.verdict(group)
    title = verdict[0].upper() + verdict[1:]
    lines = [f"{title}.", *_account(ranking, group), phrases.if_intended(group), *_failure(group, 0)]
    if cause.patch:
        lines += ["This patch undoes it:", *phrases.first_lines(phrases.patch_lines(cause.patch), MAX_PATCH_LINES)]
    is_known = cause.kind != "unknown"
    return Remark("cause", _place_of(group), is_known, shorten(title, MAX_LINE), _short(lines), patch=cause.patch)


def _place_of(group: Group) -> Place | None:
    """Where a cause is pinned: on its first edit, else on its first file, else on the first failing test's file."""
    if group.cause.hunks:
        file, line, _, added = group.cause.hunks[0]
        return Place(file, line, line + max(len(added) - 1, 0), "")
    test_files = [test.partition("::")[0] for test in pytest_ids(group.tests[:1]) if is_pytest_id(test)]
    return next((Place(file, 1, 1, "") for file in [*group.cause.files, *test_files]), None)


def _account(ranking: Ranking, group: Group) -> Iterator[str]:
    if phrases.has_news(ranking, group) or not group.suspects:
        yield group.cause.summary
    if group.changes:
        changes = first_few(list(map(phrases.change_phrase, group.changes)), MAX_CHANGES)
        yield f"{phrases.changes_title(ranking, group)}: {changes}."
    if group.elsewhere is not None and not group.cause.verified:
        yield f"{phrases.ELSEWHERE}: {phrases.percentage(group.elsewhere)}."
    yield group.weak


def _failure(group: Group, position: int) -> list[str]:
    test, others = group.tests[position], len(group.tests) - 1
    return [f"Failing: {test.id}" + (f" and {others:,} more" if others else ""), first_line(test.message)]


def _of_suspect(ranking: Ranking, number: int, suspect: Suspect, counted: phrases.Totals) -> Remark:
    group, causes = ranking.groups[number], len(ranking.groups)
    title = phrases.standing(suspect) + (f" (cause {number + 1} of {causes})" if causes > 1 else "")
    position = 0
    if suspect.failed < len(group.tests):
        ran = {ranking.tests[test].id for test in ranking.tests_of(suspect.column)}
        position = next((position for position, test in enumerate(group.tests) if test.id in ran), 0)
    lines = [
        f"{title}: {phrases.coverage_phrase(suspect, counted.of(group))}.",
        *(f"Evidence: {reason}." for reason in suspect.reasons),
        *_failure(group, position),
    ]
    rows = excerpt(ranking, [suspect.place])
    if any(row.sign in "+-" for row in rows):
        lines += as_text(rows)
    is_headline = suspect.rank == 1 and not _stands_alone(group)
    if is_headline:
        lines += _account(ranking, group)
    return Remark("suspect", suspect.place, is_headline, title, _short(lines), suspect)


def _of_proposal(group: Group, proposal: Proposal) -> Remark:
    title = phrases.proposal_title(proposal)
    lines = [f"{title}.", proposal.check, f"The model wrote: {' '.join(proposal.explanation.split())}"]
    if proposal.patch:
        lines += phrases.first_lines(phrases.patch_lines(proposal.patch), MAX_PATCH_LINES)
    place = next((suspect.place for suspect in group.suspects.top(1)), None) or _place_of(group)
    return Remark("proposal", place, proposal.verified, title, _short(lines), patch=proposal.patch)


def _of_lead(lead: Lead) -> Remark:
    title = phrases.LEAD_TITLE
    diff = phrases.first_lines(phrases.lead_diff(lead), MAX_PATCH_LINES)
    return Remark("lead", lead.place, True, title, _short([f"{title}. {phrases.lead_evidence(lead)}", *diff]))


def _short(lines: list[str]) -> list[str]:
    return [shorten(line, MAX_LINE) for line in lines if line]
