"""Plugins that run several tests at once in one process."""

from importlib.util import find_spec

import pytest

from projects import CALC
from sbfl_fed.runs.archive import load_run

SERVICE = """
import asyncio
async def halve(n):
    await asyncio.sleep(0)
    if n < 0:  # shared
        await asyncio.sleep(0)
        return await asyncio.create_task(double(n))
    return n / 2
async def double(n):
    return n * 2  # bug
"""
TESTS = """
import pytest
from service import halve
@pytest.mark.{marker}
@pytest.mark.parametrize("n", [2, -2, 4])
async def test_halve(n):
    assert await halve(n) == n / 2
def test_plain(): pass
"""


@pytest.mark.parametrize(
    ("package", "marker"),
    [
        ("pytest_asyncio_cooperative", "asyncio_cooperative"),
        ("pytest_asyncio_concurrent", "asyncio_concurrent(group='a')"),
    ],
)
def test_interleaved_async_tests_each_get_their_own_lines(project, package, marker):
    if not find_spec(package):
        pytest.skip(f"needs {package}")
    project.write({"service.py": SERVICE, "test_service.py": TESTS.format(marker=marker)})
    run = project.guest(plugins=[f"{package}.plugin"])
    if "3 errors" in run.summary:
        pytest.skip(f"{package} cannot run any test on this pytest")
    assert (run.tests, run.counts("bug"), run.counts("shared")) == ((1, 3, 0), (1, 0), (1, 2))


def test_tests_that_run_in_threads_at_once_are_said_to_be_unrecorded(project):
    conftest = """
    from concurrent.futures import ThreadPoolExecutor
    from _pytest.runner import call_and_report
    def pytest_runtestloop(session):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda item: call_and_report(item, "call"), session.items))
        for item in session.items:
            call_and_report(item, "teardown", nextitem=None)
        return True
    """
    tests = """
    import threading
    both = threading.Barrier(2)
    def test_a(): both.wait(60)
    def test_b(): both.wait(60); assert False
    """
    project.write({"conftest.py": conftest, "test_a.py": tests}).run("-s", "-p", "no:logging")
    [failing] = load_run(project.root / ".fedrak/last-run.zip").failing
    assert "in threads of one process" in failing.unrecorded


def test_a_loop_that_starts_in_a_thread_between_tests_takes_no_lines(project):
    conftest = """
    import asyncio, threading
    ticked = threading.Event()
    async def serve():
        while True:
            ticked.set()
            await asyncio.sleep(0.001)
    def pytest_runtest_logstart():
        threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
        ticked.wait(60)
    """
    tests = "import calc, time\ndef test_a(): time.sleep(0.1); assert calc.halve(-4) == -2"
    assert project.write({"calc.py": CALC, "conftest.py": conftest, "test_a.py": tests}).guest().counts("bug") == (1, 0)
