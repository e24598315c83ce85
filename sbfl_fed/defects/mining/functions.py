"""Cuts a Python file into its functions, and compares two versions of it function by function.

Every version of every file in a history passes through here, so this goes by indentation rather than by a syntax tree.
That is twenty times as fast, and it also reads Python 2 and unfinished code.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from sbfl_fed.source.statements import source_text

MAX_BYTES = 2_000_000  # larger files are data
TOP_LEVEL = "<module>"  # stands for all code outside functions, class attributes included
INSIDE_STRING = "\x01"  # put at the start of a line that continues a string, so that it is not taken for code
DIGEST_LENGTH = 6

SHORT_STRING = r""" "(?!"")(?:[^"\\\n]++|\\.)*+" | '(?!'')(?:[^'\\\n]++|\\.)*+' """
LONG_STRING = r""" "{3}(?:[^"\\]++|\\.|"(?!""))*+"{3} | '{3}(?:[^'\\]++|\\.|'(?!''))*+'{3} """
STRING = re.compile(f"{SHORT_STRING} | {LONG_STRING}", re.VERBOSE | re.DOTALL)
# A run of plain code, then what ended it: a comment, a long string, a stray quote or the end of the file.
CODE_THEN_TEXT = re.compile(
    rf"""( (?: [^\#"']++ | {SHORT_STRING} )*+ ) ( \#[^\n]* | {LONG_STRING} | . | \Z )""", re.VERBOSE | re.DOTALL
)
DEFINITION = re.compile(r"\n([ \t]*+)(?:@|(?:async +)?(def|class) +(\w+))")
DECISION = re.compile(r"\b(?:if|elif|for|while|except|and|or|assert)\b|^\s*case\b(?!\s*(?:_\s*:|[=.,)]))", re.MULTILINE)
DECLARATION = re.compile(r"\s*(?:from |import |def |async def |class |@|pass\b|[\w.*]+(?:: .*)?,$|\) *->)")
WORD = re.compile(r"\w+")


class FunctionEdit(NamedTuple):
    """What one change did to one function. Comments, docstrings and blank lines never count."""

    name: str
    added: str  # a digest of each new line, joined; a line that was only indented or moved is not new
    removed: str
    size_before: int  # in lines; 0 for a new function
    size: int  # 0 for a deleted function
    complexity_before: int
    complexity: int
    new_words: int  # names and numbers that the added lines have, and the removed ones had not
    added_logic: int  # added lines other than imports, signatures and items of lists
    added_decisions: int

    def adds(self, line: str) -> bool:
        return digests_of([line.lstrip()]) in split_digests(self.added)


class Outline(NamedTuple):
    code: str  # without comments and docstrings; line n follows the nth line break
    spans: dict[str, list[tuple[int, int]]]  # of each function in `code`; a property and its setter share a name

    def text(self, name: str) -> str:
        return "".join(self.code[start:end] for start, end in self.spans.get(name, ()))

    def numbered_lines(self, name: str) -> dict[int, str]:
        """The function's lines of code, by their number in the file."""
        lines: dict[int, str] = {}
        first = counted = 0
        for start, end in self.spans.get(name, ()):
            first += self.code.count("\n", counted, start)
            counted = start
            lines |= dict(enumerate(self.code[start:end].split("\n")[1:], first + 1))
        return {number: line.rstrip() for number, line in lines.items() if line.strip()}


def outline(source: bytes) -> Outline:
    """Find the functions and methods. A function that is nested in another is part of that one."""
    code = without_comments("\n" + source_text(source)) if len(source) <= MAX_BYTES else ""
    spans: dict[str, list[tuple[int, int]]] = {TOP_LEVEL: []}
    classes: list[tuple[str, int]] = []  # around the position, each with its end
    position = last_end = 0
    first_decorator = None
    while match := DEFINITION.search(code, position):
        indent, keyword, name = match.groups()
        position = match.end()
        start = match.start() if first_decorator is None else first_decorator
        first_decorator = None if keyword else start
        if not keyword:
            continue
        dedent = line_indented_at_most(len(indent)).search(code, position)
        end = dedent.start() if dedent else len(code)
        classes = [(owner, owner_end) for owner, owner_end in classes if owner_end > start]
        if keyword == "class":
            classes.append((name, end))
            continue
        qualified_name = "".join(f"{owner}." for owner, _ in classes) + name
        spans.setdefault(qualified_name, []).append((start, end))
        spans[TOP_LEVEL].append((last_end, start))
        position = last_end = end
    spans[TOP_LEVEL].append((last_end, len(code)))
    return Outline(code, spans)


