"""Operators that remove a statement, change where control goes, or add what may have been left out."""

import ast
import re
from collections.abc import Iterator

from sbfl_fed.experiments.mutation.sites import Rewrite, Site

SWITCH = "__fedrak_switch__"
GUARDABLE = re.compile(r"not [\w.]+|[\w.]+ (is \w+|[<=]=? 0)|isinstance\([\w.]+, (\w+)\)|len\([\w.]+\) == 1")
CONVERSIONS = {
    "str": ("{}.strip()", "{}.lower()"),
    "int": ("abs({})", "max({}, 0)"),
    "float": ("abs({})", "int({})", "round({})"),
    "list": ("list({})", "tuple({})"),
    "dict": ("dict({})",),
    "bytes": ("{}.decode()",),
    "NoneType": ('({} or "")',),
}


def deletions(site: Site) -> Iterator[Rewrite]:
    """Delete a statement, or skip a loop."""
    node = site.node
    if isinstance(node, ast.For):
        yield site.replace(node.iter, "()")
    elif site.is_simple and not isinstance(node, ast.Pass | ast.Global | ast.Nonlocal | ast.Import | ast.ImportFrom):
        stored = [name.id for name in site.find(ast.Name) if isinstance(name.ctx, ast.Store)]
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and set(stored) - set(site.variables):
            yield site.replace(node.value, "None")  # without a first assignment there is only a NameError to see
        else:
            yield site.replace(node, "pass")


def results(site: Site) -> Iterator[Rewrite]:
    """Return or assign something else, or swap `break` with `continue`."""
    node = site.node
    if isinstance(node, ast.Break | ast.Continue):
        yield site.replace(node, "continue" if isinstance(node, ast.Break) else "break")
    elif isinstance(node, ast.Return | ast.Assign | ast.AnnAssign) and node.value:
        if isinstance(node.value, ast.Compare | ast.BoolOp | ast.UnaryOp | ast.Call) and isinstance(node, ast.Return):
            yield site.replace(node.value, f"not {site.operand(node.value)}")
        target = site.text(node.targets[0]) if isinstance(node, ast.Assign) else ""
        empty = {"str": ['""'], "int": ["0"], "list": ["[]"], "dict": ["{}"], "bool": ["True", "False"]}
        yield from (site.replace(node.value, text) for text in empty.get(site.hints.types.get(target, ""), ()))
        if isinstance(node.value, ast.Constant) and node.value.value is None:
            yield site.replace(node.value, "True")


def answers(site: Site) -> Iterator[Rewrite]:
    """Return the value that the failing test compares with."""
    if isinstance(site.node, ast.Return) and site.node.value:
        yield from (site.replace(site.node.value, literal) for literal in site.hints.literals[:2])


def conversions(site: Site) -> Iterator[Rewrite]:
    """Convert, copy or normalise a value first."""
    oddities = " ".join(site.hints.oddities)
    names = [name for name in site.find(ast.Name) if isinstance(name.ctx, ast.Load) and name.id != "self"]
    for name in names:
        if f"isinstance({name.id}," in oddities:
            yield from (site.replace(name, f"{kind}({name.id})") for kind in ("str", "list"))
    if isinstance(site.node, ast.Return | ast.Assign) and isinstance(value := site.node.value, ast.Call):
        yield site.replace(value, f"list({site.text(value)})")
    for name in sorted(names, key=lambda name: name.id not in oddities)[:3]:
        for form in CONVERSIONS.get(site.hints.types.get(name.id, ""), ()):
            yield site.replace(name, form.format(name.id))


def exceptions(site: Site) -> Iterator[Rewrite]:
    """Catch or raise another class, or catch what escaped."""
    node, raised = site.node, site.hints.raised
    caught = raised if site.knows(raised) else "Exception"
    expected = [name for name in site.hints.expected if site.knows(name)]
    if isinstance(node, ast.ExceptHandler) and node.type:
        classes = [site.text(each) for each in getattr(node.type, "elts", [node.type])]
        yield site.replace(node.type, f"({', '.join([*classes, caught])})" if raised else "Exception")
        yield site.replace(node.type, "KeyError" if classes != ["KeyError"] else "IndexError")
    elif isinstance(node, ast.Raise) and node.exc:
        name = getattr(node.exc, "func", node.exc)
        others = expected or ["TypeError" if site.text(name) == "ValueError" else "ValueError"]
        yield from (site.replace(name, other) for other in others)
    elif raised and site.is_simple and site.takes_insertions:
        for action in _exits(site)[:2] if expected else ["pass", *_exits(site)[:1]]:
            handler = f"{site.indent}except {caught}:\n{site.deeper}{action}"
            yield site.replace(node, f"try:\n{site.deeper}{site.text(node)}\n{handler}")


def clauses(site: Site) -> Iterator[Rewrite]:
    """Add to a condition what sets the failing tests' values apart."""
    for oddity in _guards(site)[:2]:
        for test in site.tests[:2]:
            text = site.operand(test) if isinstance(test, ast.BoolOp | ast.IfExp | ast.NamedExpr) else site.text(test)
            yield site.replace(test, f"{oddity} or {text}")
            yield site.replace(test, f"{_negated(oddity)} and {text}")


def guards(site: Site) -> Iterator[Rewrite]:
    """Leave early on the values that only failing tests bring."""
    for oddity in _guards(site)[:2] if site.takes_insertions else ():
        for action in _exits(site)[:3]:
            yield site.insert(f"if {oddity}:\n{site.deeper}{action}")


def exits(site: Site) -> Iterator[Rewrite]:
    """Return, raise or continue before the statement."""
    if site.takes_insertions and not isinstance(site.node, ast.Return | ast.Raise | ast.Continue):
        yield site.insert("continue" if site.in_loop else "return")
    if site.takes_insertions:
        yield from (site.insert(action) for action in _exits(site)[:1] if action.startswith("raise"))


def switches(site: Site) -> Iterator[Rewrite]:
    """Invert a condition on one of the times that it runs (Zhang, Gupta and Gupta 2006)."""
    runs = site.hints.runs
    if isinstance(site.node, ast.If | ast.While) and runs > 1:
        for turn in dict.fromkeys([runs, runs - 1, 1, (runs + 1) // 2]):
            yield site.replace(site.node.test, f"{SWITCH}(({site.text(site.node.test)}), {turn})")


def _guards(site: Site) -> list[str]:
    matches = filter(None, map(GUARDABLE.fullmatch, site.hints.oddities))
    return [match[0] for match in matches if not match[2] or site.knows(match[2])]


def _exits(site: Site) -> list[str]:
    """Ways out that might be what the failing test expects, likeliest first."""
    raises = [f"raise {name}({site.function.name!r})" for name in site.hints.expected if site.knows(name)]
    returns = [f"return {value}" for value in [*site.hints.literals[:1], *site.parameters[:1]]]
    return raises or [*["continue"] * site.in_loop, *returns, "return"]


def _negated(condition: str) -> str:
    if condition.startswith("not "):
        return condition.removeprefix("not ")
    for sign, opposite in ((" is ", " is not "), (" == ", " != "), (" < ", " >= ")):
        if sign in condition:
            return condition.replace(sign, opposite)
    return f"not {condition}"
