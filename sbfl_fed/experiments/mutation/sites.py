"""A statement as operators see it: its expressions, their text, and what is known about the failure."""

import ast
import builtins
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from sbfl_fed.source.statements import BLOCKS, SourceFile, Statement

Position = tuple[int, int]  # a line, and a column in characters
ANNOTATIONS = ("annotation", "returns", "type_params")
TIGHT = ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.Constant | ast.List | ast.Dict | ast.JoinedStr


class Rewrite(NamedTuple):
    start: Position
    end: Position
    text: str


class Hints(NamedTuple):
    """What the failing tests suggest. Operators that need a hint make nothing without it."""

    raised: str = ""  # the exception that passed through the statement's function
    expected: Sequence[str] = ()  # exceptions that the tests expect
    literals: Sequence[str] = ()  # values that the tests compare with, as source
    oddities: Sequence[str] = ()  # conditions that only failing tests met here
    types: Mapping[str, str] = {}  # of the function's variables
    runs: int = 0  # how often a failing test ran the statement


class Site:
    def __init__(self, source: SourceFile, statement: Statement, function: Statement, hints: Hints) -> None:
        self.source, self.statement, self.hints = source, statement, hints
        self.node: Any = statement.node
        self.function: Any = function.node
        self.parts = list(parts_of(self.node))
        first = source.lines[statement.line - 1]
        self.indent = first[: len(first) - len(first.lstrip())]
        self.deeper = self.indent + ("\t" if "\t" in self.indent else "    ")

    def find(self, *kinds: Any) -> list[Any]:
        return [part for part in self.parts if isinstance(part, kinds)]

    def span(self, node: Any) -> tuple[Position, Position]:
        return self._position(node.lineno, node.col_offset), self._position(node.end_lineno, node.end_col_offset)

    def text(self, node: ast.AST) -> str:
        (first, start), (last, end) = self.span(node)
        return self.source.lines[first - 1][start:end] if first == last else ast.unparse(node)

    def operand(self, node: ast.AST) -> str:
        """The text of a node, safe to put beside any operator."""
        return self.text(node) if isinstance(node, TIGHT) else f"({self.text(node)})"

    def replace(self, node: ast.AST, text: str) -> Rewrite:
        return Rewrite(*self.span(node), text)

    def rewrite(self, node: Any, **fields: Any) -> Rewrite:
        """The node with some fields changed."""
        return self.replace(node, ast.unparse(type(node)(**{**dict(ast.iter_fields(node)), **fields})))

    def insert(self, text: str) -> Rewrite:
        """New lines before the statement."""
        return Rewrite((self.statement.line, 0), (self.statement.line, 0), f"{self.indent}{text}\n")

    def knows(self, name: str) -> bool:
        """Whether the module seems to have this name."""
        return hasattr(builtins, name) or name in _words(self.source)

    @property
    def is_simple(self) -> bool:
        return not any(hasattr(self.node, block) for block in BLOCKS)

    @property
    def takes_insertions(self) -> bool:
        first = self.source.lines[self.statement.line - 1]
        return isinstance(self.node, ast.stmt) and not re.match(r"\s*(elif|else|try|finally)\b", first)

    @property
    def in_loop(self) -> bool:
        inner = self.statement
        while inner.parent and inner.parent.node is not self.function:
            if isinstance(inner.parent.node, ast.For | ast.AsyncFor | ast.While) and inner.block == "body":
                return True
            inner = inner.parent
        return False

    @cached_property
    def tests(self) -> list[ast.expr]:
        """The expressions whose truth is asked for."""
        own = [self.node.test] if isinstance(self.node, ast.If | ast.While | ast.Assert) else []
        filters = [test for loop in self.find(ast.comprehension) for test in loop.ifs]
        return [*own, *(choice.test for choice in self.find(ast.IfExp)), *filters]

    @cached_property
    def parameters(self) -> list[str]:
        arguments = self.function.args
        names = [each.arg for each in [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]]
        return [name for name in names if name not in ("self", "cls")]

    @cached_property
    def variables(self) -> list[str]:
        """Those bound before the statement, latest first."""
        bound = [name for line, name in _bindings(self.function) if line < self.statement.line]
        return list(dict.fromkeys([*reversed(bound), *self.parameters]))

    def _position(self, line: int, offset: int) -> Position:
        text = self.source.lines[line - 1]
        return line, offset if text.isascii() else len(text.encode()[:offset].decode())


def reads_of(statement: Statement) -> list[str]:
    """The names that a statement's own lines read, and the attributes of those names."""
    parts = list(parts_of(statement.node))
    called = {id(part.func) for part in parts if isinstance(part, ast.Call)}
    names = [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)]
    names += [
        f"{part.value.id}.{part.attr}"
        for part in parts
        if isinstance(part, ast.Attribute) and isinstance(part.value, ast.Name) and id(part) not in called
    ]
    return list(dict.fromkeys(names))


def parts_of(node: ast.AST) -> Iterator[ast.AST]:
    """Everything in a statement's own lines, outermost first. Positions inside f-strings are unreliable on 3.11."""
    skipped = (*BLOCKS, *ANNOTATIONS) if isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case) else ()
    for name, value in ast.iter_fields(node):
        for child in (value if isinstance(value, list) else [value]) if name not in skipped else ():
            if isinstance(child, ast.AST) and not isinstance(child, ast.pattern):
                yield child
                if not isinstance(child, ast.JoinedStr):
                    yield from parts_of(child)


@lru_cache(maxsize=256)
def _bindings(function: ast.AST) -> list[tuple[int, str]]:
    names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
    return sorted((name.lineno, name.id) for name in names if isinstance(name.ctx, ast.Store))


@lru_cache(maxsize=64)
def _words(source: SourceFile) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", "\n".join(source.lines)))
