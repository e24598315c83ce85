import json
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

import sbfl_fed
from sample_runs import NASTY, NASTY_FILE, green_ranking, nasty_ranking, two_causes


def closed(schema):
    """The published schema lets later releases add fields. This one refuses any that is not documented."""
    if not isinstance(schema, dict):
        return schema
    return {name: closed(part) for name, part in schema.items()} | (
        {"additionalProperties": False} if "required" in schema else {}
    )


@pytest.mark.parametrize("make", [green_ranking, nasty_ranking, two_causes])
def test_the_schema_describes_every_field(make):
    schema = json.loads(files("sbfl_fed.reports").joinpath("report.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(closed(schema)).validate(json.loads(sbfl_fed.render(make(), "json")))


def test_text_comes_back_exactly():
    report = json.loads(sbfl_fed.render(nasty_ranking(), "json").encode("ascii"))
    assert report["failures"] == [{"test": f"t.py::bad[{NASTY}]", "message": NASTY}]
    assert report["statements"][0]["file"] == report["leads"][0]["file"] == NASTY_FILE


def test_every_statement_is_listed_whatever_the_top():
    report = json.loads(sbfl_fed.render(two_causes(), "json", top=1))
    assert [(each["line"], each["end_line"]) for each in report["statements"]] == [(2, 2), (7, 9), (6, 6)]
    assert [group["statements"][0]["line"] for group in report["groups"]] == [2, 7]
