"""The manifest of bugs from large projects, and checking out a bug that lies in several functions."""

import hashlib
import json
import shutil
from pathlib import Path

from training.large_bugs.manifest import FOLDER, Bug, check_out, faulty_functions, is_faulty, load_bugs

OLD = "def first():\n    return 1\ndef second():\n    return 2"
NEW = "import os\ndef first():\n    one = 10\n    return one\ndef second():\n    return 20\nLAST = 3\n"
FILES = {"file": "a.py", "old_file": "a.py"}
FIRST = {**FILES, "old_span": [1, 2], "new_span": [2, 4], "function_span": [2, 3], "faulty": [[3, 3]]}
SECOND = {**FILES, "old_span": [3, 4], "new_span": [5, 6], "function_span": [4, 5], "faulty": [[5, 5]]}
BUG = {**FIRST, "other_functions": [SECOND]}


class TwoReleases:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for which, source in (("old", OLD), ("new", NEW)):
            (folder / which).mkdir()
            (folder / which / "a.py").write_bytes(source.encode())

    def pristine(self, bug: Bug, which: str) -> Path:
        return self.folder / which

    def checkout(self, bug: Bug, dest: Path, fixed: bool) -> None:
        shutil.copytree(self.folder / "new", dest)


def test_a_checkout_puts_every_function_back_and_keeps_the_modification_time(tmp_path: Path) -> None:
    check_out(TwoReleases(tmp_path), BUG, tmp_path / "tree")
    buggy = tmp_path / "tree" / "a.py"
    assert buggy.read_text() == f"import os\n{OLD}\nLAST = 3\n"
    assert buggy.stat().st_mtime_ns == (tmp_path / "new" / "a.py").stat().st_mtime_ns


def test_the_faulty_lines_of_every_function_count() -> None:
    assert [line for line in range(1, 7) if is_faulty(BUG, "a.py", line)] == [3, 5]
    assert not is_faulty(BUG, "b.py", 3)


def test_the_projects_set_aside_are_those_that_the_rule_picks() -> None:
    set_aside = {bug["project"] for bug in load_bugs(set_aside=True)}
    projects = set_aside | {bug["project"] for bug in load_bugs()}
    eligible = projects - {"networkx", "sqlglot"}
    by_hash = sorted(eligible, key=lambda name: hashlib.sha256(f"set aside:{name}".encode()).digest())
    assert set_aside == set(by_hash[: round(len(projects) / 3)])


def test_every_bug_names_known_releases_and_faults_inside_its_functions() -> None:
    projects = json.loads((FOLDER / "projects.json").read_text(encoding="utf-8"))
    for bug in load_bugs() + load_bugs(set_aside=True):
        assert {bug["old"], bug["new"]} <= projects[bug["project"]].keys()
        for function in faulty_functions(bug):
            top, bottom = function.function_span
            assert function.faulty
            assert all(top <= first <= last <= bottom for first, last in function.faulty)
