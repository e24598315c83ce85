"""What changed since green, which failures it can reach, and what of it can be put back."""

import json
import zipfile

import pytest

from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.baseline import drift, file_changes
from sbfl_fed.runs.changes import changes_reaching, passed_at_baseline

FILES = {
    "pytest.ini": "[pytest]\npythonpath = . ../site\n",
    "shop.py": """
        import json, os
        import money
        def total(price):
            with open("rates.json") as file:
                return price + json.load(file)["tax"] + int(os.environ.get("SHOP_FEE", 0)) + money.ROUNDING
        def banner():
            with open("banner.txt") as file:
                return file.read() + os.environ.get("SHOP_NAME", "")
    """,
    "rates.json": '{"tax": 1}',
    "banner.txt": "hello",
    "tests/conftest.py": """
        import pytest
        @pytest.fixture
        def price():
            return 10
        @pytest.fixture
        def spare():
            return 1
    """,
    "tests/helpers.py": "def same(a, b):\n    return a == b\n",
    "tests/test_total.py": """
        import shop
        from helpers import same
        def test_total(price):
            assert same(shop.total(price), 11)
        def test_banner(spare):
            assert shop.banner() != ""
    """,
    "tests/test_mail.py": "import mailer\ndef test_mail(): pass\n",
}


def install(project, name, version, code="", requires=""):
    site = project.root.parent / "site"
    for old in site.glob(f"{name}-*.dist-info"):
        old.rename(site / f"{name}-{version}.dist-info")
    metadata = f"Name: {name}\nVersion: {version}\n" + (f"Requires-Dist: {requires}\n" if requires else "")
    info = f"../site/{name}-{version}.dist-info"
    project.write({f"../site/{name}.py": code, f"{info}/METADATA": metadata, f"{info}/RECORD": f"{name}.py,,\n"})


def last_run(project):
    return load_run(State(project.root).last_run)


def reaching(project):
    run = last_run(project)
    return {change.name: (change.kind, change.detail) for change in changes_reaching(run, run.failing)}


def undoable(project):
    return {change.name: change for change in file_changes(last_run(project), State(project.root))}


@pytest.fixture
def shop(project):
    install(project, "money", "1.0", "from digits import ROUNDING\n", requires="digits")
    install(project, "digits", "1.0", "ROUNDING = 0\n")
    install(project, "mailer", "1.0")
    return project.write(FILES)


def change_what_cannot_reach(shop):
    shop.edit("shop.py", "file.read() +", "file.read().strip() +")
    shop.edit("tests/conftest.py", "return 1\n", "return 2\n")
    shop.edit("tests/test_total.py", '!= ""', "!= None")
    shop.write({"banner.txt": "welcome"})
    install(shop, "mailer", "2.0")
    return {"SHOP_NAME": "corner", "UNREAD": "1"}


@pytest.mark.parametrize("with_git", [True, False])
def test_each_kind_of_change_is_listed_only_for_the_tests_that_it_can_reach(shop, with_git):
    if with_git:
        shop.commit()
    assert shop.run().code == 0
    variables = change_what_cannot_reach(shop)
    shop.run(env={**variables, "SHOP_FEE": "987654"})
    assert reaching(shop) == {"SHOP_FEE": ("environment", "set")}
    with zipfile.ZipFile(State(shop.root).last_run) as archive:
        assert b'"987654"' not in archive.read("run.json") and b"welcome" not in archive.read("sources")

    shop.edit("shop.py", "price + json", "price - json")
    shop.edit("tests/conftest.py", "return 10", "return 20")
    shop.edit("tests/helpers.py", "a == b", "b == a")
    shop.edit("pytest.ini", "[pytest]", "[pytest]\nxfail_strict = true")
    shop.write({"rates.json": '{"tax": 2}'})
    install(shop, "digits", "2.0", "ROUNDING = 0\n")
    shop.run(env=variables)
    assert reaching(shop) == {
        "shop.py": ("edit", "2 edits"),
        "tests/conftest.py": ("test", "2 edits"),
        "tests/helpers.py": ("test", "1 edit"),
        "pytest.ini": ("test", "edited"),
        "rates.json": ("data", "edited"),
        "digits": ("dependency", "1.0 to 2.0"),
    }
    assert passed_at_baseline(last_run(shop), last_run(shop).failing)
    code = {"shop.py", "pytest.ini", "tests/conftest.py", "tests/helpers.py", "tests/test_total.py"}
    assert undoable(shop).keys() == (code | {"rates.json", "banner.txt"} if with_git else code)
    assert undoable(shop)["pytest.ini"][1:3] == ("test", FILES["pytest.ini"].encode())


def test_a_green_run_with_uncommitted_edits_is_the_baseline_and_not_its_commit(shop):
    shop.commit()
    shop.write({"rates.json": '{"tax":  1}', "notes.py": "", "banner.txt": "hi"}).run()
    shop.write({"rates.json": '{"tax": 2}'}).commit()
    shop.write({"report.html": ""})
    shop.run()
    assert {name: change.old for name, change in undoable(shop).items()} == {"rates.json": b'{"tax":  1}'}


