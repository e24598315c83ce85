"""Splitting a change into edits, undoing them, and writing patches, on seeded random changes."""

import argparse
import ast
import random
import subprocess
from pathlib import Path

import pytest

from sbfl_fed.experiments.minimize import minimize
from sbfl_fed.experiments.patches import FileVersions, write_patch
from sbfl_fed.experiments.undo.edits import Edits, lines_of
from sbfl_fed.runs.baseline import FileChange

SOURCE = Path(argparse.__file__).read_bytes()


def edits_between(old, new, name="m.py"):
    return Edits([FileChange(name, "edit", old, new, quotable=True)])


def scrambled(source, chance):
    lines = lines_of(source)
    for _ in range(chance.randint(1, 12)):
        at = chance.randrange(len(lines))
        choices = [], [lines[at].replace(b"self", b"this")], [b"    " + lines[at]], chance.sample(lines, 2)
        lines[at : at + 1] = chance.choice(choices)
    return b"".join(lines)


@pytest.mark.parametrize("seed", range(25))
def test_undoing_every_edit_gives_the_old_code_however_broken_the_new_is(seed):
    edits = edits_between(SOURCE, new := scrambled(SOURCE, random.Random(seed)))
    assert ast.dump(ast.parse(edits.overlay(edits.all).get("m.py", new))) == ast.dump(ast.parse(SOURCE))


def test_neighbouring_statements_are_separate_edits_and_comments_are_none():
    old = b"def f(a):\n    x = 1\n    y = [\n        2,\n        3,\n    ]\n    return x\n"
    new = b"def f(a, b):\n    # why\n    x = 9\n    y = [\n        8,\n        7,\n    ]\n    print(x)\n    return x\n"
    assert [edit.hunk()[1:] for edit in edits_between(old, new).all] == [
        (1, ("def f(a):",), ("def f(a, b):",)),
        (3, ("    x = 1",), ("    x = 9",)),
        (5, ("        2,",), ("        8,",)),
        (6, ("        3,",), ("        7,",)),
        (8, (), ("    print(x)",)),
    ]


def test_an_edit_brings_back_the_import_and_the_helper_that_it_needs():
    old = b"import math\nimport os\ndef root(n):\n    return math.sqrt(n)\ndef f(n):\n    return root(n)\n"
    edits = edits_between(old, b"def f(n):\n    return n\n")
    assert edits.overlay(edits.with_needs(edits.all[-1:])) == {"m.py": old.replace(b"import os\n", b"")}


@pytest.mark.parametrize("seed", range(30))
def test_minimize_finds_just_the_needed_items_in_few_trials(seed):
    chance, trials = random.Random(seed), []
    needed = set(chance.sample(range(200), chance.randint(1, 3)))
    found = minimize(range(200), lambda chosen: trials.append(1) or needed <= set(chosen))
    assert set(found) == needed and len(trials) <= 18 * len(needed)
    assert minimize(range(seed), lambda chosen: False) is None


CONTENTS = [None, b"", b"a", b"a\n", b"a\r\nb\r\n", b"a\nb\x0cc\n-- d\n", "é\u2028\n\n".encode()]


@pytest.mark.parametrize("folder", ["", "sub"])
@pytest.mark.parametrize("seed", range(6))
def test_git_applies_every_patch_in_pytests_root(tmp_path, seed, folder):
    chance, root = random.Random(seed), tmp_path / folder
    files = [FileVersions(name, *chance.sample(CONTENTS, 2)) for name in ("a.py", "d/b c.txt", 'é"f', "g", "h")]
    files += [FileVersions(name, b"private\n", None, unquoted=True) for name in ("b", "d/z z")]
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (root / "d").mkdir(parents=True)
    for file in files:
        if file.before is not None:
            (root / file.name).write_bytes(file.before)
    subprocess.run(["git", "apply"], cwd=root, input=write_patch(files, folder).encode(), check=True)
    assert [(root / name).read_bytes() if (root / name).exists() else None for name, *_ in files] == [
        file.after for file in files
    ]


def test_a_patch_never_quotes_a_secret_or_binary_data(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "correct-horse-battery")
    assert write_patch([FileVersions("a.py", b"x = 1\n", b"x = 'correct-horse-battery'\n")]) is None
    assert write_patch([FileVersions("a.bin", b"\xff", b"\xfe")]) is None
