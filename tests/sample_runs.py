"""Runs and rankings that the tests of reports, importers and commands share."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import sbfl_fed
from sbfl_fed.results import Cause, Change, Contribution, Hunk, Lead, Line, Proposal, Trace, Value
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.run import Failure

SHOP = Path(__file__).parents[1] / "examples" / "shop"
NASTY = (
    "</script><script>window.hacked=1</script><!-- <img src=x onerror=window.hacked=1> [bold red]x[/] \x1b[2J\x07"
    " ``` `` | \\| @octocat #1 [a](http://localhost) {0} 100%0A ##[error] \u202e 漢字 \udc80\n::error::boom\r\n# Title"
)
NASTY_FILE = "src/we, ird: `%<b>|#?.py"


def run_pytest(folder, *arguments, core="ctrace"):
    plugins = ["-p", "fedrak", "-p", "no:hypothesispytest"]  # named, in case plugins are not loaded unasked
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", *plugins, *arguments]
    env = {**os.environ, "COLUMNS": "80", "PYTHONUTF8": "1", "COVERAGE_CORE": core}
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
    run_pytest(folder, "-p", "pytest_cov", "--cov=.", "--cov-context=test", "--cov-report=", "--junitxml=junit.xml")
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
        return map(self._explained, self._suspects)

    def top(self, count):
        return list(self)[:count]

    def functions(self, count=None):
        return [
            each._replace(probability=0.7 / each.rank, suspects=tuple(map(self._explained, each.suspects)))
            for each in self._suspects.functions(count)
        ]

    def contributions(self, suspect):
        return [Contribution("words", 4.0, self._reason), Contribution("shape", 0.5, "is a plain assignment")]

    def _explained(self, suspect):
        return suspect._replace(probability=0.61 / suspect.rank, reasons=(self._reason,))


def explained(ranking, reason, **fields):
    """A ranking of one cause, with `Explained` suspects and these fields of its group."""
    [group] = ranking.groups
    suspects = Explained(ranking.suspects, reason)
    return ranking._replace(suspects=suspects, groups=[group._replace(suspects=suspects, **fields)])


def nasty_ranking(verified=False):
    """Markup of every kind in every text that a user, a test or a language model can choose."""
    comment = NASTY.replace("\n", " ").replace("\r", " ")
    bad, good, place = f"t.py::bad[{NASTY}]", f"t.py::good[{NASTY}]", Line(NASTY_FILE, 2)
    tests = {bad: ("failed", {NASTY_FILE: [2, 3]}), good: ("passed", {NASTY_FILE: [3]})}
    ranking = ranked(make_run(tests, {NASTY_FILE: f"def f():\n    x = 1  # {comment}\n    return x\n"}, NASTY))
    hunk = Hunk(NASTY_FILE, 2, (f"    x = 0  # {comment}",), (f"    x = 1  # {comment}",))
    values = (Value(place, NASTY, NASTY, NASTY),)
    ranking = explained(
        ranking,
        NASTY,
        changes=(Change("edit", NASTY_FILE, NASTY), Change("environment", NASTY)),
        cause=Cause("edit", verified, NASTY, (NASTY_FILE,), patch=NASTY, rerun=(bad,), hunks=(hunk,)),
        elsewhere=0.08,
        trace=Trace(bad, good, values, values, place),
        proposal=Proposal(NASTY, NASTY, check=NASTY),
        weak=NASTY,
    )
    lead = Lead(ranking.suspects.top(1)[0].place, "x = 1", f"x = 2  # {NASTY}", (bad,), ())
    return ranking._replace(notes=["::error::" + NASTY], leads=[lead], hunks=[hunk], baseline=NASTY, reran=True)


PRICING = """\
def discount(total, years):
    rebate = total * min(years, 5) // 100
    return total + rebate


def postage(grams):
    extra = grams - 100
    return 2 + extra // 50


def label(name):
    return name.title()
