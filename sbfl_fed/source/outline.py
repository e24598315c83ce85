"""What a file imports and defines, and where it uses a name, at a small part of the cost of parsing it.

Most files of a large project matter to a failure only through their imports and class headers. So the text is scanned
for those statements, and they alone are parsed.
"""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from sbfl_fed.source.words import IDENTIFIER

Dotted = tuple[str, ...]

HEADER = re.compile(r"\n([ \t]*+)(class|def|async def) +(\w+)")
IMPORT = re.compile(r"\n[ \t]*+((?:from|import) (?:[^(\n#\\]*\([^)]*\)|(?:.*\\\n)*.*))")
ALIAS = re.compile(r"(\w+) as (\w+)")
TARGETS = re.compile(
    r"[ \t]*+(?!def |async |class |self\.|return |if )((?:[\w., ]++= )*[\w., ]++)(?:[\[(:]|[-+*/|&]?=(?!=))"
)
USE = re.compile(r"(\.?)(?<!\w)([^\W\d]\w*+(?:\.[^\W\d]\w*+)*+)(\(|\s*=(?!=))?")
OWN_OBJECT = re.compile(r"\b(?:type\(self\)|self\.__class__|super\([\w, ]*\)|cls)(?=\.)")
GETATTR = re.compile(r"""\bgetattr\(([\w.]+), *["'](\w+)["']""")
BEFORE_COMMENT = re.compile(r"""(?:[^#"']++|"[^"]*"|'[^']*'|["'].*)*+""")
MAX_HEADER_LINES = 20


class Use(NamedTuple):
    """A name on a line, with the attributes that follow it. An object's own class is spelt `self`."""

    names: Dotted
    is_whole: bool  # false where it continues another expression, as in `load().RATES`
    is_called: bool
    is_stored: bool  # the last name is assigned, or is a keyword argument


class Import(NamedTuple):
    module: str  # with its leading dots
    name: str = ""  # empty where the module itself is bound


class Definition(NamedTuple):
    name: str
    line: int  # of the `class` or `def` keyword
    is_class: bool
    indent: int
    parent: "Definition | None"


class Outline:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    @cached_property
    def definitions(self) -> list[Definition]:
        """Every class and function, in source order."""
        text = self._text()
        found: list[Definition] = []
        line = position = 0
        for match in HEADER.finditer(text):
            line += text.count("\n", position, match.start() + 1)
            position = match.start() + 1
            indent = len(match[1])
            parent = _enclosing(found[-1] if found else None, indent)
            found.append(Definition(match[3], line, match[2] == "class", indent, parent))
        return found

    @cached_property
    def imports(self) -> dict[str, list[Import]]:
        """What each name is bound to by an import, at any depth of the file. Star imports are under `*`."""
        bound: dict[str, list[Import]] = {}
        texts = IMPORT.findall(self._text())
        statements = _parse("\n".join(texts)) or [node for text in texts for node in _parse(text)]
        for node in statements:
            if isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                for alias in node.names:
                    bound.setdefault(alias.asname or alias.name, []).append(Import(module, alias.name))
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    bound.setdefault(alias.asname or module, []).append(Import(module))
        return bound

    def aliases(self) -> list[tuple[str, str]]:
        """Each name that is imported under another, with that other. This parses nothing."""
        return [pair for text in IMPORT.findall(self._text()) if " as " in text for pair in ALIAS.findall(text)]

    def scope_at(self, line: int) -> Definition | None:
        """The innermost class or function around a line, by its indentation."""
        count = bisect_right(self.definitions, line - 1, key=lambda definition: definition.line)
        text = self.lines[line - 1]
        return _enclosing(self.definitions[count - 1] if count else None, len(text) - len(text.lstrip()))

    def last_line(self, definition: Definition) -> int:
        """The line before the next definition that is not inside this one."""
        first = bisect_right(self.definitions, definition.line, key=lambda each: each.line)
        for index in range(first, len(self.definitions)):
            if self.definitions[index].indent <= definition.indent:
                return self.definitions[index].line - 1
        return len(self.lines)

    def bases(self, definition: Definition) -> list[Dotted]:
        """A class's bases, as far as they are plain names."""
        header = ""
        for text in self.lines[definition.line - 1 : definition.line + MAX_HEADER_LINES]:
            header += without_comment(text).strip()
            if header.count("(") == header.count(")") and header.count("[") == header.count("]"):
                break
        if "(" not in header:
            return []
        classes = [node for node in _parse(f"{header} pass") or _parse(header) if isinstance(node, ast.ClassDef)]
        bases = [base.value if isinstance(base, ast.Subscript) else base for node in classes for base in node.bases]
        return [names for names in map(dotted_name, bases) if names]

    def decorators(self, definition: Definition) -> Iterator[str]:
        """The last name of each decorator, such as `dataclass` for `@dataclasses.dataclass(frozen=True)`."""
        above = self.lines[max(definition.line - MAX_HEADER_LINES, 0) : definition.line - 1]
        for text in reversed(above):
            code = text.lstrip()
            is_level = len(text) - len(code) <= definition.indent
            if is_level and code.startswith("@"):
                yield from (use.names[-1] for use in uses_in(code)[:1])
            elif is_level and not code.startswith((")", "#")):
                return

    def _text(self) -> str:
        return "\n" + "\n".join(self.lines)


def uses_in(line: str) -> list[Use]:
    """The names on a line of code. Those inside strings are included, since a string may be a template."""
    code = without_comment(line)
    if "getattr" in code:
        code = GETATTR.sub(r"\1.\2", code)
    if ")." in code or "cls." in code or "__class__" in code:
        code = OWN_OBJECT.sub("self", code)
    return [
        Use(tuple(names.split(".")), not dot, after == "(", after.endswith("="))
        for dot, names, after in USE.findall(code)
    ]


def names_set_by(line: str) -> list[str]:
    """The names that a line may assign or fill. It errs towards more, so check against the syntax tree."""
    match = TARGETS.match(line)
    return IDENTIFIER.findall(match[1]) if match else []


def without_comment(line: str) -> str:
    match = BEFORE_COMMENT.match(line) if "#" in line else None
    return match[0] if match else line


def dotted_name(node: ast.expr) -> Dotted:
    """`a.b.c` as its names; empty for any other expression."""
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return (node.id, *reversed(names)) if isinstance(node, ast.Name) else ()


def _enclosing(definition: Definition | None, indent: int) -> Definition | None:
    while definition and definition.indent >= indent:
        definition = definition.parent
    return definition


def _parse(text: str) -> list[ast.stmt]:
    """The statements of `text`; none if it is not code, as when a docstring's line starts with "from"."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return []
