"""Finds the passing tests that a patch could break."""

import ast
from collections.abc import Iterator, Mapping

from sbfl_fed.experiments.ask.edits import parse
from sbfl_fed.runs.definitions import words_in
from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import Run
from sbfl_fed.source.statements import source_text

Function = ast.FunctionDef | ast.AsyncFunctionDef
EVERY_LINE = -1  # as a set of bits


def passing_tests_of(run: Run, files: Mapping[str, bytes]) -> list[str]:
    """List, in the order of the run, the passing tests that run the code that `files` change.

    No test is credited with what an import runs, so a change to such code takes every passing test.
    """
    changed = {name: _changed_lines(run.sources[name], new, run.imported.get(name, 0)) for name, new in files.items()}
    lines = {name: bits for name, bits in changed.items() if bits is not None}
    names = run.patterns.names
    touching = {
        number
        for number, file in enumerate(run.patterns.files)
        if names[file] in lines and run.patterns.unpack([number])[names[file]] & lines[names[file]]
    }
    not_passing = {result.node_id for result in run.failing}
    reached = [
        result.node_id
        for result in run.results
        if result.outcome == "passed" and result.node_id not in not_passing
        if len(lines) < len(changed) or result.unrecorded or not touching.isdisjoint(result.row)
    ]
    return list(dict.fromkeys([*reached, *run.unconfirmed]))


def _changed_lines(old: bytes, new: bytes, imported: int) -> int | None:
    """The lines that a test must have run to meet a change, or None if it could meet the change without any."""
    try:
        before, after = parse(old), parse(new)
    except (SyntaxError, ValueError):
        return None
    known = words_in(source_text(old))
    kept = [node for node in after.body if not _only_adds_names(node, known)]
    lines = 0 if len(kept) == len(after.body) else EVERY_LINE
    after.body = kept
    old_functions, new_functions = list(_outer_functions(before)), list(_outer_functions(after))
    for function, edited in zip(old_functions, new_functions, strict=False):
        if list(map(ast.dump, function.body)) != list(map(ast.dump, edited.body)):
            last = function.end_lineno or function.lineno
            # A test can use a result that an import or an earlier test computed.
            is_cached = any(word in ast.unparse(each) for each in function.decorator_list for word in ("cache", "memo"))
            if is_cached or imported & line_range(function.body[0].lineno, last):
                return None
            lines |= line_range(function.lineno, last)
    for function in (*old_functions, *new_functions):
        function.body = []
    return lines if ast.dump(before) == ast.dump(after) else None


def _only_adds_names(node: ast.stmt, known: set[str]) -> bool:
    """Whether a statement is an import or a plain function, of names that the file did not mention before."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        bound = {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        return getattr(node, "module", "") != "__future__" and bound.isdisjoint({"*", *known})
    return isinstance(node, Function) and not node.decorator_list and node.name not in {"__getattr__", *known}


def _outer_functions(node: ast.AST) -> Iterator[Function]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _outer_functions(child)
