"""What a reviewer can act on: changed lines that no test ran, and files that usually change too and did not."""

import ast
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from sbfl_fed.defects.changes.lineage import FunctionChange
from sbfl_fed.defects.changes.pending import PendingChange, PendingFile, fields_of
from sbfl_fed.defects.mining.functions import TOP_LEVEL, outline
from sbfl_fed.defects.mining.history import Commit
from sbfl_fed.defects.results import Companion
from sbfl_fed.errors import InputError
from sbfl_fed.project.git import git
from sbfl_fed.project.roots import project_root
from sbfl_fed.project.settings import load_settings
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.hits import line_range, union
from sbfl_fed.source.statements import DEFINITIONS, Statement, parse_source

LATEST_COMMITS = 20  # of a function or its module, in which companions are looked for
MOST_FILES = 30  # a commit with more says nothing about which files belong together
FEWEST_TOGETHER, USUALLY = 3, 0.6
MOST_COMPANIONS = 3
MOST_COMPARED = 2_000  # lines; matching more would take quadratic time


def changed_lines(file: PendingFile, change: FunctionChange) -> list[int]:
    """The numbers of the function's lines that are new or differ."""
    new = file.after.numbered_lines(change.edit.name)
    old = list(file.before.numbered_lines(change.edit.name).values())
    if not old and change.edit.size_before:  # it was renamed, or came from another file
        return [number for number, line in new.items() if change.edit.adds(line)]
    if max(len(old), len(new)) > MOST_COMPARED:
        known = set(old)
        return [number for number, line in new.items() if line not in known]
    numbers = list(new)
    steps = SequenceMatcher(None, old, list(new.values()), autojunk=False).get_opcodes()
    return [number for kind, _, _, start, end in steps if kind != "equal" for number in numbers[start:end]]


def companions_of(changes: Sequence[FunctionChange], pending: PendingChange) -> list[list[Companion]]:
    """For each change, the files that are usually edited with its function or its module, and were not this time."""
    samples = [
        ([earlier.commit for earlier in change.earlier[-LATEST_COMMITS:]], change.earlier_in_module[-LATEST_COMMITS:])
        for change in changes
    ]
    edited = files_edited_by(pending.top, {commit for pair in samples for commits in pair for commit in commits})
    unchanged = set(fields_of(git(pending.top, "ls-files", "-z"))) - pending.paths
    found = []
    for of_function, of_module in samples:
        # The function's own record comes last, and so replaces its module's.
        by_path = {
            companion.path: companion
            for commits in (of_module, of_function)
            for companion in usual_files([edited[commit.id] for commit in commits])
            if companion.path in unchanged
        }
        found.append(sorted(by_path.values(), key=lambda each: (-each.together / each.of, each.path))[:MOST_COMPANIONS])
    return found


def usual_files(commits: Sequence[Sequence[str]]) -> list[Companion]:
    focused = [files for files in commits if len(files) <= MOST_FILES]
    counts = Counter(path for files in focused for path in files)
    least = max(FEWEST_TOGETHER, USUALLY * len(focused))
    return [Companion(path, count, len(focused)) for path, count in counts.items() if count >= least]


def files_edited_by(top: Path, commits: Iterable[Commit]) -> dict[str, list[str]]:
    """Files of every kind, where the cached history has Python's alone."""
    edited: dict[str, list[str]] = {commit.id: [] for commit in commits}
    options = ("--stdin", "-r", "-z", "--root", "--no-renames", "--name-only")
    files: list[str] = []
    for field in fields_of(git(top, "diff-tree", *options, lines=list(edited))):
        if field in edited:
            files = edited[field]
        else:
            files.append(field)
    return edited


@dataclass(frozen=True, eq=False)
class Coverage:
    """The lines that the last saved run executed."""

    lines: Mapping[Path, int]  # bit n is set if line n ran
    sources: Mapping[Path, bytes]  # as they ran
    scope: Sequence[Path]  # the folders in which running code was recorded
    saved_at: float

    def untested(self, file: PendingFile, name: str, changed: Sequence[int]) -> list[int] | None:
        """The first line of each changed statement of a function that did not run. None if the run cannot tell."""
        location = file.location.resolve()
        now = file.after.numbered_lines(name)
        if name == TOP_LEVEL or not any(map(location.is_relative_to, self.scope)):
            return None
        if location in self.lines:
            source = self.sources.get(location, b"")
            then = now if source == file.source else outline(source).numbered_lines(name)
        elif location.stat().st_mtime <= self.saved_at:  # it was there, and nothing imported it
            source, then = file.source, now
        else:
            return None
        if list(then.values()) != list(now.values()):
            return None
        # Edits to other functions since the run may have moved this one.
        line_then, line_now = dict(zip(now, then, strict=True)), dict(zip(then, now, strict=True))
        statements = {parse_source(source).at(line_then[line]) for line in changed}
        ran = self.lines.get(location, 0)
        missed = [s for s in statements if s and leaves_a_trace(s) and not ran & line_range(s.line, s.end_line)]
        return sorted(line_now[statement.line] for statement in missed if statement.line in line_now)


def leaves_a_trace(statement: Statement) -> bool:
    """Whether Python reports running it. Declarations, bare annotations and constants compile to nothing."""
    node = statement.node
    if isinstance(node, (*DEFINITIONS, ast.Global, ast.Nonlocal, ast.Try, ast.Pass)):
        return False
    if isinstance(node, ast.AnnAssign):
        return node.value is not None
    return not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def last_coverage(folder: Path, top: Path) -> tuple[Coverage | None, list[str]]:
    """The coverage of the last saved run, or a note that says why there is none."""
    root = project_root(folder)
    path = State(root).last_run
    if not path.exists():
        return None, ["Run `pytest --fedrak` first, to see which changed lines no test runs."]
    try:
        run = load_run(path)
    except InputError as error:
        return None, [str(error)]
    hits = union([run.imported, run.patterns.unpack(set().union(*(result.row for result in run.results)))])
    coverage = Coverage(
        lines={(root / name).resolve(): lines for name, lines in hits.items()},
        sources={(root / name).resolve(): source for name, source in run.sources.items()},
        scope=[(root / source).resolve() for source in load_settings(root).source] or [top.resolve()],
        saved_at=path.stat().st_mtime,
    )
    if any(result.unrecorded for result in run.results):
        return coverage, ["Some of what the last run executed could not be recorded, and is listed as not run."]
    return coverage, []
