import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

import sbfl_fed
from sample_runs import copy_shop, recorded_shop, run_pytest
from sbfl_fed.runs.run import Frame

MEASURE = ("--cov=shop", "--cov-context=test", "--cov-report=", "--junitxml=junit.xml")
AWKWARD_TESTS = """
import pytest
from shop import catalog

class TestFind:
    @pytest.mark.parametrize("sku", ["tea", "a|run", "b::c[d]", "e.f/g"])
    def test_it(self, sku):
        catalog.find(sku)

@pytest.fixture
def broken():
    yield
    catalog.find("gone")

def test_teardown(broken): ...

@pytest.mark.xfail
def test_known():
    catalog.find("known")

@pytest.mark.xfail(strict=True)
def test_fixed():
    catalog.find("tea")
"""


@pytest.fixture
def shop(tmp_path_factory, tmp_path):
    """A copy, so the data's absolute paths point elsewhere, as they do after a CI run."""
    return recorded_shop(tmp_path_factory, tmp_path / "shop")


def load(folder):
    return sbfl_fed.load(folder / ".coverage", junit=folder / "junit.xml", root=folder)


def table(data):
    ranking = sbfl_fed.rank(data, "ochiai")
    return ranking.tally, [(each.rank, each.place, each.failed, each.passed) for each in ranking.suspects]


def test_it_ranks_as_the_plugin_does(shop):
    assert table(load(shop)) == table(sbfl_fed.load(root=shop))


def test_the_default_formula_reads_the_source_but_claims_no_chance(shop):
    best = sbfl_fed.rank(load(shop)).suspects.top(1)[0]
    assert (best.place.function, best.probability) == ("member_discount", None)
    assert best.reasons


def test_branch_data_and_a_junit_prefix_change_nothing(shop):
    run_pytest(shop, *MEASURE, "--cov-branch", "--junit-prefix=ci")
    assert table(load(shop)) == table(sbfl_fed.load(root=shop))


def test_awkward_ids_and_every_outcome_are_matched(tmp_path):
    shop = copy_shop(tmp_path)
    (shop / "tests" / "test_checkout.py").write_text(AWKWARD_TESTS)
    run_pytest(shop, *MEASURE)
    run = load(shop).data
    cases = [f"TestFind::test_it[{sku}]" for sku in ("a|run", "b::c[d]", "e.f/g")]
    assert [result.id.partition("::")[2] for result in run.failing] == [*cases, "test_teardown"]
    assert sbfl_fed.rank(load(shop)).tally[:3] == (4, 1, 2)
    first = run.failing[0]
    assert (first.line, first.failure.test_line, first.failure.exception) == (6, 8, "LookupError")
    assert first.failure.frames[0] == Frame("shop/catalog.py", max(run.hits(first).values()).bit_length() - 1)


def test_coverages_own_test_function_contexts_work(tmp_path):
    shop = copy_shop(tmp_path)
    (shop / ".coveragerc").write_text("[run]\ndynamic_context = test_function\nrelative_files = true\ncontext = ci\n")
    command = [sys.executable, "-m", "coverage", "run", "--source=.", "-m", "pytest", "--junitxml=junit.xml"]
    subprocess.run(command, cwd=shop, capture_output=True, check=False)
    ranking = sbfl_fed.rank(load(shop), "ochiai")
    assert ranking.suspects.top(1)[0].place[:2] == ("shop/pricing.py", 21)
    assert ranking.tally[:2] == (2, 8)
    assert ranking.tests[1].id == "tests/test_checkout.py::test_coupons"
    assert any("parametrized" in note for note in ranking.notes)


def as_if_measured_on_windows(data):
    with closing(sqlite3.connect(data)) as database, database:
        for number, path in database.execute("select id, path from file").fetchall():
            moved = str(PureWindowsPath("D:/a/repo", *Path(path).parts[-2:]))
            database.execute("update file set path = ? where id = ?", (moved, number))


def test_data_from_another_system_is_matched_to_this_checkout(shop):
    as_if_measured_on_windows(shop / ".coverage")
    assert table(load(shop)) == table(sbfl_fed.load(root=shop))


def test_away_from_the_checkout_lines_are_still_ranked(shop, tmp_path_factory):
    bare = tmp_path_factory.mktemp("bare")
    (bare / "pyproject.toml").touch()
    for name in (".coverage", "junit.xml"):
        shutil.copy(shop / name, bare)
    assert table(load(bare)) == table(load(shop))  # the source is still where it was measured
    as_if_measured_on_windows(bare / ".coverage")
    ranking = sbfl_fed.rank(load(bare), "ochiai")
    best = ranking.suspects.top(1)[0].place
    assert best.file.endswith("shop/pricing.py")
    assert best.line == 21
    assert not any("test_" in suspect.place.file for suspect in ranking.suspects)
    assert any("source was not found" in note for note in ranking.notes)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (".coverage", lambda data: data[: len(data) // 2], r"\.coverage is damaged"),
        ("junit.xml", lambda data: data[: len(data) // 2], r"junit\.xml is cut short"),
        ("junit.xml", lambda data: b"<coverage/>", r"junit\.xml holds no <testcase>"),
        ("junit.xml", lambda data: data.replace(b"test_coupons", b"test_other"), r"junit\.xml has no outcome for 3 of"),
        ("shop/pricing.py", lambda data: b"\n" + data, r"pricing\.py ran, but there is no code there"),
    ],
)
def test_damage_is_refused_with_the_file_and_the_cause(shop, name, damage, cause):
    (shop / name).write_bytes(damage((shop / name).read_bytes()))
    with pytest.raises(sbfl_fed.InputError, match=cause):
        load(shop)


def test_data_without_contexts_or_outcomes_says_how_to_get_them(shop):
    with pytest.raises(sbfl_fed.InputError, match="Add --junit"):
        sbfl_fed.load(shop / ".coverage")
    run_pytest(shop, "--cov=shop", "--cov-report=")
    with pytest.raises(sbfl_fed.InputError, match="--cov-context=test"):
        load(shop)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="the core measures contexts from 3.14 on")
def test_a_few_tests_measured_by_the_sysmon_core_are_refused(tmp_path):
    shop = copy_shop(tmp_path)
    (shop / "tests" / "test_checkout.py").write_text(AWKWARD_TESTS)
    run_pytest(shop, *MEASURE, core="sysmon")
    with pytest.raises(sbfl_fed.InputError, match="COVERAGE_CORE=ctrace"):
        load(shop)


def keep_first_runs_only(path, workers):
    """Rewrite line data as coverage.py's sysmon core records it, in each of some processes."""
    with closing(sqlite3.connect(path)) as database, database:
        seen = {}
        rows = database.execute("select context_id, file_id, numbits from line_bits order by context_id").fetchall()
        for context, file, blob in rows:
            lines, earlier = int.from_bytes(blob, "little"), seen.get((context % workers, file), 0)
            seen[context % workers, file] = earlier | lines
            fresh = (lines & ~earlier).to_bytes(len(blob), "little")
            database.execute("update line_bits set numbits=? where context_id=? and file_id=?", (fresh, context, file))


@pytest.mark.parametrize("workers", [1, 2])
def test_data_that_gives_a_line_to_its_first_test_only_is_refused(shop, workers):
    keep_first_runs_only(shop / ".coverage", workers)
    with pytest.raises(sbfl_fed.InputError, match="COVERAGE_CORE=ctrace"):
        load(shop)
