"""Operators that change one expression. Each yields its likeliest edits first."""

import ast
from collections.abc import Iterator
from typing import Any

from sbfl_fed.experiments.mutation.sites import Rewrite, Site

COMPARISONS: dict[type, tuple[type, ...]] = {
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.LtE),
    ast.Eq: (ast.NotEq, ast.GtE, ast.LtE),
    ast.NotEq: (ast.Eq, ast.Gt, ast.Lt),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
ARITHMETIC: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub, ast.Mult),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div, ast.Add),
    ast.Div: (ast.FloorDiv, ast.Mult),
    ast.FloorDiv: (ast.Div, ast.Mod),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitAnd: (ast.BitOr,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
}
CONFUSED_NAMES = (
    "min max, any all, floor ceil, int round float, sorted list, startswith endswith, strip lstrip rstrip, "
    "lower upper, find rfind, index rindex, split rsplit, partition rpartition, append extend, ljust rjust, "
    "match search fullmatch, keys values items, get pop, remove discard, copy deepcopy, pop popleft"
)
SIBLINGS = {
    name: [other for other in family.split() if other != name]
    for family in CONFUSED_NAMES.split(", ")
    for name in family.split()
}


def conditions(site: Site) -> Iterator[Rewrite]:
    """Force a condition to be true or false."""
    for test in site.tests:
        if not isinstance(test, ast.Constant):
            yield site.replace(test, "False")
            if not (isinstance(site.node, ast.While | ast.Assert) and test is site.node.test):
                yield site.replace(test, "True")


