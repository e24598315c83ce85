"""Replacements of whole lines, which can be combined, and the harmless ones that go beside every seeded cause."""

import ast
import random
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

NOUNS = (
    "margin", "batch", "layout", "profile", "window", "policy", "marker", "scope", "level", "style", "quota",
    "region", "bucket", "mode", "spacing", "tier", "weight", "origin", "variant", "preset", "channel", "stride",
    "anchor", "flavour", "ceiling", "pattern", "dialect", "offset", "grade", "cutoff",
)  # fmt: skip
QUALIFIERS = (
    "default", "base", "local", "active", "shared", "initial", "outer", "current", "primary", "standard", "minor",
    "custom", "plain", "main",
)  # fmt: skip


class Rewrite(NamedTuple):
    """Lines `first` to `last` become `text`. If `last` is below `first`, the text is inserted before `first`."""

    file: str
    first: int
    last: int
    text: str

    def overlaps(self, other: "Rewrite") -> bool:
        return self.file == other.file and self.first <= other.last + 1 and other.first <= self.last + 1


class Names:
    """Ordinary identifiers, each given once."""

    def __init__(self, chance: random.Random) -> None:
        self._unused = [f"{qualifier}_{noun}" for qualifier in QUALIFIERS for noun in NOUNS]
        chance.shuffle(self._unused)

    def __call__(self) -> str:
        return self._unused.pop()


def insertion(file: str, line: int, text: str) -> Rewrite:
    return Rewrite(file, line, line - 1, text)


def replacing(file: str, text: str, node: ast.expr | ast.stmt, new: str) -> Rewrite:
    """Replace a node that lies on one line."""
    line = text.splitlines(keepends=True)[node.lineno - 1].encode()
    changed = line[: node.col_offset] + new.encode() + line[node.end_col_offset :]
    return Rewrite(file, node.lineno, node.lineno, changed.decode())


def applied(texts: Mapping[str, str], rewrites: Iterable[Rewrite]) -> dict[str, str]:
    """The new text of each file that `rewrites` touch."""
    files: dict[str, list[str]] = {}
    for each in sorted(rewrites, key=lambda each: (each.first, each.last), reverse=True):
        lines = files.setdefault(each.file, texts.get(each.file, "").splitlines(keepends=True))
        lines[each.first - 1 : each.last] = [each.text]
    return {file: "".join(lines) for file, lines in files.items()}


def moved(file: str, line: int, rewrites: Iterable[Rewrite]) -> int:
    """Where a line is after `rewrites`."""
    above = (each for each in rewrites if each.file == file and each.last < line)
    return line + sum(each.text.count("\n") - (each.last + 1 - each.first) for each in above)


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def functions_in(text: str) -> Iterator[ast.FunctionDef]:
    """Top-level functions and methods."""
    for node in ast.parse(text).body:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        yield from (member for member in members if isinstance(member, ast.FunctionDef))


def harmless_edits(file: str, text: str, chance: random.Random) -> Iterator[list[Rewrite]]:
    """Small refactorings, at most one for each function. The rewrites of one go together."""
    for function in functions_in(text):
        options = [*_renamed_locals(file, text, function, chance), *_restated(file, text, function, chance)]
        if options:
            yield chance.choice(options)


def _restated(file: str, text: str, function: ast.FunctionDef, chance: random.Random) -> Iterator[list[Rewrite]]:
    lines = text.splitlines()
    for node in ast.walk(function):
        if not isinstance(node, ast.Return | ast.If | ast.Assign):
            continue
        value = node.test if isinstance(node, ast.If) else node.value
        indent = lines[node.lineno - 1][: node.col_offset]
        if value is None or indent.strip() or value.end_lineno != node.lineno:
            continue
        source, name = ast.unparse(value), _fresh_local(function, chance)
        if lines[node.lineno - 1].lstrip().startswith("elif"):
            yield [replacing(file, text, value, f"bool({source})")]
        elif isinstance(node, ast.If) or node.end_lineno == node.lineno:
            extracted = replacing(file, text, value, name)
            yield [extracted._replace(text=f"{indent}{name} = {source}\n{extracted.text}")]


def _renamed_locals(file: str, text: str, function: ast.FunctionDef, chance: random.Random) -> Iterator[list[Rewrite]]:
    nodes = list(ast.walk(function))[1:]
    if any(isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Global | ast.JoinedStr | ast.Try) for node in nodes):
        return
    names = [node for node in nodes if isinstance(node, ast.Name)]
    stored = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    for old in sorted(stored - {node.arg for node in nodes if isinstance(node, ast.arg)}):
        uses = [node for node in names if node.id == old]
        if len({node.lineno for node in uses}) == len(uses):
            new = _fresh_local(function, chance)
            yield [replacing(file, text, node, new) for node in uses]


def _fresh_local(function: ast.FunctionDef, chance: random.Random) -> str:
    source = ast.unparse(function)
    return chance.choice([name for name in ["result", "outcome", "found", "piece", *NOUNS] if name not in source])
