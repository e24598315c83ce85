import math
import textwrap
from datetime import date

import pytest

from defect_samples import Repo, module_text, repo_with_a_hot_spot
from sbfl_fed.defects.mining.code import CODE_METRICS, code_metrics
from sbfl_fed.defects.mining.repository import open_repository
from sbfl_fed.errors import InputError


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit("Start", {"a.py": module_text("a", 9), "pkg/b é.py": module_text("b", 9)})
    return repo


def rows_at(folder, step=None):
    repository = open_repository(folder)
    table = repository.modules_at(repository.head if step is None else step, fixed_until=repository.head)
    return {
        name: dict(zip(table.metrics, values, strict=True), defective=label)
        for name, values, label in zip(table.names, table.values, table.labels, strict=True)
    }


def test_metrics_come_from_before_the_cutoff_and_labels_from_after(repo):
    repo.commit("Fix a crash", {"a.py": "x = 1\n"}, author="B", days=10)
    before = rows_at(repo.folder)
    repo.commit("Fix a crash", {"pkg/b é.py": "y = 1\n"})
    repo.commit("Add more", {"a.py": "z = 1\n", "new.py": "z = 1\n"})
    after = rows_at(repo.folder, step=1)
    assert {name: row.pop("defective") for name, row in after.items()} == {"a.py": 0, "pkg/b é.py": 1}
    assert all(math.isnan(row.pop("defective")) for row in before.values())
    assert after == before
    expected = {"loc": 19, "commits": 2, "churn": 28, "earlier_fixes": 1, "authors": 2, "age_days": 10}
    assert {metric: after["a.py"][metric] for metric in expected} == expected


def test_a_module_is_followed_through_renames_and_a_reused_name_starts_afresh(repo):
    repo.git("mv", "a.py", "c.py")
    repo.commit("Rename")
    repo.commit("Add", {"a.py": "fresh = 1\n"})
    repo.commit("Fix a crash", {"c.py": "x = 1\n"})
    assert rows_at(repo.folder, step=0)["a.py"]["defective"] == 1
    assert rows_at(repo.folder, step=2)["a.py"]["defective"] == 0
    assert {name: row["commits"] for name, row in rows_at(repo.folder).items()} == {
        "a.py": 1,
        "c.py": 2,
        "pkg/b é.py": 1,
    }


def test_a_branch_counts_from_when_it_was_merged_even_across_a_rename(repo):
    repo.git("switch", "-c", "side")
    repo.commit("Fix a crash", {"a.py": "x = 1\n"})
    repo.git("switch", "main")
    repo.git("mv", "a.py", "c.py")
    repo.commit("Rename", days=5)
    repo.git("merge", "side", "-m", "Merge")
    row = rows_at(repo.folder, step=1)["c.py"]
    assert (row["earlier_fixes"], row["defective"]) == (0, 1)


def test_only_product_code_is_measured_and_a_folder_narrows_it(repo):
    repo.commit("Add", dict.fromkeys(["tests/x.py", "test_a.py", "docs/conf.py", "pkg/_vendor/six.py"], "x = 1\n"))
    repo.commit("Add", {"pkg/__init__.py": ""})
    assert set(rows_at(repo.folder)) == {"a.py", "pkg/b é.py"}
    assert set(rows_at(repo.folder / "pkg")) == {"pkg/b é.py"}


def test_a_sweep_is_no_fix(repo):
    names = [f"m{at}.py" for at in range(20)]
    repo.commit("Add", {name: f"x = '{name}'\n" for name in names})
    repo.commit("Fix imports", dict.fromkeys(names, "import os\n"))
    assert not any(row["defective"] for row in rows_at(repo.folder, step=1).values())


def test_a_shallow_clone_with_a_file_that_does_not_parse_is_measured_and_says_so(repo, tmp_path):
    repo.commit("Add", {"old.py": "print 'two'\n"})
    repo.git("clone", "--depth=1", repo.folder.as_uri(), str(tmp_path / "shallow"))
    table = open_repository(tmp_path / "shallow").labelled()
    assert len(table) == 3
    assert not len(table.labelled)
    shallow, _, unparsed = open_repository(tmp_path / "shallow").caveats(table)
    assert "--unshallow" in shallow
    assert "old.py" in unparsed


def test_a_partial_clone_is_refused_rather_than_completed_from_its_remote(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", "--no-checkout", repo.folder.as_uri(), str(tmp_path / "partial"))
    with pytest.raises(InputError, match="without --filter"):
        open_repository(tmp_path / "partial").labelled()


def test_the_default_cutoff_leaves_history_on_both_sides(tmp_path):
    table = open_repository(repo_with_a_hot_spot(tmp_path / "repo").folder).labelled()
    assert table.names[table.labels == 1].tolist() == ["hot.py"]
    assert table.values[table.labels == 1, table.metrics.index("earlier_fixes")] == 6


def test_what_cannot_be_mined_gets_a_message(repo, tmp_path):
    with pytest.raises(InputError, match="cannot read the history"):
        open_repository(Repo(tmp_path / "empty").folder).labelled()
    with pytest.raises(InputError, match="runs from 2015-01-02"):
        open_repository(repo.folder).step_on(date(2001, 1, 1))


@pytest.mark.parametrize("around", ["", "class A:", "def f():", "class A:\n class B:", "def f():\n class B:"])
def test_a_functions_branches_count_wherever_it_is_defined(around):
    function = "def pick(n):\n" + "".join(f"  if n == {k}: return 0\n" for k in range(10))
    source = around + "\n" + textwrap.indent(function, "  " if around else "")
    metrics = dict(zip(CODE_METRICS, code_metrics(source.encode()), strict=True))
    assert metrics["max_complexity"] == 11
    assert 11 <= metrics["cyclomatic_complexity"] <= 12


def test_code_metrics_of_a_small_file():
    source = b'"""Doc.\n\nMore."""\nimport os\n# note\n\ndef f(x):\n    if x > 1:\n        return x + 1\n'
    metrics = dict(zip(CODE_METRICS, code_metrics(source), strict=True))
    expected = {"loc": 4, "comment_lines": 3, "blank_lines": 2, "functions": 1, "imports": 1, "max_complexity": 2}
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["halstead_volume"] == 12  # six tokens, of four kinds


@pytest.mark.parametrize("source", [b"def (", b"x = '\xff'", b"x\0", b"x = " + b"1+" * 5_000 + b"1"], ids=len)
def test_a_file_that_cannot_be_analysed_keeps_its_line_count(source):
    loc, *_, last = code_metrics(source)
    assert loc == 1
    assert math.isnan(last)
