"""Which tests are credited with which lines."""

import pytest

STAGES = """
def start():
    return "started"  # start

def stop(fail=False):
    if fail:
        raise OSError("stuck")  # stuck
    return "stopped"  # stop

def work():
    return 1  # work
"""


def test_setup_and_teardown_belong_to_the_test_and_can_fail_it(recorded):
    tests = """
    import pytest, lib
    @pytest.fixture
    def service(request):
        yield lib.start()
        lib.stop(fail=request.node.name == "test_teardown_fails")
    @pytest.fixture
    def broken():
        lib.stop(fail=True)
    def test_passes(service): pass
    def test_teardown_fails(service): pass
    def test_setup_fails(broken): pass
    """
    run = recorded.write({"lib.py": STAGES, "test_lib.py": tests}).guest()
    assert (run.tests, run.counts("start"), run.counts("stuck")) == ((2, 1, 0), (1, 1), (2, 0))
    assert "sbfl_fed" not in run.out


def test_a_wide_fixture_counts_for_every_test_that_uses_it(recorded):
    conftest = """
    import pytest, lib
    @pytest.fixture(scope="session")
    def service():
        yield lib.start()
        lib.stop()
    """
    tests = """
    import pytest
    def test_first(service): pass
    def test_fails(service): assert False
    def test_asks_late(request): request.getfixturevalue("service")
    class TestOverridden:
        @pytest.fixture
        def service(self): pass
        def test_other_fixture(self, service): pass
    class TestExtended:
        @pytest.fixture
        def service(self, service): pass
        def test_both_fixtures(self, service): pass
    def test_runs_the_teardown_but_is_no_user(): pass
    """
    run = recorded.write({"lib.py": STAGES, "conftest.py": conftest, "test_lib.py": tests}).guest()
    assert run.counts("start") == run.counts("stop") == (1, 3)


def test_a_broken_wide_fixture_implicates_its_code_for_all_its_tests(recorded):
    tests = """
    import pytest, lib
    @pytest.fixture(scope="module")
    def service():
        lib.start()
        lib.stop(fail=True)
    @pytest.mark.parametrize("n", range(3))
    def test_uses(service, n): pass
    def test_passes(): lib.start()
    """
    run = recorded.write({"lib.py": STAGES, "test_lib.py": tests}).guest()
    assert (run.counts("start"), run.counts("stuck")) == ((3, 1), (3, 0))


def test_threads_asyncio_and_trio_count_for_their_test(recorded):
    tests = """
    import asyncio, threading, trio, lib
    from concurrent.futures import ThreadPoolExecutor
    pool = ThreadPoolExecutor(1)
    async def job(): lib.work()
    def test_thread():
        thread = threading.Thread(target=lib.work); thread.start(); thread.join()
    def test_pool(): pool.submit(lib.work).result()
    def test_same_pool(): assert pool.submit(lib.work).result() == 2
    def test_asyncio(): asyncio.run(job())
    def test_trio(): trio.run(job)
    def test_nothing(): pass
    """
    assert recorded.write({"lib.py": STAGES, "test_lib.py": tests}).guest().counts("work") == (1, 4)


def test_explaining_a_failure_is_not_recorded(recorded):
    source = """
    class Money:
        def __init__(self, cents):
            self.cents = cents  # init
        def __eq__(self, other):
            return self.cents == other.cents  # eq
        def __repr__(self):
            return f"Money({self.cents})"  # repr
    """
    tests = """
    import unittest
    from money import Money
    def test_attribute(): assert Money(1).cents == 2
    def test_lists(): assert [Money(1), Money(2)] == [Money(1)]
    def test_message(): assert not Money(1), Money(2)
    def test_argument(money=Money(3)): raise ValueError
    class Case(unittest.TestCase):
        def test_is(self): self.assertIs(Money(1), None)
        def test_list(self): self.assertEqual([Money(1)], [])
    def test_passes(): assert Money(1) == Money(1)
    """
    run = recorded.write({"money.py": source, "test_money.py": tests}).guest("-vv", "--showlocals")
    assert "Money(1)" in run.out
    assert (run.counts("init"), run.counts("repr"), run.counts("eq")) == ((5, 1), None, None)


