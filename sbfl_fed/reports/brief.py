"""The `brief` report: the verdict as JSON of bounded size, for scripts and coding agents."""

import json
from typing import NamedTuple

from sbfl_fed.reports import json_report
from sbfl_fed.reports.excerpts import as_text, excerpt
from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.json_report import Fields
from sbfl_fed.reports.phrases import leads_of
from sbfl_fed.reports.shortlists import shortlist, statement_entry
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Group, Ranking

MAX_BYTES = 20_000
RESERVED_BYTES = 6_000  # kept for the detail of the largest causes, however many others there are
MAX_NOTES, MAX_NOTE_BYTES = 5, 400
MAX_LINE_BYTES = 200


class Detail(NamedTuple):
    """How much is said of one cause."""

    items: int  # in each list
    suspects: int
    context: int  # lines above each suspect
    text_bytes: int
    patch_bytes: int


DETAILS = (Detail(10, 5, 2, 800, 8_000), Detail(5, 3, 1, 400, 2_000), Detail(2, 1, 0, 200, 600))


def render(ranking: Ranking, options: Options) -> str:
    """Start with as many causes as fit in the least detail, then spend the room that is left, largest cause first."""
    causes: list[Fields] = []
    report = {
        "format": json_report.FORMAT,
        "causes": causes,
        "omitted_causes": len(ranking.groups),
        "reran": ranking.reran,
        "next": None if ranking.reran or not ranking.groups else options.viewpoint.why_command() or None,
        "notes": [_cut(note, MAX_NOTE_BYTES) for note in ranking.notes[:MAX_NOTES]],
    }
    room = MAX_BYTES - _size(report)
    for group in ranking.groups:
        cause = _cause(ranking, group, DETAILS[-1], options.viewpoint)
        if _size(cause) > room - (RESERVED_BYTES if causes else 0):
            break
        causes.append(cause)
        room -= _size(cause)
    for position, group in enumerate(ranking.groups[: len(causes)]):
        room += _size(causes[position])
        fuller = (_cause(ranking, group, detail, options.viewpoint) for detail in DETAILS[:-1])
        causes[position] = next((cause for cause in fuller if _size(cause) <= room), causes[position])
        room -= _size(causes[position])
    report["omitted_causes"] = len(ranking.groups) - len(causes)
    return json.dumps(report, allow_nan=False) + "\n"


def _cause(ranking: Ranking, group: Group, detail: Detail, viewpoint: Viewpoint) -> Fields:
    """One entry of `causes`. Prose is cut to fit. A patch or a command is whole or null, since half of one is wrong."""
    cause, items, limit = group.cause, detail.items, detail.text_bytes
    fields = json_report.cause_fields(group, viewpoint) | {
        "summary": _cut(cause.summary, limit),
        "files": cause.files[:items],
        "names": cause.names[:items],
        "after": cause.after[:items],
        "patch": _whole_or_none(cause.patch, detail.patch_bytes),
        "rerun": _whole_or_none(viewpoint.rerun_command(group, items), 5 * limit),
        "tests": [_cut(test.id, 2 * limit) for test in group.tests[:items]],
        "test_count": len(group.tests),
        "message": _cut(group.tests[0].message, limit),
        "changes": [change._asdict() for change in group.changes[:items]],
        "change_count": len(group.changes),
        "elsewhere": _rounded(group.elsewhere),
        "weak": group.weak or None,
        "suspects": _suspects(ranking, group, detail),
    }
    if group.trace and detail is not DETAILS[-1]:
        trace = group.trace._replace(values=group.trace.values[:items], chain=group.trace.chain[:items])
        fields["trace"] = json_report.trace_fields(trace)
    if proposal := group.proposal:
        fields["proposal"] = json_report.proposal_fields(proposal) | {
            "explanation": _cut(proposal.explanation, limit),
            "patch": _whole_or_none(proposal.patch, detail.patch_bytes),
            "check": _cut(proposal.check, limit),
        }
    if leads := leads_of(ranking, group)[: detail.suspects]:
        fields["leads"] = [
            {"file": place.file, "line": place.line, "before": _cut(before, limit), "after": _cut(after, limit)}
            for place, before, after, *_ in leads
        ]
    return fields


def _suspects(ranking: Ranking, group: Group, detail: Detail) -> list[Fields]:
    """The likeliest functions, each at its best statement. For a proved edit, the statements that it wrote."""
    entries = shortlist(group, "function", detail.suspects).entries
    if group.cause.verified and group.cause.kind == "edit":
        edited = [each for each in group.suspects.top(detail.suspects) if each.place.file in group.cause.files]
        entries = [statement_entry(suspect) for suspect in edited[: max(len(group.cause.hunks), 1)]]
    suspects = []
    for entry in entries:
        place = entry.best.place
        rows = excerpt(ranking, entry.places if detail.context else [place], before=detail.context)
        suspects.append(
            {
                "file": place.file,
                "line": place.line,
                "function": _cut(place.function, MAX_LINE_BYTES),
                "probability": _rounded(entry.probability),
                "source": "\n".join(_cut(line, MAX_LINE_BYTES) for line in as_text(rows)),
                "reasons": [_cut(reason, MAX_LINE_BYTES) for reason in entry.best.reasons[: detail.context]],
            }
        )
    return suspects


def _size(value: object) -> int:
    """The bytes that a value takes as an item of a JSON list."""
    return len(json.dumps(value)) + len(", ")


def _cut(text: str, limit: int) -> str:
    """Shorten `text` to about `limit` bytes of JSON, in which one character can take twelve."""
    kept = text[:limit]
    while (size := len(json.dumps(kept)) - len('""')) > limit:
        kept = kept[: len(kept) * limit // size]
    return text if kept == text else kept + "…"


def _whole_or_none(text: str | None, limit: int) -> str | None:
    return text if text and _size(text) <= limit else None


def _rounded(chance: float | None) -> float | None:
    return None if chance is None else round(chance, 3)
