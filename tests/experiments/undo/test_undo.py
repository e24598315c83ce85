"""Failures that a recent change causes, and recent changes that cause nothing."""

import json
import os
import shutil

import pytest

from confined import each_confinement

PRICING = """
import json
from pathlib import Path

FEE = 3


def rate():
    return json.loads(Path(__file__).with_name("rates.json").read_text())["rate"]


def rebate(total, percent=10):
    if total < 0:
        raise ValueError(total)
    off = total * percent // 100
    left = total - off
    return left


def label(name):
    return name.title()
"""
CART = """
from shop.pricing import FEE, rate, rebate


def total(prices):
    return rebate(sum(prices)) + FEE + rate()
"""
TESTS = """
import pytest
from shop import cart, pricing

def test_total(prices):
    assert cart.total(prices) == 95

def test_negative():
    with pytest.raises(ValueError):
        pricing.rebate(-1)

def test_label():
    assert pricing.label("tea") == "Tea"
"""
FILES = {
    "pytest.ini": "[pytest]\npythonpath = src\n",
    "src/shop/__init__.py": "",
    "src/shop/pricing.py": PRICING,
    "src/shop/cart.py": CART,
    "src/shop/rates.json": '{\n"rate": 2,\n"unit": "cent"\n}\n',
    "tests/conftest.py": "import pytest\n@pytest.fixture\ndef prices():\n    return [60, 40]\n",
    "tests/test_shop.py": TESTS,
    ".gitignore": "__pycache__\n.pytest_cache\n",
}
PRICING_FILE = "src/shop/pricing.py"


@pytest.fixture
def shop(project):
    """Committed and green, with two harmless edits on top."""
    project.write(FILES).commit()
    project.edit(PRICING_FILE, "total * percent", "percent * total")
    project.edit("src/shop/cart.py", "sum(prices)", "sum(list(prices))")
    return project