"""
SIGN_EDIT = Hunk("shop/pricing.py", 3, ("    return total - rebate",), ("    return total + rebate",))
DELETED_GUARD = Hunk("shop/pricing.py", 7, ("    if grams <= 100:", "        return 2"), ())
UNDO_PATCH = (
    "--- a/shop/pricing.py\n+++ b/shop/pricing.py\n@@ -2,3 +2,3 @@\n"
    "     rebate = total * min(years, 5) // 100\n-    return total + rebate\n+    return total - rebate\n \n"
)


def pricing(*failures):
    """A ranking of PRICING in which each of `failures`, a test's name and the lines that it ran, is a cause."""
    file = "shop/pricing.py"
    tests = {f"t.py::{name}": ("failed", {file: lines} if lines else {}) for name, lines in failures}
    ranking = ranked(make_run(tests | {"t.py::test_new": ("passed", {file: [2]})}, {file: PRICING}))
    groups = {group.tests[0].id: group for group in ranking.groups}
    return ranking._replace(groups=[groups[test] for test in tests], baseline="the last green run")


def edited(lines=(2, 3), **fields):
    """A red run after two edits and some other changes, before any rerun."""
    changes = (
        Change("edit", "shop/pricing.py", "2 edits"),
        Change("data", "shop/rates.json"),
        Change("dependency", "taxlib", "1.0 to 2.0"),
    )
    cause = Cause("edit", summary="The likeliest cause is an edit.", files=("shop/pricing.py",))
    fields = {"changes": changes, "cause": cause, "elsewhere": 0.25} | fields
    ranking = explained(pricing(("test_rebate", lines)), "changed since the last green run", **fields)
    return ranking._replace(hunks=[SIGN_EDIT, DELETED_GUARD])


def diagnosed():
    """After reruns: a proved edit with values, a polluted test, a model's fix, and a failure that ran no code."""
    ranking = pricing(("test_rebate", [2, 3]), ("test_label", [12]), ("test_parcel", [7, 8]), ("test_rates", []))
    edit, order, code, data = ranking.groups
    at = Line("shop/pricing.py", 3)
    edit = edit._replace(
        changes=(Change("edit", at.file, "2 edits"),),
        cause=Cause(
            "edit",
            True,
            "Undoing the edit at shop/pricing.py:3 makes the test pass. 1 other edit was cleared.",
            (at.file,),
            patch=UNDO_PATCH,
            rerun=("t.py::test_rebate",),
            hunks=(SIGN_EDIT,),
            patch_file=".fedrak/undo-1.patch",
        ),
        trace=Trace(
            "t.py::test_rebate",
            "t.py::test_new",
            values=(Value(at, "total", "2400", "2400"), Value(at, "rebate", "120", "0")),
            chain=(Value(at, "total + rebate", "2520"), Value(Line("t.py", 9), "discount(2400, 5)", "2520")),
        ),
    )
    polluter = "t.py::test_locale"
    summary = f"It passes alone, and fails after {polluter}."
    order = order._replace(cause=Cause("order", True, summary, after=(polluter,), rerun=(polluter, "t.py::test_label")))
    fix = "--- a/shop/pricing.py\n+++ b/shop/pricing.py\n@@ -7 +7 @@\n-    extra = grams - 100\n+    extra = grams\n"
    code = code._replace(proposal=Proposal("The first 100 g are not free.", fix, True, "The test passed with it."))
    cause = Cause("data", summary="The likeliest cause is a change to rates.json.", files=("rates.json",))
    data = data._replace(changes=(Change("data", "rates.json"),), cause=cause)
    return ranking._replace(groups=[edit, order, code, data], hunks=[SIGN_EDIT, DELETED_GUARD], reran=True)


def many_causes(count, **fields):
    """As many causes as asked for, each a test of its own, and all otherwise like `diagnosed`'s first."""
    ranking = diagnosed()
    group = ranking.groups[0]._replace(**fields)
    tests = [group.tests[0]._replace(id=f"t.py::test_{number}") for number in range(count)]
    groups = [group._replace(tests=(test,), cause=group.cause._replace(rerun=(test.id,))) for test in tests]
    everything = [*(test._replace(failed=False) for test in ranking.tests), *tests]
    return ranking._replace(groups=groups, tests=everything, tally=ranking.tally._replace(failed=count))
