"""The statements of a test function that its failing statement depends on."""

import ast
import re
from typing import NamedTuple

from sbfl_fed.source.statements import SourceFile, Statement
from sbfl_fed.source.words import IDENTIFIER

ASSERTION = re.compile(r"\s*(?:assert|(?:with )?[\w.]*(?:assert|raises|warns|check))", re.IGNORECASE)


class Slice(NamedTuple):
    """A test function split by what its failing statement needs. Lines are those of the test's file."""

    failing_lines: range
    failing_text: str
    needed_lines: set[int]  # earlier statements that made or changed what the failing one uses
    needed_text: str
    assertion_lines: set[int]  # other assertions, which passed


def slice_test(function: list[str], first_line: int, failing_line: int) -> Slice:
    """Find what a test's failing statement depends on. `function` is the test's source, from `first_line` on."""
    opener = "if True:" if function and function[0][:1].isspace() else ""  # lets an indented method parse
    source = SourceFile("\n".join([opener, *function]).encode("utf-8", "replace"))
    shift = first_line - 2  # from a line of `source` to that of the test's file
    failing = source.at(failing_line - shift)
    if failing is None or failing.scope is None:
        return Slice(range(0), "", set(), "", set())
    last = failing.last_line if isinstance(failing.node, ast.With | ast.AsyncWith) else failing.end_line
    failing_text = "\n".join(source.lines[failing.line - 1 : last])
    earlier = [s for s in source.statements if s.scope is not None and s.line < failing.line]
    variables = {name for statement in earlier for name in _assigned(statement)} | _parameters(failing.scope)
    assertions = {s for s in source.statements if s is not failing and ASSERTION.match(source.text(s))}
    passed = {assertion for assertion in assertions if assertion.last_line < failing.line}
    wanted = variables.intersection(IDENTIFIER.findall(failing_text))
    needed = []
    for statement in reversed(earlier):
        if statement in passed or statement.parent in passed:
            continue
        names = set(IDENTIFIER.findall(source.text(statement)))
        assigned = _assigned(statement)
        if wanted & (assigned or names):  # a statement that assigns nothing may change what it names
            needed.append(statement)
            wanted = (wanted - assigned) | (variables & (names - assigned))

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
    if isinstance(node, ast.For | ast.AnnAssign):
        targets.append(node.target)
    parts = [part for target in targets for part in getattr(target, "elts", [target])]
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        names.add(node.name)
    return names


def _parameters(function: Statement) -> set[str]:
    arguments = getattr(function.node, "args", None)
    return {argument.arg for argument in arguments.args} - {"self"} if arguments else set()
