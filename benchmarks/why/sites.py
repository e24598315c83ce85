"""Finds expressions in a project whose wrong value makes a few of its own tests fail."""

import ast
import json
import random
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.why.rewrites import Rewrite, applied, functions_in, replacing
from benchmarks.why.workspace import Workspace

SWAPS = {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
SWAPS |= {ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is}
WANTED = 36


class Site(NamedTuple):
    file: str
    node: ast.expr
    wrong: str  # source text
    failing: Sequence[str] = ()  # the tests that fail with the wrong value, in order
    is_called_once: bool = False  # by each of them

    @property
    def right(self) -> str:
        return ast.unparse(self.node)

    @property
    def is_literal(self) -> bool:
        return isinstance(self.node, ast.Constant)

    def rewrite(self, texts: Mapping[str, str], new: str) -> Rewrite:
        return replacing(self.file, texts[self.file], self.node, new)


def survey(space: Workspace, texts: Mapping[str, str], tests: Sequence[str], chance: random.Random) -> list[Site]:
    """Try candidates from `texts` in one pytest process. It leaves the tree instrumented."""
    candidates = [site for file, text in texts.items() for site in _candidates(file, text)]
    chance.shuffle(candidates)
    sites = list({(site.file, site.node.lineno): site for site in candidates}.values())
    others = [site for site in sites if not site.is_literal]
    sites = [site for site in sites if site.is_literal] + others[: len(sites) // 6]
    chance.shuffle(sites)
    switches = [f"({site.wrong} if site_is_wrong({number}) else {site.right})" for number, site in enumerate(sites)]
    space.write(applied(texts, [site.rewrite(texts, switch) for site, switch in zip(sites, switches, strict=True)]))
    shutil.copy(Path(__file__).with_name("survey_plugin.py"), space.tree)
    result = space.folder / "survey.json"
    variables = {"SURVEY_RESULT": str(result), "SURVEY_SITES": str(WANTED)}
    finished = space._replace(variables=variables).pytest("-p", "survey_plugin", "--tb=no", *tests, timeout=600)
    if not result.exists():
        raise SystemExit(f"The survey of {space.tree} failed:\n{finished.output[-2000:]}")
    return [
        sites[int(number)]._replace(
            failing=[test for test, _ in failing], is_called_once=all(count == 1 for _, count in failing)
        )
        for number, failing in json.loads(result.read_text()).items()
    ]


def wrong_literal(value: object) -> str | None:
    if isinstance(value, bool):
        return repr(not value)
    if isinstance(value, int):
        return repr(value + 1)
    if isinstance(value, str) and 0 < len(value) < 40 and value.isascii() and value.isprintable():
        return repr(value[:-1] + ("x" if value[-1] != "x" else "y"))
    return None


def _candidates(file: str, text: str) -> Iterator[Site]:
    for function in functions_in(text):
        for node in _expressions(function):
            if node.lineno != node.end_lineno:
                continue
            if isinstance(node, ast.Constant) and (wrong := wrong_literal(node.value)):
                yield Site(file, node, wrong)
            elif isinstance(node, ast.Compare) and len(node.ops) == 1:
                swapped = ast.Compare(node.left, [SWAPS[type(node.ops[0])]()], node.comparators)
                yield Site(file, node, ast.unparse(swapped))


def _expressions(node: ast.AST) -> Iterator[ast.expr]:
    """Those that a call evaluates, without docstrings, annotations, defaults and the parts of f-strings."""
    children = node.body if isinstance(node, ast.FunctionDef) else ast.iter_child_nodes(node)
    for child in children:
        is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
        if not is_docstring and not isinstance(child, ast.JoinedStr | ast.AnnAssign | ast.pattern):
            if isinstance(child, ast.expr):
                yield child
            yield from _expressions(child)
