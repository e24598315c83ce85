"""The JSON report: each cause, and every statement that a failing test ran. report.schema.json describes it."""

import json
from typing import Any

from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.phrases import Totals, coverage_phrase, totals
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Group, Lead, Proposal, RankedTest, Ranking, Region, Suspect, Trace, Value

FORMAT = 1
GROUP_STATEMENTS = 20
GROUP_FUNCTIONS = 10

Fields = dict[str, Any]


def render(ranking: Ranking, options: Options) -> str:
    tally, counted = ranking.tally, totals(ranking)
    report = {
        "format": FORMAT,
        "formula": ranking.formula,
        "tests": {"failed": tally.failed, "passed": tally.passed, "ignored": tally.ignored},
        "reused": tally.reused,
        "notes": list(ranking.notes),
        "baseline": ranking.baseline or None,
        "reran": ranking.reran,
        "failures": [failure_fields(test) for test in ranking.tests if test.failed],
        "statements": [statement_fields(suspect, counted) for suspect in ranking.suspects],
        "functions": [_function_fields(region) for region in ranking.suspects.functions()],
        "files": [_file_fields(region) for region in ranking.suspects.files()],
        "groups": [_group_fields(group, counted, options.viewpoint) for group in ranking.groups],
        "edits": [hunk._asdict() for hunk in ranking.hunks],
        "leads": [lead_fields(lead) for lead in ranking.leads],
    }
    return json.dumps(report, allow_nan=False) + "\n"


def _group_fields(group: Group, counted: Totals, viewpoint: Viewpoint) -> Fields:
    counted = counted.of(group)
    fields = {
        "tests": [test.id for test in group.tests],
        "statements": [statement_fields(suspect, counted) for suspect in group.suspects.top(GROUP_STATEMENTS)],
        "functions": [_function_fields(region) for region in group.suspects.functions(GROUP_FUNCTIONS)],
        "changes": [change._asdict() for change in group.changes],
        "cause": cause_fields(group, viewpoint),
        "elsewhere": group.elsewhere,
        "weak": group.weak or None,
    }
    if group.trace:
        fields["trace"] = trace_fields(group.trace)
    if group.proposal:
        fields["proposal"] = proposal_fields(group.proposal)
    return fields


def cause_fields(group: Group, viewpoint: Viewpoint) -> Fields:
    cause = group.cause
    return {
        "kind": cause.kind,
        "verified": cause.verified,
        "summary": cause.summary,
        "files": cause.files,
        "names": cause.names,
        "after": cause.after,
        "patch": cause.patch,
        "rerun": viewpoint.rerun_command(group) or None,
        "undo": viewpoint.apply_command(cause.patch_file) or None,
    }


def proposal_fields(proposal: Proposal) -> Fields:
    return {name: getattr(proposal, name) for name in ("explanation", "patch", "verified", "check")}


def trace_fields(trace: Trace) -> Fields:
    return {
        "test": trace.test,
        "passing_test": trace.passing_test or None,
        "values": [value_fields(value) for value in trace.values],
        "chain": [value_fields(value) for value in trace.chain],
        "parting": trace.parting._asdict() if trace.parting else None,
    }


def value_fields(value: Value) -> Fields:
    return value.place._asdict() | {name: getattr(value, name) for name in ("expression", "failing", "passing")}


def failure_fields(test: RankedTest) -> Fields:
    fields = {"test": test.id, "message": test.message}
    return fields | {"parent": test.parent} if test.parent else fields


def statement_fields(suspect: Suspect, counted: Totals) -> Fields:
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
        "reasons": [*suspect.reasons, coverage_phrase(suspect, counted)],
    }


def _function_fields(region: Region) -> Fields:
    return {name: getattr(region, name) for name in ("rank", "file", "line", "function", "score", "probability")}


def _file_fields(region: Region) -> Fields:
    return {name: getattr(region, name) for name in ("rank", "file", "score", "probability")}


def lead_fields(lead: Lead) -> Fields:
    return {
        "file": lead.place.file,
        "line": lead.place.line,
        "before": lead.before,
        "after": lead.after,
        "cured": list(lead.cured),
        "still_passing": list(lead.still_passing),
        "not_rerun": lead.not_rerun,
    }
