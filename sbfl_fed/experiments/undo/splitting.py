"""Splits the difference between two versions of a file into edits that can be undone one by one.

Python is compared as a tree of indented statements, so that an edit never straddles two functions, and a changed
header is apart from its block. The file need not parse, which it may not after the edit.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sbfl_fed.source.alignment import align

STRING = rb"""'''(?:[^\\]|\\.)*?'''|\"\"\"(?:[^\\]|\\.)*?\"\"\"|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
# What decides where a logical line ends: comments, strings, continuations, line ends and brackets.
TOKEN = re.compile(rb"#[^\n]*|" + STRING + rb"|\\\r?\n|[\n(\[{}\])]", re.DOTALL)
DEFINITION = re.compile(rb"^\s*(?:async\s+)?(def|class)\s+(\w+)", re.MULTILINE)
MIN_LIKENESS = 0.5  # of two statements, to count as one that was edited
MAX_PAIRED = 40  # statements in one changed stretch, beyond which likeness is too slow to measure


class Context(NamedTuple):
    """Where in the present file an edit lies. Ranges of lines are counted from 0."""

    classes: tuple[str, ...] = ()  # around `member`
    member: range = range(0)  # the statement of a module or class that holds it, unless it is a whole one
    function: range = range(0)  # the outermost function around it


class Span(NamedTuple):
    """Lines of the present file, counted from 0, and the lines that stood in their place."""

    lines: range
    old: tuple[bytes, ...]
    context: Context = Context()
    header_of: bytes = b""  # the name of a function or class, if these lines are part of its header

    @property
    def function(self) -> range:
        return self.context.function


@dataclass
class _Statement:
    gap: int  # where the comments and blank lines above it start
    start: int  # decorators included
    body: int  # the line after its own
    end: int  # the line after its block
    indent: bytes
    text: bytes
    children: list["_Statement"] = field(default_factory=list)

    @property
    def key(self) -> bytes:
        """What identifies it across versions: a definition's name, or else its text."""
        is_definition = self.text.startswith((b"@", b"def", b"async", b"class"))
        match = DEFINITION.search(self.text) if is_definition else None
        return b" ".join(match.groups()) if match else self.text


def split_text(old: Sequence[bytes], new: Sequence[bytes], offset: int = 0) -> Iterator[Span]:
    """Yield each run of differing lines. `offset` is where `new` starts in its file."""
    for old_part, new_part in align(old, new):
        if len(old_part) == len(new_part):  # most likely, each line was edited for itself
            yield from (
                Span(range(n + offset, n + offset + 1), (old[o],)) for o, n in zip(old_part, new_part, strict=True)
            )
        else:
            lines = range(new_part.start + offset, new_part.stop + offset)
            yield Span(lines, tuple(old[old_part.start : old_part.stop]))


def split_python(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Span]:
    """Yield each edited, added or deleted statement, in order. Comments and blank lines between them do not count."""
    yield from _Comparison(old, new).blocks(_statements(old), _statements(new), 0, Context())


class _Comparison:
    def __init__(self, old: Sequence[bytes], new: Sequence[bytes]) -> None:
        self._old, self._new = old, new

    def blocks(self, old: list[_Statement], new: list[_Statement], position: int, context: Context) -> Iterator[Span]:
        """Compare two blocks, of which the new one starts at `position`."""
        for before, after in _aligned(old, new):
            if before and after:
                yield from self._statements(before, after, context)
            elif after:
                yield Span(range(after.gap, after.end), (), context)
            elif before:
                yield Span(range(position, position), tuple(self._old[before.gap : before.end]), context)
            position = after.end if after else position

    def _statements(self, old: _Statement, new: _Statement, context: Context) -> Iterator[Span]:
        old_lines = self._old[old.start : old.end]
        if old_lines == self._new[new.start : new.end]:
            return
        if old.indent != new.indent or _inner_indent(old) != _inner_indent(new):
            yield Span(range(new.start, new.end), tuple(old_lines), _inside(new, context, whole=True))
            return
        name = new.key.partition(b" ")[2] if new.key != new.text else b""
        for span in split_text(self._old[old.start : old.body], self._new[new.start : new.body], new.start):
            yield span._replace(context=_inside(new, context, whole=True), header_of=name)
        yield from self.blocks(old.children, new.children, new.body, _inside(new, context, whole=False))