def logic(site: Site) -> Iterator[Rewrite]:
    """Drop a clause or a `not`, swap `and` with `or`, or confuse None with emptiness."""
    clauses = [*site.tests]
    for node in site.find(ast.BoolOp):
        clauses += node.values
        for dropped in node.values:
            rest = [value for value in node.values if value is not dropped]
            yield site.rewrite(node, values=rest) if len(rest) > 1 else site.replace(node, site.text(rest[0]))
        yield site.rewrite(node, op=ast.Or() if isinstance(node.op, ast.And) else ast.And())
    for clause in clauses:
        match clause:
            case ast.Name() | ast.Attribute() | ast.Subscript():
                yield site.replace(clause, f"{site.text(clause)} is not None")
            case ast.UnaryOp(ast.Not(), ast.Name() | ast.Attribute() as value):
                yield site.replace(clause, f"{site.text(value)} is None")
            case ast.Compare(value, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                yield site.replace(clause, "not " * isinstance(op, ast.Is) + site.operand(value))
    for node in site.find(ast.UnaryOp):
        yield site.replace(node, site.text(node.operand))
    for test in site.tests:
        if not isinstance(test, ast.UnaryOp | ast.Compare | ast.Constant):
            yield site.replace(test, f"not {site.operand(test)}")


def comparisons(site: Site) -> Iterator[Rewrite]:
    """Use a neighbouring comparison, such as `<=` for `<`."""
    for choice in range(3):
        for node in site.find(ast.Compare):
            textual = any(isinstance(getattr(side, "value", 0), str | bytes) for side in [node.left, *node.comparators])
            for index, op in enumerate(node.ops):
                for other in COMPARISONS[type(op)][: 1 if textual else None][choice : choice + 1]:
                    yield site.rewrite(node, ops=[*node.ops[:index], other(), *node.ops[index + 1 :]])


def arithmetic(site: Site) -> Iterator[Rewrite]:
    """Use another operator, or drop an operand."""
    if isinstance(node := site.node, ast.AugAssign):
        yield from (site.rewrite(node, op=other()) for other in ARITHMETIC.get(type(node.op), ())[:1])
        yield site.replace(node, f"{site.text(node.target)} = {site.text(node.value)}")
    for node in site.find(ast.BinOp):
        textual = any(_is_text(side) or _type_of(site, side) == "str" for side in (node.left, node.right))
        others = [site.rewrite(node, op=other()) for other in ARITHMETIC.get(type(node.op), ()) if not textual]
        yield from others[:1]
        yield site.replace(node, site.operand(node.left))
        yield site.replace(node, site.operand(node.right))
        yield from others[1:]


def boundaries(site: Site) -> Iterator[Rewrite]:
    """Be off by one in a number, an index, a slice or a range."""
    for node in site.find(ast.Constant):
        if type(node.value) in (int, float):
            yield from (site.replace(node, repr(node.value + step)) for step in (1, -1))
    bounds = [bound for node in site.find(ast.Slice) for bound in (node.lower, node.upper) if bound]
    for call in site.find(ast.Call):
        name = getattr(call.func, "id", "")
        bounds += call.args if name == "range" else [call] if name == "len" else []
    bounds += [name for name in site.find(ast.Name) if _type_of(site, name) == "int"]
    for bound in bounds:
        if not isinstance(bound, ast.Constant | ast.UnaryOp | ast.Starred):
            bare = not site.find(ast.BinOp) or any(part.left is bound for part in site.find(ast.Compare))
            for sign in "+-":
                text = f"{site.operand(bound)} {sign} 1"
                yield site.replace(bound, text if bare else f"({text})")
    if isinstance(site.node, ast.For):
        yield from (site.replace(site.node.iter, f"list({site.text(site.node.iter)})[{cut}]") for cut in (":-1", "1:"))


def constants(site: Site) -> Iterator[Rewrite]:
    """Flip a truth value, empty or lengthen a string, or drop an item from a collection."""
    texts: list[Any] = [node for node in site.parts if _is_text(node)]
    for node in site.find(ast.Constant):
        if isinstance(node.value, bool):
            yield site.replace(node, repr(not node.value))
    for node in texts:
        value = getattr(node, "value", None)
        if isinstance(value, str) and "\\" in value and len(value) > 2:
            yield site.replace(node, '".+"')  # it looks like a pattern, so accept anything
        empty = 'b""' if isinstance(value, bytes) else '""'
        yield site.replace(node, empty if value is None or value else empty[:-1] + ' "')
    for node in site.find(ast.List, ast.Tuple, ast.Set):
        if len(node.elts) > 1 and not isinstance(getattr(node, "ctx", None), ast.Store):
            yield from (site.rewrite(node, elts=kept) for kept in (node.elts[:-1], node.elts[1:]))
    for node in texts:
        if isinstance(node, ast.JoinedStr):
            for dropped in node.values[:4] if len(node.values) > 1 else ():
                yield site.rewrite(node, values=[value for value in node.values if value is not dropped])
        elif isinstance(node.value, str) and node.value:
            yield site.replace(node, repr(node.value + node.value[-1]))
            yield from (site.replace(node, text) for text in site.hints.literals[:2] if text[0] in "'\"")


def arguments(site: Site) -> Iterator[Rewrite]:
    """Drop or swap arguments, or pass on a parameter that was left out."""
    calls = [call for call in site.find(ast.Call) if getattr(call.func, "id", "") != "isinstance"]
    for call in calls:
        for dropped in call.keywords:
            yield site.rewrite(call, keywords=[keyword for keyword in call.keywords if keyword is not dropped])
    used = {name.id for name in site.find(ast.Name)}
    odd = [name for name in site.parameters if any(name in oddity.split() for oddity in site.hints.oddities)]
    for call in calls[:2]:
        for name in [name for name in dict.fromkeys([*odd, *reversed(site.parameters)]) if name not in used][:2]:
            yield site.rewrite(call, keywords=[*call.keywords, ast.keyword(name, ast.Name(name))])
    for call in calls:
        if len(call.args) > 1:
            yield site.rewrite(call, args=call.args[:-1])
            yield site.rewrite(call, args=[call.args[1], call.args[0], *call.args[2:]])


def calls(site: Site) -> Iterator[Rewrite]:
    """Leave out a call or a slice, or call a function that is easily confused with it."""
    whole = site.node.value if isinstance(site.node, ast.Expr) else None
    for call in site.find(ast.Call):
        method = isinstance(call.func, ast.Attribute)
        if call is not whole and call not in site.tests:
            inner = [call.func.value] if method and site.text(call.func.value) not in ("self", "super()") else []
            inner += [argument for argument in call.args[:2] if not isinstance(argument, ast.Starred | ast.Constant)]
            yield from (site.replace(call, site.operand(each)) for each in inner[:2])
        for other in SIBLINGS.get(call.func.attr if method else getattr(call.func, "id", ""), ()):
            yield site.replace(call.func, f"{site.operand(call.func.value)}.{other}" if method else other)
    for node in site.find(ast.Subscript):
        if isinstance(node.slice, ast.Slice) and isinstance(node.ctx, ast.Load):
            yield site.replace(node, site.operand(node.value))


def variables(site: Site) -> Iterator[Rewrite]:
    """Read the wrong variable or attribute, of the same type where types are known."""
    types = site.hints.types
    known = [*site.variables, *(name for name in types if "." in name)]
    reads = [node for node in site.find(ast.Name, ast.Attribute) if isinstance(node.ctx, ast.Load)]
    choices = [
        (node, [other for other in known if other != name and types.get(other) == types.get(name)])
        for node in reads
        if (name := site.text(node)) in known
    ]
    for choice in range(2):
        for node, others in choices:
            yield from (site.replace(node, other) for other in others[choice : choice + 1])


def _is_text(node: Any) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str | bytes))


def _type_of(site: Site, node: ast.AST) -> str:
    is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    return site.hints.types.get(site.text(node), "") if is_read else ""
