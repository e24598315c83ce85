"""The JSON report: every statement that a failing test ran, best first. report.schema.json describes it."""

import json
from typing import Any

from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.phrases import coverage_phrase
from sbfl_fed.results import Lead, Ranking, Region, Suspect, Tally

FORMAT = 1
GROUP_STATEMENTS = 20


def render(ranking: Ranking, options: Options) -> str:
    tally = ranking.tally
    report = {
        "format": FORMAT,
        "formula": ranking.formula,
        "tests": {"failed": tally.failed, "passed": tally.passed, "ignored": tally.ignored},
        "reused": tally.reused,
        "notes": list(ranking.notes),
        "failures": [{"test": test.id, "message": test.message} for test in ranking.tests if test.failed],
        "statements": [_statement(suspect, tally) for suspect in ranking.suspects],
        "functions": [_function(region) for region in ranking.suspects.functions()],
        "files": [
            {"rank": region.rank, "file": region.file, "score": region.score} for region in ranking.suspects.files()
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
        "leads": [_lead(lead) for lead in ranking.leads],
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


def _function(region: Region) -> dict[str, Any]:
    return {name: getattr(region, name) for name in ("rank", "file", "line", "function", "score")}


def _lead(lead: Lead) -> dict[str, Any]:
    return {
        "file": lead.place.file,
        "line": lead.place.line,
        "before": lead.before,
        "after": lead.after,
        "cured": list(lead.cured),
        "still_passing": list(lead.still_passing),
        "not_rerun": lead.not_rerun,
    }
