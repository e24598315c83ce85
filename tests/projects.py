"""Throw-away projects, and real pytest subprocesses run in them."""

import json
import os
import re
import subprocess
import sys
import textwrap

NATIVE_RECORDER = "monitoring" if sys.version_info >= (3, 12) else "probes"
NOT_INHERITED = ("PYTEST_", "COV", "FORCE_COLOR", "GITHUB_", "GITLAB_CI", "FEDRAK_ASK")
WHY = ("-m", "sbfl_fed_cli", "why")

CALC = """
def add(a, b):
    return a + b

def halve(n):
    if n < 0:
        return n * 2  # bug
    return n / 2
"""

CALC_TESTS = """
from calc import add, halve

def test_add():
    assert add(1, 2) == 3

def test_positive():
    assert halve(4) == 2

def test_negative():
    assert halve(-4) == -2
"""


class Finished:
    def __init__(self, project, process, report):
        self.project, self.code, self.report = project, process.returncode, report
        self.out, self.err = process.stdout, process.stderr

    @property
    def summary(self):
        """pytest's last line without its duration: the outcomes and the warning count."""
        return re.sub(r" in [\d.]+s.*", "", (self.out.strip().splitlines() or [""])[-1]).strip("= ")

    @property
    def tests(self):
        assert self.report, self.out + self.err
        return tuple(self.report["tests"][name] for name in ("failed", "passed", "ignored"))

    @property
    def statements(self):
        assert self.report, self.out + self.err
        return self.report["statements"]

    @property
    def spectrum(self):
        return {(row["file"], row["line"]): (row["failed"], row["passed"]) for row in self.statements}

    @property
    def first(self):
        return self.statements[0]["file"], self.statements[0]["line"]

    def counts(self, marker):
        """Failing and passing tests of the statement with this comment, or None if it is not listed."""
        return self.spectrum.get(self.project.place(marker))

    @property
    def causes(self):
        assert self.report, self.out + self.err
        return [group["cause"] for group in self.report["groups"]]

    @property
    def cause(self):
        """The only cause, which is shown whole if an assertion on it fails."""
        assert len(self.causes) == 1, self.out + self.err
        return self.causes[0]

    @property
    def verdict(self):
        return self.cause["kind"], self.cause["verified"]

    def says(self, words):
        return words in " ".join(self.out.split())


class Project:
    def __init__(self, root, recorder="auto"):
        self.root, self.recorder = root, recorder
        root.mkdir(parents=True, exist_ok=True)
        self.write({"pytest.ini": "[pytest]\n"})

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
            for cached in path.parent.glob(f"__pycache__/{path.stem}.*"):
                cached.unlink()  # an edit of the same size within a second would go unnoticed
        return self

    def with_calc(self):
        return self.write({"calc.py": CALC, "test_calc.py": CALC_TESTS})

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new).encode()})

    def place(self, marker):
        [found] = [
            (path.relative_to(self.root).as_posix(), number)
            for path in self.root.rglob("*.py")
            if "site-packages" not in path.parts
            for number, line in enumerate(path.read_bytes().splitlines(), 1)
            if line.endswith(f"# {marker}".encode())
        ]
        return found

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True)

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def plain(self, *arguments, plugins=(), env=None, launcher=("-m", "pytest"), cwd=None, stdin="", bare=False):
        report = self.root.parent / f"{self.root.name}-report.json"
        report.unlink(missing_ok=True)
        loaded = [word for plugin in ("fedrak", *plugins) for word in ("-p", plugin) if not bare]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        fixed = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "80", "PYTHONUTF8": "1"}
        process = subprocess.run(
            [sys.executable, *launcher, *loaded, *(str(word).replace("REPORT", str(report)) for word in arguments)],
            cwd=cwd or self.root,
            env={**inherited, **fixed, **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
        )
        return Finished(self, process, json.loads(report.read_text()) if report.exists() else None)

    def run(self, *arguments, **options):
        flags = "--fedrak", f"--fedrak-recorder={self.recorder}", "--fedrak-report=json=REPORT"
        return self.plain(*flags, *arguments, **options)

    def deep(self, *arguments, **options):
        """With a budget that even a busy machine does not use up."""
        return self.run("--fedrak-deep", "--fedrak-budget=300", *arguments, **options)

    def why(self, *arguments, **options):
        return self.plain("--budget=300", "--report=json=REPORT", *arguments, launcher=WHY, bare=True, **options)

    def files(self):
        """Everything in the project but fedrak's own folder and the caches."""
        skipped = {".fedrak", "__pycache__", ".pytest_cache"}
        paths = [path for path in self.root.rglob("*") if path.is_file() and skipped.isdisjoint(path.parts)]
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    def apply(self, patch):
        subprocess.run(["git", "apply"], cwd=self.root, input=patch.encode(), check=True)
        for cached in list(self.root.rglob("*.pyc")):
            cached.unlink()

    def guest(self, *arguments, **options):
        """Run with the plugin, and require the exit code, outcomes and warning count of a run without it."""
        alone, ranked = self.plain(*arguments, **options), self.run(*arguments, **options)
        assert (ranked.code, ranked.summary) == (alone.code, alone.summary), ranked.out + ranked.err
        return ranked