@cache
def line_indented_at_most(width: int) -> re.Pattern[str]:
    """Matches the line that ends a block. A closing bracket belongs to the statement above it."""
    return re.compile(rf"\n[ \t]{{0,{width}}}+[^\s)\]}}{INSIDE_STRING}]")


def without_comments(text: str) -> str:
    """Remove comments and docstrings, keeping every line break."""
    pieces = []
    last_symbol = ":"
    for code, ending in CODE_THEN_TEXT.findall(text):
        if len(ending) < 6 or ending[0] == "#":
            pieces.append(code if ending.startswith("#") else code + ending)
            last_symbol = code.rstrip()[-1:] or last_symbol
            continue
        above, line_break, same_line = code.rpartition("\n")
        last_symbol = above.rstrip()[-1:] or last_symbol
        starts_statement = line_break and same_line.strip() in ("", "r", "u") and last_symbol not in "([{,=+%\\"
        if starts_statement:
            pieces.append(above + "\n" * (1 + ending.count("\n")))
        else:
            pieces.append(code + ending.replace("\n", "\n" + INSIDE_STRING))
            last_symbol = '"'
    return "".join(pieces)


def compare(old: Outline, new: Outline) -> list[FunctionEdit]:
    """The functions whose code differs, the added and the deleted ones included."""
    edits = []
    for name in new.spans | old.spans:
        old_text, new_text = old.text(name), new.text(name)
        if old_text != new_text:
            old_lines, new_lines = code_lines(old_text), code_lines(new_text)
            if old_lines != new_lines:
                edits.append(describe_edit(name, old_lines, new_lines))
    return edits


def code_lines(text: str) -> list[str]:
    return [line for line in map(str.rstrip, text.split("\n")) if line]


def describe_edit(name: str, old: list[str], new: list[str]) -> FunctionEdit:
    added, removed = lines_only_in(new, old), lines_only_in(old, new)
    new_words = Counter(WORD.findall(" ".join(added))) - Counter(WORD.findall(" ".join(removed)))
    complexity = 1 + decisions_in(new)
    added_decisions = decisions_in(added)
    return FunctionEdit(
        name,
        digests_of(added),
        digests_of(removed),
        size_before=len(old),
        size=len(new),
        complexity_before=1 + decisions_in(old),
        complexity=complexity,
        new_words=new_words.total(),
        added_logic=sum(not DECLARATION.match(line) for line in added),
        added_decisions=added_decisions,
    )


def lines_only_in(lines: list[str], others: list[str]) -> list[str]:
    """Those that `others` lacks, whatever their indentation. A line of brackets alone says nothing."""
    surplus = Counter(map(str.lstrip, lines)) - Counter(map(str.lstrip, others))
    return [line for line in surplus.elements() if WORD.search(line)]


def decisions_in(lines: list[str]) -> int:
    """Count the branches, as McCabe's complexity does."""
    code = STRING.sub("", "\n".join(lines))
    return len(DECISION.findall(code))


def digests_of(lines: Iterable[str]) -> str:
    """A short digest of each line, which a formatter's spaces and quotes do not change."""
    plain = (line.replace(" ", "").replace("'", '"').rstrip(",") for line in lines)
    return "".join(f"{zlib.crc32(line.encode(errors='replace')) >> 8:06x}" for line in plain)


def split_digests(digests: str) -> list[str]:
    return [digests[start : start + DIGEST_LENGTH] for start in range(0, len(digests), DIGEST_LENGTH)]
