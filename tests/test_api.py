import ast
import gc
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sbfl_fed
from sample_runs import recorded_shop

ROWS = st.lists(st.tuples(st.booleans(), st.lists(st.booleans(), min_size=5, max_size=5)), min_size=1, max_size=8)
STATEMENTS = [("b.c", 2), ("a.c", 9), ("b.c", 1), ("a.c", 3), ("c.c", 1)]


def test_importing_the_package_imports_nothing_else():
    code = "import sys; before = set(sys.modules); import sbfl_fed; print(set(sys.modules) - before)"
    loaded = ast.literal_eval(subprocess.check_output([sys.executable, "-c", code], text=True))
    assert {name for name in loaded if "editable" not in name} == {"sbfl_fed"}


def test_type_checkers_see_the_same_names_that_exist():
    stub = ast.parse(Path(sbfl_fed.__file__).with_suffix(".pyi").read_text())
    declared = {alias.name: node.module for node in stub.body for alias in node.names}
    assert sorted(declared) == sorted(sbfl_fed.__all__)
    assert all(getattr(sbfl_fed, name) is getattr(sys.modules[module], name) for name, module in declared.items())


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS)
def test_a_matrix_and_lines_both_give_ochiai_by_its_definition(rows):
    failed, matrix = (np.array(part) for part in zip(*rows, strict=True))
    expected = {
        statement: matrix[failed, column].sum() / math.sqrt(failed.sum() * matrix[:, column].sum())
        for column, statement in enumerate(STATEMENTS)
        if matrix[failed, column].any()
    }
    covered = {str(test): [STATEMENTS[column] for column in np.flatnonzero(row)] * 2 for test, row in enumerate(matrix)}
    for spectrum in (
        sbfl_fed.spectrum_from_matrix(matrix, failed, STATEMENTS),
        sbfl_fed.spectrum_from_lines(covered, [str(test) for test in np.flatnonzero(failed)]),
    ):
        scores = {suspect.place[:2]: suspect.score for suspect in sbfl_fed.rank(spectrum, "ochiai").suspects}
        assert scores == pytest.approx(expected)


@pytest.mark.parametrize("formula", sbfl_fed.FORMULA_NAMES)
@pytest.mark.parametrize("kind", ["text", "json", "brief", "html", "sarif", "markdown", "github"])
def test_every_formula_and_format_works_without_source(formula, kind):
    spectrum = sbfl_fed.spectrum_from_lines({"a": [("m.c", 1), ("m.c", 2)], "b": [("m.c", 1)]}, failing=["a"])
    assert "m.c" in sbfl_fed.render(sbfl_fed.rank(spectrum, formula), kind)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sbfl_fed.spectrum_from_lines({"a": []}, ["b"]), "'b' is not a test"),
        (lambda: sbfl_fed.spectrum_from_lines({"a": ["m.c:1"]}, ["a"]), "is not a statement"),
        (lambda: sbfl_fed.spectrum_from_matrix([[1, 0]], [True], STATEMENTS), "its shape is"),
        (lambda: sbfl_fed.spectrum_from_matrix([[1], [1, 0]], [1, 0], STATEMENTS), "differ in length"),
        (lambda: sbfl_fed.spectrum_from_matrix([[1]], ["passed"], STATEMENTS[:1]), "failed: give booleans"),
        (lambda: sbfl_fed.rank(sbfl_fed.spectrum_from_lines({}, []), "best"), "one of fedrak, ochiai"),
        (lambda: sbfl_fed.render(sbfl_fed.rank(sbfl_fed.spectrum_from_lines({}, [])), "pdf"), "one of text, json"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(sbfl_fed.InputError, match=cause):
        call()


def test_the_manuals_examples_run(tmp_path_factory, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(recorded_shop(tmp_path_factory, tmp_path))
    page = (Path(__file__).parents[1] / "docs" / "reference" / "api.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert capsys.readouterr().out.startswith("1 shop/pricing.py 21")


@pytest.mark.parametrize("enabled", [True, False])
def test_the_api_leaves_garbage_collection_as_it_was(enabled):
    spectrum = sbfl_fed.spectrum_from_lines({"bad": [("a.c", 1)], "good": []}, ["bad"])
    (gc.enable if enabled else gc.disable)()
    try:
        with pytest.raises(sbfl_fed.InputError):
            sbfl_fed.render(sbfl_fed.rank(spectrum), "no such kind")
        with pytest.raises(sbfl_fed.InputError):
            sbfl_fed.rank(spectrum, "no such formula")
        sbfl_fed.render(sbfl_fed.rank(spectrum), "json")
        assert gc.isenabled() == enabled
    finally:
        gc.enable()
