"""Credits a function's header, which runs only at import, to the statements that depend on it."""

import ast
from collections.abc import Iterable

from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import Statement, parse_source
from sbfl_fed.source.words import IDENTIFIER
from sbfl_fed.spectra.matrix import Key, Readers


def readers_of_headers(run: Run, executed: Iterable[Key]) -> dict[Key, Readers]:
    """Find the headers with a default value that a failing test may have used, with decorator arguments, or edited."""
    bodies: dict[Key, list[Statement]] = {}
    for file, statement in executed:
        if function := statement.function:
            bodies.setdefault((file, function), []).append(statement)
    found = {}
    for (file, header), body in bodies.items():
        if users := _users(run, file, header, body):
            found[file, header] = Readers({file: sum(line_range(s.line, s.end_line) for s in users)}, set())
    return found


def _users(run: Run, file: str, header: Statement, body: list[Statement]) -> list[Statement]:
    """The statements of `body` that depend on the header."""
    if not isinstance(header.node, ast.FunctionDef | ast.AsyncFunctionDef):
        return []
    is_edited = run.changed.get(file, 0) >> header.line & 1
    if is_edited or any(map(_has_literal_argument, header.node.decorator_list)):
        return body
    names = _defaulted(header.node.args)
    if not names:
        return []
    source = parse_source(run.sources[file])
    return [statement for statement in body if not names.isdisjoint(IDENTIFIER.findall(source.text(statement)))]


def _has_literal_argument(decorator: ast.expr) -> bool:
    arguments = [*decorator.args, *(k.value for k in decorator.keywords)] if isinstance(decorator, ast.Call) else []
    return any(isinstance(argument, ast.Constant) for argument in arguments)


def _defaulted(arguments: ast.arguments) -> set[str]:
    """The parameters that have a default. One of None is left out, as it only says that no value was given."""
    positional = zip(reversed([*arguments.posonlyargs, *arguments.args]), reversed(arguments.defaults), strict=False)
    pairs = [*positional, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)]
    return {argument.arg for argument, default in pairs if default and getattr(default, "value", 0) is not None}
