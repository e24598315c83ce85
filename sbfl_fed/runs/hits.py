"""Sets of lines as integers, which are cheap to join, compare and send.

Child processes import this module, so it imports nothing.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

Hits = dict[str, int]
"""Lines by file: bit n is set if line n ran."""


def add_hits(total: Hits, more: Hits) -> None:
    for file, lines in more.items():
        total[file] = total.get(file, 0) | lines


def add_line(total: Hits, file: str, line: int) -> None:
    total[file] = total.get(file, 0) | 1 << line


def union(parts: Iterable[Hits]) -> Hits:
    total: Hits = {}
    for hits in parts:
        add_hits(total, hits)
    return total


def renamed(hits: Hits, name_of: Callable[[str], str | None]) -> Hits:
    """Without the files that have no name. Several may have the same."""
    named: Hits = {}
    for file, lines in hits.items():
        if name := name_of(file):
            named[name] = named.get(name, 0) | lines
    return named


def line_range(first: int, last: int) -> int:
    return (1 << last + 1) - (1 << first)


def lines_in(bits: int) -> list[int]:
    digits, lines = bin(bits)[:1:-1], []
    line = digits.find("1")
    while line >= 0:
        lines.append(line)
        line = digits.find("1", line + 1)
    return lines


def encode_hits(hits: Hits) -> dict[str, str]:
    """As hexadecimal, since Python limits the length of decimal integers."""
    return {file: f"{lines:x}" for file, lines in hits.items()}


def decode_hits(encoded: dict[str, str]) -> Hits:
    return {file: int(lines, 16) for file, lines in encoded.items()}
