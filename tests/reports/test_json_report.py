import json
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

import sbfl_fed
from sample_runs import (
    NASTY,
    NASTY_FILE,
    UNDO_PATCH,
    diagnosed,
    edited,
    green_ranking,
    many_causes,
    nasty_ranking,
    two_causes,
)
from sbfl_fed.reports import explanation
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Cause, Change, Place


def closed(schema):
    """The published schema lets later releases add fields. This one refuses any that is not documented."""
    if not isinstance(schema, dict):
        return schema
    return {name: closed(part) for name, part in schema.items()} | (
        {"additionalProperties": False} if "required" in schema else {}
    )


def validated(text, definition=None):
    schema = closed(json.loads(files("sbfl_fed.reports").joinpath("report.schema.json").read_text()))
    if definition:
        schema = {"$defs": schema["$defs"], "$ref": f"#/$defs/{definition}"}
    Draft202012Validator(schema).validate(json.loads(text))
    return json.loads(text)


def test_the_schema_is_one():
    Draft202012Validator.check_schema(json.loads(files("sbfl_fed.reports").joinpath("report.schema.json").read_text()))


@pytest.mark.parametrize("make", [green_ranking, nasty_ranking, two_causes, edited, diagnosed])
def test_the_schema_describes_every_field(make):
    ranking = make()
    validated(sbfl_fed.render(ranking, "json"))
    validated(sbfl_fed.render(ranking, "brief"), "brief")
    subjects = [explanation.subject_of(ranking, suspect) for suspect in ranking.suspects]
    for subject in [*subjects, explanation.Subject(Place("m.py", 1, 1), [])]:
        validated(explanation.render_json(ranking, subject, Viewpoint()), "explanation")


def test_a_group_has_its_changes_cause_values_and_proposal():
    edit, order, code, data = json.loads(sbfl_fed.render(diagnosed(), "json"))["groups"]
    assert edit["changes"] == [{"kind": "edit", "name": "shop/pricing.py", "detail": "2 edits"}]
    assert (edit["cause"]["kind"], edit["cause"]["verified"], edit["cause"]["patch"]) == ("edit", True, UNDO_PATCH)
    rebate = {"file": "shop/pricing.py", "line": 3, "expression": "rebate", "failing": "120", "passing": "0"}
    assert rebate in edit["trace"]["values"]
    assert order["cause"]["after"] == ["t.py::test_locale"]
    assert order["cause"]["rerun"] == "pytest t.py::test_locale t.py::test_label"
    assert code["proposal"]["verified"] and "proposal" not in edit
    assert (data["statements"], data["cause"]["files"], data["cause"]["patch"]) == ([], ["rates.json"], None)


def test_text_comes_back_exactly():
    report = json.loads(sbfl_fed.render(nasty_ranking(), "json").encode("ascii"))
    assert report["failures"] == [{"test": f"t.py::bad[{NASTY}]", "message": NASTY}]
    assert report["statements"][0]["file"] == report["leads"][0]["file"] == NASTY_FILE


def test_every_statement_is_listed_whatever_the_top():
    report = json.loads(sbfl_fed.render(two_causes(), "json", top=1))
    assert [(each["line"], each["end_line"]) for each in report["statements"]] == [(2, 2), (7, 9), (6, 6)]
    assert [group["statements"][0]["line"] for group in report["groups"]] == [2, 7]


def test_the_brief_report_gives_each_cause_with_source():
    report = json.loads(sbfl_fed.render(diagnosed(), "brief"))
    assert [cause["kind"] for cause in report["causes"]] == ["edit", "order", "code", "data"]
    edit, _, code, _ = report["causes"]
    assert (edit["tests"], edit["test_count"], edit["patch"]) == (["t.py::test_rebate"], 1, UNDO_PATCH)
    assert "-    |     return total - rebate\n+> 3 |     return total + rebate" in edit["suspects"][0]["source"]
    assert "> 7 |     extra = grams - 100" in code["suspects"][0]["source"]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from([1, 3, 400]), st.sampled_from("a漢😀"), st.sampled_from([0, 100, 3000, 100_000]))
def test_the_brief_report_stays_within_20_kb_and_cuts_no_patch(count, character, length):
    text = character * length
    changes = tuple(Change("data", f"fixtures/{number}.json") for number in range(length // 100))
    ranking = many_causes(count, cause=Cause("data", summary=text, patch=text), changes=changes)
    rendered = sbfl_fed.render(ranking._replace(notes=[text] * 20), "brief")
    report = json.loads(rendered)
    assert len(rendered.encode()) <= 20_000
    assert len(report["causes"]) >= min(count, 3)
    assert len(report["causes"]) + report["omitted_causes"] == count
    assert all(cause["patch"] in (None, text) for cause in report["causes"])
