"""A few lines of source around suspects, with recent edits as their `-` and `+` lines."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sbfl_fed.results import Hunk, Place, Ranking
from sbfl_fed.wording import plural

MAX_STATEMENT_LINES = 4
MAX_EDIT_LINES = 4  # of each side of an edit that is shown beside a suspect
MAX_CAUSE_LINES = 8  # of each side of an edit that is shown as a cause
DELETION_REACH = 3  # a deletion this few lines above a suspect is shown with it


class Row(NamedTuple):
    sign: Literal[" ", "+", "-", "…"]  # unchanged, added, removed, or lines left out
    line: int | None  # None where the file as it ran has no such line
    text: str
    place: Place | None = None  # the marked statement that the line belongs to

    @property
    def is_marked(self) -> bool:
        """Whether a marked statement starts on this line."""
        return self.place is not None and self.place.line == self.line


def excerpt(
    ranking: Ranking, places: Sequence[Place], before: int = 0, after: int = 0, max_lines: int = MAX_STATEMENT_LINES
) -> list[Row]:
    """Statements of one file, each in at most `max_lines`, with context. Empty if the file's text is not known."""
    source = ranking.source_lines(places[0].file)
    places = [place for place in places if place.line <= len(source)]
    if not places:
        return []
    hunks = [hunk for hunk in ranking.hunks if hunk.file == places[0].file]
    wanted: set[int] = set()
    for place in places:
        first = max(place.line - before, min(place.function_line, place.line))
        last = min(place.end_line + after, place.line + max_lines - 1 + after)
        wanted.update(_without_blank_ends(source, first, last))
    # The edits whose deleted lines are shown. Those go above `hunk.line`, so a hunk at the first line shows none.
    removals = {hunk.line: hunk for hunk in hunks if hunk.line in wanted and hunk.line > min(wanted)}
    for hunk in hunks:
        for place in places:
            if (lines := _lines_to_show(hunk, place)) is not None:
                wanted.update(lines)
                removals[hunk.line] = hunk
    # A single line takes no more room than the mark that would stand for it.
    wanted.update([line + 1 for line in wanted if line + 2 in wanted])
    return _dedented(list(_rows(source, sorted(wanted), removals, hunks, places)))


def edit_excerpt(ranking: Ranking, hunk: Hunk) -> list[Row]:
    """Both sides of one edit. A deletion stands between its neighbours, where the file's text is known."""
    added = [Row("+", line, text) for line, text in enumerate(hunk.added[:MAX_CAUSE_LINES], hunk.line)]
    if len(hunk.added) > MAX_CAUSE_LINES:
        added.append(Row("…", None, f"{plural(len(hunk.added) - MAX_CAUSE_LINES, 'more line')} added"))
    rows = [*_removed_rows(hunk, MAX_CAUSE_LINES), *added]
    if not hunk.added:
        source = ranking.source_lines(hunk.file)
        rows = [*_nearest_row(source, hunk.line - 1, -1), *rows, *_nearest_row(source, hunk.line, 1)]
    return _dedented(rows)


def as_text(rows: Sequence[Row]) -> list[str]:
    """Rows as plain lines, which a diff highlighter can colour. `>` marks a suspect."""
    digits = number_width(rows)
    return [
        f"{row.sign if row.sign in '+-' else ' '}{'>' if row.is_marked else ' '} {row.line or '':>{digits}} "
        f"{'…' if row.sign == '…' else '|'} {row.text}".rstrip()
        for row in rows
    ]


def number_width(rows: Sequence[Row]) -> int:
    return len(str(max((row.line or 0 for row in rows), default=0)))


def _without_blank_ends(source: Sequence[str], first: int, last: int) -> range:
    filled = [line for line in range(max(first, 1), min(last, len(source)) + 1) if source[line - 1].strip()]
    return range(filled[0], filled[-1] + 1) if filled else range(0)


def _lines_to_show(hunk: Hunk, place: Place) -> range | None:
    """The lines that join an edit to a statement, or None if the edit is not to be shown with it."""
    end = hunk.line + len(hunk.added)
    if hunk.added:
        overlaps = hunk.line <= place.end_line and place.line < end
        # What a long edit removed says little about one line deep inside it.
        return range(hunk.line, end) if overlaps and len(hunk.added) <= MAX_EDIT_LINES else None
    highest = min(max(place.line - DELETION_REACH, place.function_line + 1), place.line)
    return range(hunk.line, place.line) if highest <= hunk.line <= place.end_line + 1 else None


def _rows(
    source: Sequence[str],
    lines: Sequence[int],
    removals: dict[int, Hunk],
    hunks: Sequence[Hunk],
    places: Sequence[Place],
) -> Iterator[Row]:
    next_line = None
    for line in sorted({*lines, *removals}):
        if next_line is not None and line > next_line:
            yield Row("…", None, "")
        if line in removals:
            yield from _removed_rows(removals[line], MAX_EDIT_LINES)
        next_line = line
        if line in lines and line <= len(source):
            is_added = any(hunk.line <= line < hunk.line + len(hunk.added) for hunk in hunks)
            place = next((place for place in places if place.line <= line <= place.end_line), None)
            yield Row("+" if is_added else " ", line, source[line - 1], place)
            next_line = line + 1


def _removed_rows(hunk: Hunk, most: int) -> list[Row]:
    rows = [Row("-", None, text) for text in hunk.removed[:most]]
    if len(hunk.removed) > most:
        rows.append(Row("…", None, f"{plural(len(hunk.removed) - most, 'more line')} removed"))
    return rows


def _nearest_row(source: Sequence[str], start: int, direction: int) -> list[Row]:
    """The first line that is not blank, from `start` up or down; none if there is none nearby."""
    lines = range(start, start + direction * DELETION_REACH, direction)
    filled = [line for line in lines if 1 <= line <= len(source) and source[line - 1].strip()]
    return [Row(" ", line, source[line - 1]) for line in filled[:1]]


def _dedented(rows: Sequence[Row]) -> list[Row]:
    rows = [row._replace(text=row.text.rstrip("\r\n").expandtabs(4)) for row in rows]
    code = [row.text for row in rows if row.sign != "…" and row.text.strip()]
    margin = min((len(text) - len(text.lstrip()) for text in code), default=0)
    return [row if row.sign == "…" else row._replace(text=row.text[margin:]) for row in rows]
