"""Credits a function's header, which runs only at import, to the statements that depend on it."""

import ast
from collections.abc import Iterable

from sbfl_fed.runs.hits import Hits, line_range
from sbfl_fed.source.statements import SourceFile, Statement
from sbfl_fed.source.words import IDENTIFIER
from sbfl_fed.spectra.constants import Readers


def readers_of_headers(
    executed: Iterable[tuple[str, Statement]], files: dict[str, SourceFile], changed: Hits
) -> dict[tuple[str, Statement], Readers]:
    """Headers with a default value that a failing test may have used, or with decorator arguments, or just edited."""
    bodies: dict[tuple[str, Statement], list[Statement]] = {}
    for file, statement in executed:
        if function := statement.function:
            bodies.setdefault((file, function), []).append(statement)
    found = {}
    for (file, header), body in bodies.items():
        if not isinstance(header.node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        if changed.get(file, 0) >> header.line & 1 or any(map(_has_literal_argument, header.node.decorator_list)):
            users = body
        else:
            names = _defaulted(header.node.args)
            users = [s for s in body if not names.isdisjoint(IDENTIFIER.findall(files[file].text(s)))] if names else []
        if users:
            found[file, header] = Readers({file: sum(line_range(s.line, s.end_line) for s in users)}, set())
    return found


def _has_literal_argument(decorator: ast.expr) -> bool:
    arguments = [*decorator.args, *(k.value for k in decorator.keywords)] if isinstance(decorator, ast.Call) else []
    return any(isinstance(argument, ast.Constant) for argument in arguments)


def _defaulted(arguments: ast.arguments) -> set[str]:
    """A default of None only says that there is none."""
    positional = zip(reversed([*arguments.posonlyargs, *arguments.args]), reversed(arguments.defaults), strict=False)
    pairs = [*positional, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)]
    return {argument.arg for argument, default in pairs if default and getattr(default, "value", 0) is not None}
