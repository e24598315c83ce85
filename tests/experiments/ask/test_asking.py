"""`--ask` through real pytest runs, with a stand-in for the model."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

STAND_IN = """
import json, os, pathlib, sys
folder = pathlib.Path(sys.argv[1])
number = len(list(folder.glob("page-*")))
(folder / f"page-{number}").write_bytes(sys.stdin.buffer.read())
(folder / "where").write_text(json.dumps([os.getcwd(), os.environ.get("PWD")]))
replies = json.loads((folder / "replies").read_text())
print("Here you are:\\n```json\\n" + json.dumps(replies[min(number, len(replies) - 1)]) + "\\n```")
"""
BUDGET = "--budget=2"
SECRET = "hunter2-a81f0c77d2e94b"


def reply(old="n * 2", new="n / 2", file="calc.py", line=6):
    edits = [{"file": file, "old": old, "new": new}]
    return {"suspects": [{"file": "calc.py", "line": line}], "explanation": "It doubles.", "edits": edits}


class Model:
    """Gives prepared replies in turn, and keeps the pages that it was sent."""

    def __init__(self, folder, *replies):
        self.folder = folder / "model"
        self.folder.mkdir()
        (self.folder / "replies").write_text(json.dumps(replies))
        self.command = shlex.join([sys.executable, "-c", STAND_IN, str(self.folder)])

    @property
    def pages(self):
        return [path.read_text("utf-8") for path in sorted(self.folder.glob("page-*"))]


@pytest.fixture
def why(project, fedrak):
    """Runs `fedrak why --ask` after a red run, and gives the JSON report."""

    def run(command, *arguments):
        flags = "--ask", command, "--report=json=-", *arguments
        done = fedrak("why", BUDGET, *flags, cwd=project.root, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def proposal(report):
    return report["groups"][0]["proposal"]


def test_a_right_fix_is_verified_and_not_applied(project, tmp_path, why, fedrak):
    project.with_calc().run()
    before, model = (project.root / "calc.py").read_text(), Model(tmp_path, reply(line=5))
    report = why(model.command)
    assert proposal(report)["verified"], proposal(report)
    assert "The 1 passing test" in proposal(report)["check"]
    assert report["groups"][0]["statements"][0]["line"] == 5
    assert (project.root / "calc.py").read_text() == before
    assert not any(
        Path(each).is_relative_to(project.root) for each in json.loads((model.folder / "where").read_text()) if each
    )
    assert model.pages == [fedrak("rank", "--report=prompt=-", "--formula=ochiai", cwd=project.root).stdout]
    project.git("apply", *project.root.glob(".fedrak/proposal-*.patch"))
    assert project.plain().code == 0


def test_a_fix_that_breaks_a_passing_test_gets_one_more_try(project, tmp_path):
    model = Model(tmp_path, reply("    if n < 0:", "    return -2\n    if n < 0:"), reply())
    run = project.with_calc().run("--fedrak-budget=2", env={"FEDRAK_ASK": model.command})
    assert run.code == 1 and proposal(run.report)["verified"] and run.says("verified by reruns")
    first, second = model.pages
    assert "breaks test_calc.py::test_positive" in second and "breaks" not in first


@pytest.mark.parametrize("new", ["n * 3", "__import__('pytest').skip()", "__import__('os')._exit(0)"])
def test_a_fix_under_which_the_test_does_not_pass_is_not_verified(project, tmp_path, why, new):
    project.with_calc().run()
    model = Model(tmp_path, reply(new=new))
    answer = proposal(why(model.command, "--budget=0.01"))
    assert not answer["verified"] and "did not pass" in answer["check"]
    assert len(model.pages) == 2


def test_a_changed_constant_is_checked_against_tests_that_ran_none_of_its_file(project, tmp_path, why):
    tests = "import calc\ndef test_times(): assert calc.times(2) == 6\ndef test_factor(): assert calc.FACTOR == 2\n"
    project.write({"calc.py": "FACTOR = 2\ndef times(n):\n    return n * FACTOR\n", "test_calc.py": tests}).run()
    answer = proposal(why(Model(tmp_path, reply("FACTOR = 2", "FACTOR = 3", line=1)).command, "--budget=0.01"))
    assert not answer["verified"] and "breaks test_calc.py::test_factor" in answer["check"]


def test_a_test_that_no_longer_fails_verifies_nothing(project, tmp_path, why):
    switch = tmp_path / "switch"
    test = f"import os, calc\ndef test_it(): assert calc.halve(-4) == -2 or os.path.exists({str(switch)!r})\n"
    project.with_calc().write({"test_calc.py": test}).run()
    model = Model(tmp_path, reply(new="n * 3"))
    touching = shlex.join(["sh", "-c", f"touch {shlex.quote(str(switch))}; {model.command}"])
    answer = proposal(why(touching, "--budget=0.01"))
    assert not answer["verified"] and "even without it" in answer["check"]


def test_edits_never_run_unconfined(project, tmp_path, why):
    project.with_calc().run()
    trace = tmp_path / "ran"
    answer = proposal(why(Model(tmp_path, reply(new=f"open({str(trace)!r}, 'w') and n / 2")).command, "--unconfined"))
    assert answer["patch"] and not answer["verified"] and not trace.exists()


def test_edits_to_tests_and_lines_that_do_not_exist_are_left_out(project, tmp_path, why):
    plain = project.with_calc().run()
    report = why(Model(tmp_path, reply("== -2", "== -8", "test_calc.py", line=999)).command, "--budget=0.01")
    assert proposal(report)["patch"] is None and "refused" in proposal(report)["check"]
    assert any("calc.py:999" in note for note in report["notes"])
    assert report["statements"][0]["line"] == plain.first[1]


def test_a_command_that_gives_no_answer_costs_one_note(project, why):
    plain = project.with_calc().run()
    report = why("no-such-model", "--budget=0.01")
    assert sum("no-such-model" in note for note in report["notes"]) == 1
    assert "proposal" not in report["groups"][0] and report["statements"][0]["line"] == plain.first[1]


def test_a_cause_that_reruns_prove_is_not_asked_about(project, tmp_path, why):
    project.with_calc().edit("calc.py", "n * 2", "n / 2")
    project.run()
    project.edit("calc.py", "a + b", "a - b")
    project.run()
    model = Model(tmp_path, reply())
    assert why(model.command, "--budget=120")["groups"][0]["cause"]["kind"] == "edit"
    assert not model.pages


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
def test_ctrl_c_ends_the_wait_and_the_command(project, tmp_path):
    project.with_calc().run()
    noted = tmp_path / "pid"
    command = shlex.join(["sh", "-c", f"echo $$ > {noted}.new; mv {noted}.new {noted}; exec sleep 200"])
    arguments = [sys.executable, "-m", "sbfl_fed_cli", "why", "--budget=0.01", "--ask", command]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(arguments, cwd=project.root, stdout=subprocess.PIPE, text=True, preexec_fn=restore) as why:
        while not noted.exists() and why.poll() is None:
            time.sleep(0.05)
        why.send_signal(signal.SIGINT)
        output, _ = why.communicate(timeout=100)
    assert "interrupted" in output and "calc.py:6" in output
    with pytest.raises(ProcessLookupError):
        os.kill(int(noted.read_text()), 0)


def page_of(project, fedrak, **options):
    project.run(**options)
    return fedrak("rank", "--report=prompt=-", cwd=project.root, **options).stdout


def test_ignored_files_and_secrets_stay_off_the_page(project, fedrak):
    files = {
        ".gitignore": "local.py\n",
        "local.py": "def word():\n    return 'private-' + 'wording'\n",
        "app.py": "import os, local\ndef header():\n    return local.word()[:0] + os.environ['API_TOKEN']\n",
        "test_app.py": "import app\ndef test_header():\n    assert app.header() == 'x'\n",
    }
    project.write(files).commit()
    page = page_of(project, fedrak, env={"API_TOKEN": SECRET})
    assert "def header" in page and "def test_header" in page
    assert "private-" not in page and "local.py" not in page and SECRET[:10] not in page


def test_each_of_the_largest_causes_has_a_page_of_bounded_size(project, fedrak):
    body = "".join(f"    x += len('{'é' * 300}')\n" for _ in range(150))
    steps = "".join(f"def step{number}(x):\n{body}    return x\n" for number in range(12))
    calls = " + ".join(f"step{number}(0)" for number in range(12))
    for name in "abcd":
        test = f"from {name} import *\ndef test_it():\n    assert {calls} == 1, '{name}' * 9000\n"
        project.write({f"{name}.py": steps, f"test_{name}.py": test})
    pages = page_of(project, fedrak).split("\f\n")
    assert len(pages) == 3
    assert all(20_000 < len(page.encode()) <= 24_000 and page.endswith("your edits.\n") for page in pages)
