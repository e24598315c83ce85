"""All of requirements/popular-plugins.txt at once, loaded as a user's pytest loads them."""

import json
from importlib.util import find_spec

import pytest

from projects import CALC

pytestmark = pytest.mark.skipif(not find_spec("pytest_sugar"), reason="needs requirements/popular-plugins.txt")

AUTOLOAD = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""}
CONFIGURATION = "[pytest]\nenv = SHOP=open\n"
TESTS = """
import asyncio, datetime, os
import freezegun, pytest, time_machine
from hypothesis import given, settings, strategies
import calc

@pytest.fixture
def anyio_backend(): return "asyncio"

def test_negative(): assert calc.halve(-4) == -2
@pytest.mark.asyncio
async def test_asyncio(): await asyncio.sleep(0); assert calc.halve(2) == 1
@pytest.mark.anyio
async def test_anyio(): assert calc.halve(2) == 1
def test_mock(mocker):
    mocker.patch("time.monotonic", return_value=0)
    assert mocker.spy(calc, "halve")(2) == 1
def test_check(check): check.equal(calc.halve(2), 1)
@pytest.mark.benchmark(max_time=0.001, min_rounds=1)
def test_benchmark(benchmark): assert benchmark(calc.halve, 2) == 1
@pytest.mark.repeat(2)
@pytest.mark.order(1)
def test_repeated(): assert calc.halve(2) == 1
@settings(max_examples=5, deadline=None, database=None)
@given(strategies.integers(0, 9))
def test_hypothesis(n): assert calc.halve(2 * n) == n
@freezegun.freeze_time("2001-01-01")
def test_frozen(): assert calc.halve(2) == 1
@time_machine.travel(datetime.date(2001, 1, 1), tick=False)
def test_travelled(): assert calc.halve(2) == 1
def test_snapshot(snapshot): assert calc.halve(2) == snapshot
def test_variable(): assert os.environ["SHOP"] == "open"
"""
SNAPSHOT = "# serializer version: 1\n# name: test_snapshot\n  1.0\n# ---\n"
SPECTRUM = {("calc.py", 5): (1, 11), ("calc.py", 6): (1, 0)}


@pytest.fixture
def shop(project):
    files = {"pytest.ini": CONFIGURATION, "__snapshots__/test_calc.ambr": SNAPSHOT}
    return project.write({"calc.py": CALC, "test_calc.py": TESTS, **files})


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "-n2 --reruns=1 --timeout=200 --cov=calc --disable-socket --allow-unix-socket",
        "--html=out.html --json-report --alluredir=allure --instafail --splits=1 --group=1 --junitxml=out.xml",
    ],
    ids=["installed", "running", "reporting"],
)
def test_recording_is_exact_and_changes_no_outcome(shop, arguments):
    run = shop.guest(*arguments.split(), env=AUTOLOAD)
    assert (run.tests, run.spectrum) == ((1, 12, 0), SPECTRUM)
    for report in (shop.root / "out.html", shop.root / ".report.json"):
        assert not report.exists() or "fedrak_record" not in report.read_text()


def test_the_report_shows_under_sugar(shop):
    run = shop.run("--force-sugar", "-k", "negative or check", env=AUTOLOAD)
    assert run.code == 1 and run.says("calc.py:6")


def test_mutants_find_a_lead(shop):
    run = shop.run("--fedrak-deep", "--fedrak-budget=120", "-k", "negative or check", env=AUTOLOAD)
    assert [lead["line"] for lead in run.report["leads"]][:1] == [6], run.out


def test_why_verifies_an_edit(shop, fedrak):
    shop.edit("calc.py", "n * 2", "n / 2")
    assert shop.run(env=AUTOLOAD).code == 0
    shop.edit("calc.py", "n / 2  # bug", "n * 2  # bug")
    shop.run(env=AUTOLOAD)
    done = fedrak("why", "--budget=120", "--report=json=-", cwd=shop.root, env=AUTOLOAD)
    [group] = json.loads(done.stdout)["groups"]
    assert (group["cause"]["kind"], group["cause"]["verified"]) == ("edit", True), done.stdout
