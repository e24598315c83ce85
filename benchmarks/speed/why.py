"""Times `fedrak why` on generated projects of a tenth of, once and ten times the usual size.

    python -m benchmarks.speed.why [WORD...]

With words, only the rows that have one. The budget is ample, so each time is that of a complete diagnosis.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.script import parser_for, print_table
from benchmarks.speed import generated
from benchmarks.speed.meter import FEDRAK, meter

BUG = " + (value > 8)"
ANSWER = {"suspects": [], "explanation": "", "edits": [{"file": "app0.py", "old": BUG, "new": ""}]}
ENVIRONMENT = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


class Row(NamedTuple):
    title: str
    unit: str
    usual: int
    write: Callable[[int], None]
    kind: str  # that the diagnosis must find
    flags: tuple[str, ...] = ()


def edit(file: str, old: str, new: str, count: int = -1) -> None:
    Path(file).write_text(Path(file).read_text().replace(old, new, count))


def commit() -> None:
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Green"]):
        subprocess.run([*git, *command], check=True)


def green_suite(tests: int) -> None:
    generated.suite(tests)
    edit("app0.py", BUG, "")
    commit()


def edited(tests: int, harmless: int, bug: str = BUG) -> None:
    green_suite(tests)
    edit("app0.py", "return total - total", f"return total - total{bug}", 1)
    for module in range(-(-harmless // 20)):
        edit(f"app{module}.py", "total += 2", "total += 1 + 1", min(harmless - 20 * module, 20))


def many_failures(count: int) -> None:
    green_suite(100)
    tests = f"import pytest, app0\n@pytest.mark.parametrize('n', range({count}))\n"
    Path("test_many.py").write_text(f"{tests}def test_many(n):\n    assert app0.step_0(9) == 0\n")
    commit()
    edit("app0.py", "return total - total", f"return total - total{BUG}", 1)


def polluted(tests: int) -> None:
    green_suite(tests)
    Path("state.py").write_text("SEEN = []\n")
    with open(f"test_app{tests // 200}.py", "a") as file:
        file.write("def test_leaves():\n    __import__('st' + 'ate').SEEN.append(1)\n")
    Path("test_z.py").write_text("import state\ndef test_clean():\n    assert not state.SEEN\n")
    commit()


ASK = f"--ask={shlex.join([sys.executable, '-c', f'print({json.dumps(ANSWER)!r})'])}"
ROWS = [
    Row("An edit", "tests", 1000, lambda tests: edited(tests, 20), "edit"),
    Row("An edit", "other edits", 20, lambda edits: edited(1000, edits), "edit"),
    Row("An edit", "failing tests", 100, many_failures, "edit"),
    Row("A polluter", "tests", 1000, polluted, "order"),
    Row("An old fault", "tests", 1000, generated.suite, "code"),
    Row("An old fault, with `--ask`", "tests", 1000, generated.suite, "code", (ASK,)),
]


def processor_seconds(row: Row, size: int) -> float:
    with TemporaryDirectory() as folder, chdir(folder):
        row.write(size)
        meter([sys.executable, "-m", "pytest", "-p", "fedrak", "--fedrak", "--tb=line"], [1], env=ENVIRONMENT)
        usage = meter([*FEDRAK, "why", "--budget=600", "--report=json=.fedrak/why.json", *row.flags], env=ENVIRONMENT)
        kinds = [group["cause"]["kind"] for group in json.loads(Path(".fedrak/why.json").read_text())["groups"]]
    if kinds != [row.kind]:
        raise SystemExit(f"{row.title}, {size} {row.unit}: found {kinds}")
    return usage.cpu


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("words", nargs="*")
    words = parser.parse_args().words

    def cells(row: Row) -> list[str]:
        tenth, usual, tenfold = (processor_seconds(row, size) for size in (row.usual // 10, row.usual, row.usual * 10))
        times = [f"{seconds:.1f} s" for seconds in (tenth, usual, tenfold)]
        return [row.title, f"{row.usual:,} {row.unit}", *times, f"{tenfold / usual:.1f}"]

    chosen = [row for row in ROWS if not words or any(word in f"{row.title} {row.unit}" for word in words)]
    header = ["Cause", "Usual input", "A tenth", "Usual", "Ten times", "Growth"]
    print_table("Processor time of `fedrak why` and its reruns", header, map(cells, chosen))


if __name__ == "__main__":
    main()
