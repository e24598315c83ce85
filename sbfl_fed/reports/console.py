"""Styled lines for a terminal. Text is never parsed as markup, and Rich is loaded only for colour."""

import os
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TextIO

from sbfl_fed.wording import printable

Span = tuple[str, str]  # text and its Rich style
Line = list[Span]

MIN_WIDTH = 40
ASCII = str.maketrans("─│❯·…×█▉▊▋▌▍▎▏ρ", "-|>-~x#####   p")
# GitHub's runner obeys a line that starts with `::`, and `##[` anywhere. A backslash after the match breaks both.
CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?=\[)", re.MULTILINE)


class Console(NamedTuple):
    width: int = 80
    colour: bool = False
    encoding: str = "utf-8"

    @classmethod
    def of(cls, stream: TextIO) -> "Console":
        """As wide as the terminal, and in colour only there, unless NO_COLOR or FORCE_COLOR says otherwise."""
        import shutil

        colour, width = False, shutil.get_terminal_size().columns - (os.name == "nt")
        if not os.environ.get("NO_COLOR") and (stream.isatty() or os.environ.get("FORCE_COLOR")):
            from rich.console import Console as Terminal

            terminal = Terminal(file=stream)
            colour = terminal.color_system is not None and not terminal.legacy_windows
        return cls(max(width, MIN_WIDTH), colour, stream.encoding or "utf-8")

    def render(self, lines: Iterable[Line]) -> str:
        """Lines as text that can drive neither a terminal nor a CI runner."""
        paint = _painter() if self.colour else lambda text, style: text
        rows = ("".join(paint(printable(text), style) for text, style in line) for line in lines)
        text = "".join(row.rstrip() + "\n" for row in rows)
        return self.encodable(CI_COMMAND.sub(r"\g<0>\\", text))

    def encodable(self, text: str) -> str:
        """Replace what the terminal's encoding lacks: drawing characters by ASCII, and the rest by escapes."""
        if self.encoding.lower().startswith("utf"):
            return text
        return text.translate(ASCII).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def rule(self, title: str) -> Line:
        left = max((self.width - len(title) - 2) // 2, 1)
        return [("─" * left, "dim"), (f" {title} ", "bold"), ("─" * max(self.width - left - len(title) - 2, 1), "dim")]

    def wrap(self, text: str, indent: int = 0, style: str = "") -> list[Line]:
        """Wrap between words only, so that paths stay clickable."""
        width = max(self.width - indent, 20)
        rows = textwrap.wrap(printable(text), width, break_on_hyphens=False, break_long_words=False)
        return [[(" " * indent, ""), (row, style)] for row in rows]

    def flow(self, items: Sequence[str], indent: int, style: str) -> list[Line]:
        """Items side by side, as many to a line as fit. Only one that is too long for a line is wrapped."""
        rows: list[str] = []
        for item in map(printable, items):
            if rows and indent + cells(f"{rows[-1]} · {item}") <= self.width:
                rows[-1] += f" · {item}"
            else:
                rows.append(item)
        return [line for row in rows for line in self.wrap(row, indent, style)]

    def hang(self, lead_in: Line, text: str) -> list[Line]:
        """`text` wrapped to the right of `lead_in`."""
        first, *rest = self.wrap(text, sum(len(part) for part, _ in lead_in)) or [[]]
        return [[*lead_in, *first[1:]], *rest]


def cells(text: str) -> int:
    """The columns that `text` takes in a terminal."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") - bool(unicodedata.combining(char)) for char in text)


def clip(text: str, width: int) -> str:
    """Printable `text` in at most `width` columns."""
    text = printable(text[: 2 * max(width, 0) + 2])
    if cells(text) <= width:
        return text
    text = text[: max(width, 0)] if text.isascii() else text
    while text and cells(text) >= width:
        text = text[:-1]
    return text + "…"


def _painter() -> Callable[[str, str], str]:
    from rich.color import ColorSystem
    from rich.style import Style

    return lambda text, style: Style.parse(style).render(text, color_system=ColorSystem.STANDARD) if style else text
