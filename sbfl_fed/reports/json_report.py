"""The JSON report: every statement that a failing test ran, best first. report.schema.json describes it."""

import json
import shlex
from typing import Any

from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.phrases import coverage_phrase
from sbfl_fed.results import Group, Lead, Ranking, Region, Suspect, Tally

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
        "groups": [_group(group, tally) for group in ranking.groups],
        "leads": [_lead(lead) for lead in ranking.leads],
    }
    return json.dumps(report, allow_nan=False) + "\n"


def _group(group: Group, tally: Tally) -> dict[str, Any]:
    own_tally, cause, proposal = tally._replace(failed=len(group.tests)), group.cause, group.proposal
    fields = {
        "tests": [test.id for test in group.tests],
        "statements": [_statement(suspect, own_tally) for suspect in group.suspects.top(GROUP_STATEMENTS)],
        "changes": [change._asdict() for change in group.changes],
        "cause": {
            **{name: getattr(cause, name) for name in ("kind", "verified", "summary", "files", "names", "after")},
            "patch": cause.patch,
            "rerun": shlex.join(["pytest", *(cause.rerun or [test.parent or test.id for test in group.tests[:10]])]),
        },
        "elsewhere": group.elsewhere,
    }
    return fields | {"proposal": proposal._asdict()} if proposal else fields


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
