import json
import re
from urllib.parse import unquote, urlsplit

import jsonschema
import pytest

import sbfl_fed
from sample_runs import (
    NASTY_FILE,
    UNDO_PATCH,
    diagnosed,
    edited,
    green_ranking,
    make_run,
    many_statements,
    nasty_ranking,
    ranked,
    two_causes,
)


def results(ranking, **options):
    return json.loads(sbfl_fed.render(ranking, "sarif", **options))["runs"][0]["results"]


def only(required=(), **properties):
    """An object with no other properties, since SARIF forbids those that it does not define."""
    return {"type": "object", "required": list(required), "properties": properties, "additionalProperties": False}


def array(items):
    return {"type": "array", "items": items}


# SARIF 2.1.0's rules for each kind of object that the report uses.
TEXT, LINE, BAG = {"type": "string"}, {"type": "integer", "minimum": 1}, {"type": "object"}
LEVEL = {"enum": ["none", "note", "warning", "error"]}
MESSAGE = only(["text"], text={"type": "string", "minLength": 1}, markdown=TEXT)
URI_REFERENCE = {"type": "string", "pattern": r"^([A-Za-z0-9._~:/?#@!$&'()*+,;=-]|%[0-9A-F]{2})+$"}
LOCATION = only(
    physicalLocation=only(
        ["artifactLocation"],
        artifactLocation=only(uri=URI_REFERENCE, uriBaseId=TEXT),
        region=only(["startLine"], startLine=LINE, endLine=LINE),
    ),
    logicalLocations=array(only(fullyQualifiedName=TEXT, kind=TEXT)),
)
RULE = only(
    ["id"],
    id=TEXT,
    name=TEXT,
    shortDescription=MESSAGE,
    fullDescription=MESSAGE,
    help=MESSAGE,
    defaultConfiguration=only(level=LEVEL),
    properties=only(tags=array(TEXT) | {"uniqueItems": True}),
)
RESULT = only(
    ["message", "locations"],  # code scanning requires a location
    ruleId=TEXT,
    ruleIndex={"type": "integer", "minimum": -1},
    level=LEVEL,
    message=MESSAGE,
    locations=array(LOCATION) | {"minItems": 1},
    partialFingerprints={"type": "object", "additionalProperties": TEXT},
    properties=BAG,
)
INVOCATION = only(
    ["executionSuccessful"],
    executionSuccessful={"type": "boolean"},
    toolExecutionNotifications=array(only(["message"], level=LEVEL, message=MESSAGE)),
)
DRIVER = only(["name"], name=TEXT, version=TEXT, rules=array(RULE) | {"uniqueItems": True})
RUN = only(
    ["tool"], tool=only(["driver"], driver=DRIVER), invocations=array(INVOCATION), results=array(RESULT), properties=BAG
)
LOG = only(["version", "runs"], version={"const": "2.1.0"}, runs=array(RUN), **{"$schema": URI_REFERENCE})


def without_any_file():
    return sbfl_fed.rank(sbfl_fed.spectrum_from_lines({"a test of another tool": []}, ["a test of another tool"]))


@pytest.mark.parametrize("make", [green_ranking, nasty_ranking, two_causes, edited, diagnosed, without_any_file])
def test_it_follows_the_standards_rules(make):
    jsonschema.validate(json.loads(sbfl_fed.render(make(), "sarif")), LOG)


def test_a_cause_is_a_result_with_its_patch():
    edit, _, data, proposal, *_ = results(diagnosed())
    assert (edit["ruleId"], edit["level"], edit["properties"]) == ("fedrak/cause", "warning", {"patch": UNDO_PATCH})
    assert data["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "rates.json"
    assert proposal["ruleId"] == "fedrak/proposal"


def test_it_has_what_code_scanning_requires():
    log = json.loads(sbfl_fed.render(nasty_ranking(), "sarif"))
    [run] = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert log["version"] == "2.1.0"
    assert all(
        0 < len(rule[part]["text"]) <= 1024
        for rule in rules
        for part in ("shortDescription", "fullDescription", "help")
    )
    assert [result["ruleId"] for result in run["results"]] == [
        "fedrak/proposal",
        "fedrak/lead",
        "fedrak/suspect",
        "fedrak/suspect",
    ]
    for result in run["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        uri = urlsplit(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        assert (uri.scheme, unquote(uri.path)) == ("", NASTY_FILE)


def test_users_text_makes_no_link_or_placeholder():
    text = results(nasty_ranking())[2]["message"]["text"]
    assert r"\[a\](http://localhost) {{0}}" in text
    assert not re.search(r"(?<!\\)[\[\]]|\x1b", text)


def test_a_large_ranking_stays_within_githubs_limits():
    ranking = many_statements(6000)
    assert len(results(ranking)) == 10
    assert len(results(ranking, top=10**6)) == 1000
    assert len(sbfl_fed.render(ranking, "sarif", top=10**6)) < 10_000_000


def fingerprints(source, lines):
    ranking = ranked(make_run({"t.py::a": ("failed", {"m.py": lines})}, {"m.py": source}))
    return [result["partialFingerprints"]["primaryLocationLineHash"] for result in results(ranking)]


def test_fingerprints_are_the_ones_github_computes():
    expected = ["271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1", "a23a3dc5e078b07b:1"]
    assert fingerprints("a\nb\r\nc\nd", [1, 2, 3, 4]) == expected


def test_a_fingerprint_follows_its_line_and_tells_twins_apart():
    assert fingerprints("x = 1\n", [1]) == fingerprints("import os\n\nx = 1\n", [3])
    first, second = fingerprints("step()\n" * 100, [1, 2])
    assert second == first.replace(":1", ":2")


def test_a_green_run_has_no_results_so_that_old_alerts_close():
    assert results(green_ranking()) == []
