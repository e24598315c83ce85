"""What a statement reads and writes, as far as its text shows."""

import ast
from functools import lru_cache
from typing import NamedTuple

from sbfl_fed.experiments.mutation.sites import parts_of
from sbfl_fed.experiments.trace.tracer import RETURNED, Watch
from sbfl_fed.source.outline import dotted_name
from sbfl_fed.source.statements import Statement

MAX_READ, MAX_WRITTEN = 4, 2  # expressions that are shown for one statement
OWN_OBJECT = ("self", "cls")


class Accesses(NamedTuple):
    """Variables by name, and attributes by a dot and their name, whichever object holds them."""

    reads: tuple[str, ...]
    writes: tuple[str, ...]
    gives_result: bool  # it returns, yields or raises


@lru_cache(maxsize=20_000)
def accesses_of(statement: Statement) -> Accesses:
    node = statement.node
    reads: list[str] = []
    writes: list[str] = []
    for part in parts_of(node):
        if isinstance(part, ast.JoinedStr):
            reads += filter(None, map(_key, ast.walk(part)))
        elif isinstance(getattr(part, "ctx", None), ast.Store | ast.Del):
            writes.append(_key(_container(part)))
            if isinstance(node, ast.AugAssign):
                reads.append(writes[-1])
        else:
            reads.append(_key(part))
    call = node.value if isinstance(node, ast.Expr) else None
    if isinstance(call, ast.Call):  # a call whose result is dropped is made to change its object or an argument
        changed = [getattr(call.func, "value", call), *call.args]
        writes += [key for key in map(_key, map(_container, changed)) if key not in OWN_OBJECT]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        writes.append(node.name)
    gives_result = isinstance(node, ast.Return | ast.Raise) or any(
        isinstance(part, ast.Yield | ast.YieldFrom) for part in parts_of(node)
    )
    return Accesses(_distinct(reads), _distinct(writes), gives_result)


def watch_of(file: str, statement: Statement, turn: int = 0) -> Watch:
    """Choose what to read at a statement: what it uses before it runs, and what it has made afterwards."""
    parts = list(parts_of(statement.node))
    parts += [inner for part in parts if isinstance(part, ast.JoinedStr) for inner in ast.walk(part)]
    called = {part.func for part in parts if isinstance(part, ast.Call)}
    prefixes = {part.value for part in parts if isinstance(part, ast.Attribute) and part not in called}
    before, after = [], []
    for part in parts:
        if isinstance(part, ast.Name | ast.Attribute) and part not in called and part not in prefixes:
            name = ".".join(dotted_name(part))
            is_stored = isinstance(part.ctx, ast.Store)
            if is_stored:
                after.append(name)
            if not is_stored or isinstance(statement.node, ast.AugAssign):
                before.append(name)
    if isinstance(statement.node, ast.Return) or any(isinstance(part, ast.Yield) for part in parts):
        after.insert(0, RETURNED)
    return Watch(file, statement.line, statement.end_line, _shown(before)[:MAX_READ], _shown(after)[:MAX_WRITTEN], turn)


def _distinct(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))


def _shown(names: list[str]) -> tuple[str, ...]:
    return tuple(name for name in _distinct(names) if name not in OWN_OBJECT)


def _container(node: ast.AST) -> ast.AST:
    while isinstance(node, ast.Subscript):
        node = node.value
    return node


def _key(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f".{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
