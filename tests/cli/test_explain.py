import json
import math
import re
import shlex

import pytest

from sample_runs import recorded_shop, run_pytest


@pytest.fixture(autouse=True)
def shop(tmp_path_factory, tmp_path):
    return recorded_shop(tmp_path_factory, tmp_path)


def test_it_shows_context_and_tests_and_a_command_that_works_from_here(fedrak, shop):
    text = fedrak("explain", "pricing.py:21", cwd=shop / "shop").stdout
    assert "17 │ def member_discount(total, years):" in text
    assert "❯ 21 │     return total + rebate" in text
    assert "1 passing test ran it\n   ../tests/test_checkout.py::test_new_members_earn_no_rebate\n" in text
    [command] = [shlex.split(line) for line in text.splitlines() if "pytest " in line]
    assert "2 failed in" in run_pytest(shop / "shop", *command[command.index("pytest") + 1 :]).stdout


@pytest.mark.parametrize("location", ["./shop/pricing.py:21:5", "shop\\pricing.py:21", "{shop}/shop/pricing.py:21:"])
def test_a_location_may_be_pasted_in_any_usual_form(fedrak, shop, location):
    assert "Rank 1 of" in fedrak("explain", location.format(shop=shop)).stdout


def test_as_json_it_gives_the_statement_its_signals_and_its_tests(fedrak, shop):
    explained = json.loads(fedrak("explain", "pricing.py:21", "--json").stdout)
    assert explained["statement"] == json.loads((shop / "plugin.json").read_text())["statements"][0]
    assert "> 21 |     return total + rebate" in explained["source"]
    assert (len(explained["failures"]), len(explained["passing"])) == (2, 1) and explained["signals"]
    assert json.loads(fedrak("explain", "pricing.py:4", "--json").stdout)["statement"] is None


def test_weaker_signals_are_summed_up_until_all_are_asked_for(fedrak):
    brief, full = (fedrak("explain", "shop/pricing.py:21", *flags).stdout for flags in ([], ["--all"]))
    few, every = ([float(factor) for factor in re.findall(r"×([\d.]+)", text)] for text in (brief, full))
    assert 0 < len(few) < len(every)
    assert math.prod(few) == pytest.approx(math.prod(every), rel=0.1)


def test_a_line_that_only_passing_tests_ran_lists_them(fedrak):
    text = fedrak("explain", "shop/pricing.py:4").stdout
    assert "No failing test ran this line" in text
    assert "1 passing test ran it\n   tests/test_checkout.py::test_ten_of_a_kind_are_cheaper\n" in text


def test_a_cached_line_comes_with_a_way_to_rank_it_that_works(fedrak, project):
    source = "import functools\n@functools.cache\ndef rate():\n    return 3\ndef tax(n):\n    return n * rate()\n"
    tests = "from taxes import tax\ndef test_zero(): assert tax(0) == 0\ndef test_one(): assert tax(1) == 2\n"
    project.write({"taxes.py": source, "test_taxes.py": tests}).run()
    assert "`pytest --fedrak --lf`" in " ".join(fedrak("explain", "taxes.py:4", cwd=project.root).stdout.split())
    assert ("taxes.py", 4) in project.run("--lf").spectrum


def test_only_the_three_causes_that_rank_it_best_are_listed(fedrak, project):
    steps = "".join(f"def step{n}():\n    x = {n}\n    return shared(x)\n" for n in range(5))
    tests = "".join(f"def test_{n}(): assert app.step{n}() == -1\n" for n in range(5))
    passing = "@pytest.mark.parametrize('n', range(30))\ndef test_shared(n): assert app.shared(n) == n\n"
    project.write(
        {"app.py": f"def shared(x):\n    return x\n{steps}", "test_app.py": f"import app, pytest\n{tests}{passing}"}
    )
    assert len(project.run().report["groups"]) == 5
    assert fedrak("explain", "app.py:2", cwd=project.root).stdout.count("rank 3 for cause") == 3


def test_other_inputs_are_explained_too_with_all_their_tests(fedrak):
    text = fedrak("explain", "cart.py:7", ".coverage", "--junit", "junit.xml", "--all").stdout
    assert text.count("\n   tests/test_checkout.py::") == 14


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("shop/pricing.py", "Give FILE:LINE"),
        ("shop/prices.py:1", "shop/prices.py is not among the files"),
        ("shop/pricing.py:999", "The nearest starts on line 21"),
    ],
)
def test_a_bad_location_exits_with_2_and_the_cause(fedrak, location, cause):
    done = fedrak("explain", location)
    assert done.returncode == 2
    assert cause in done.stderr
