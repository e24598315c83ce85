"""A ranking as the page's scripts read it: in columns, with each repeated text stored once."""

import zlib
from base64 import b64encode
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from sbfl_fed.reports import phrases
from sbfl_fed.reports.excerpts import edit_excerpt
from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.viewpoint import Viewpoint, is_pytest_id, shell_command, shell_word
from sbfl_fed.results import Group, Hunk, Matrix, Place, Proposal, RankedTest, Ranking, Region, Suspects, Trace, Value
from sbfl_fed.wording import printable, shorten

GROUP_ROWS = 2000  # the view of all failures lists every statement
WITH_SIGNALS = 200
LARGE_GROUPS = 12  # the others get a tenth of those rows and signals
MAX_EDITS = 20
MAX_LINE = 1000
MAX_MODEL_TEXT = 5000

Item = TypeVar("Item", bound=Hashable)
Fields = dict[str, Any]


class Numbering(dict[Item, int], Generic[Item]):
    """Gives each new item the next number."""

    def __missing__(self, item: Item) -> int:
        self[item] = number = len(self)
        return number


def page_data(ranking: Ranking, options: Options) -> Fields:
    """Gather everything that the HTML page shows, as JSON."""
    tables, viewpoint = _Tables(ranking), options.viewpoint
    views = tables.views(viewpoint)
    leads = [
        {
            "place": tables.place_number(suspect.place, suspect.column),
            "title": phrases.LEAD_TITLE,
            "diff": _shown(phrases.lead_diff(lead)),
            "evidence": phrases.lead_evidence(lead),
        }
        for lead in ranking.leads
        if (suspect := ranking.suspects.find(lead.place.file, lead.place.line))
    ]
    return {
        "formula": ranking.formula,
        "level": options.by,
        "tally": ranking.tally._asdict(),
        "passing": phrases.totals(ranking).passed,
        "notes": [printable(note) for note in ranking.notes],
        "green": phrases.GREEN,
        "pytest": shell_command(viewpoint.pytest),
        "why": "" if ranking.reran else viewpoint.why_command(),
        "views": views,
        "leads": leads,
        **tables.fields(),  # only now, since the views and leads above have filled the tables
        "tests": [shorten(test.id, MAX_LINE) for test in ranking.tests],
        "failures": {number: _failure(test, viewpoint) for number, test in enumerate(ranking.tests) if test.failed},
        "matrix": _packed(ranking.matrix) if ranking.matrix else [],
    }


