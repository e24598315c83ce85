"""Size, complexity and Halstead metrics of one Python file, which is parsed and never run."""

import ast
import math
import warnings
from collections.abc import Iterator, Sequence

from radon.metrics import halstead_visitor_report
from radon.visitors import ComplexityVisitor, HalsteadVisitor

from sbfl_fed.defects.mining.functions import MAX_BYTES
from sbfl_fed.source.statements import BLOCKS

CODE_METRICS = (
    *("loc", "comment_lines", "blank_lines", "statements", "functions", "imports"),
    *("cyclomatic_complexity", "max_complexity", "halstead_volume", "halstead_difficulty", "halstead_effort"),
)


def code_metrics(source: bytes) -> list[float]:
    """Measure a file, in the order of `CODE_METRICS`. If it does not parse, all but its line counts are NaN."""
    prose, structure = set[int](), [math.nan] * (len(CODE_METRICS) - 3)
    if len(source) <= MAX_BYTES:
        try:
            with warnings.catch_warnings(action="ignore"):
                prose, structure = analyse(ast.parse(source))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass
    # radon counts lines too, but takes several times as long as everything else here.
    lines = [line.strip() for line in source.splitlines()]
    blank = lines.count(b"")
    comments = sum(bool(line) and (line.startswith(b"#") or at in prose) for at, line in enumerate(lines, 1))
    return [len(lines) - blank - comments, comments, blank, *structure]


def nested_in(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements under a node. Unlike `ast.walk`, it passes over expressions, which are most of a tree."""
    for child in (child for block in BLOCKS for child in getattr(node, block, ())):
        yield child
        yield from nested_in(child)


def complexities(tree: ast.Module, functions: Sequence[ast.stmt]) -> tuple[int, int]:
    """The cyclomatic complexity of the module, and that of its worst function.

    radon's total leaves out closures and the methods of inner classes, so each of those is measured by itself.
    """
    module = ComplexityVisitor.from_ast(tree)
    counted = [*module.functions, *(method for owner in module.classes for method in owner.methods)]
    counted_lines = {function.lineno for function in counted}
    nested = [ComplexityVisitor.from_ast(node).functions[0] for node in functions if node.lineno not in counted_lines]
    total = module.total_complexity + sum(function.complexity for function in nested)
    return total, max((function.complexity for function in counted + nested), default=0)


def analyse(tree: ast.Module) -> tuple[set[int], list[float]]:
    """The lines of docstrings, and the metrics that need a syntax tree."""
    statements = [node for node in nested_in(tree) if isinstance(node, ast.stmt)]
    strings = [node for node in statements if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)]
    prose = {
        line
        for node in strings
        if isinstance(ast.literal_eval(node.value), str)
        for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }
    functions = [node for node in statements if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    halstead = halstead_visitor_report(HalsteadVisitor.from_ast(tree))
    return prose, [
        len(statements) - len(strings),
        len(functions),
        sum(isinstance(node, ast.Import | ast.ImportFrom) for node in statements),
        *complexities(tree, functions),
        halstead.volume,
        halstead.difficulty,
        halstead.effort,
    ]
