"""The statements of a test function that its failing statement depends on."""

import ast
import re
from typing import NamedTuple

from sbfl_fed.source.statements import SourceFile, Statement
from sbfl_fed.source.words import IDENTIFIER

ASSERTION = re.compile(r"\s*(?:assert|(?:with )?[\w.]*(?:assert|raises|warns|check))", re.IGNORECASE)


class Slice(NamedTuple):
    """Lines are those of the test's file."""

    failing_lines: range
    failing_text: str
    needed_lines: set[int]  # earlier statements that made or changed what the failing one uses
    needed_text: str
    assertion_lines: set[int]  # other assertions, which passed


def slice_test(function: list[str], first_line: int, failing_line: int) -> Slice:
    """`function` holds the test's source, which starts on `first_line`."""
    opener = "if True:" if function and function[0][:1].isspace() else ""
    source, shift = SourceFile("\n".join([opener, *function]).encode("utf-8", "replace")), first_line - 2
    failing = source.at(failing_line - shift)
    if failing is None or failing.scope is None:
        return Slice(range(0), "", set(), "", set())
    last = failing.last_line if isinstance(failing.node, ast.With | ast.AsyncWith) else failing.end_line
    failing_text = "\n".join(source.lines[failing.line - 1 : last])
    earlier = [s for s in source.statements if s.scope is not None and s.line < failing.line]
    variables = {name for statement in earlier for name in _assigned(statement)} | _parameters(failing.scope)
    wanted, needed = variables.intersection(IDENTIFIER.findall(failing_text)), []
    assertions = {s for s in source.statements if s is not failing and ASSERTION.match(source.text(s))}
    for statement in reversed(earlier):
        names, assigned = set(IDENTIFIER.findall(source.text(statement))), _assigned(statement)
        finished = statement.last_line < failing.line
        is_checked = statement.parent in assertions and statement.parent.last_line < failing.line
        if not (finished and statement in assertions) and not is_checked and wanted & (assigned or names):
            needed.append(statement)
            wanted = (wanted - assigned) | (variables & names - assigned)

    def lines(statements: list[Statement]) -> set[int]:
        return {line + shift for s in statements for line in range(s.line, s.end_line + 1)}

    return Slice(
        range(failing.line + shift, last + shift + 1),
        failing_text,
        lines(needed),
        "\n".join(map(source.text, needed)),
        lines([s for s in source.statements if s in assertions or s.parent in assertions]),
    )


def _assigned(statement: Statement) -> set[str]:
    node = statement.node
    targets = [*getattr(node, "targets", ()), *(item.optional_vars for item in getattr(node, "items", ()))]
    targets += [node.target] if isinstance(node, ast.For | ast.AnnAssign) else []
    parts = [part for target in targets for part in getattr(target, "elts", [target])]
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names | ({node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else set())


def _parameters(function: Statement) -> set[str]:
    arguments = getattr(function.node, "args", None)
    return {argument.arg for argument in arguments.args} - {"self"} if arguments else set()
