"""Styled lines for a terminal. Text is never parsed as markup, and Rich is loaded only for colour."""

import os
import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

from sbfl_fed.reports.phrases import printable

Span = tuple[str, str]  # text and its Rich style
Line = list[Span]

ASCII = str.maketrans("─│❯·…×█▉▊▋▌▍▎▏ρ", "-|>-~x#####   p")


class Console(NamedTuple):
    width: int = 80
    colour: bool = False
    encoding: str = "utf-8"
    path_prefix: str = ""  # from the working directory to the project root

    def path(self, file: str) -> str:
        """A file as an editor's terminal can open it."""
        return os.path.normpath(os.path.join(self.path_prefix, file)) if self.path_prefix else file

    def render(self, lines: Iterable[Line]) -> str:
        paint = _painter() if self.colour else None
        rows = (
            "".join(paint(printable(text), style) if paint and style else printable(text) for text, style in line)
            for line in lines
        )
        text = "".join(row.rstrip() + "\n" for row in rows)
        if not self.encoding.lower().startswith("utf"):
            text = text.translate(ASCII).encode(self.encoding, "backslashreplace").decode(self.encoding)
        return text

    def rule(self, title: str) -> Line:
        left = max((self.width - len(title) - 2) // 2, 1)
        return [("─" * left, "dim"), (f" {title} ", "bold"), ("─" * max(self.width - left - len(title) - 2, 1), "dim")]

    def wrap(self, text: str, indent: int = 0, style: str = "") -> list[Line]:
        rows = textwrap.wrap(printable(text), max(self.width - indent, 20), break_on_hyphens=False)
        return [[(" " * indent, ""), (row, style)] for row in rows]


def cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") - bool(unicodedata.combining(char)) for char in text)


def clip(text: str, width: int) -> str:
    text = printable(text[: 2 * width + 2])
    if cells(text) <= width:
        return text
    while text and cells(text) >= width:
        text = text[:-1]
    return text + "…"


def _painter() -> Callable[[str, str], str]:
    from rich.color import ColorSystem
    from rich.style import Style

    return lambda text, style: Style.parse(style).render(text, color_system=ColorSystem.STANDARD)