def test_skips_expected_failures_and_unexpected_passes_are_ignored(recorded):
    tests = """
    import pytest, unittest, lib
    def test_skips(): lib.work(); pytest.skip()
    @pytest.mark.xfail
    def test_xfails(): lib.work(); assert False
    @pytest.mark.xfail
    def test_xpasses(): lib.work()
    @pytest.mark.xfail(strict=True)
    def test_strictly_xpasses(): lib.work()
    class Case(unittest.TestCase):
        @unittest.expectedFailure
        def test_unexpected_success(self): lib.work()
    def test_fails(): assert lib.work() == 2
    """
    run = recorded.write({"lib.py": STAGES, "test_lib.py": tests}).guest()
    assert (run.tests, run.counts("work")) == ((1, 0, 5), (1, 0))
    assert run.says("no passing test to compare with")


def test_subtests_are_tallied_as_their_test_and_ranked_apart(recorded):
    tests = """
    import pytest, unittest, lib
    def test_some_fail(subtests):
        for n in range(4):
            with subtests.test(n=n):
                assert lib.work() == n
    def test_one_is_skipped(subtests):
        with subtests.test():
            pytest.skip()
        lib.work()
    class Case(unittest.TestCase):
        def test_some_fail(self):
            for n in range(3):
                with self.subTest(n=n):
                    self.assertEqual(lib.work(), n)
    """
    plugins = ["subtests"] if pytest.version_tuple < (9,) else []
    run = recorded.write({"lib.py": STAGES, "test_lib.py": tests}).guest(plugins=plugins)
    assert (run.tests, run.counts("work")) == ((2, 1, 0), (5, 3))


def test_a_test_that_passes_on_a_rerun_is_set_aside(recorded):
    tests = """
    import lib
    tries = []
    def test_flaky():
        tries.append(lib.work())
        assert len(tries) > 1
    def test_fails(): assert lib.work() == 2
    def test_passes(): lib.work()
    """
    run = recorded.write({"lib.py": STAGES, "test_lib.py": tests}).guest("--reruns=2", plugins=["rerunfailures"])
    assert (run.tests, run.counts("work")) == ((1, 1, 1), (1, 1))
    assert run.says("test_lib.py::test_flaky passed only on a rerun")


def test_unittest_classes_doctests_and_hypothesis(recorded):
    tests = '''
    """
    >>> import lib; lib.stop(fail=True)
    'stopped'
    """
    import unittest, lib
    from hypothesis import given, settings, strategies
    class Case(unittest.TestCase):
        @classmethod
        def setUpClass(cls): lib.start()
        def test_first(self): pass
        def test_second(self): self.assertEqual(lib.work(), 2)
    @settings(database=None, derandomize=True, deadline=None)
    @given(strategies.integers())
    def test_property(n): assert n < 5 + lib.work()
    '''
    run = recorded.write({"lib.py": STAGES, "test_lib.py": tests}).guest("--doctest-modules")
    assert (run.counts("start"), run.counts("work"), run.counts("stuck")) == ((1, 1), (2, 0), (1, 0))


def test_an_import_is_not_credited_to_the_test_that_made_it(recorded):
    source = """
    import lib
    lib.start()  # at import
    def run():
        return lib.work()  # run
    """
    tests = """
    def test_imports_first():
        import lazy
        assert lazy.run() == 2
    def test_second():
        import lazy
        lazy.run()
    """
    run = recorded.write({"lib.py": STAGES, "lazy.py": source, "test_lib.py": tests}).guest()
    assert run.spectrum == {recorded.place("run"): (1, 1), recorded.place("work"): (1, 1)}


@pytest.mark.parametrize("importer", ["test_a.py", "conftest.py", "in a test"])
def test_an_error_at_import_is_ranked_from_its_traceback(recorded, importer):
    recorded.write({"lib.py": STAGES, "app.py": "import lib\nlib.work()\nlib.stop(True)  # outer\n"})
    if importer == "in a test":
        recorded.write({"test_a.py": "def test_a():\n    import app\n"})
    else:
        recorded.write({"test_b.py": "def test_b(): pass", importer: "import app"})
    run = recorded.guest()
    ranked = [(row["file"], row["line"]) for row in run.statements]
    assert ranked[:2] == [recorded.place("stuck"), recorded.place("outer")]
    assert "innermost project line" in " ".join((run.out + run.err).split())


def test_a_file_that_does_not_parse_is_named(recorded):
    run = recorded.write({"app.py": "x = 1\ndef f(:  # typo\n    pass\n", "test_a.py": "import app"}).guest()
    assert run.first == recorded.place("typo")


