"""Living with other plugins and tools."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from projects import CALC
from sbfl_fed.runs.archive import load_run

SUITE = """
import pytest
from calc import add, halve
@pytest.fixture(scope="session")
def three():
    return add(1, 2)
@pytest.mark.xdist_group("halves")
@pytest.mark.parametrize("n", [-4, -2, 2, 4, 6])
def test_halve(n, three):
    assert halve(n) == n / 2
def test_nothing(): pass
"""
SUITE_SPECTRUM = {("calc.py", 2): (2, 3), ("calc.py", 5): (2, 3), ("calc.py", 6): (2, 0)}


@pytest.fixture
def suite(recorded):
    ini = "[pytest]\nmarkers = xdist_group\n"
    return recorded.write({"calc.py": CALC, "test_calc.py": SUITE, "pytest.ini": ini})


@pytest.mark.parametrize("mode", ["load", "loadscope", "loadfile", "loadgroup", "worksteal", "each"])
def test_xdist_gives_the_serial_result(suite, mode):
    serial, spread = suite.run(), suite.run("-n2", f"--dist={mode}", plugins=["xdist"])
    assert spread.spectrum == SUITE_SPECTRUM
    assert spread.report == serial.report


def test_dist_without_workers(suite):
    assert suite.guest("--dist=loadfile", plugins=["xdist"]).spectrum == SUITE_SPECTRUM


def test_a_crashed_worker_loses_only_its_own_test(suite, tmp_path):
    suite.write({"test_z.py": "import os\ndef test_crash(): os._exit(1)"})
    (temporary := tmp_path / "temporary").mkdir()
    run = suite.guest("-n1", plugins=["xdist"], env={"TMPDIR": str(temporary)})
    assert (run.tests, run.spectrum) == ((3, 4, 0), SUITE_SPECTRUM)
    assert load_run(suite.root / ".fedrak/last-run.zip").failing[-1].unrecorded.startswith("crashed its process")
    assert not list(temporary.glob("fedrak*"))


def test_a_collection_error_under_xdist(project):
    project.write({"app.py": "x = 1\n1 / 0  # bug\n", "test_a.py": "import app"})
    run = project.guest("-n2", plugins=["xdist"])
    assert (run.tests, run.first) == ((1, 0, 0), project.place("bug"))


@pytest.mark.parametrize(
    ("plugin", "arguments"),
    [
        ("timeout", ["--timeout=100"]),
        ("randomly", ["-p", "no:cacheprovider", "-p", "randomly", "--randomly-seed=3"]),
        ("no:terminal", []),
        ("no:cacheprovider", ["-W", "error", "--no-summary", "--assert=plain"]),
    ],
)
def test_other_plugins_and_options_change_nothing(suite, plugin, arguments):
    assert suite.guest(*arguments, plugins=[plugin]).spectrum == SUITE_SPECTRUM


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_pytest_forked(suite):
    run = suite.guest("--forked", plugins=["pytest_forked"])
    if "EXITED with status 3" in run.out:
        pytest.skip("pytest-forked cannot run any test on this pytest")
    assert run.spectrum == SUITE_SPECTRUM
    suite.write({"test_z.py": "import os\ndef test_crash(): os._exit(1)"})
    crashed = suite.run("--forked", plugins=["pytest_forked"])
    assert crashed.says("crashed its process") and not crashed.says("ran no project code")


def test_a_timed_out_test_points_at_its_loop(recorded):
    source = "def spin():\n    while True:\n        x = 1  # loop\n"
    recorded.write({"lib.py": source, "test_a.py": "import lib\ndef test_a(): lib.spin()"})
    assert recorded.guest("--timeout=1", plugins=["timeout"]).counts("loop") == (1, 0)


def test_other_plugins_do_not_see_the_record(project):
    conftest = "def pytest_runtest_logreport(report):\n    print('FIELDS', sorted(vars(report)))"
    assert "fedrak_record" not in project.with_calc().write({"conftest.py": conftest}).guest("-s").out


def measured(project):
    files = json.loads((project.root / "coverage.json").read_text())["files"]
    for file in files.values():
        for region in (file, *file["functions"].values(), *file["classes"].values()):
            region["contexts"] = {line: sorted(tests) for line, tests in region.get("contexts", {}).items()}
    return files


@pytest.mark.parametrize("core", ["ctrace", "sysmon"] if sys.version_info >= (3, 14) else ["ctrace"])
def test_pytest_cov_reports_what_it_reports_alone(project, core):
    project.with_calc().write({".coveragerc": f"[run]\ncore = {core}\n[json]\nshow_contexts = true"})
    arguments = ["--cov=.", "--cov-branch", "--cov-report=json", *["--cov-context=test"] * (core == "ctrace")]
    project.plain(*arguments, plugins=["pytest_cov"])
    alone = measured(project)
    run = project.guest(*arguments, plugins=["pytest_cov"])
    assert measured(project) == alone
    assert run.spectrum == {("calc.py", 5): (1, 1), ("calc.py", 6): (1, 0)}


@pytest.mark.parametrize("arguments", [[], ["--cov=lib", "--cov-branch"]])
def test_one_line_functions_count_every_time_and_leave_coverage_whole(project, arguments):
    source = "negate = lambda n: -n  # lambda\ndef double(n): return n * 2  # def\n"
    tests = """
    import lib, pytest
    @pytest.mark.parametrize("n", range(4))
    def test_calls(n): assert sum(getattr(lib, name)(n) for name in ("neg" + "ate", "double")) < 3
    """
    run = project.write({"lib.py": source, "test_lib.py": tests}).guest(*arguments, plugins=["pytest_cov"])
    assert run.counts("lambda") == run.counts("def") == (1, 3)
    assert ("100%" in run.out.partition("TOTAL")[2]) == bool(arguments)


def test_coverage_run_reports_what_it_reports_alone(project):
    launcher = ("-m", "coverage", "run", "--branch", "--source=.", "-m", "pytest")
    reports = []
    for run in (project.with_calc().plain, project.run):
        finished = run(launcher=launcher)
        project.plain(launcher=("-c", "import coverage; c = coverage.Coverage(); c.load(); c.json_report()"))
        reports.append(measured(project))
    assert reports[0] == reports[1] and reports[0]["calc.py"]["executed_lines"]
    assert finished.first == project.place("bug")


def test_the_tracer_gives_way_to_another_tracer(project):
    project.with_calc().recorder = "tracer"
    project.write({".coveragerc": "[run]\ncore = ctrace"})
    run = project.guest("--cov=calc", plugins=["pytest_cov"])
    assert run.says("fedrak: cannot rank: another tracer") and "100%" in run.out


def test_debuggers_work_and_later_tests_are_still_recorded(recorded):
    tests = """
    from calc import halve
    def test_stops():
        breakpoint()
        halve(2)
    def test_fails(): assert halve(-2) == -1
    def test_passes(): halve(2)
    """
    recorded.write({"calc.py": CALC, "test_calc.py": tests})
    run = recorded.guest("--pdb", stdin="until 4\nstep\nnext\np n * 21\ncontinue\ncontinue\n")
    assert run.counts("bug") == (1, 0)
    assert "sbfl_fed" not in run.out


def test_a_fake_file_system_that_outlives_a_test(recorded):
    conftest = "import pytest\n@pytest.fixture(autouse=True, scope='session')\ndef fake(fs_session): pass"
    run = recorded.with_calc().write({"conftest.py": conftest}).guest(plugins=["fakefs"])
    assert run.spectrum == {("calc.py", 5): (1, 1), ("calc.py", 6): (1, 0)}
    assert run.says("return n * 2")


def test_django(recorded):
    settings = """
    INSTALLED_APPS = ["notes"]
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    """
    models = """
    from django.db import models
    class Note(models.Model):
        text = models.TextField()
        def shout(self):
            return self.text.lower()  # bug
    """
    tests = """
    from notes.models import Note
    def test_shout(db): assert Note.objects.create(text="a").shout() == "A"
    def test_count(db): assert Note.objects.count() == 0
    """
    recorded.write({"settings.py": settings, "notes/__init__.py": "", "notes/models.py": models, "test_a.py": tests})
    assert recorded.guest("--ds=settings", plugins=["django"]).first == recorded.place("bug")


JITTED = """
import numba
def double(n):
    return n * 2
