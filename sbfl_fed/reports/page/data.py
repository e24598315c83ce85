"""A ranking as the page's scripts read it: in columns, with each repeated text stored once."""

import zlib
from base64 import b64encode
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from sbfl_fed.reports.phrases import GREEN, LEAD_TITLE, lead_diff, lead_evidence, rerun_command
from sbfl_fed.results import Matrix, Place, RankedTest, Ranking, Region, Suspect, Suspects
from sbfl_fed.wording import printable, shorten

GROUP_ROWS = 2000  # the view of all failures lists every statement
WITH_SIGNALS = 200
MAX_LINE = 1000

Item = TypeVar("Item", bound=Hashable)


class Numbering(dict[Item, int], Generic[Item]):
    def __missing__(self, item: Item) -> int:
        self[item] = number = len(self)
        return number


def page_data(ranking: Ranking) -> dict[str, Any]:
    everything = list(ranking.suspects)
    places = {suspect.place: position for position, suspect in enumerate(everything)}
    failing = {test: number for number, test in enumerate(ranking.tests) if test.failed}
    files, texts, reasons = Numbering[str](), Numbering[str](), Numbering[tuple[str, ...]]()

    def view(suspects: Suspects, shown: Sequence[Suspect], tests: Sequence[int]) -> dict[str, Any]:
        signals = [
            [[texts[each.text or each.signal], _rounded(each.factor)] for each in suspects.contributions(suspect)]
            for suspect in shown[:WITH_SIGNALS]
        ]
        return {
            "tests": tests,
            "total": len(suspects),
            "place": [places[suspect.place] for suspect in shown],
            "rank": [suspect.rank for suspect in shown],
            "value": [_rounded(each.score if each.probability is None else each.probability) for each in shown],
            "failed": [suspect.failed for suspect in shown],
            "passed": [suspect.passed for suspect in shown],
            "reasons": [reasons[suspect.reasons] for suspect in shown],
            "signals": signals,
            "calibrated": any(suspect.probability is not None for suspect in shown[:1]),
            "functions": _regions(suspects.functions()[: len(shown)], places),
            "files": _regions(suspects.files()[: len(shown)], places),
        }

    failed = [number for number, test in enumerate(ranking.tests) if test.failed]
    views = [view(ranking.suspects, everything, failed)]
    if len(ranking.groups) > 1:
        views += [view(g.suspects, g.suspects.top(GROUP_ROWS), [failing[t] for t in g.tests]) for g in ranking.groups]
    located = {
        "file": [files[suspect.place.file] for suspect in everything],
        "line": [suspect.place.line for suspect in everything],
        "end": [suspect.place.end_line for suspect in everything],
        "function": [texts[suspect.place.function] for suspect in everything],
        "column": [suspect.column for suspect in everything],
    }
    reason_lists = [[texts[reason] for reason in listed] for listed in reasons]
    return {
        "formula": ranking.formula,
        "tally": ranking.tally._asdict(),
        "notes": [printable(note) for note in ranking.notes],
        "green": GREEN,
        "files": [{"name": printable(file), "lines": _shown(ranking.source_lines(file))} for file in files],
        "places": located,
        "views": views,
        "reasons": reason_lists,
        "texts": [printable(text) for text in texts],
        "tests": [shorten(test.id, MAX_LINE) for test in ranking.tests],
        "failures": {number: _failure(ranking.tests[number]) for number in failed},
        "leads": [
            {"place": places[suspect.place], "title": LEAD_TITLE, "diff": _shown(lead_diff(lead))}
            | {"evidence": lead_evidence(lead)}
            for lead in ranking.leads
            if (suspect := ranking.suspects.find(lead.place.file, lead.place.line))
        ],
        "matrix": _packed(ranking.matrix) if ranking.matrix else [],
    }


def _rounded(value: float) -> float:
    return float(f"{value:.8g}")


def _shown(lines: Sequence[str]) -> list[str]:
    return [shorten(line, MAX_LINE) for line in lines]


def _regions(regions: Sequence[Region], places: dict[Place, int]) -> dict[str, list[Any]]:
    return {
        "place": [places[region.best] for region in regions],
        "rank": [region.rank for region in regions],
        "value": [_rounded(region.score) for region in regions],
    }


def _failure(test: RankedTest) -> dict[str, str]:
    return {"message": "\n".join(_shown(test.message.strip().split("\n"))), "command": rerun_command([test])}


def _packed(matrix: Matrix) -> list[str]:
    """Each array as deflated 32-bit differences, which are nearly all small."""
    arrays = matrix.entry_tests, matrix.entry_patterns, matrix.member_patterns, matrix.member_columns
    steps = (np.diff(array.astype(np.int32), prepend=np.int32(0)).astype("<i4") for array in arrays)
    return [b64encode(zlib.compress(each.tobytes(), 4)).decode() for each in steps]
