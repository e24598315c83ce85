import json
import os
import subprocess
import sys

import pytest

from defect_samples import Repo, module_text
from sbfl_fed.defects.changes.learner import SHIPPED
from sbfl_fed.defects.changes.review import review_change
from sbfl_fed.defects.learning.model import load_model
from sbfl_fed.defects.reports.changes import review_annotations, review_markdown
from sbfl_fed.progress import unreported

CART = """\
def total(items):
    return sum(items) + {fee}


def count(items):
    return len(items) + {extra}
"""
BRANCHES = "    if not items:\n        return 0\n    if len(items) > 99:\n        raise ValueError\n"
EDITED = CART.format(fee=4, extra=1).replace("    return sum", BRANCHES + "    return sum")
TESTS = "from cart import total\n\ndef test_total():\n    assert total([]) == 0 and total([1]) == 5\n"


@pytest.fixture
def repo(tmp_path):
    """`total` has been fixed four times, each time with fees.json."""
    repo = Repo(tmp_path / "repo")
    repo.rewrite("Start", {"cart.py": CART.format(fee=0, extra=0), "test_cart.py": TESTS})
    for fee in range(1, 5):
        repo.rewrite(f"Fix fee {fee}", {"cart.py": CART.format(fee=fee, extra=0), "fees.json": str(fee)})
    repo.git("switch", "-c", "work")
    return repo


def review_of(folder, ref="main"):
    return review_change(load_model(SHIPPED), "", folder, ref, unreported, per_line=False)


def record_tests(repo):
    command = [sys.executable, "-B", "-m", "pytest", "-p", "sbfl_fed_pytest.plugin", "--fedrak", "-q"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(command, cwd=repo.folder, env=env, check=True, capture_output=True)


def test_a_branch_is_reviewed_with_reasons_in_every_format(repo, fedrak, tmp_path):
    repo.rewrite("Limit the cart", {"cart.py": EDITED})
    record_tests(repo)
    reports = ["--report=github", "--report=markdown=r.md", "--report=csv=r.csv", "--report=html=r.html"]
    done = fedrak("predict", "repo", "--since", "main", "--output", "r.json", *reports)
    total, count = json.loads((tmp_path / "r.json").read_text())["functions"]
    assert (total["function"], total["line"], total["changed_lines"]) == ("total", 2, [2, 3, 4, 5])
    assert [fix["subject"] for fix in total["fixes"]] == ["Fix fee 4", "Fix fee 3", "Fix fee 2", "Fix fee 1"]
    assert (total["complexity_before"], total["complexity"]) == (1, 3)
    assert total["companions"] == [{"path": "fees.json", "together": 4, "of": 5}]
    assert (total["untested_lines"], count["untested_lines"], count["fixes"]) == ([5], [10], [])
    assert done.stdout.startswith("::notice file=cart.py,line=2,title=fedrak%3A total")
    for text in (done.stdout, *((tmp_path / name).read_text("utf-8") for name in ("r.md", "r.csv", "r.html"))):
        assert "ran changed line 5." in text
        assert total["fixes"][0]["commit"][:8] in text
    assert "too little history to state a probability" in done.stdout


def test_a_run_says_nothing_of_a_function_edited_since_but_follows_one_that_moved(repo):
    (repo.folder / "cart.py").write_text(EDITED)
    (repo.folder / "unused.py").write_text("def spare():\n    global x\n    return 1\n")
    record_tests(repo)
    (repo.folder / "cart.py").write_text("# a remark\n" + EDITED.replace("len(items) + 1", "len(items) + 2"))
    review = review_of(repo.folder)
    assert {each.function: each.untested_lines for each in review.functions} == {
        "total": [6],
        "count": None,
        "spare": [3],
    }
    assert "did not record 1 function" in review.notes[-1]


def test_only_the_branchs_own_changes_to_product_code_count(repo):
    repo.git("switch", "main")
    repo.rewrite("Count more", {"cart.py": CART.format(fee=4, extra=7)})
    repo.git("switch", "work")
    repo.commit("Explain", {"cart.py": "# a remark\n", "test_cart.py": "x = 1\n"})
    assert review_of(repo.folder).functions == []
    (repo.folder / "pkg").mkdir()
    (repo.folder / "pkg/new é.py").write_text("def fresh(:\n    return 1\n", encoding="utf-8")
    (repo.folder / "cart.py").write_text(EDITED)
    assert [(each.file, each.is_new) for each in review_of(repo.folder / "pkg").functions] == [("pkg/new é.py", True)]


def test_a_function_keeps_its_fixes_when_its_file_is_moved_and_a_changed_companion_is_not_missed(repo):
    (repo.folder / "cart.py").unlink()
    (repo.folder / "basket.py").write_text(CART.format(fee=5, extra=0))
    (repo.folder / "fees.json").write_text("5")
    [total] = review_of(repo.folder).functions
    assert (total.file, total.changed_lines, len(total.fixes), total.companions) == ("basket.py", [2], 4, [])


@pytest.mark.parametrize(("subject", "is_probability"), [("Fix a crash", True), ("Hitilafu imerekebishwa", False)])
def test_a_probability_needs_a_history_whose_fixes_are_recognised(tmp_path, subject, is_probability):
    repo = Repo(tmp_path / "repo")
    repo.rewrite("Start", {"a.py": module_text("a", 120)})
    for at in range(3):
        repo.rewrite(subject, {"b.py": f"x = {at}\n"}, days=200)
    (repo.folder / "b.py").write_text("x = 9\n")
    review = review_of(repo.folder)
    assert review.is_probability is is_probability
    assert ("%" in review_markdown(review)) is is_probability


def test_names_and_subjects_stay_text(repo):
    repo.rewrite("Fix @team <img src=x> \x1b[2J 100%", {"a,b.py": "x = 1\n"})
    repo.rewrite("Fix @team <img src=x> \x1b[2J 100%", {"a,b.py": "x = 2\n"})
    (repo.folder / "a,b.py").write_text("x = 3\n")
    review = review_of(repo.folder, "HEAD")
    assert "`@team` `<img` `src=x>` `\\x1b[2J`" in review_markdown(review)
    [annotation] = review_annotations(review).splitlines()
    assert "file=a%2Cb.py" in annotation and "100%25" in annotation


def test_a_report_on_standard_output_is_alone_there_and_loads_no_table_reader(repo, fedrak):
    (repo.folder / "cart.py").write_text(EDITED)
    done = fedrak("predict", "--since=HEAD", "--report=json=-", cwd=repo.folder, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert len(json.loads(done.stdout)["functions"]) == 2
    assert not {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & {"polars", "scipy", "sklearn"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--since nowhere", "no branch, tag or commit 'nowhere'"),
        ("--since=--output=x", "no branch, tag or commit"),
        ("--since main --train t.csv", "takes no table"),
        ("--since main --report sarif=x", "unknown kind"),
    ],
)
def test_bad_input_gets_a_message(repo, fedrak, arguments, message):
    done = fedrak("predict", *arguments.split(), cwd=repo.folder)
    assert (done.returncode, message in done.stderr) == (2, True)
