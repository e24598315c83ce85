"""Numbered source for the page, and the choice of the functions that fit on it."""

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sbfl_fed.results import Region
from sbfl_fed.runs.hits import Hits, line_range
from sbfl_fed.source.statements import SourceFile, Statement, parse_source

MAX_LINE = 240  # characters
LEADING = 3  # functions that are listed first, and more fully, whatever their size
LEADING_BYTES, OTHER_BYTES = 4_000, 800  # for one function
LEADING_DOCSTRING_LINES = 12
MAX_RADIUS = 24  # lines on each side of a suspect, in a function that is too long to list whole


class Listing(NamedTuple):
    """Some lines of one function, or of the code outside functions."""

    region: Region
    lines: frozenset[int]
    text: str


def size(text: str) -> int:
    return len(text.encode("utf-8", "backslashreplace"))


def numbered(source: Sequence[str], lines: Iterable[int], marks: Mapping[int, str]) -> str:
    """Write lines as `12> |text`, with `…` where some are left out."""
    rows, previous = [], None
    for line in sorted(line for line in lines if 1 <= line <= len(source)):
        if previous is not None and line > previous + 1:
            rows.append("…\n")
        text = source[line - 1]
        rows.append(f"{line}{marks.get(line, ' ')}|{text[:MAX_LINE]}{'…' if len(text) > MAX_LINE else ''}\n")
        previous = line
    return "".join(rows)


class Lister:
    """Lists a run's functions, and marks the statements that ran."""

    def __init__(self, sources: Mapping[str, bytes], failing: Hits, passing: Hits) -> None:
        self._sources, self._failing, self._passing = sources, failing, passing

    def choose(self, regions: Sequence[Region], room: int) -> list[Listing]:
        """Fill `room` bytes with the functions that hold the most chance for their size. They stay in their order."""
        listings = [self._listing(region, fully=rank < LEADING) for rank, region in enumerate(regions)]
        ranks = list(range(len(listings)))
        chosen: dict[int, Listing] = {}
        for rank in ranks[:LEADING] + sorted(ranks[LEADING:], key=lambda rank: -_worth(listings[rank])):
            listing = listings[rank]
            # A nested function may have been listed with the one around it.
            in_its_file = [each for each in chosen.values() if each.region.file == listing.region.file]
            if size(listing.text) <= room and not any(listing.lines <= each.lines for each in in_its_file):
                chosen[rank] = listing
                room -= size(listing.text)
        for rank in sorted(chosen):  # any room that is left goes to the lines that did not run
            fuller = self._listing(regions[rank], fully=True)
            if (growth := size(fuller.text) - size(chosen[rank].text)) <= room:
                chosen[rank] = fuller
                room -= growth
        return [chosen[rank] for rank in sorted(chosen)]

    def _listing(self, region: Region, *, fully: bool) -> Listing:
        """List a function whole if it is short enough, else what ran of it, else the lines around its suspects."""
        file, limit = parse_source(self._sources[region.file]), LEADING_BYTES if fully else OTHER_BYTES
        definition = file.at(region.line)
        if definition is None or not isinstance(definition.node, ast.FunctionDef | ast.AsyncFunctionDef):
            return self._outside_functions(region, file, limit)
        statements = list(_with_nested(definition))
        marks = self._marks(region.file, statements)
        header = set(range(definition.line, definition.end_line + 1))
        whole = set(range(definition.line, definition.last_line + 1))
        whole -= set(_docstring_lines(definition)[LEADING_DOCSTRING_LINES if fully else 0 :])
        ran = {line for each in statements if each.line in marks for line in range(each.line, each.end_line + 1)}
        versions = [whole] if fully else []
        versions.append(header | (whole & _around(ran, 1)))
        suspects = [suspect.place.line for suspect in region.suspects]
        versions += (header | (whole & _around(suspects, radius)) for radius in range(MAX_RADIUS, -1, -2))
        return _first_that_fits(region, file, versions, marks, limit)

    def _outside_functions(self, region: Region, file: SourceFile, limit: int) -> Listing:
        places = [suspect.place for suspect in region.suspects]
        versions = (
            {line for place in places for line in range(place.line, min(place.end_line, place.line + more) + 1)}
            for more in (80, 40, 20, 10, 5, 0)
        )
        marks = self._marks(region.file, filter(None, (file.at(place.line) for place in places)))
        return _first_that_fits(region, file, versions, marks, limit)

    def _marks(self, name: str, statements: Iterable[Statement]) -> dict[int, str]:
        failing, passing = self._failing.get(name, 0), self._passing.get(name, 0)
        spans = {statement.line: line_range(statement.line, statement.end_line) for statement in statements}
        return {line: ">" if passing & span else "!" for line, span in spans.items() if failing & span}


def _first_that_fits(
    region: Region, file: SourceFile, versions: Iterable[set[int]], marks: Mapping[int, str], limit: int
) -> Listing:
    """List the first set of lines that takes at most `limit` bytes, or else the last."""
    definition = file.at(region.line)
    for lines in versions:
        lines.update([line + 1 for line in lines if line + 2 in lines])  # no longer than the mark for a gap
        rest = "…\n" if definition and max(lines, default=0) < definition.last_line else ""
        text = f"### {region.file}, {region.function}\n{numbered(file.lines, lines, marks)}{rest}\n"
        if size(text) <= limit:
            break
    return Listing(region, frozenset(lines), text)


def _worth(listing: Listing) -> float:
    """The chance that a listing holds the fault, for each of its bytes."""
    region = listing.region
    chance = max(region.score, 0.0) if region.probability is None else region.probability
    return chance / size(listing.text)


def _with_nested(statement: Statement) -> Iterable[Statement]:
    waiting = [statement]
    while waiting:
        yield (current := waiting.pop())
        waiting += current.children


def _docstring_lines(definition: Statement) -> range:
    node = definition.node
    assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    if ast.get_docstring(node, clean=False) is None:
        return range(0)
    return range(node.body[0].lineno, (node.body[0].end_lineno or 0) + 1)


def _around(lines: Collection[int], radius: int) -> set[int]:
    return {near for line in lines for near in range(line - radius, line + radius + 1)}
