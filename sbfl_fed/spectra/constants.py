"""Credits module-level constants and tables to the code that reads them.

They are set once, at import, so no test runs them. Reading is judged by name: a line reads a constant
if it mentions it, and its file defines the constant or could have imported it.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from sbfl_fed.runs.hits import Hits, add_hits, add_line, line_range, lines_in
from sbfl_fed.runs.run import Result, Run
from sbfl_fed.source.functions import function_lines
from sbfl_fed.source.statements import Statement, parse_source, source_text, split_lines
from sbfl_fed.source.words import IDENTIFIER

ASSIGNED = re.compile(r"^(?:([^\W\d]\w*)|[ \t]+(_*[A-Z][A-Z\d_]+))[ \t]*(?:[:,\[.]|[-+*/|&]?=(?!=))", re.MULTILINE)
# The fields of these classes are used by whoever names the class.
DECLARATIVE = re.compile(
    r"^(?:@.*(?:dataclass|define|frozen|attr\.s).*\nclass (\w+)|class (\w+)\(.*(?:Enum|Flag|NamedTuple|BaseModel)\b)",
    re.MULTILINE,
)
MAX_FIELDS = 20
IMPORT = re.compile(r"\n[ \t]*+(?:from|import) (?:[^(\n]*\([^)]*\)|.*)")
ALIAS = re.compile(r"(\w+) as (\w+)")
MAX_DEPTH = 3  # of constants that are built from other constants
MAX_MAKERS = 1000  # beyond these, a constant's statements are not followed to what they use
MAX_LINKS = 400_000  # between statements that set and lines that read; a name set and read everywhere says little


class Constant(NamedTuple):
    file: str
    name: str
    in_class: bool


class Readers(NamedTuple):
    lines: Hits
    tests: set[tuple[str, int]]  # the file and first line of test functions that read it themselves


def readers_of_constants(run: Run, failing: Iterable[Result], ran: Hits) -> dict[tuple[str, Statement], Readers]:
    """The import-time statements that the `failing` tests, which ran the lines `ran`, depend on."""
    index = _Index(run)
    texts = [(file, "\n".join(_text(run.sources[file], lines))) for file, lines in ran.items()]
    texts += [(file, _test_text(run, file, line)) for file, line in {(test.file, test.line) for test in failing}]
    wanted = {constant for file, text in texts for constant in index.mentioned(file, text, ran)}
    found: defaultdict[tuple[str, Statement], Readers] = defaultdict(lambda: Readers({}, set()))
    budget = MAX_LINKS
    for constant, readers in index.readers(wanted).items():
        makers = index.makers(constant)
        links = len(makers) * (sum(lines.bit_count() for lines in readers.lines.values()) + len(readers.tests))
        if links > budget // 2:
            continue
        budget -= links
        for key in makers:
            add_hits(found[key].lines, readers.lines)
            found[key].tests.update(readers.tests)
    return found


class _Index:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._file_text = cache(lambda file: source_text(self._source(file)))
        self._setters = cache(self._find_setters)
        self._aliases = cache(lambda file: {new: old for old, new in ALIAS.findall(self._import_text(file))})
        self._import_words = cache(lambda file: set(IDENTIFIER.findall(self._import_text(file))))
        self._import_text = cache(self._find_imports)
        self._functions = cache(lambda file: set(re.findall(r"\ndef (\w+)", "\n" + self._file_text(file))))
        self._files_by_name: defaultdict[str, list[str]] = defaultdict(list)
        for file in run.sources:
            text = self._file_text(file)
            for name in {first or second for first, second in ASSIGNED.findall(text) + DECLARATIVE.findall(text)}:
                self._files_by_name[name].append(file)

    def mentioned(self, file: str, text: str, parsed: Iterable[str] = ()) -> Iterator[Constant]:
        """The constants that `text`, from `file`, may read."""
        for word in set(IDENTIFIER.findall(text)):
            name = self._aliases(file).get(word, word)
            homes = self._files_by_name.get(name, [])
            for home in [file] if file in homes or (file in parsed and not homes) else homes:
                for constant in (Constant(home, name, False), Constant(home, name, True)):
                    is_known = self._reaches(file, constant) and constant in self._setters(home)
                    if is_known and self._pattern(file, constant).search(text):
                        yield constant

    def readers(self, constants: set[Constant]) -> dict[Constant, Readers]:
        found = {constant: Readers({}, set()) for constant in sorted(constants)}
        starts: defaultdict[str, set[int]] = defaultdict(set)
        for result in self._run.results:
            starts[result.file].add(result.line)
        for file in dict.fromkeys([*self._run.patterns.names, *self._run.test_sources]):
            text = self._file_text(file)
            is_there = cache(text.__contains__)  # many classes may share a name
            for constant, readers in found.items():
                if self._reaches(file, constant) and is_there(constant.name):
                    for line in _line_numbers(text, self._pattern(file, constant)):
                        if file in self._run.sources:
                            add_line(readers.lines, file, line)
                        elif start := _enclosing_test(split_lines(self._source(file)), starts[file], line):
                            readers.tests.add((file, start))
        return found

    def makers(self, constant: Constant) -> set[tuple[str, Statement]]:
        """What set a constant, and the constants and functions that those statements used."""
        made: set[tuple[str, Statement]] = set()
        fresh = {(constant.file, statement) for statement in self._setters(constant.file)[constant]}
        for _ in range(MAX_DEPTH):
            made |= fresh
            if len(made) > MAX_MAKERS:
                break
            fresh = self._used_by(fresh) - made
        return made

    def _used_by(self, statements: set[tuple[str, Statement]]) -> set[tuple[str, Statement]]:
        used: set[tuple[str, Statement]] = set()
        for file in {file for file, _ in statements}:
            source = parse_source(self._run.sources[file])
            text = "\n".join(source.text(statement) for home, statement in statements if home == file)
            for constant in self.mentioned(file, text):
                used.update((constant.file, setter) for setter in self._setters(constant.file)[constant])
            for name in set(re.findall(r"(?<![\w.])(\w+)\(", text)):
                homes = self._run.imported if name in self._import_words(file) else [file]
                for home in (home for home in homes if name in self._functions(home)):
                    used.update((home, inner) for inner in self._run_at_import(home, name))
        return used

    def _run_at_import(self, file: str, function: str) -> set[Statement]:
        source = parse_source(self._run.sources[file])
        bodies = (s for s in source.statements if s.scope is None and getattr(s.node, "name", "") == function)
        lines = sum(line_range(s.end_line + 1, s.last_line) for s in bodies) & self._run.imported.get(file, 0)
        return set(filter(None, map(source.at, lines_in(lines))))

    def _find_setters(self, file: str) -> dict[Constant, list[Statement]]:
        imported, setters = self._run.imported.get(file, 0), defaultdict(list)
        statements = [s for s in parse_source(self._run.sources[file]).statements if s.function is None]
        # A module that was imported before recording began has no lines to go by.
        ran = [s for s in statements if imported & line_range(s.line, s.end_line)] or statements
        imports = self._import_words(file)
        for statement in ran:
            for name in _names_set(statement.node):
                in_class = statement.scope is not None
                if name in imports and isinstance(statement.node, ast.Expr) and not name.isupper():
                    continue  # a call into another module
                # A class attribute that instances overwrite is a default, not a constant.
                if not (in_class and re.search(rf"\.{name}\s*=(?!=)", self._file_text(file))):
                    setters[Constant(file, name, in_class)].append(statement)
        classes = {first or second for first, second in DECLARATIVE.findall(self._file_text(file))}
        for definition in (s for s in statements if s.scope is None and s.qualified_name in classes):
            fields = [child for child in definition.children if any(_names_set(child.node))]
            setters[Constant(file, definition.qualified_name, False)] += fields if len(fields) <= MAX_FIELDS else []
        return dict(setters)

    def _reaches(self, file: str, constant: Constant) -> bool:
        if file == constant.file:
            return True
        if file in self._files_by_name.get(constant.name, ()):
            return False
        imported = self._import_words(file)
        return constant.name.isupper() or constant.name in imported or _module_name(constant.file) in imported

    def _pattern(self, file: str, constant: Constant) -> re.Pattern[str]:
        """Each starts with the name, which lets the search skip ahead."""
        name = constant.name
        if constant.in_class:
            return _compile(rf"\.{name}\b")
        names = [name, *(new for new, old in self._aliases(file).items() if old == name)]
        bare = file == constant.file or (name in self._import_words(file) and not name.isupper())
        before = r"[\w.]" if bare else r"\w"
        return _compile("|".join(rf"{each}\b(?<!{before}{each})(?!\s*=[^=])" for each in names))

    def _source(self, file: str) -> bytes:
        return self._run.sources.get(file) or self._run.test_sources.get(file, b"")

    def _find_imports(self, file: str) -> str:
        return "\n".join(IMPORT.findall("\n" + self._file_text(file)))


_compile = cache(re.compile)


@cache
def _module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _names_set(node: ast.AST) -> Iterator[str]:
    """Names that a statement assigns, or fills as in `TABLE[key] = value` and `TABLE.update(...)`."""
    targets: list[ast.expr] = []
    if isinstance(node, ast.Assign):
        targets = list(node.targets)
    elif isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value:
        targets = [node.target]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        targets = [node.value.func]
    while targets:
        target = targets.pop()
        if isinstance(target, ast.Name) and not target.id.startswith("__"):
            yield target.id
        elif isinstance(target, ast.Subscript | ast.Attribute):
            targets.append(target.value)
        elif isinstance(target, ast.Tuple | ast.List):
            targets += target.elts


def _text(source: bytes, lines: int) -> list[str]:
    text = split_lines(source)
    return [text[line - 1] for line in lines_in(lines) if 0 < line <= len(text)]


def _test_text(run: Run, file: str, line: int) -> str:
    return "\n".join(function_lines(split_lines(run.test_sources.get(file, b"")), line))


def _line_numbers(text: str, pattern: re.Pattern[str]) -> Iterator[int]:
    line, position = 1, 0
    for match in pattern.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        yield line


def _enclosing_test(lines: list[str], starts: set[int], line: int) -> int | None:
    start = max((start for start in starts if 0 < start <= line), default=None)
    return start if start and line < start + len(function_lines(lines, start)) else None
