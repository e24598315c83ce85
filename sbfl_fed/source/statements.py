"""A Python file as a list of statements. A statement over several lines is one; a compound one is its header."""

import ast
import warnings
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import decode_source

from sbfl_fed.results import Place

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
BLOCKS = ("body", "cases", "handlers", "orelse", "finalbody")
Node = ast.stmt | ast.ExceptHandler | ast.match_case
COMPOUND = frozenset(
    kind
    for kind in (*ast.stmt.__subclasses__(), ast.ExceptHandler, ast.match_case)
    if not set(BLOCKS).isdisjoint(getattr(kind, "_fields", ()))
)


class Statement:
    __slots__ = ("block", "children", "end_line", "last_line", "line", "next", "node", "parent", "previous", "scope")

    def __init__(self, node: Node, line: int, parent: "Statement | None", block: str) -> None:
        self.node = node
        self.line = self.end_line = self.last_line = line  # `last_line` includes the nested blocks
        self.parent, self.block = parent, block
        self.scope: Statement | None = None  # the innermost function or class around it
        if parent:
            self.scope = parent if isinstance(parent.node, DEFINITIONS) else parent.scope
        self.previous: Statement | None = None
        self.next: Statement | None = None
        self.children: list[Statement] = []

    @property
    def function(self) -> "Statement | None":
        """The innermost function around this statement."""
        scope = self.scope
        while scope and isinstance(scope.node, ast.ClassDef):
            scope = scope.scope
        return scope

    @property
    def qualified_name(self) -> str:
        """The dotted name of a function or class definition."""
        name = getattr(self.node, "name", "")
        return f"{self.scope.qualified_name}.{name}" if self.scope else name

    @property
    def depth(self) -> int:
        depth, statement = 0, self.parent
        while statement:
            depth, statement = depth + 1, statement.parent
        return depth


class SourceFile:
    def __init__(self, source: bytes) -> None:
        self.lines = split_lines(source)
        self.statements: list[Statement] = []
        self._by_line: list[Statement | None] = [None] * (len(self.lines) + 2)
        try:
            with warnings.catch_warnings(action="ignore"):
                self._add_block(ast.parse(source).body, None, "body")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self.statements.clear()
            for line, text in enumerate(self.lines, 1):  # the best that can be done: one statement a line
                if text.strip():
                    self._add(Statement(ast.Pass(), line, None, "body"))

    def at(self, line: int) -> Statement | None:
        return self._by_line[line] if 0 <= line < len(self._by_line) else None

    def text(self, statement: Statement, *, with_blocks: bool = False) -> str:
        return "\n".join(self.lines[statement.line - 1 : statement.last_line if with_blocks else statement.end_line])

    def place(self, file: str, statement: Statement) -> Place:
        is_header = isinstance(statement.node, ast.FunctionDef | ast.AsyncFunctionDef)
        scope = statement.function or (statement if is_header else statement.scope)
        if scope is None:
            return Place(file, statement.line, statement.end_line)
        return Place(file, statement.line, statement.end_line, scope.qualified_name, scope.line)

    def _add_block(self, nodes: Sequence[Node], parent: Statement | None, block: str) -> None:
        previous = None
        for node in nodes:
            if type(node) is ast.Expr and type(node.value) is ast.Constant and type(node.value.value) is str:
                continue
            is_compound = type(node) in COMPOUND
            if is_compound:
                line, end_line, last_line = _extent(node)
            else:
                line = node.lineno  # type: ignore[union-attr]
                end_line = last_line = node.end_lineno or line  # type: ignore[union-attr]
            if shared := self._by_line[line]:  # `if x: return` and `a; b` cannot be told apart by line
                shared.end_line, shared.last_line = max(shared.end_line, end_line), max(shared.last_line, end_line)
                self._by_line[line : end_line + 1] = [shared] * (end_line + 1 - line)
                continue
            statement = Statement(node, line, parent, block)
            statement.end_line, statement.last_line, statement.previous = end_line, last_line, previous
            self._add(statement)
            if previous:
                previous.next = statement
            if parent:
                parent.children.append(statement)
            previous = statement
            if is_compound:
                for name in BLOCKS:
                    if nested := getattr(node, name, None):
                        self._add_block(nested, statement, name)

    def _add(self, statement: Statement) -> None:
        self.statements.append(statement)
        first, last = statement.line, statement.end_line
        self._by_line[first : last + 1] = [statement] * (last + 1 - first)


def _extent(node: Node) -> tuple[int, int, int]:
    """A compound statement's first line, its header's last line, and its last line."""
    if isinstance(node, ast.match_case):
        first, last = node.pattern.lineno, node.body[-1].end_lineno or 0
    else:
        first, last = node.lineno, node.end_lineno or node.lineno
    header = max([first, *(part.end_lineno or 0 for part in _header_parts(node))])
    decorators = getattr(node, "decorator_list", None)
    return decorators[0].lineno if decorators else first, header, last


def _header_parts(node: Node) -> list[ast.expr | ast.arg | ast.keyword | ast.pattern]:
    if isinstance(node, ast.If | ast.While):
        return [node.test]
    parts = [part for name in node._fields if name not in BLOCKS for part in _listed(getattr(node, name))]
    nested = [inner for part in parts if isinstance(part, ast.arguments | ast.withitem) for inner in _fields(part)]
    return [part for part in parts + nested if isinstance(part, ast.expr | ast.arg | ast.keyword | ast.pattern)]


def _fields(node: ast.AST) -> list[object]:
    return [part for name in node._fields for part in _listed(getattr(node, name))]


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def source_text(source: bytes) -> str:
    """Decode a file by its declared encoding, with line ends as Python counts them."""
    try:
        return decode_source(source)
    except (SyntaxError, ValueError, LookupError):
        return b"\n".join(source.splitlines()).decode("utf-8", "replace")


@lru_cache(maxsize=256)
def split_lines(source: bytes) -> list[str]:
    return source_text(source).split("\n")


@lru_cache(maxsize=512)
def parse_source(source: bytes) -> SourceFile:
    return SourceFile(source)
