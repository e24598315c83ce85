"""The lines of many tests in little memory.

A file is cut into blocks of 64 lines. Tests take few distinct paths through a block, so each
distinct set of lines in a block, a pattern, is stored once, and a test's row lists pattern numbers.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Iterable
from typing import TypeAlias

from sbfl_fed.runs.hits import Hits

BLOCK_LINES = 64
RECENT_LIMIT = 20_000

Row: TypeAlias = "array[int]"  # of pattern numbers


class Patterns:
    """Pattern n is the lines `words[n]` of block `blocks[n]` of file `names[files[n]]`."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.files = array("I")
        self.blocks = array("I")
        self.words = array("Q")
        self._known: dict[str, tuple[int, dict[int, int]]] = {}
        self._recent: dict[tuple[str, int], list[int]] = {}

    def pack(self, hits: Hits) -> Row:
        row = array("I")
        for entry in hits.items():
            numbers = self._recent.get(entry)
            if numbers is None:
                if len(self._recent) >= RECENT_LIMIT:
                    self._recent.clear()
                numbers = self._recent[entry] = self._number(*entry)
            row.fromlist(numbers)
        return row

    def unpack(self, row: Iterable[int]) -> Hits:
        hits: Hits = {}
        for number in row:
            name = self.names[self.files[number]]
            hits[name] = hits.get(name, 0) | self.words[number] << self.blocks[number] * BLOCK_LINES
        return hits

    def _number(self, name: str, lines: int) -> list[int]:
        if name not in self._known:
            self._known[name] = len(self.names), {}
            self.names.append(name)
        file, known = self._known[name]
        count = -(-lines.bit_length() // BLOCK_LINES)
        numbers = []
        for block, word in enumerate(struct.unpack(f"<{count}Q", lines.to_bytes(count * 8, "little"))):
            if word:
                key = block << BLOCK_LINES | word
                number = known.get(key)
                if number is None:
                    number = known[key] = len(self.words)
                    self.files.append(file)
                    self.blocks.append(block)
                    self.words.append(word)
                numbers.append(number)
        return numbers