def test_constants_and_tables_are_credited_to_their_readers(recorded):
    settings = """
    def build():
        return {"a": 1}  # built
    BASE = 10  # base
    LIMIT = BASE * 2  # limit
    RATES = build()  # rates
    RATES["b"] = 2  # filled
    UNUSED = 3  # unused
    TIMEOUT = 5  # timeout
    class Plan:
        SEATS = 4  # seats
    """
    source = """
    import settings
    from settings import LIMIT as CAP, Plan
    def capped(n):
        return min(n, CAP)
    def rate(key):
        return settings.RATES[key] * Plan.SEATS
    """
    tests = """
    import app, settings
    def test_capped(): assert app.capped(99) == 30
    def test_small(): assert app.capped(1) == 1
    def test_rate(): assert app.rate("a") == 5
    def test_timeout():
        assert settings.TIMEOUT == 6
    def test_timeout_is_set():
        assert settings.TIMEOUT
    """
    run = recorded.write({"settings.py": settings, "app.py": source, "test_app.py": tests}).guest()
    assert [run.counts(marker) for marker in ("base", "limit", "timeout")] == [(1, 1)] * 3
    assert [run.counts(marker) for marker in ("built", "rates", "filled", "seats")] == [(1, 0)] * 4
    assert run.counts("unused") is None


def test_defaults_fields_and_enum_members_are_credited_to_their_users(project):
    source = """
    import dataclasses, enum, functools
    @dataclasses.dataclass
    class Options:
        retries: int = 2  # field
    class Status(enum.Enum):
        MISSING = 403  # member
    def pad(text, width=4):  # default
        return text.ljust(width)
    def same(text, mode=None):  # no default
        return text
    def status(code):
        return Status(code)
    """
    tests = """
    import app
    def test_field(): assert app.Options().retries == 3
    def test_member(): app.status(404)
    def test_default(): assert app.pad(app.same("a")) == "a  "
    def test_width(): assert app.pad("a", 2) == "a "
    """
    run = project.write({"app.py": source, "test_app.py": tests}).run()
    assert [run.counts(marker) for marker in ("field", "member", "default")] == [(1, 0), (1, 0), (1, 1)]
    assert run.counts("no default") is None


def test_code_run_at_collection_counts_for_the_tests_that_use_what_it_made(recorded):
    source = """
    class Box:
        def __init__(self, width, height):
            self.sides = width, clamp(width)  # built
    def clamp(side):
        return max(side, 0)  # helper
    def double(number):
        return number * 3  # parameter
    def spare():
        return 1  # unused
    """
    tests = """
    import app, pytest
    BOX = app.Box(2, 3)
    SPARE = app.spare()
    def test_height(): assert BOX.sides[1] == 3
    def test_width(): assert BOX.sides[0] == 2
    def test_spare(): assert SPARE
    @pytest.mark.parametrize("got, expected", [(app.double(0), 0), (app.double(2), 4), (app.double(1), 2)])
    def test_double(got, expected): assert got == expected
    """
    run = recorded.write({"app.py": source, "test_app.py": tests}).guest()
    counts = [run.counts(marker) for marker in ("built", "helper", "parameter", "unused")]
    assert counts == [(1, 1), (1, 1), (2, 1), None]


def test_a_failure_that_ran_no_project_code_is_explained(recorded):
    run = recorded.with_calc().write({"test_calc.py": "import calc\ndef test_a(): assert 1 == 2"}).guest()
    assert run.statements == []
    assert run.says("test_calc.py::test_a ran no project code")


def test_code_run_by_reporting_hooks_is_not_recorded(recorded):
    conftest = """
    import calc
    def pytest_runtest_makereport(call):
        if call.excinfo:
            calc.add(0, 0)
    """
    run = recorded.with_calc().write({"conftest.py": conftest}).guest()
    assert {row["function"] for row in run.statements} == {"halve"}


def test_scripts_run_with_runpy_count(recorded):
    tests = "import runpy\ndef test_script(): runpy.run_path('script.py', run_name='__main__')"
    run = recorded.write({"script.py": "x = 0  # zero\n1 / x\n", "test_script.py": tests}).guest()
    assert run.counts("zero") == (1, 0)


def test_an_edited_constant_is_found_by_its_value_where_no_name_leads_to_it(project):
    code = "import status\ndef code(name):\n    found = getattr(status, name.upper())\n    return found\n"
    tests = "from codes import code\ndef test_busy():\n    assert code('busy') == 429\n"
    tests += "def test_fine():\n    assert code('fine') == 200\n"
    project.write({"status.py": "FINE = 200\nBUSY = 429\n", "codes.py": code, "test_codes.py": tests}).commit()
    project.edit("status.py", "429", "492  # bug")
    assert project.run().first == project.place("bug")