@numba.njit
def triple(n):
    return n * 3
def both(n):
    return numba.njit(double)(n) + triple(n) + 1  # bug
"""


@pytest.mark.parametrize("plugins", [[], ["pytest_cov"]])
def test_numba_compiles_project_code(project, plugins):
    project.write({"fast.py": JITTED, "test_fast.py": "import fast\ndef test_both(): assert fast.both(1) == 5"})
    run = project.guest(*["--cov=fast"] * len(plugins), plugins=plugins)
    assert "assert 6 == 5" in run.out
    assert run.counts("bug") == (1, 0)


def test_a_library_that_decompiles_running_frames_sees_plain_bytecode(project):
    reader = "import dis\ndef stores(generator): return 'STORE_SUBSCR' in dis.Bytecode(generator.gi_code).dis()"
    tests = """
    import calc, query
    def test_before(): calc.halve(2)
    def test_reads():
        import pony.orm
        assert not pony.orm.stores(query.select())
    def test_after(): assert calc.halve(-2) == -1
    """
    project.write({".libs/pony/orm.py": reader, "query.py": "def select():\n    return (x for x in [])"})
    run = project.write({"calc.py": CALC, "test_a.py": tests}).guest(env={"PYTHONPATH": str(project.root / ".libs")})
    assert run.spectrum == {("calc.py", 5): (1, 1), ("calc.py", 6): (1, 0)}


def test_functions_can_be_pickled_and_marshalled(recorded):
    tests = """
    import cloudpickle, marshal, pickle, types, lib
    def test_cloudpickle(): assert pickle.loads(cloudpickle.dumps(lib.adder(1)))(2) == 3
    def test_marshal():
        code = marshal.loads(marshal.dumps(lib.adder.__code__))
        assert types.FunctionType(code, {})(1)(2) == 3
    def test_hash(): assert {lib.adder.__code__}
    def test_copy_of_a_copy():
        copy = pickle.loads(cloudpickle.dumps(lib.adder(1)))
        assert {copy.__code__} and pickle.loads(cloudpickle.dumps(copy))(2) == 3
        assert types.FunctionType(marshal.loads(marshal.dumps(copy.__code__)), {}, closure=copy.__closure__)(2) == 3
    def test_marshal_inside_containers():
        stored = marshal.dumps(({"code": [lib.adder.__code__.replace(co_name="other")]},))
        assert types.FunctionType(marshal.loads(stored)[0]["code"][0], {})(1)(2) == 3
    def test_itself():
        assert pickle.loads(cloudpickle.dumps(types.FunctionType(test_itself.__code__, {})))
    """
    recorded.write({"lib.py": "def adder(a):\n    return lambda b: a + b\n", "test_lib.py": tests})
    assert recorded.guest().tests == (0, 6, 0)


@pytest.mark.parametrize("how", ["early", "rewritten"])
def test_modules_imported_early_or_by_pytests_own_loader(recorded, how):
    recorded.with_calc()
    if how == "early":
        run = recorded.run(launcher=("-c", "import calc, pytest; pytest.main()"))
    else:
        run = recorded.write({"conftest.py": "import pytest\npytest.register_assert_rewrite('calc')"}).guest()
    assert run.spectrum == {("calc.py", 5): (1, 1), ("calc.py", 6): (1, 0)}


def test_two_runs_in_one_process(recorded):
    run = recorded.with_calc().run(launcher=("-c", "import pytest; pytest.main(); pytest.main()"))
    assert run.spectrum == {("calc.py", 5): (1, 1), ("calc.py", 6): (1, 0)}
    assert run.out.count("where to look") == 2


def test_warnings_and_bytecode_caches_are_untouched(recorded):
    source = "import warnings\nwarnings.warn('old', DeprecationWarning, stacklevel=2)\nx = 1 is 1\n" + CALC
    recorded.with_calc().write({"calc.py": source})
    run = recorded.run()
    assert "test_calc.py:1: DeprecationWarning: old" in run.out
    assert recorded.plain().summary.startswith("1 failed, 2 passed")


def test_code_that_is_compiled_again_is_recorded(project):
    source = """
    from __future__ import annotations
    from typeguard import typechecked
    @typechecked
    def total(price: int) -> int:
        @typechecked
        def inner(n: int) -> int:
            return n + 1  # inner
        return inner(price)  # outer
    def load():
        exec("def inherits(x: undefined): pass")
        exec(compile("def inherits(x: undefined): pass", "<text>", "exec"))
        with open("script.py") as file:
            exec(compile(file.read(), "script.py", "exec"))
    """
    tests = "import shop\ndef test_total(): shop.load(); assert shop.total(1) == 1"
    run = project.write({"shop.py": source, "script.py": "x = 1  # script", "test_shop.py": tests}).guest()
    assert [run.counts(marker) for marker in ("inner", "outer", "script")] == [(1, 0)] * 3
    assert not {3, 4} & {line for _, line in run.spectrum}, "typeguard's own checks are put on the header's line"


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_checkout_that_was_carried_off_with_its_cached_bytecode(project, tmp_path, carry):
    env = {"PYTHONDONTWRITEBYTECODE": ""}
    project.with_calc().write({"pytest.ini": "[pytest]\npython_files = *.py\n"}).plain(env=env)
    project.root = Path(carry(project.root, tmp_path / "elsewhere"))
    assert project.run(env=env).spectrum == {("calc.py", 5): (1, 1), ("calc.py", 6): (1, 0)}


def test_workers_that_collect_different_tests_are_no_failing_test(project):
    tests = "import os, pytest\n@pytest.mark.parametrize('n', [os.getpid()])\ndef test_a(n): pass"
    run = project.write({"test_a.py": tests}).guest("-n2", plugins=["xdist"])
    assert run.says("cannot rank: xdist's workers collected different tests") and run.report is None


MONEY = """
class Money:
    def __init__(self, cents):
        self.cents = cents
    def __eq__(self, other):
        return self.cents == other.cents
    def amount(self):
        return self.cents / 100  # amount
    def __repr__(self):
        return f"Money({self.amount()})"  # repr
