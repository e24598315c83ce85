import json
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import jsonschema
import pytest

import sbfl_fed
from sample_runs import NASTY_FILE, green_ranking, make_run, many_statements, nasty_ranking, ranked, two_causes


def results(ranking, **options):
    return json.loads(sbfl_fed.render(ranking, "sarif", **options))["runs"][0]["results"]


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="set SARIF_SCHEMA to OASIS's sarif-schema-2.1.0.json")
@pytest.mark.parametrize("make", [green_ranking, nasty_ranking, two_causes])
def test_it_validates_against_the_standards_schema(make):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    jsonschema.validate(json.loads(sbfl_fed.render(make(), "sarif")), schema)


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
    assert [result["ruleId"] for result in run["results"]] == ["fedrak/lead", "fedrak/suspect", "fedrak/suspect"]
    for result in run["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        uri = urlsplit(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        assert (uri.scheme, unquote(uri.path)) == ("", NASTY_FILE)


def test_users_text_makes_no_link_or_placeholder():
    text = results(nasty_ranking())[1]["message"]["text"]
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
