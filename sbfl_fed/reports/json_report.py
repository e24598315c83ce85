"""The JSON report: every statement that a failing test ran, best first."""

import json
from typing import Any

from sbfl_fed.reports.phrases import coverage_phrase
from sbfl_fed.results import Ranking, Suspect, Tally

FORMAT = 1
GROUP_STATEMENTS = 20


def render(ranking: Ranking) -> str:
    tally = ranking.tally
    report = {
        "format": FORMAT,
        "formula": ranking.formula,
        "tests": {"failed": tally.failed, "passed": tally.passed, "ignored": tally.ignored},
        "reused": tally.reused,
        "notes": list(ranking.notes),
        "statements": [_statement(suspect, tally) for suspect in ranking.suspects],
        "functions": [
            {"rank": region.rank, "file": region.file, "line": region.line, "function": region.function}
            | {"score": region.score}
            for region in ranking.suspects.functions()
        ],
        "groups": [
            {
                "tests": [test.id for test in group.tests],
                "statements": [
                    _statement(suspect, tally._replace(failed=len(group.tests)))
                    for suspect in group.suspects.top(GROUP_STATEMENTS)
                ],
            }
            for group in ranking.groups
        ],
    }
    return json.dumps(report, allow_nan=False) + "\n"


def _statement(suspect: Suspect, tally: Tally) -> dict[str, Any]:
    place = suspect.place
    return {
        "rank": suspect.rank,
        "file": place.file,
        "line": place.line,
        "end_line": place.end_line,
        "function": place.function,
        "score": suspect.score,
        "probability": suspect.probability,
        "failed": suspect.failed,
        "passed": suspect.passed,
        "reasons": [*suspect.reasons, coverage_phrase(suspect, tally)],
    }
