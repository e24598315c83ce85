"""Styled lines for a terminal. Text is never parsed as markup, and Rich is loaded only for colour."""

import os
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TextIO

from sbfl_fed.results import Place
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
    path_prefix: str = ""  # from the working directory to the project root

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

    def seen_from(self, start: Path, root: Path) -> "Console":
        """For a reader in the folder `start`, of files that are relative to `root`."""
        prefix = os.path.relpath(root, start) if start.drive == root.drive else str(root)
        return self._replace(path_prefix="" if start == root else prefix)

    def path(self, file: str) -> str:
        """A file as an editor's terminal can open it."""
        return os.path.normpath(os.path.join(self.path_prefix, file)) if self.path_prefix else file

    def location(self, place: Place) -> str:
        return f"{self.path(place.file)}:{place.line}"

    def render(self, lines: Iterable[Line]) -> str:
        paint = _painter() if self.colour else None
        rows = (
            "".join(paint(printable(text), style) if paint and style else printable(text) for text, style in line)
            for line in lines
        )
        return self.encodable(CI_COMMAND.sub(r"\g<0>\\", "".join(row.rstrip() + "\n" for row in rows)))

    def encodable(self, text: str) -> str:
        if self.encoding.lower().startswith("utf"):
            return text
        return text.translate(ASCII).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def rule(self, title: str) -> Line:
        left = max((self.width - len(title) - 2) // 2, 1)
        return [("─" * left, "dim"), (f" {title} ", "bold"), ("─" * max(self.width - left - len(title) - 2, 1), "dim")]

    def wrap(self, text: str, indent: int = 0, style: str = "") -> list[Line]:
        rows = textwrap.wrap(printable(text), max(self.width - indent, 20), break_on_hyphens=False)
        return [[(" " * indent, ""), (row, style)] for row in rows]

    def hang(self, lead_in: Line, text: str) -> list[Line]:
        """`text` wrapped to the right of `lead_in`."""
        first, *rest = self.wrap(text, sum(len(part) for part, _ in lead_in)) or [[]]
        return [[*lead_in, *first[1:]], *rest]


def cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") - bool(unicodedata.combining(char)) for char in text)


def clip(text: str, width: int) -> str:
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

    return lambda text, style: Style.parse(style).render(text, color_system=ColorSystem.STANDARD)
