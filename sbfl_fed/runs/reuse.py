"""Carries passing tests over from the last run, so that rerunning one test still gives a full ranking."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from sbfl_fed.runs.hits import Hits, add_hits, line_range, lines_in, union
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.edits import compare
from sbfl_fed.source.statements import DEFINITIONS, parse_source


def reuse_earlier(run: Run, earlier: Run, root: Path, was_due: Callable[[str], bool]) -> Run:
    """`was_due(id)` says that this run would have included a test, so one that is missing no longer exists."""
    ran = {result.id for result in run.results}
    left_out = [result for result in earlier.results if result.id not in ran and not was_due(result.id)]
    failing = [test for test in earlier.still_failing if test not in ran and not was_due(test)]
    failing += [result.id for result in left_out if result.outcome == "failed" and result.line]
    run = run._replace(still_failing=failing)
    if not any(result.outcome == "passed" for result in left_out):
        return run

    sources = {**_read(root, earlier.sources, run.sources), **run.sources}
    test_sources = {**_read(root, earlier.test_sources, run.test_sources), **run.test_sources}
    carry = _line_carrier(earlier, sources)
    moved = cache(lambda file, line: moved_test(earlier.test_sources.get(file), test_sources.get(file), line))
    pattern_hits = cache(lambda number: carry(earlier.patterns.unpack([number])))
    reused: list[Result] = []
    edited, doubted = _edited_lines(earlier, sources), set(earlier.unconfirmed)
    is_edited = cache(lambda n: any(bits & edited.get(name, 0) for name, bits in earlier.patterns.unpack([n]).items()))
    for result in left_out:
        if result.outcome == "passed" and (line := moved(result.file, result.line)) is not None:
            hits = union(map(pattern_hits, result.row))
            if edited and any(map(is_edited, result.row)):
                doubted.add(result.id)
            reused.append(result._replace(row=run.patterns.pack(hits), line=line, reused=True))
    imported = {name: lines for name, lines in carry(earlier.imported).items() if name not in run.imported}
    return run._replace(
        results=sorted([*run.results, *reused], key=lambda result: result.id),
        sources=sources,
        test_sources=test_sources,
        imported={**imported, **run.imported},
        unconfirmed=[result.id for result in reused if result.id in doubted],
    )


def _read(root: Path, wanted: Mapping[str, bytes], known: Mapping[str, bytes]) -> dict[str, bytes]:
    return {name: (root / name).read_bytes() for name in wanted if name not in known and (root / name).is_file()}


def _edited_lines(earlier: Run, sources: dict[str, bytes]) -> Hits:
    edited: Hits = {}
    for name, source in earlier.sources.items():
        for statement in compare(source, sources[name]).edited_in_old() if sources.get(name, source) != source else ():
            add_hits(edited, {name: line_range(statement.line, statement.end_line)})
    return edited


def _line_carrier(earlier: Run, sources: dict[str, bytes]) -> Callable[[Hits], Hits]:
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
    """Each old line's new bit. Evidence is stale for an edited statement, and for the blocks that it controls."""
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
    """Where a test function now starts, or None if it was edited or removed."""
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
