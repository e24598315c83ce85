import csv
import io
import json
import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from defect_samples import sample_table
from sbfl_fed.defects.learning.evaluation import Design, evaluate_all
from sbfl_fed.defects.learning.model import load_model
from sbfl_fed.defects.learning.prediction import predict_table
from sbfl_fed.defects.reports.evaluation import evaluation_csv, evaluation_html
from sbfl_fed.defects.reports.risk import print_risks, risk_csv, risk_html, risk_json

NAMES = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a;=1", "a\r=1", "<b>x</b>", "[red]x\x1b[2J"]


@pytest.fixture
def ranked():
    table = sample_table(len(NAMES), metrics=("loc", "=<b>"))
    table.names[:] = NAMES
    return predict_table(load_model(), table)


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(ranked, separator):
    rows = list(csv.reader(io.StringIO(risk_csv(ranked)), delimiter=separator))
    assert len(rows) == len(NAMES) + 1
    assert not [cell for row in rows for cell in row if cell.strip().startswith(("=", "+", "-", "@"))]


def test_json_keeps_names_exactly(ranked):
    assert [module["name"] for module in json.loads(risk_json(ranked))["modules"]] == NAMES


def test_names_stay_text_in_the_terminal(ranked, capsys):
    print_risks(ranked, top=20)
    assert r"[red]x\x1b[2J" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_pages_show_names_as_text_and_draw_a_curve_for_each_method(ranked):
    evaluations = evaluate_all(load_model(), [sample_table(60)], Design(splits=1), lambda *_: None)
    assert len(evaluation_csv(evaluations).splitlines()) == 1 + 4 * 8
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(risk_html(ranked))
        assert "<b>x</b>" in page.locator(".name").all_inner_texts()
        assert page.locator("b").count() == 0
        page.set_content(evaluation_html(evaluations))
        assert [curve.bounding_box()["width"] > 200 for curve in page.locator("polyline").all()] == [True] * 4
        methods = evaluations[0].methods
        page.set_content(
            evaluation_html([replace(evaluations[0], methods=methods | {"churn alone": methods["fedrak"]})])
        )
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.locator("table").bounding_box()["width"] <= 360 - 32
        page.set_content(risk_html(ranked))
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_without_labels_no_risk_is_a_percentage_and_every_row_shown_has_a_reason(ranked):
    page = risk_html(replace(ranked, per_line=True, weights="the team's weights"))
    assert not re.search(r'class="risk">[\d.]+%', page)
    assert len(re.findall(r"<ul><li>\S", page)) == len(NAMES)
    assert "Predicted with the team&#39;s weights." in page


def test_a_method_keeps_its_colour_when_another_is_missing():
    [evaluation] = evaluate_all(load_model(), [sample_table(60)], Design(splits=1), lambda *_: None)
    fewer = replace(evaluation, methods={name: evaluation.methods[name] for name in ("fedrak", "random forest")})
    colours = re.findall(r'<g stroke="(#\w+)"', evaluation_html([evaluation, fewer]))
    assert (len(set(colours)), colours[3]) == (4, colours[5])
