import json
import os
import re
import shutil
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
    ("by", "first"), [("function", "1  shop/pricing.py:21  in member_discount"), ("file", "1  shop/pricing.py  ")]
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
    shop, kinds = copy_shop(tmp_path_factory.mktemp("formats")), ("json", "brief", "html", "sarif", "markdown")
    flags = [f"--fedrak-report={kind}=out/{kind}" for kind in kinds]
    done = run_pytest(shop, "--fedrak", "-k", selection, "--fedrak-report=github", *flags)
    assert ("\n::warning file=shop/pricing.py,line=21," in done.stdout) == annotated
    assert all(("pricing.py" in (shop / "out" / kind).read_text("utf-8")) == annotated for kind in kinds)


@pytest.mark.parametrize("kind", ["json", "brief", "sarif", "html", "markdown"])
def test_the_path_dash_prints_a_report_as_it_is_written_and_nothing_else(fedrak, shop, kind):
    done = fedrak("rank", "--report", f"{kind}=-", "--report", f"{kind}=out", env={"PYTHONIOENCODING": "cp1252"})
    assert (done.stdout, done.stderr) == ((shop / "out").read_text("utf-8"), "")
    assert not (shop / "-").exists()


def test_a_report_that_cannot_be_written_fails_the_command_and_loses_nothing_else(fedrak, shop):
    done = fedrak("rank", "--report", "html=tests", "--report", "json=out.json")
    assert done.returncode == 2 and "tests was not written: " in done.stderr
    assert "shop/pricing.py:21" in done.stdout and (shop / "out.json").exists()


def test_the_plugin_tells_of_a_report_that_it_cannot_write_even_without_suspects(project):
    run = project.write({"test_a.py": "def test_a(): assert 0\n", "out/keep": ""}).run("--fedrak-report=html=out")
    assert run.code == 1 and run.says("out was not written: ") and run.says("ran no project code")


def test_annotations_stay_on_their_own_lines_in_a_narrow_encoding(project):
    project.with_calc().edit("test_calc.py", "== -2", '== -2, "half → whole"')
    run = project.run("--tb=no", "-rN", "--fedrak-report=github", env={"PYTHONIOENCODING": "cp1252"})
    assert re.search(r"^::warning file=calc.py,line=6,.*half \\u2192 whole.*\n::notice ", run.out, re.MULTILINE)


def run_printed(command, folder):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )


def test_printed_commands_run_from_the_folder_above_the_project(tmp_path_factory):
    top = tmp_path_factory.mktemp("monorepo")
    (top / ".git").mkdir()
    copy_shop(top / "my shop")
    printed = run_pytest(top, "my shop", "--fedrak", "--fedrak-report=json=out.json").stdout
    explained = run_printed(re.search(r"fedrak explain .*", printed)[0], top)
    assert "Rank 1 of" in explained.stdout
    for command in (
        re.search(r"failing tests\n +(.*)", explained.stdout)[1],
        report(top / "out.json")["groups"][0]["cause"]["rerun"],
    ):
        assert "2 failed in" in run_printed(command, top).stdout


def test_a_shards_annotations_start_at_the_top_of_its_repository(fedrak, tmp_path_factory):
    top = tmp_path_factory.mktemp("monorepo")
    subprocess.run(["git", "init", "-q", top], check=True)
    run_pytest(copy_shop(top / "backend"), "--fedrak")
    shutil.move(top / "backend" / ".fedrak", top / "runs")
    text = fedrak("rank", "runs", "--report", "github", cwd=top).stdout.replace("\\", "/")
    assert text.startswith("::warning file=backend/shop/pricing.py,line=21,")
    assert text.endswith("fedrak explain backend/shop/pricing.py:21 runs\n")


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
        (["--report", "json=-", "--report", "github"], "would be mixed on standard output"),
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
    assert "fedrak rank " in done.stdout
    assert "--install-completion" in done.stdout
    assert not {"numpy", "rich", "torch", "pytest"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_the_shell_completes_formulas(fedrak):
    words = {"_FEDRAK_COMPLETE": "complete_bash", "COMP_WORDS": "fedrak rank --formula o", "COMP_CWORD": "3"}
    assert fedrak(env=words).stdout.split() == ["ochiai", "op2"]
