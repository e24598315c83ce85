"""Inputs of any size for the speed benchmarks. Paths start at the working directory."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from sbfl_fed.defects.mining.history import read_history
from sbfl_fed.progress import unreported
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.store import keep_fault

METRICS = "wmc dit noc cbo rfc lcom ca ce npm lcom3 loc dam moa mfa cam ic cbm amc max_cc avg_cc"
FUNCTION = """
def step_{number}(value):
    total = value + {number}
    if value % 3 == 0:
        total += 2
    return total - total{bug}
"""
TEST = """
@pytest.mark.parametrize("value", range(10))
def test_{number}(value):
    assert {calls} == 0
"""


def table(rows: int, labelled: float = 1.0, path: str = "table.csv", seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    values = rng.lognormal(3, 1, (rows, len(METRICS.split()))).round(2)
    labels = np.where(rng.random(rows) < labelled, values[:, 3] * rng.lognormal(3, 1, rows) > 1000, np.nan)
    frame = pl.DataFrame(values, schema=METRICS.split()).with_columns(
        name=pl.format("src/module_{}.py", pl.int_range(rows)), defective=pl.Series(labels, nan_to_null=True)
    )
    if not path.endswith(".xlsx"):
        frame.write_csv(path)
        return
    from openpyxl import Workbook

    sheet = (book := Workbook(write_only=True)).create_sheet()
    for row in (frame.columns, *frame.iter_rows()):
        sheet.append(row)
    book.save(path)


def suite(tests: int) -> None:
    """A module of 20 functions for each 100 tests. A test calls ten functions, and one function has a bug."""
    rng, modules = random.Random(0), max(tests // 100, 1)
    Path("pytest.ini").write_text("[pytest]\npythonpath = .\n")
    for module in range(modules):
        functions = (FUNCTION.format(number=n, bug=" + (value > 8)" * (module + n == 0)) for n in range(20))
        Path(f"app{module}.py").write_text("".join(functions))
        calls = (" + ".join(f"app.step_{n}(value)" for n in rng.sample(range(20), 10)) for _ in range(10))
        body = "".join(TEST.format(number=number, calls=each) for number, each in enumerate(calls))
        Path(f"test_app{module}.py").write_text(f"import pytest\nimport app{module} as app\n{body}")


def coverage_data(tests: int) -> None:
    suite(tests)
    _pytest("-p", "pytest_cov", "--cov=.", "--cov-context=test", "--cov-report=", "--junitxml=junit.xml")


def shards(count: int) -> None:
    """Of 1,000 tests each. They are copies, so every test is merged."""
    suite(1000)
    _pytest("-p", "fedrak", "--fedrak")
    Path("runs").mkdir()
    for number in range(count):
        Path(f"runs/{number}.zip").write_bytes(State(Path()).last_run.read_bytes())


def gzoltar(tests: int, lines: int = 20_000) -> None:
    rng = np.random.default_rng(0)
    Path("spectra").write_text("".join(f"org.shop.Class{line // 200}#{line % 200 + 1}\n" for line in range(lines)))
    with open("matrix", "wb") as matrix:
        for test in range(tests):
            cells = np.full(2 * lines, ord(" "), np.uint8)
            cells[::2] = ord("0") + np.repeat(rng.random(lines // 10) < 0.05, 10)
            matrix.write(cells.tobytes() + (b"-\n" if test < 3 else b"+\n"))


def faults(count: int, suspects: int = 300) -> None:
    rng = np.random.default_rng(0)
    for number in range(count):
        values, ochiai = rng.random((suspects, len(NAMES))), rng.uniform(0.1, 1, suspects)
        keep_fault(State(Path()), Fault(f"{number:016x}", values, ochiai, np.arange(suspects) == 0))


def history(commits: int) -> None:
    """Four years, with a module of about 200 lines for each 20 commits. One commit in four is a fix."""
    rng, modules, stream = random.Random(0), commits // 20, []
    for number in range(commits):
        module = number if number < modules else min(rng.randrange(modules), rng.randrange(modules))
        text = "".join(FUNCTION.format(number=n, bug=f" + {number}" * (n == 0)) for n in range(20 + module % 30))
        message, moment = (
            "Fix a crash" if rng.random() < 0.25 else "Work",
            1_600_000_000 + number * 126_000_000 // commits,
        )
        stream.append(
            f"commit refs/heads/main\ncommitter A{number % 7} <a@example.invalid> {moment} +0000\n"
            f"data {len(message)}\n{message}\nM 644 inline app/m{module}.py\ndata {len(text)}\n{text}\n"
        )
    subprocess.run(["git", "init", "-q", "-b", "main"], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], input="".join(stream), text=True, check=True)


def branch(commits: int) -> None:
    """A history that is already cached, and uncommitted edits to one module for each 100 commits."""
    history(commits)
    subprocess.run(["git", "reset", "-q", "--hard"], check=True)
    read_history(Path(), unreported)
    for module in range(commits // 100):
        path = Path(f"app/m{module}.py")
        path.write_text(path.read_text().replace("value % 3 == 0", "value and value % 3 == 0", 3))


def _pytest(*arguments: str) -> None:
    if subprocess.run([sys.executable, "-m", "pytest", *arguments], stdout=subprocess.DEVNULL).returncode != 1:
        raise SystemExit("the generated suite did not fail as it should")
