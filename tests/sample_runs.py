"""Runs and rankings that the tests of reports, importers and commands share."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import sbfl_fed
from sbfl_fed.results import Contribution, Lead
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.run import Failure

SHOP = Path(__file__).parents[1] / "examples" / "shop"
NASTY = (
    "</script><script>window.hacked=1</script><!-- <img src=x onerror=window.hacked=1> [bold red]x[/] \x1b[2J\x07"
    " ``` `` | \\| @octocat #1 [a](http://localhost) {0} 100%0A ##[error] \u202e 漢字 \udc80\n::error::boom\r\n# Title"
)
NASTY_FILE = "src/we, ird: `%<b>|#?.py"


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:hypothesispytest", *arguments]
    env = {**os.environ, "COLUMNS": "80", "PYTHONUTF8": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", check=False)


def copy_shop(folder):
    return Path(shutil.copytree(SHOP, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"), dirs_exist_ok=True))


def recorded_shop(tmp_path_factory, folder):
    """A copy of the example after one real run, by both fedrak and coverage.py."""
    return Path(shutil.copytree(_record_shop(tmp_path_factory.getbasetemp()), folder, dirs_exist_ok=True))


@cache
def _record_shop(base):
    folder = copy_shop(base / "recorded-shop")
    done = run_pytest(folder, "--fedrak", "--fedrak-report=json=plugin.json")
    assert done.returncode == 1, done.stdout + done.stderr
    (folder / "plugin.txt").write_text(done.stdout, "utf-8")
    run_pytest(folder, "--cov=.", "--cov-context=test", "--cov-report=", "--junitxml=junit.xml")
    return folder


def make_run(tests, sources, message="assert 1 == 2"):
    """`tests` maps an id to its outcome and the lines that it ran in each file."""
    assembly = Assembly(Path("nowhere"))
    for test, (outcome, files) in tests.items():
        hits = {file: sum(1 << line for line in lines) for file, lines in files.items()}
        assembly.add(test, outcome, hits, failure=Failure(message=message))
    encoded = {file: text.encode("utf-8", "backslashreplace") for file, text in sources.items()}
    return assembly.finish("", [])._replace(sources=encoded)


def ranked(run, formula="ochiai"):
    return sbfl_fed.rank(sbfl_fed.Loaded(run, Path.cwd()), formula)


def green_ranking():
    return ranked(make_run({"t.py::a": ("passed", {"m.py": [1]})}, {"m.py": "x = 1\n"}), "fedrak")


def two_causes():
    source = "def add(a, b):\n    return a - b\n\n\ndef half(a):\n    a += 0\n    return (\n        a / 3\n    )\n"
    tests = {
        "t.py::test_add": ("failed", {"m.py": [2]}),
        "t.py::test_add_again": ("failed", {"m.py": [2]}),
        "t.py::test_half": ("failed", {"m.py": [6, 7]}),
        "t.py::test_zero": ("passed", {"m.py": [6]}),
    }
    return ranked(make_run(tests, {"m.py": source}))


def many_statements(count, line="step()"):
    tests = {"t.py::bad": ("failed", {"m.py": range(1, count + 1)}), "t.py::good": ("passed", {"m.py": range(2, 9)})}
    return ranked(make_run(tests, {"m.py": f"{line}\n" * count}))


class Explained:
    """Suspects with a chance, a reason and two signals, whatever the formula."""

    def __init__(self, suspects, reason):
        self._suspects, self._reason = suspects, reason

    def __getattr__(self, name):
        return getattr(self._suspects, name)

    def __len__(self):
        return len(self._suspects)

    def __iter__(self):
        return (each._replace(probability=0.61 / each.rank, reasons=(self._reason,)) for each in self._suspects)

    def top(self, count):
        return list(self)[:count]

    def contributions(self, suspect):
        return [Contribution("words", 4.0, self._reason), Contribution("shape", 0.5, "is a plain assignment")]


def nasty_ranking():
    """Markup of every kind in every text: source, file name, test ids, message, note, reason and lead."""
    comment = NASTY.replace("\n", " ").replace("\r", " ")
    tests = {
        f"t.py::bad[{NASTY}]": ("failed", {NASTY_FILE: [2, 3]}),
        f"t.py::good[{NASTY}]": ("passed", {NASTY_FILE: [3]}),
    }
    ranking = ranked(make_run(tests, {NASTY_FILE: f"def f():\n    x = 1  # {comment}\n    return x\n"}, NASTY))
    lead = Lead(ranking.suspects.top(1)[0].place, "x = 1", f"x = 2  # {NASTY}", (f"t.py::bad[{NASTY}]",), ())
    return ranking._replace(suspects=Explained(ranking.suspects, NASTY), notes=["::error::" + NASTY], leads=[lead])