class _Tables:
    """Numbers the statements and texts that the views mention."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking
        self._places = Numbering[Place]()
        self._columns: dict[Place, int] = {}
        self._texts = Numbering[str]()
        self._reasons = Numbering[tuple[str, ...]]()

    def place_number(self, place: Place, column: int) -> int:
        self._columns[place] = column
        return self._places[place]

    def views(self, viewpoint: Viewpoint) -> list[Fields]:
        """The ranking for all failures, and then, if they have several causes, for each cause."""
        ranking = self._ranking
        failing = {test.id: number for number, test in enumerate(ranking.tests) if test.failed}
        whole = self._view(ranking.suspects, len(ranking.suspects), WITH_SIGNALS) | {"tests": list(failing.values())}
        if len(ranking.groups) == 1:
            return [whole | {"cause": _cause(ranking, ranking.groups[0], viewpoint)}]
        views = [whole]
        for number, group in enumerate(ranking.groups):
            cut = 1 if number < LARGE_GROUPS else 10
            view = self._view(group.suspects, GROUP_ROWS // cut, WITH_SIGNALS // cut)
            tests = [failing[test.id] for test in group.tests]
            views.append(view | {"tests": tests, "cause": _cause(ranking, group, viewpoint)})
        return views

    def fields(self) -> Fields:
        """The tables themselves. Call this last."""
        files, texts, places = Numbering[str](), self._texts, self._places
        located = {
            "file": [files[place.file] for place in places],
            "line": [place.line for place in places],
            "end": [place.end_line for place in places],
            "function": [texts[place.function] for place in places],
            "functionLine": [place.function_line for place in places],
            "column": [self._columns[place] for place in places],
        }
        reasons = [[texts[reason] for reason in listed] for listed in self._reasons]
        edits: dict[str, list[Hunk]] = {}
        for hunk in self._ranking.hunks:
            edits.setdefault(hunk.file, []).append(hunk)
        return {
            "files": [_file(file, self._ranking.source_lines(file), edits.get(file, ())) for file in files],
            "places": located,
            "reasons": reasons,
            "texts": [printable(text) for text in texts],
        }

    def _view(self, suspects: Suspects, rows: int, with_signals: int) -> Fields:
        shown = suspects.top(rows)
        signals = [
            [[self._texts[each.text or each.signal], _rounded(each.factor)] for each in suspects.contributions(suspect)]
            for suspect in shown[:with_signals]
        ]
        return {
            "total": len(suspects),
            "place": [self.place_number(suspect.place, suspect.column) for suspect in shown],
            "rank": [suspect.rank for suspect in shown],
            "value": [_rounded(each.score if each.probability is None else each.probability) for each in shown],
            "calibrated": bool(shown) and shown[0].probability is not None,
            "failed": [suspect.failed for suspect in shown],
            "passed": [suspect.passed for suspect in shown],
            "reasons": [self._reasons[suspect.reasons] for suspect in shown],
            "signals": signals,
            "functions": self._regions(suspects.functions(rows)),
            "files": self._regions(suspects.files(rows)),
        }

    def _regions(self, regions: Sequence[Region]) -> Fields:
        regions = [region for region in regions if region.best in self._places]
        return {
            "place": [self._places[region.best] for region in regions],
            "rank": [region.rank for region in regions],
            "value": [_rounded(each.score if each.probability is None else each.probability) for each in regions],
            "calibrated": bool(regions) and regions[0].probability is not None,
        }


def _file(name: str, source: Sequence[str], hunks: Sequence[Hunk]) -> Fields:
    edits = [{"line": hunk.line, "removed": _shown(hunk.removed), "added": len(hunk.added)} for hunk in hunks]
    return {"name": printable(name), "lines": _shown(source), "edits": edits if source else []}


def _cause(ranking: Ranking, group: Group, viewpoint: Viewpoint) -> Fields:
    cause, changed = group.cause, {change.name for change in group.changes}
    hunks = cause.hunks or [hunk for hunk in ranking.hunks if hunk.file in changed and not cause.verified]
    has_news = phrases.has_news(ranking, group)
    return {
        "kind": cause.kind,
        "verified": cause.verified,
        "size": phrases.size_phrase(group),
        "verdict": printable(phrases.verdict(group)) if has_news else "",
        "summary": printable(cause.summary) if has_news or not group.suspects else "",
        "weak": printable(group.weak),
        "elsewhere": "" if group.elsewhere is None or cause.verified else _elsewhere(group.elsewhere),
        "changesTitle": printable(phrases.changes_title(ranking, group)),
        "changes": [printable(phrases.change_phrase(change)) for change in group.changes],
        "edits": [_edit(ranking, hunk) for hunk in hunks[:MAX_EDITS]],
        "editCount": len(hunks),
        "ifIntended": phrases.if_intended(group),
        "patch": _patch(cause.patch),
        "undo": viewpoint.apply_command(cause.patch_file),
        "rerun": viewpoint.rerun_command(group),
        "trace": _trace(group.trace) if group.trace else None,
        "proposal": _proposal(group.proposal) if group.proposal else None,
    }


def _elsewhere(chance: float) -> str:
    return f"{phrases.ELSEWHERE}: {phrases.percentage(chance)}"


def _edit(ranking: Ranking, hunk: Hunk) -> Fields:
    rows = [shorten(f"{row.sign} {row.text}", MAX_LINE) for row in edit_excerpt(ranking, hunk)]
    return {"file": printable(hunk.file), "line": hunk.line, "diff": rows}


def _patch(patch: str | None) -> Fields | None:
    """A patch to read, and exactly as it is to be saved."""
    return {"diff": _shown(phrases.patch_lines(patch)), "text": patch} if patch else None


def _trace(trace: Trace) -> Fields:
    return {
        "title": printable(phrases.values_title(trace, Viewpoint())),
        "values": [_value(value) for value in trace.values],
        "chain": [_value(value) for value in trace.chain],
        "parting": {"file": printable(trace.parting.file), "line": trace.parting.line} if trace.parting else None,
    }


def _value(value: Value) -> Fields:
    return {
        "file": printable(value.place.file),
        "line": value.place.line,
        "expression": shorten(value.expression, MAX_LINE),
        "failing": shorten(value.failing, MAX_LINE),
        "passing": None if value.passing is None else shorten(value.passing, MAX_LINE),
    }


def _proposal(proposal: Proposal) -> Fields:
    return {
        "title": phrases.proposal_title(proposal),
        "verified": proposal.verified,
        "explanation": "\n".join(map(printable, proposal.explanation[:MAX_MODEL_TEXT].strip().split("\n"))),
        "check": printable(proposal.check),
        "patch": _patch(proposal.patch),
    }


def _failure(test: RankedTest, viewpoint: Viewpoint) -> dict[str, str]:
    """A failing test's message, and the argument that makes pytest run it."""
    pytest_id = test.parent or test.id
    argument = shell_word(viewpoint.test_argument(pytest_id)) if is_pytest_id(pytest_id) else ""
    return {"message": "\n".join(_shown(test.message.strip().split("\n"))), "argument": printable(argument)}


def _rounded(value: float) -> float:
    return float(f"{value:.8g}")


def _shown(lines: Sequence[str]) -> list[str]:
    return [shorten(line, MAX_LINE) for line in lines]


def _packed(matrix: Matrix) -> list[str]:
    """Each array as deflated 32-bit differences, which are nearly all small."""
    arrays = matrix.entry_tests, matrix.entry_patterns, matrix.member_patterns, matrix.member_columns
    steps = (np.diff(array.astype(np.int32), prepend=np.int32(0)).astype("<i4") for array in arrays)
    return [b64encode(zlib.compress(each.tobytes(), 4)).decode() for each in steps]
