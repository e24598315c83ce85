"""A generated suite of up to 50,000 tests over 200,000 statements, under the plugin and each command.

    python -m benchmarks.speed.scale [--tests N...]

The project has 1,000 modules of 25 eight-statement functions. A test calls 30 functions near its own
module and 40 from a shared core, on paths that depend on its argument. One function has a bug.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.script import parser_for, print_table
from benchmarks.speed.meter import Usage, meter

MODULES, FUNCTIONS, CORE_MODULES, CASES = 1000, 25, 20, 10
BUG = 5, 3  # its module and function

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
import time
from sbfl_fed import load, rank
start = time.process_time()
place = rank(load()).suspects.top(1)[0].place
print(time.process_time() - start, f"{place.file}:{place.line}")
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
        core = [(m, n) for m in range(MODULES - CORE_MODULES, MODULES) for n in range(FUNCTIONS)]
        calls = [rng.sample(near, 30) + rng.sample(core, 40) for _ in range(5)]
        table = f"[[getattr(import_module(f'app.m{{m}}'), f'step_{{n}}') for m, n in row] for row in {calls}]"
        header = f"import pytest\nfrom importlib import import_module\nCALLS = {table}\n"
        body = "".join(TEST.format(number=number, cases=CASES) for number in range(5))
        (root / "tests" / f"test_m{module}.py").write_text(header + body)
    (root / "conftest.py").write_text(f"for m in range({MODULES}):\n    __import__(f'app.m{{m}}')\n")


def measure(root: Path, *arguments: str) -> Usage:
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
    return meter([sys.executable, *arguments], (0, 1) if "pytest" in arguments else (0,), cwd=root, env=env)


def column(tests: int) -> dict[str, str]:
    pytest, fedrak = ("-m", "pytest", "-p", "fedrak", "-q", "--tb=line"), ("-m", "sbfl_fed_cli")
    with tempfile.TemporaryDirectory() as folder:
        write_project(root := Path(folder), tests)
        measure(root, *pytest, "--collect-only")  # compiles everything
        plain, ranked = measure(root, *pytest), measure(root, *pytest, "--fedrak")
        seconds, place = subprocess.check_output([sys.executable, "-c", RANK], cwd=root, text=True).split()
        if not place.startswith(f"app/m{BUG[0]}.py"):
            raise SystemExit(f"the bug is not ranked first, but {place}")
        size = (root / ".fedrak" / "last-run.zip").stat().st_size / 1e6
        costs = {
            "Plain pytest": plain,
            "Added by `--fedrak`": ranked._replace(
                cpu=ranked.cpu - plain.cpu, megabytes=ranked.megabytes - plain.megabytes
            ),
            "`fedrak rank`": measure(root, *fedrak, "rank"),
            "`fedrak explain`": measure(root, *fedrak, "explain", place),
            "`fedrak confirm`": measure(root, *fedrak, "confirm", place),
        }
        for kind in ("json", "html", "sarif", "markdown"):
            costs[f"`fedrak rank`, {kind}"] = measure(root, *fedrak, "rank", f"--report={kind}=report")
        costs["Rerun of one test"] = measure(root, *pytest, "--fedrak", f"tests/test_m{BUG[0]}.py::test_0")
    cells = {name: str(usage) for name, usage in costs.items()}
    return cells | {"API: load and rank": f"{float(seconds):.2f} s", "Saved run": f"{size:.1f} MB"}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--tests", type=int, nargs="+", default=[500, 5_000, 50_000])
    sizes = parser.parse_args().tests
    columns = [column(tests) for tests in sizes]
    header = [f"Python {sys.version.split()[0]}", *(f"{tests:,} tests" for tests in sizes)]
    print_table(
        "CPU time and peak memory", header, ([name, *(cells[name] for cells in columns)] for name in columns[0])
    )


if __name__ == "__main__":
    main()
