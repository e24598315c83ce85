"""Carries tests over from the last run, so that rerunning a few gives a full ranking and no false green."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from sbfl_fed.project.files import read_files
from sbfl_fed.runs.changes import Reach
from sbfl_fed.runs.differences import differences_between
from sbfl_fed.runs.hits import Hits, add_hits, line_range, lines_in, union
from sbfl_fed.runs.run import Difference, Result, Run
from sbfl_fed.source.edits import compare
from sbfl_fed.source.statements import DEFINITIONS, parse_source


def with_earlier_files(run: Run, earlier: Run, root: Path) -> Run:
    """Add the files that only an earlier run's tests used, as they are now, and what their imports read."""
    other_tests = sorted(earlier.test_sources.keys() - run.test_sources.keys())
    return run._replace(
        sources={**read_files(root, sorted(earlier.sources.keys() - run.sources.keys())), **run.sources},
        test_sources={**read_files(root, other_tests), **run.test_sources},
        import_inputs=run.import_inputs.joined(earlier.import_inputs),
    )


def reuse_earlier(run: Run, earlier: Run, passed: Sequence[Result], failed: Sequence[str], root: Path) -> Run:
    """Add to a run the earlier one's tests that it left out: the results that `passed`, and the ids that `failed`."""
    skipped = {result.id for result in run.results if result.outcome == "ignored" and not result.parent}
    skipped -= {result.node_id for result in run.results if result.parent}
    skipped &= {*earlier.still_failing, *(result.node_id for result in earlier.failing)}
    differences = differences_between(earlier, run, root) if passed or skipped else []
    still_failing = [test for test in failed if not _was_removed(test, earlier, run)]
    if not any(difference.change.kind == "test" for difference in differences):
        still_failing += sorted(skipped)  # a flag or the machine skipped them, and nobody's decision
    run = run._replace(still_failing=still_failing)
    if not passed:
        return run

    carry = _line_carrier(earlier, run.sources)
    moved = cache(lambda file, line: moved_test(earlier.test_sources.get(file), run.test_sources.get(file), line))
    pattern_hits = cache(lambda number: carry(earlier.patterns.unpack([number])))
    reused = []
    for result in passed:
        if (line := moved(result.file, result.line)) is not None:
            row = run.patterns.pack(union(map(pattern_hits, result.row)))
            reused.append(result._replace(row=row, line=line, reused=True))
    imported = {name: lines for name, lines in carry(earlier.imported).items() if name not in run.imported}
    results = sorted([*run.results, *reused], key=lambda result: result.node_id)
    run = run._replace(results=results, imported={**imported, **run.imported})
    doubted = {*earlier.unconfirmed, *_ran_edits(passed, earlier, run), *_reached(reused, run, differences)}
    return run._replace(unconfirmed=[result.id for result in reused if result.id in doubted])


def _was_removed(test: str, earlier: Run, run: Run) -> bool:
    """Say whether a test's name has gone from its file. That shows even if the file was not collected."""
    file, *names = test.partition("[")[0].split("::")
    old, new = earlier.test_sources.get(file, b""), run.test_sources.get(file, b"")
    patterns = [rb"\b(?:def|class) +%b\b" % re.escape(os.fsencode(name)) for name in names]
    return any(re.search(pattern, old) and not re.search(pattern, new) for pattern in patterns)


def _ran_edits(results: Sequence[Result], earlier: Run, run: Run) -> list[str]:
    """Name the earlier tests that ran a statement which has been edited or deleted since."""
    edited = _edited_lines(earlier, run.sources)

    @cache
    def is_edited(pattern: int) -> bool:
        return any(lines & edited.get(name, 0) for name, lines in earlier.patterns.unpack([pattern]).items())

    return [result.id for result in results if any(map(is_edited, result.row))] if edited else []


def _reached(results: Sequence[Result], run: Run, differences: Sequence[Difference]) -> list[str]:
    """Name the tests that another kind of change could reach, such as a constant, fixture, data file or package."""
    others = [each for each in differences if each.names or each.change.kind != "edit"]
    by_file = defaultdict(list)
    for result in results if others else ():
        by_file[result.file].append(result)
    return [result.id for tests in by_file.values() if any(map(Reach(run, tests).includes, others)) for result in tests]


def _edited_lines(earlier: Run, sources: Mapping[str, bytes]) -> Hits:
    edited: Hits = {}
    for name, old in earlier.sources.items():
        if (new := sources.get(name, b"")) != old:
            for statement in compare(old, new).edited_in_old():
                add_hits(edited, {name: line_range(statement.line, statement.end_line)})
    return edited


def _line_carrier(earlier: Run, sources: Mapping[str, bytes]) -> Callable[[Hits], Hits]:
    """Make the function that moves an earlier run's lines to where they are now."""
    moves = cache(lambda name: _moved_lines(earlier.sources[name], sources[name]))

    def carry(hits: Hits) -> Hits:
        carried: Hits = {}
        for name, lines in hits.items():
            if name in sources and sources[name] == earlier.sources.get(name):
                carried[name] = lines
            elif name in sources and name in earlier.sources:
                for line in lines_in(lines):
                    add_hits(carried, {name: moves(name).get(line, 0)})
        return carried

    return carry


def _moved_lines(old_source: bytes, new_source: bytes) -> dict[int, int]:
    """Give each old line's new bit. Evidence is stale for an edited statement, and for the blocks that it controls."""
    edit = compare(old_source, new_source)
    stale = 0
    for hunk in edit.hunks:
        for statement in edit.new.statements[hunk.new.start : hunk.new.stop]:
            if not isinstance(statement.node, DEFINITIONS):
                stale |= line_range(statement.line, statement.last_line)
    return {
        line: 1 << min(new.line + line - old.line, new.end_line)
        for old, new in edit.kept()
        if not stale >> new.line & 1
        for line in range(old.line, old.end_line + 1)
    }


def moved_test(old_source: bytes | None, new_source: bytes | None, line: int) -> int | None:
    """Find where a test function now starts, or None if it was edited or removed."""
    if old_source is None or new_source is None:
        return None
    if old_source == new_source:
        return line
    return _unedited_functions(old_source, new_source).get(line)


@cache
def _unedited_functions(old_source: bytes, new_source: bytes) -> dict[int, int]:
    old, new = parse_source(old_source), parse_source(new_source)
    before, after = (
        {(s.qualified_name, file.text(s, with_blocks=True)): s.line for s in file.statements if s.children}
        for file in (old, new)
    )
    return {line: after[function] for function, line in before.items() if function in after}
