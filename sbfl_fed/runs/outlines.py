"""Outlines stand in for the files that git ignores, which may hold secrets.

An outline is Python with the same statements on the same lines. It keeps the names of functions and classes, and the
assigned names that other files use. All else is a keyed digest, so that edits are still seen.
"""

import ast
from collections.abc import Callable, Sequence

from sbfl_fed.project.digests import DigestKey
from sbfl_fed.source.statements import SourceFile, Statement, parse_source


def outline(source: bytes, key: DigestKey, public_texts: Sequence[bytes]) -> bytes:
    """Replace each statement by a digest, keeping its lines and nesting.

    `public_texts` are the files that are stored in full. A name that occurs in them gives nothing away, and is kept.
    """
    file = parse_source(source)
    public = b"\n".join(public_texts)
    lines = [""] * len(file.lines)
    for statement in file.statements:
        opening, closing = _syntax_around(statement, lambda name: name.encode() in public)
        lines[statement.line - 1] = " " * statement.depth + opening + _digest(file, statement, key)
        lines[statement.end_line - 1] += closing
    return "\n".join(lines).encode()


def _syntax_around(statement: Statement, is_public: Callable[[str], bool]) -> tuple[str, str]:
    """Give the text before and after a statement's digest that keeps the outline valid Python."""
    node = statement.node
    block = "):" if statement.children else "): pass"
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return f"def {node.name}(_=", block
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}(", block
    if statement.children:
        return "if (", block
    targets: list[ast.expr] = []
    if statement.function is None and isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = [target.id for target in targets if isinstance(target, ast.Name) and is_public(target.id)]
    return " = ".join(names or ["_"]) + " = (", ")"


def _digest(file: SourceFile, statement: Statement, key: DigestKey) -> str:
    text = f"{statement.block} {file.text(statement).strip()}"
    return str(int(key.digest(text.encode("utf-8", "backslashreplace")), 16))
