"""Reads the manifest, checks a bug out, and says which of its lines are faulty."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

FOLDER = Path(__file__).parent
BUG_FILES = ("bugs.jsonl", "several_functions.jsonl")

Bug = Mapping[str, Any]


class Corpus(Protocol):
    """The part of the corpus runner's `Corpus` that downloads and copies releases."""

    def pristine(self, bug: Bug, which: str) -> Path: ...

    def checkout(self, bug: Bug, dest: Path, fixed: bool) -> None: ...


class FaultyFunction(NamedTuple):
    """A function that a bug puts back. A span is a first and a last line, both included."""

    file: str
    old_file: str
    old_span: list[int]
    new_span: list[int]
    function_span: list[int]
    """Where the function lies in the buggy tree."""
    faulty: list[list[int]]
    """The spans of its faulty statements in the buggy tree."""


def load_bugs(*, set_aside: bool = False) -> list[Bug]:
    """Return the bugs that may be trained on or, with `set_aside`, those kept for the final score."""
    kept_apart = (FOLDER / "set_aside.txt").read_text(encoding="utf-8").split()
    lines = [line for name in BUG_FILES for line in (FOLDER / name).read_text(encoding="utf-8").splitlines()]
    bugs = [json.loads(line) for line in lines]
    return [bug for bug in bugs if (bug["project"] in kept_apart) == set_aside]


def faulty_functions(bug: Bug) -> list[FaultyFunction]:
    """Return every function that the bug's fix changes."""
    entries = [bug, *bug.get("other_functions", [])]
    return [FaultyFunction(*(entry[field] for field in FaultyFunction._fields)) for entry in entries]


def is_faulty(bug: Bug, file: str, line: int) -> bool:
    """Say whether a line of the buggy tree is part of a faulty statement."""
    spans = [span for function in faulty_functions(bug) if function.file == file for span in function.faulty]
    return any(first <= line <= last for first, last in spans)


def buggy_source(corpus: Corpus, bug: Bug, file: str) -> bytes:
    """Return a file of the fixed release with each of its faulty functions put back."""
    lines = (corpus.pristine(bug, "new") / file).read_bytes().splitlines(keepends=True)
    functions = [function for function in faulty_functions(bug) if function.file == file]
    # From the bottom up, so that no replacement moves a function that is still to be replaced.
    for function in sorted(functions, key=lambda function: function.new_span, reverse=True):
        old_lines = (corpus.pristine(bug, "old") / function.old_file).read_bytes().splitlines(keepends=True)
        old_first, old_last = function.old_span
        old_text = b"".join(old_lines[old_first - 1 : old_last])
        new_first, new_last = function.new_span
        lines[new_first - 1 : new_last] = [old_text.removesuffix(b"\n") + b"\n"]
    return b"".join(lines)


def check_out(corpus: Corpus, bug: Bug, tree: Path) -> None:
    """Write the buggy tree to an empty folder, however many functions the bug lies in."""
    corpus.checkout(bug, tree, fixed=False)
    for file in {function.file for function in faulty_functions(bug)}:
        path = tree / file
        before = path.stat()
        path.write_bytes(buggy_source(corpus, bug, file))
        # A newer modification time would give the faulty file away.
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