def _inside(statement: _Statement, outer: Context, *, whole: bool) -> Context:
    """The context within a statement. A class's block is made of members, but the `whole` class is one itself."""
    lines = range(statement.start, statement.end)
    kind, _, name = statement.key.partition(b" ") if statement.key != statement.text else (b"", b"", b"")
    if kind == b"class" and not whole and not outer.member:
        return outer._replace(classes=(*outer.classes, name.decode()))
    function = outer.function or (lines if kind == b"def" else range(0))
    return outer._replace(member=outer.member or lines, function=function)


def _inner_indent(statement: _Statement) -> bytes | None:
    return statement.children[0].indent if statement.children else None


def _aligned(old: list[_Statement], new: list[_Statement]) -> Iterator[tuple[_Statement | None, _Statement | None]]:
    """Pair each statement with its other version, or with None."""
    old_at = new_at = 0
    for old_part, new_part in align([each.key for each in old], [each.key for each in new]):
        yield from zip(old[old_at : old_part.start], new[new_at : new_part.start], strict=True)
        yield from _paired(old[old_part.start : old_part.stop], new[new_part.start : new_part.stop])
        old_at, new_at = old_part.stop, new_part.stop
    yield from zip(old[old_at:], new[new_at:], strict=True)


def _paired(old: list[_Statement], new: list[_Statement]) -> Iterator[tuple[_Statement | None, _Statement | None]]:
    """Pair statements that differ: in turn if there are as many of each, and otherwise by likeness."""
    if len(old) == len(new):
        yield from zip(old, new, strict=True)
        return
    taken = 0
    for before in old:
        likeness = [_likeness(before, after) for after in new[taken : taken + MAX_PAIRED]]
        if not likeness or max(likeness) < MIN_LIKENESS:
            yield before, None
            continue
        match = taken + likeness.index(max(likeness))
        yield from ((None, after) for after in new[taken:match])
        yield before, new[match]
        taken = match + 1
    yield from ((None, after) for after in new[taken:])


def _likeness(first: _Statement, second: _Statement) -> float:
    """The share of their words that two statements have in common. Differently named definitions have none."""
    if first.key != first.text or second.key != second.text:
        return 0
    if first.text.partition(b"\n")[0] == second.text.partition(b"\n")[0]:
        return 1
    words, others = set(re.findall(rb"\w+", first.text)), set(re.findall(rb"\w+", second.text))
    return 2 * len(words & others) / max(len(words) + len(others), 1)


def _statements(lines: Sequence[bytes]) -> list[_Statement]:
    """Nest a file's logical lines by their indentation."""
    top: list[_Statement] = []
    open_blocks: list[_Statement] = []
    gap, decorated_from = 0, None
    for start, end in _logical_lines(lines):
        code = lines[start].lstrip()
        if not code or code.startswith(b"#"):
            continue
        if code.startswith(b"@"):
            decorated_from = start if decorated_from is None else decorated_from
            continue
        indent = lines[start][: -len(code)]
        start, decorated_from = start if decorated_from is None else decorated_from, None
        statement = _Statement(gap, start, end, end, indent, b"".join(lines[start:end]).strip())
        while open_blocks and len(open_blocks[-1].indent) >= len(indent):
            open_blocks.pop()
        (open_blocks[-1].children if open_blocks else top).append(statement)
        for outer in open_blocks:
            outer.end = end
        open_blocks.append(statement)
        gap = end
    return top


def _logical_lines(lines: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Yield the first line of each logical line, and the line after it."""
    start = line = depth = 0
    for token in TOKEN.findall(b"".join(lines)):
        line += token.count(b"\n")
        if token in (b"(", b"[", b"{"):
            depth += 1
        elif token in (b")", b"]", b"}"):
            depth = max(depth - 1, 0)
        elif token == b"\n" and not depth:
            yield start, line
            start = line
    if start < len(lines):
        yield start, len(lines)
