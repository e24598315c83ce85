"""SARIF 2.1.0, within what GitHub code scanning accepts and shows."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.phrases import LEAD_TITLE
from sbfl_fed.reports.remarks import DEFAULT_TOP, Remark, remarks
from sbfl_fed.results import Place, Ranking
from sbfl_fed.wording import printable

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
MAX_RESULTS = 1000  # GitHub shows 5,000 and takes 10 MB compressed; this many stay far below both
MAX_PATCH = 20_000
WINDOW = 100
RULES = {
    "suspect": (
        "Suspect in a test failure",
        "Failing tests ran this statement, and the evidence ranks it among the likeliest places for their fault.",
        "Read the suspects in rank order. `fedrak explain FILE:LINE` lists a statement's evidence and its tests.",
    ),
    "lead": (
        LEAD_TITLE,
        "A small change to this statement made failing tests pass.",
        "The change shows where the behaviour can be altered. It may not be the right repair: read it first.",
    ),
    "cause": (
        "Cause of a test failure",
        "A change, another test or chance explains failing tests. The message says whether reruns verified that.",
        "`fedrak why` verifies a cause by rerunning the tests. A change may be meant: then update the tests.",
    ),
    "proposal": (
        "A language model's answer",
        "Your own language model explained a test failure, and may have proposed a fix, which was not applied.",
        "The text is the model's. Read the patch before you apply it, even if reruns verified it.",
    ),
}
# In a message, braces make placeholders and brackets make links.
LITERAL = str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]", "\\": "\\\\"})


def render(ranking: Ranking, options: Options) -> str:
    windows = cache(lambda file: _windows(ranking.source_lines(file)))
    found = remarks(ranking, min(options.top or DEFAULT_TOP, MAX_RESULTS))[:MAX_RESULTS]
    # Code scanning refuses a result that has no location, so such a remark joins the notes.
    unplaced = [remark.lines for remark in found if remark.place is None]
    messages = [[printable(note)] for note in ranking.notes] + unplaced
    notes = [{"level": "note", "message": _message(lines)} for lines in messages]
    run = {
        "tool": {"driver": {"name": "fedrak", "version": version("fedrak"), "rules": list(map(_rule, RULES))}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [_result(each, each.place, options, windows(each.place.file)) for each in found if each.place],
        "properties": {"formula": ranking.formula, "failed": ranking.tally.failed, "passed": ranking.tally.passed},
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1, allow_nan=False) + "\n"


def _rule(kind: str) -> dict[str, Any]:
    title, description, advice = RULES[kind]
    return {
        "id": f"fedrak/{kind}",
        "name": kind.title(),
        "shortDescription": {"text": title},
        "fullDescription": {"text": description},
        "help": {"text": advice, "markdown": advice},
        "defaultConfiguration": {"level": "note"},
        "properties": {"tags": ["correctness", "fault-localization"]},
    }


def _result(remark: Remark, place: Place, options: Options, windows: Sequence[tuple[bytes, int]]) -> dict[str, Any]:
    location: dict[str, Any] = {
        "physicalLocation": {
            "artifactLocation": _artifact(options.viewpoint.repository_path(place.file)),
            "region": {"startLine": place.line, "endLine": place.end_line},
        }
    }
    if place.function:
        location["logicalLocations"] = [{"fullyQualifiedName": printable(place.function), "kind": "function"}]
    result = {
        "ruleId": f"fedrak/{remark.kind}",
        "ruleIndex": list(RULES).index(remark.kind),
        "level": "warning" if remark.prominent else "note",
        "message": _message(remark.lines),
        "locations": [location],
    }
    if place.line <= len(windows):
        result["partialFingerprints"] = {"primaryLocationLineHash": _line_hash(*windows[place.line - 1])}
    if remark.suspect:
        fields = ("rank", "score", "probability", "failed", "passed")
        result["properties"] = {name: getattr(remark.suspect, name) for name in fields}
    elif remark.patch and len(remark.patch) <= MAX_PATCH:
        result["properties"] = {"patch": remark.patch}
    return result


def _artifact(file: str) -> dict[str, str]:
    if Path(file).is_absolute():
        return {"uri": Path(file).as_uri()}
    return {"uri": quote(file, errors="backslashreplace"), "uriBaseId": "%SRCROOT%"}


def _message(lines: Sequence[str]) -> dict[str, str]:
    return {"text": "\n".join(lines).translate(LITERAL)}


def _windows(lines: Sequence[str]) -> list[tuple[bytes, int]]:
    """What each line's fingerprint is made from.

    That is the 100 UTF-16 units from its start, blanks aside, and how many lines so far have the same.
    """
    squeezed = [line.replace(" ", "").replace("\t", "").encode("utf-16-be", "surrogatepass") for line in lines]
    text = b"\0\n".join(squeezed) + b"\xff\xff" + bytes(2 * WINDOW)
    start, windows, seen = 0, [], Counter[bytes]()
    for line in squeezed:
        window = text[start : start + 2 * WINDOW]
        seen[window] += 1
        windows.append((window, seen[window]))
        start += len(line) + 2
    return windows


def _line_hash(window: bytes, occurrence: int) -> str:
    """Compute GitHub's fingerprint, which follows an alert as lines move. Its uploader warns about any other value."""
    units = [int.from_bytes(window[start : start + 2]) for start in range(0, len(window), 2)]
    return f"{sum(unit * 37**power for power, unit in enumerate(reversed(units))) % 2**64:x}:{occurrence}"