@pytest.mark.parametrize("baseline", ["green without git", "green", "ref", "uncommitted"])
def test_a_renamed_module_that_breaks_an_import_can_be_put_back(project, baseline):
    rates = "TAX = 1\nFEE = 2\nLIMIT = 3\n"
    project.write({"app/__init__.py": "", "app/rates.py": rates, "app/cart.py": "from app.rates import TAX\n"})
    project.write({"test_cart.py": "from app.cart import TAX\ndef test_tax(): assert TAX == 1\n"})
    if baseline != "green without git":
        project.commit()
    if baseline.startswith("green"):
        project.run()
    (project.root / "app/rates.py").rename(project.root / "app/taxes.py")
    if baseline in ("green", "ref"):
        project.commit()
    project.run(*(["--fedrak-since=HEAD~1"] if baseline == "ref" else []))
    assert {name: change[1:4] for name, change in undoable(project).items()} == {
        "app/rates.py": ("edit", rates.encode(), None),
        "app/taxes.py": ("edit", None, rates.encode()),
    }
    assert reaching(project) == {"app/rates.py": ("edit", "deleted")}
    assert passed_at_baseline(last_run(project), last_run(project).failing) == baseline.startswith("green")


def test_a_new_test_did_not_pass_at_the_baseline_and_a_deleted_guard_is_a_hunk(project):
    project.write({"a.py": "def f(n):\n    m = n\n    if n < 0:\n        return 0\n    return m\n"})
    project.write({"test_a.py": "from a import f\ndef test_old(): assert f(1) == 1\n"}).run()
    project.edit("a.py", "    if n < 0:\n        return 0\n", "")
    project.edit("test_a.py", "== 1\n", "== 1\ndef test_new(): assert f(-1) == 0\n")
    project.run()
    run = last_run(project)
    assert list(run.hunks) == [("a.py", 3, ("    if n < 0:", "        return 0"), ())]
    assert reaching(project)["test_a.py"] == ("test", "new tests") and not passed_at_baseline(run, run.failing)


def test_what_a_cached_function_read_for_an_earlier_test_reaches_a_later_one(project):
    source = "import functools\n@functools.cache\ndef rate():\n    return int(open('rate.txt').read())\n"
    tests = "from a import rate\ndef test_first(): assert rate()\ndef test_second(): assert rate() == 1\n"
    project.write({"a.py": source, "test_a.py": tests, "rate.txt": "1"}).run()
    project.write({"rate.txt": "2"}).run()
    assert reaching(project) == {"rate.txt": ("data", "edited")}


def test_drift_names_what_has_changed_since_the_run_and_matters(shop, monkeypatch):
    shop.write({"rates.json": '{"tax": 2}'}).run()
    run, state = last_run(shop), State(shop.root)
    shop.write({"report.html": "", "banner.txt": "welcome"})
    monkeypatch.setenv("SHOP_NAME", "corner")
    assert drift(run, state) == []
    shop.write({"rates.json": "{}", "conftest.py": "", "tests/helpers.py": ""})
    install(shop, "money", "2.0")
    monkeypatch.setenv("SHOP_FEE", "1")
    assert drift(run, state) == ["conftest.py", "rates.json", "tests/helpers.py", "money", "SHOP_FEE"]


def test_in_ci_a_push_to_main_is_compared_with_the_commit_before_and_lock_files_count(shop, tmp_path):
    shop.write({"requirements.txt": "digits==0.9\nmailer==0.9\n"}).commit()
    shop.git("tag", "before")
    shop.edit("shop.py", "price + json", "price - json")
    shop.commit()
    shop.write({"requirements.txt": "digits==1.0\nmailer==1.0\n"}).commit()
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    (tmp_path / "event.json").write_text(json.dumps({"before": "before", "repository": {"default_branch": "main"}}))
    github = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_PATH": str(tmp_path / "event.json")}
    assert shop.run("--fedrak-since=origin/main", env=github).says("Nothing differs from origin/main")
    assert last_run(shop).changed_since == "the commit before this push"
    assert reaching(shop) == {"shop.py": ("edit", "1 edit"), "digits": ("dependency", "0.9 to 1.0")}

    shop.git("clone", "-q", "--depth=1", shop.root.as_uri(), "../shallow")
    shop.root = tmp_path / "shallow"
    assert shop.run(env=github).says("fetch-depth: 0")


def test_a_new_ignored_module_is_a_change_that_can_be_undone_but_not_quoted(project):
    source = "TAX = 1\ntry:\n    from local import TAX\nexcept ImportError:\n    pass\n"
    project.write({"a.py": source, "test_a.py": "import a\ndef test_tax(): assert a.TAX == 1"})
    project.write({".gitignore": "local.py\nbuild/"}).commit()
    project.run()
    project.write({"local.py": "TAX = 2\n", "build/a.py": source}).run()
    assert reaching(project) == {"local.py": ("edit", "added")}
    assert list(undoable(project).values()) == [("local.py", "edit", None, b"TAX = 2\n", False)]


def test_another_classs_set_up_does_not_reach_and_a_file_that_is_only_looked_for_does(project):
    tests = """
    import os, unittest
    class Base(unittest.TestCase):
        def setUp(self): self.n = 1
    class Mine(Base):
        def test_mine(self): assert self.n and not os.path.exists("closed")
    class Other(unittest.TestCase):
        def setUp(self): self.n = 2
        def test_other(self): pass
    """
    project.write({"test_a.py": tests}).run()
    project.edit("test_a.py", "n = 2", "n = 3")
    project.write({"closed": ""}).run()
    assert reaching(project) == {"closed": ("data", "added")}
    project.edit("test_a.py", "n = 1", "n = 4")
    project.run()
    assert reaching(project).keys() == {"closed", "test_a.py"}


@pytest.mark.parametrize("folder", ["tests", "tests/deep"])
def test_an_edit_that_breaks_a_conftest_file_reaches_its_error(project, folder):
    project.write({f"{folder}/conftest.py": "import os\n", f"{folder}/test_a.py": "def test_a(): pass"}).run()
    project.write({f"{folder}/conftest.py": "import missing\n"}).run()
    assert list(reaching(project)) == list(undoable(project)) == [f"{folder}/conftest.py"]
