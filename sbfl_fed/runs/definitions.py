"""What a Python file defines and imports, by name. This is how an edit is followed to the tests that it can reach."""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import EVERY_NAME
from sbfl_fed.source.statements import DEFINITIONS, SourceFile, Statement, parse_source
from sbfl_fed.source.words import IDENTIFIER

# pytest, unittest and Python use these without being asked by name.
IMPLICIT_NAME = re.compile(r"(?i)pytest(?:_|mark$)|(?:async)?(?:set_?up|tear_?down)|__\w+__$")
# Parsing every module of a large project would take longer than ranking it.
IMPORT = re.compile(
    r"(?m)(?:^|[;:])[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import\b[ \t]*(\([^)]*\)|(?:\\\r?\n|[^\n#;])*)"
)
QUOTED_MODULE = re.compile(r"""["']([A-Za-z_]\w*(?:\.\w+)+)["':]""")
LOADED_BY_NAME = re.compile(r"(?:import_module|__import__|importorskip)\([^)]*|(?:pytest_plugins|_APPS)\b[^\])]*")


class Definition(NamedTuple):
    """A statement outside any function, or a whole function."""

    names: frozenset[str]
    line: int
    last_line: int
    text: str

    @property
    def lines(self) -> int:
        return line_range(self.line, self.last_line)


@lru_cache(maxsize=256)
def definitions_in(source: bytes) -> list[Definition]:
    file = parse_source(source)
    found = []
    for statement in file.statements:
        if statement.function is None:
            is_function = isinstance(statement.node, ast.FunctionDef | ast.AsyncFunctionDef)
            last_line = statement.last_line if is_function else statement.end_line
            text = file.text(statement, with_blocks=is_function)
            found.append(Definition(names_defined(file, statement), statement.line, last_line, text))
    return found


def names_defined(file: SourceFile, statement: Statement) -> frozenset[str]:
    """Name what a statement defines or is part of. One that acts without being named gives `EVERY_NAME`."""
    while outer := statement.function:
        statement = outer
    node = statement.node
    if isinstance(node, DEFINITIONS):
        header = file.text(statement)
        names = {node.name, *re.findall(r"""\bname=["'](\w+)""", header)}  # a fixture may be given another name
        if "autouse" in header:
            names.add(EVERY_NAME)
    elif isinstance(node, ast.Import | ast.ImportFrom):
        names = {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = {target.id if isinstance(target, ast.Name) else EVERY_NAME for target in targets}
    else:
        names = {EVERY_NAME}
    names = {EVERY_NAME if IMPLICIT_NAME.match(name) else name for name in names}
    is_test = isinstance(node, DEFINITIONS) and node.name.startswith("test")
    if statement.scope and not is_test:
        # A member reaches whoever uses its class, since a framework may call it, and nobody else unasked.
        names = (names - {EVERY_NAME}) | {statement.scope.qualified_name.rpartition(".")[2]}
    return frozenset(names)


def is_quoted(name: str, text: str) -> bool:
    """Say whether some code has a name as a string, or as the last part of a path."""
    return name in text and bool(re.search(rf"""["'/]{re.escape(name)}["']""", text))


def is_setting(variable: str, text: str) -> bool:
    """Say whether a pydantic settings class has a field for a variable. It copies the environment, and reads none."""
    if "BaseSettings" not in text:
        return False
    prefixes = ["", *re.findall(r"""env_prefix\W+(\w+)""", text)]
    fields = re.findall(r"(?m)^[ \t]+(\w+) *:", text)
    return variable.lower() in {f"{prefix}{field}".lower() for prefix in prefixes for field in fields}


def words_in(text: str) -> set[str]:
    return set(IDENTIFIER.findall(text))


@lru_cache(maxsize=4096)
def imported_modules(file: str, source: bytes) -> frozenset[str]:
    """List the dotted names that a file may import, with their packages. Relative ones start at pytest's root."""
    text = source.decode(errors="replace")
    modules = set(QUOTED_MODULE.findall(text))
    for call in LOADED_BY_NAME.findall(text):
        modules.update(re.findall(r"""["'](\w+)["']""", call))
    for dots, origin, listed in IMPORT.findall(text):
        package = file.split("/")[: -len(dots)] if dots else []
        package += filter(None, [origin])
        modules.add(".".join(package))
        modules.update(".".join([*package, name]) for name in re.findall(r"[\w.]+", listed))
    modules.add(file.rpartition("/")[0].replace("/", "."))  # its own package is imported first
    paths = [module.split(".") for module in modules if module]
    return frozenset(".".join(parts[:length]) for parts in paths for length in range(1, len(parts) + 1))
