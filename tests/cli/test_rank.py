import json
import subprocess
import sys

import pytest

from sample_runs import copy_shop, recorded_shop, run_pytest
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.ranking.weights import Weights, save_weights


@pytest.fixture(autouse=True)
def shop(tmp_path_factory, tmp_path):
    return recorded_shop(tmp_path_factory, tmp_path)


def report(path):
    return json.loads(path.read_text())


def test_the_last_run_ranks_exactly_as_the_plugin_did(fedrak, shop):
    done = fedrak("rank", "--report", "json=again.json")
    assert (done.returncode, done.stderr) == (0, "")
    assert report(shop / "again.json") == report(shop / "plugin.json")
    assert done.stdout.startswith("─")
    assert done.stdout in (shop / "plugin.txt").read_text("utf-8")


def test_the_projects_tuned_weights_are_used(fedrak, shop):
    save_weights(Weights(signals=dict.fromkeys(NAMES, -0.5)), State(shop).ranking_weights)
    shipped = report(shop / "plugin.json")
    run_pytest(shop, "--fedrak", "--fedrak-report=json=plugin.json")
    fedrak("rank", "--report", "json=again.json")
    assert report(shop / "again.json") == report(shop / "plugin.json")
    assert report(shop / "again.json")["statements"] != shipped["statements"]


def test_from_a_subfolder_paths_and_test_ids_start_there(fedrak, shop):
    (shop / "tests" / "pyproject.toml").touch()
    test = "../tests/test_checkout.py::test_loyal_customers_pay_less"
    done = fedrak("rank", "--test", test, "--report", "json=here.json", cwd=shop / "tests")
    assert "../shop/pricing.py:21" in done.stdout.replace("\\", "/")
    assert report(shop / "tests" / "here.json")["tests"] == {"failed": 1, "passed": 12, "ignored": 0}


def test_settings_apply_and_flags_override_them(fedrak, shop):
    with (shop / "pyproject.toml").open("a") as file:
        file.write('[tool.fedrak]\nformula = "dstar"\ntop = 1\nreport = ["json=out/set.json"]\n')
    assert fedrak("rank", cwd=shop / "shop").stdout.count("  in ") == 1
    assert report(shop / "out" / "set.json")["formula"] == "dstar"
    assert "formula op2" in fedrak("rank", "--formula", "op2").stdout


@pytest.mark.parametrize(
    ("by", "first"), [("function", "1  shop/pricing.py:17  in member_discount"), ("file", "1  shop/pricing.py  ")]
)
def test_by_function_or_file(fedrak, by, first):
    assert fedrak("rank", "--by", by, "--top", 2).stdout.splitlines()[1].startswith(first)


def test_real_shards_merge_into_the_whole_runs_ranking(fedrak, shop, tmp_path_factory):
    shards = [copy_shop(tmp_path_factory.mktemp("shard")) for _ in range(2)]
    for shard, selection in zip(shards, ("rebate", "not rebate"), strict=True):
        run_pytest(shard, "--fedrak", "-k", selection)
    assert fedrak("rank", *shards, "--report", "json=merged.json").returncode == 0
    merged, whole = (report(shop / name)["statements"] for name in ("merged.json", "plugin.json"))
    assert merged == [each | {name: pytest.approx(each[name]) for name in ("score", "probability")} for each in whole]


@pytest.mark.parametrize(("selection", "annotated"), [("test_", True), ("coupons", False)])
def test_the_plugin_writes_every_format_on_red_and_green_runs(tmp_path_factory, selection, annotated):
    shop, kinds = copy_shop(tmp_path_factory.mktemp("formats")), ("json", "html", "sarif", "markdown")
    flags = [f"--fedrak-report={kind}=out/{kind}" for kind in kinds]
    done = run_pytest(shop, "--fedrak", "-k", selection, "--fedrak-report=github", *flags)
    assert ("\n::warning file=shop/pricing.py,line=21," in done.stdout) == annotated
    assert all(("pricing.py" in (shop / "out" / kind).read_text("utf-8")) == annotated for kind in kinds)


def test_an_edit_since_the_run_is_pointed_out(fedrak, shop):
    (shop / "shop" / "pricing.py").write_text("rewritten = True\n")
    text = fedrak("rank").stdout
    assert "return total + rebate" in text
    assert "Edited since this run, and shown as it ran: shop/pricing.py" in text


def test_a_terminal_without_unicode_gets_ascii(fedrak):
    done = fedrak("rank", "--report", "github", env={"PYTHONIOENCODING": "ascii", "FORCE_COLOR": "1", "TERM": "xterm"})
    assert done.stdout.isascii()
    assert "\x1b[" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--formula", "best"], "--formula: 'best' is not valid"),
        (["--test", "test_coupons"], "'test_coupons' is not a failing test"),
        (["--report", "html"], "Give html=PATH"),
        (["--report", "html=tests"], "tests: "),
        (["missing.zip"], "missing.zip does not exist"),
        (["pyproject.toml"], "pyproject.toml is not a spectrum"),
        ([".coverage", ".fedrak"], "cannot be merged"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(fedrak, arguments, cause):
    done = fedrak("rank", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_without_a_saved_run_it_says_what_to_do(fedrak, shop):
    (shop / ".git").mkdir()
    (shop / ".fedrak" / "last-run.zip").unlink()
    assert "Run `pytest --fedrak` first" in fedrak("rank").stderr


def test_help_gives_examples_and_completion_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sbfl_fed_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "fedrak rank --by function" in done.stdout
    assert "--install-completion" in done.stdout
    assert not {"numpy", "rich", "torch", "pytest"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_the_shell_completes_formulas(fedrak):
    words = {"_FEDRAK_COMPLETE": "complete_bash", "COMP_WORDS": "fedrak rank --formula o", "COMP_CWORD": "3"}
    assert fedrak(env=words).stdout.split() == ["ochiai", "op2"]
