"""Reads from failing tests what they expected, so that operators can aim."""

import ast
import re
from collections.abc import Sequence

from sbfl_fed.experiments.mutation.sites import Hints
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.statements import SourceFile, Statement, parse_source

NOT_RAISED = re.compile(r"DID NOT RAISE\W*(?:class ')?(?:\w+\.)*(\w+)|(\w+) not raised")
EXPECTS = re.compile(r"(?:raises|assertRaises\w*)\(\s*(?:\w+\.)*([A-Z]\w*)")
MAX_LITERAL = 60


def hints_from_failures(run: Run, tests: Sequence[Result], file: str, source: SourceFile, at: Statement) -> Hints:
    raised, expected, literals = "", [], []
    for test in tests:
        if not (failure := test.failure):
            continue
        passed_through = (source.at(frame.line) for frame in failure.frames if frame.file == file)
        if any(
            each and (each is at or (each.parent and each.parent is at.parent and at.block == "handlers"))
            for each in passed_through
        ):
            raised = failure.exception
        expected += ["".join(names) for names in NOT_RAISED.findall(failure.message)]
        tests_source = parse_source(run.test_sources.get(test.file, b""))
        if failed := tests_source.at(failure.test_line):
            expected += EXPECTS.findall("".join(tests_source.text(each) for each in (failed, failed.parent) if each))
            literals += _literals(failed.node)
    return Hints(raised, list(dict.fromkeys(expected)), list(dict.fromkeys(literals)))


def _literals(node: ast.AST) -> list[str]:
    match node:
        case ast.Assert(ast.Compare(left, _, others)):
            sides = [*others, left]
        case ast.Assert(ast.UnaryOp(ast.Not())):
            return ["False"]
        case ast.Assert():
            return ["True"]
        case ast.Expr(ast.Call(ast.Attribute(attr="assertTrue" | "assertFalse" as name))):
            return [name.removeprefix("assert")]
        case ast.Expr(ast.Call(ast.Attribute(attr="assertEqual"), sides)):
            pass
        case _:
            return []
    plain = [side for side in sides if not any(isinstance(part, ast.Name) for part in ast.walk(side))]
    return [text for text in map(ast.unparse, plain) if len(text) <= MAX_LITERAL]