def changed_lines(cause):
    lines = [line for line in cause["patch"].splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")]
    return [line[0] + line[1:].strip() for line in lines if line[1:].strip()]


def assert_patch_cures(project, run):
    for cause in run.causes:
        project.apply(cause["patch"])
    assert project.plain().code == 0


@pytest.mark.parametrize(
    ("kind", "file", "old", "new"),
    [
        ("edit", PRICING_FILE, "left = total - off", "left = total + off"),
        ("edit", PRICING_FILE, "FEE = 3", "FEE = 4"),
        ("edit", PRICING_FILE, "def rebate(total, percent=10):", "def rebate(total, percent=20):"),
        ("edit", PRICING_FILE, "def label(name):", "def label(name:"),
        ("test", "tests/test_shop.py", "assert cart.total(prices) == 95", "assert cart.total(prices) == 96"),
        ("test", "tests/conftest.py", "return [60, 40]", "return [60, 50]"),
        ("test", "tests/conftest.py", "import pytest", "import pytets"),
        ("test", "pytest.ini", "pythonpath = src", "pythonpath = lib"),
        ("data", "src/shop/rates.json", '"rate": 2,', '"rate": 7,'),
    ],
    ids=["statement", "constant", "signature", "syntax", "expectation", "fixture", "conftest", "configuration", "data"],
)
def test_the_one_line_that_broke_the_tests_is_found(shop, kind, file, old, new):
    shop.edit(file, old, new)
    run = shop.deep()
    assert (*run.verdict, run.cause["files"]) == (kind, True, [file])
    assert changed_lines(run.cause) == [f"-{new}", f"+{old}"]
    assert_patch_cures(shop, run)


@each_confinement
def test_why_works_from_the_saved_run_and_touches_nothing(shop, launcher):
    shop.edit(PRICING_FILE, "total - off", "total + off  # bug")
    shop.run()
    before = shop.files()
    run = shop.plain(
        launcher=(*launcher[:-2], "-m", "sbfl_fed_cli", "why", "--budget=300", "--report=brief=-"), bare=True
    )
    assert json.loads(run.out)["causes"][0]["verified"] and shop.files() == before
    [cause] = json.loads(run.out)["causes"]
    assert (shop.root / cause["undo"].split()[-1]).read_text() == cause["patch"]


def test_a_deleted_guard_heads_its_group(shop):
    shop.edit(PRICING_FILE, "    if total < 0:\n        raise ValueError(total)\n", "")
    run = shop.deep()
    assert changed_lines(run.cause) == ["+if total < 0:", "+raise ValueError(total)"]
    assert run.first == (PRICING_FILE, 12) and run.says("If the change was meant")


def test_edits_that_cure_only_together_are_found_together(shop):
    shop.edit(PRICING_FILE, "def rebate(total, percent=10):", "def rebate(total, percent):")
    shop.edit(PRICING_FILE, "FEE = 3", "FEE = 5")
    shop.edit("tests/test_shop.py", "rebate(-1)", "rebate(-1, 5)")
    run = shop.deep()
    assert len(changed_lines(run.cause)) == 4 and run.verdict == ("edit", True)
    assert_patch_cures(shop, run)


def test_a_renamed_module_is_brought_back(shop):
    (shop.root / "src/shop/cart.py").rename(shop.root / "src/shop/basket.py")
    run = shop.deep()
    assert (*run.verdict, run.cause["files"]) == ("edit", True, ["src/shop/cart.py"])
    assert_patch_cures(shop, run)


@pytest.mark.parametrize("hook", ["", "def pytest_configure():\n    ", "def pytest_sessionstart():\n    "])
def test_a_rename_that_stops_pytest_is_undone_with_its_caller(shop, hook):
    shop.edit("tests/conftest.py", "import pytest\n", f"import pytest\n{hook}from shop.pricing import rate\n")
    shop.commit()
    shop.edit(PRICING_FILE, "def rate", "def tariff")
    shop.edit("src/shop/cart.py", "FEE, rate,", "FEE, tariff,")
    shop.edit("src/shop/cart.py", "rate()", "tariff()")
    run = shop.deep()
    assert (*run.verdict, len(changed_lines(run.cause))) == ("edit", True, 6)
    assert_patch_cures(shop, run)


def test_an_added_file_that_shadows_a_module_is_removed(shop):
    run = shop.write({"src/shop/cart/__init__.py": ""}).deep()
    assert (*run.verdict, run.cause["files"]) == ("edit", True, ["src/shop/cart/__init__.py"])
    assert_patch_cures(shop, run)


def test_an_added_data_file_is_removed_by_a_patch_that_does_not_quote_it(shop):
    shop.write({"tests/test_flag.py": "import os\ndef test_flag():\n    assert os.listdir('flags') == ['on']\n"})
    shop.write({"flags/on": "1"}).commit()
    run = shop.write({"flags/off": "private notes"}).deep()
    assert run.verdict == ("data", True) and "private" not in run.cause["patch"]
    assert_patch_cures(shop, run)


def test_among_many_edits_the_one_that_used_a_deleted_helper_goes_first(shop):
    padding = "".join(f"\n\ndef unused_{number}():\n    return {number}\n" for number in range(12))
    helper = "def capital(name):\n    return name.title()\n\n\ndef label(name):\n    return capital(name)  # bug\n"
    shop.edit(PRICING_FILE, "def label(name):\n    return name.title()\n", helper + padding)
    shop.commit()
    shop.edit(PRICING_FILE, "def capital(name):\n    return name.title()\n\n\n", "")
    shop.edit(PRICING_FILE, "capital(name)", "name")
    shop.edit(PRICING_FILE, "    return 1", "    return -1")
    shop.edit(PRICING_FILE, "def unused", "def spare")
    run = shop.deep()
    assert run.first == shop.place("bug") and len(changed_lines(run.cause)) == 4
    assert_patch_cures(shop, run)


def test_each_cause_is_a_group_with_a_patch_of_its_own(shop):
    shop.edit(PRICING_FILE, "name.title()", "name.upper()")
    shop.edit(PRICING_FILE, "total < 0", "total < -5")
    shop.edit("src/shop/rates.json", "2", "9")
    run = shop.deep()
    assert sorted((cause["kind"], cause["verified"], len(changed_lines(cause))) for cause in run.causes) == [
        ("data", True, 2),
        ("edit", True, 2),
        ("edit", True, 2),
    ]
    assert_patch_cures(shop, run)


def test_a_cause_of_many_tests_takes_them_all(shop):
    many = "import pytest\nfrom shop import cart\n@pytest.mark.parametrize('n', range(60))\n"
    shop.write({"tests/test_many.py": many + "def test_many(n):\n    assert cart.total([0] * n) == 5\n"}).commit()
    shop.edit(PRICING_FILE, "FEE = 3", "FEE = 4")
    run = shop.deep()
    assert run.verdict == ("edit", True) and len(run.report["groups"][0]["tests"]) == 61


@pytest.mark.parametrize("baseline", ["green run", "green run without git", "ref"])
def test_committed_edits_are_undone_from_any_baseline(shop, baseline):
    if baseline == "green run without git":
        shutil.move(shop.root / ".git", shop.root.parent / "git")
    if baseline != "ref":
        assert shop.run().code == 0
    shop.edit(PRICING_FILE, "total - off", "total + off")
    if baseline != "green run without git":
        shop.commit()
    run = shop.deep("--fedrak-since=HEAD~1") if baseline == "ref" else shop.deep()
    assert run.verdict == ("edit", True) and len(changed_lines(run.cause)) == 2


@each_confinement
@pytest.mark.parametrize("install", ["editable", "copy"])
def test_the_overlay_wins_over_an_installed_project(shop, tmp_path, launcher, install):
    shop.edit(PRICING_FILE, "total - off", "total + off")
    shop.write({"pytest.ini": "[pytest]\n"})
    shop.git("commit", "-qm", "Rely on the install", "pytest.ini")
    (site := tmp_path / "site-packages").mkdir()
    if install == "copy":
        shutil.copytree(shop.root / "src/shop", site / "shop")
    else:
        finder = f"""
        import importlib.machinery, sys
        class Finder:
            def find_spec(name, path=None, target=None):
                return importlib.machinery.PathFinder.find_spec(name, [{str(shop.root / "src")!r}])
        sys.meta_path.append(Finder)
        """
        (site / "sitecustomize.py").write_text(finder.replace("\n        ", "\n"))
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    assert shop.deep(launcher=launcher, env={"PYTHONPATH": path}).verdict == ("edit", True)


def test_a_project_that_is_its_own_pytest_plugin_is_undone_too(shop):
    shop.edit(PRICING_FILE, "total - off", "total + off")
    assert shop.deep(plugins=["shop.cart"], env={"PYTHONPATH": str(shop.root / "src")}).verdict == ("edit", True)


def test_a_new_test_of_an_old_bug_clears_the_edits(shop):
    shop.write({"tests/test_new.py": "from shop.pricing import rebate\ndef test_new():\n    assert rebate(15) == 13\n"})
    run = shop.deep()
    assert run.verdict == ("code", False) and run.cause["patch"] is None
    assert "innocent" in run.cause["summary"]
    assert not any("changed since" in reason for row in run.statements for reason in row["reasons"])


def test_a_new_test_can_expose_a_recent_edit(shop):
    shop.edit(PRICING_FILE, "name.title()", "name.capitalize()")
    shop.write(
        {"tests/test_new.py": "from shop.pricing import label\ndef test_new():\n    assert label('a b') == 'A B'\n"}
    )
    run = shop.deep()
    assert (*run.verdict, run.cause["files"]) == ("edit", True, [PRICING_FILE])


def test_an_edit_is_not_cleared_by_a_test_that_also_needs_an_earlier_one(project):
    tests = """
    from calc import add
    SEEN = []
    def test_first():
        SEEN.append(1)
    def test_second():
        assert SEEN and add(1, 2) == 3
    """
    project.with_calc().write({"test_calc.py": tests}).commit()
    project.edit("calc.py", "a + b", "a - b")
    assert project.deep().verdict == ("edit", True)


def reading_a_variable(shop):
    shop.edit(PRICING_FILE, '["rate"]', '["rate"] + int(__import__("os").environ.get("SURCHARGE", 0))')
    return shop


@pytest.mark.parametrize(("before", "verified"), [({}, True), ({"SURCHARGE": "0"}, False)])
def test_a_variable_is_named_and_no_line_is_accused(shop, before, verified):
    assert reading_a_variable(shop).run(env=before).code == 0
    shop.edit(PRICING_FILE, "total - off", "-off + total")
    run = shop.deep(env={"SURCHARGE": "4"})
    assert (*run.verdict, run.cause["names"]) == ("environment", verified, ["SURCHARGE"])
    assert max(row["probability"] for row in run.statements) <= 0.2


@pytest.mark.parametrize("with_unstable_ids", [False, True])
def test_a_package_is_named_once_the_edits_are_cleared(shop, tmp_path, with_unstable_ids):
    site = tmp_path / "site-packages"

    def install(version, tax):
        shutil.rmtree(site, ignore_errors=True)
        (info := site / f"taxlib-{version}.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: taxlib\nVersion: {version}\n")
        (info / "RECORD").write_text("taxlib.py,,\n")
        (site / "taxlib.py").write_text(f"TAX = {tax}\n")

    env = {"PYTHONPATH": str(site)}
    shop.edit("src/shop/cart.py", "+ FEE", "+ FEE + taxlib.TAX")
    shop.edit("src/shop/cart.py", "from shop", "import taxlib\nfrom shop")
    install("1.0", 0)
    only = ["test_cases.py"] if with_unstable_ids else []
    cases = "import os, pytest, taxlib\n@pytest.mark.parametrize('n', [os.getpid(), -os.getpid()])\n"
    shop.write(dict.fromkeys(only, cases + "def test_tax(n):\n    assert n + taxlib.TAX == n\n"))
    assert shop.run(*only, env=env).code == 0
    install("2.0", 10)
    shop.edit(PRICING_FILE, "total - off", "-off + total")
    run = shop.deep(*only, env=env)
    assert (*run.verdict, run.cause["names"]) == ("dependency", False, ["taxlib"])


@pytest.mark.parametrize("change", ["file", "variable"])
def test_nothing_is_verified_against_a_run_that_is_out_of_date(shop, change):
    reading_a_variable(shop).edit(PRICING_FILE, "total - off", "total + off")
    assert shop.deep().verdict == ("edit", True)
    if change == "file":
        shop.edit("src/shop/cart.py", "list(", "tuple(")
    run = shop.why(env={"SURCHARGE": "1"} if change == "variable" else {})
    assert not run.cause["verified"] and run.says("Nothing was rerun or verified")


def test_why_keeps_other_causes_and_lets_go_of_a_fixed_one(shop, fedrak):
    shop.edit(PRICING_FILE, "name.title()", "name.upper()")
    shop.edit(PRICING_FILE, "FEE = 3", "FEE = 4")
    run = shop.deep()
    shop.why("--test=test_label")
    assert fedrak("rank", cwd=shop.root).stdout.count("verified:") == 2
    for cause in run.causes:
        shop.apply(cause["patch"])
    shop.run("-k", "label or total")
    assert shop.why().causes == []


def test_why_needs_a_red_run(shop):
    run = shop.why()
    assert run.code == 2 and "Run `pytest --fedrak` first" in run.err
    shop.run()
    assert shop.why().code == 0


def test_a_test_that_timed_out_does_not_take_the_time_of_the_others(project):
    tests = "import pytest, time\nfrom calc import add\ndef test_add():\n    assert add(1, 2) == 3\n"
    tests += "@pytest.mark.timeout(0.2)\ndef test_endless():\n    while add(1, 1) != 2:\n        time.sleep(0.01)\n"
    project.with_calc().write({"test_calc.py": tests}).commit()
    project.edit("calc.py", "a + b", "a - b")
    run = project.deep(plugins=["timeout"])
    verified = [group["tests"] for group in run.report["groups"] if group["cause"]["verified"]]
    assert verified == [["test_calc.py::test_add"]]
    assert run.says("Not rerun, for running out of time or memory: test_calc.py::test_endless.")


def test_lines_deleted_from_the_start_of_a_body_do_not_accuse_its_header(project):
    code = "def clean(name, suffix=''):\n    name = name.strip()\n    return name + suffix  # next\n"
    tests = "from names import clean\ndef test_clean():\n    assert clean(' a') == 'a'\n"
    project.write({"names.py": code, "test_names.py": tests}).commit()
    project.edit("names.py", "    name = name.strip()\n", "")
    run = project.deep()
    proven = [(row["file"], row["line"]) for row in run.statements if "cures the failure" in row["reasons"][0]]
    assert proven == [project.place("next")]


def test_an_edit_that_acts_at_import_is_found_among_many(project):
    # Undoing `rate` in the loaded program leaves RATE as it was, so hot patches cannot find it.
    fillers = "".join(f"def filler{n}():\n    return {n} + 100\n" for n in range(9))
    code = "def rate():\n    return 2\nRATE = rate()\ndef price(n):\n    return n * RATE\n" + fillers
    tests = "from shop import price\ndef test_price():\n    assert price(3) == 6\n"
    project.write({"shop.py": code, "test_shop.py": tests}).commit()
    project.write({"shop.py": code.replace("return 2\n", "return 5\n").replace("+ 100", "+ 200")})
    run = project.deep()
    assert run.verdict == ("edit", True) and run.cause["patch"].count("\n+ ") == 1
