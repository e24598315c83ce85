"""A generated suite of up to 50,000 tests over 200,000 statements, with and without `--fedrak`.

    python benchmarks/scale.py [--tests N...]

The project has 1,000 modules of 25 eight-statement functions. A test calls 30 functions near its own
module and 40 from a shared core, on paths that depend on its argument. One function has a bug.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

MODULES, FUNCTIONS, CORE_MODULES, CASES = 1000, 25, 20, 10
BUG = 30, 3  # its module and function

FUNCTION = """
def step_{number}(value):
    total = value + {number}
    if value % {divisor} == 0:
        total += 2
    elif value % 2:
        total -= 1
    result = total - total
    return result{bug}
"""

TEST = """
@pytest.mark.parametrize("value", range({cases}))
def test_{number}(value):
    assert sum(call(value) for call in CALLS[{number}]) == 0
"""

RANK = """
import gc, sys, time, pathlib
gc.disable()
from sbfl_fed.localize import rank_run
from sbfl_fed.spectra.store import load_run
start = time.process_time()
first = rank_run(load_run(pathlib.Path(sys.argv[1]))).suspects
print(time.process_time() - start, len(first), first.top(1)[0].place.file)
"""


def write_project(root: Path, tests: int) -> None:
    rng = random.Random(0)
    for folder in ("app", "tests"):
        (root / folder).mkdir()
    for module in range(MODULES):
        functions = (
            FUNCTION.format(number=n, divisor=rng.randint(3, 7), bug=" + (value > 7)" * ((module, n) == BUG))
            for n in range(FUNCTIONS)
        )
        (root / "app" / f"m{module}.py").write_text("".join(functions))
    for module in range(tests // (5 * CASES)):
        near = [(m % MODULES, n) for m in range(module, module + 3) for n in range(FUNCTIONS)]
        core = [(m, n) for m in range(CORE_MODULES) for n in range(FUNCTIONS)]
        calls = [rng.sample(near, 30) + rng.sample(core, 40) for _ in range(5)]
        table = f"[[getattr(import_module(f'app.m{{m}}'), f'step_{{n}}') for m, n in row] for row in {calls}]"
        header = f"import pytest\nfrom importlib import import_module\nCALLS = {table}\n"
        body = "".join(TEST.format(number=number, cases=CASES) for number in range(5))
        (root / "tests" / f"test_m{module}.py").write_text(header + body)
    (root / "conftest.py").write_text(f"for m in range({MODULES}):\n    __import__(f'app.m{{m}}')\n")


def pytest(root: Path, *arguments: str) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "pytest", "-p", "fedrak", "-q", "--tb=line", *arguments]
    process = subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tests", type=int, nargs="+", default=[5_000, 15_000, 50_000])
    print(f"Python {sys.version.split()[0]}")
    print(" tests   plain   added  a test  added memory  saved run  suspects  load and rank")
    for tests in parser.parse_args().tests:
        with tempfile.TemporaryDirectory() as folder:
            write_project(root := Path(folder), tests)
            pytest(root, "--collect-only")  # compiles everything
            (plain, plain_memory), (ranked, memory) = pytest(root), pytest(root, "--fedrak")
            saved = root / ".fedrak" / "last-run.zip"
            seconds, suspects, first = subprocess.check_output([sys.executable, "-c", RANK, saved], text=True).split()
            if first != f"app/m{BUG[0]}.py":
                raise SystemExit(f"the bug is not ranked first, but a line of {first}")
            print(
                f"{tests:6} {plain:6.1f}s {ranked - plain:6.1f}s {(ranked - plain) / tests * 1000:5.2f}ms"
                f"{memory - plain_memory:11.0f} MB {saved.stat().st_size / 1e6:7.1f} MB"
                f"{suspects:>10} {float(seconds):13.2f}s",
                flush=True,
            )


if __name__ == "__main__":
    main()