def with_tip(bill, tip):
    return Money(bill.cents - tip)  # bug
"""


@pytest.mark.parametrize(
    ("check", "is_listed"),
    [
        ("check.equal(got, want); check.equal(with_tip(want, 0), want)", False),
        ("assert got == want, f'{got!r} is not {want.amount()}'", False),
        ("same([got], [want])", False),
        ("check.equal(got, want); assert repr(got) == 'Money(1.1)'", True),
    ],
    ids=["pytest-check", "message", "helper", "under test"],
)
def test_code_that_only_words_a_failure_is_no_suspect(project, check, is_listed):
    tests = f"""
    import pytest
    from pytest_check import check
    from money import Money, with_tip
    def same(a, b):
        __tracebackhide__ = True
        if a != b:
            pytest.fail(f"{{a}} is not {{b}}")
    def test_tip():
        got, want = with_tip(Money(100), 10), Money(110)
        {check}
    """
    run = project.write({"money.py": MONEY, "test_money.py": tests}).guest(plugins=["check"])
    assert run.counts("bug") and run.report["failures"][0]["message"]
    assert bool(run.counts("repr")) == bool(run.counts("amount")) == is_listed


def test_a_failure_that_a_plugin_declares_without_an_exception_has_its_message(project):
    conftest = """
    import pytest
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(item, call):
        report = yield
        if call.when == "call" and item.name == "test_add":
            report.outcome, report.longrepr = "failed", "a soft check failed"
        return report
    """
    run = project.with_calc().write({"conftest.py": conftest}).guest("-k", "add")
    assert run.report["failures"][0]["message"] == "a soft check failed" and run.first == ("calc.py", 2)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="probes are for Python 3.11")
def test_cached_probes_follow_edits_and_survive_damage(project):
    env = {"PYTHONDONTWRITEBYTECODE": ""}
    project.with_calc().run(env=env)
    [cache] = project.root.glob("__pycache__/calc.*.fedrak*")
    stored = cache.read_bytes()
    project.write({"calc.py": b"# One line more\n" + CALC.lstrip().encode()})
    for content in (stored, stored[:-20]):
        cache.write_bytes(content)
        assert project.run(env=env).spectrum == {("calc.py", 6): (1, 1), ("calc.py", 7): (1, 0)}
