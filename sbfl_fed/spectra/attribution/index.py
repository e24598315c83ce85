"""Where a run's constants are set, and which of them a line reads.

A constant is a name that a module's or a class's body sets. A file is parsed only once one of its constants is read.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from sbfl_fed.runs.hits import lines_in
from sbfl_fed.source.outline import Dotted, Use, dotted_name, names_set_by, uses_in
from sbfl_fed.source.search import WordSearch
from sbfl_fed.source.statements import Statement, parse_source, split_lines
from sbfl_fed.source.symbols import Class, Module, Symbols, Variable
from sbfl_fed.spectra.attribution.suite import Suite
from sbfl_fed.spectra.matrix import Key


class ConstantIndex:
    def __init__(self, suite: Suite) -> None:
        self.run = run = suite.run
        self.lines = suite.lines | {file: split_lines(source) for file, source in run.sources.items()}
        tested = run.patterns.unpack(range(len(run.patterns.words)))
        searched = suite.lines | {file: _only(self.lines[file], lines) for file, lines in tested.items()}
        self._search = WordSearch(searched)
        self._candidates: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)  # lines by name and file
        for file in run.sources:
            for line in self.import_lines(file):
                for name in names_set_by(self.lines[file][line - 1]):
                    self._candidates[name].setdefault(file, []).append(line)
        self.symbols = Symbols(self.lines, lambda file, name: file in self._candidates.get(name, ()))
        self.uses = cache(lambda file, line: uses_in(self.lines[file][line - 1]))
        self.owners = cache(self._find_owners)
        self.inherited = cache(self._find_inherited)
        self.setters = cache(self._find_setters)
        self._set_in = cache(self._find_set_in)
        self._outside_setters = cache(self._find_outside_setters)

    def import_lines(self, file: str) -> list[int]:
        """The lines that importing a file ran; all of them if it was imported before recording began."""
        count = len(self.lines[file])
        ran = [line for line in lines_in(self.run.imported.get(file, 0)) if 0 < line <= count]
        return ran or list(range(1, count + 1))

    def uses_of(self, name: str) -> Iterator[tuple[str, int, Use]]:
        """Each use of a name, or of an alias that an import gave it, in test files and on lines that tests ran."""
        for spelling in [name, *self._aliases.get(name, ())]:
            for file, line in self._search.find(spelling):
                for use in self.uses(file, line):
                    if spelling in use.names:
                        yield file, line, use

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        aliases = defaultdict(set)
        for outline in self.symbols.outlines.values():
            for name, alias in outline.aliases():
                aliases[name].add(alias)
        return aliases

    def is_set(self, name: str) -> bool:
        return name in self._candidates

    def modules_setting(self, name: str) -> list[Variable]:
        return [Variable(self.symbols.module_of(file), name) for file in self._candidates.get(name, ())]

    def _find_owners(self, name: str) -> dict[Class, None]:
        """The classes that set `name`, in their bodies or by an assignment such as `Parser.RESERVED = ...`."""
        owners: dict[Class, None] = {}
        for file, lines in self._candidates.get(name, {}).items():
            for line in lines:
                if owner := self._owner_on(file, line, name):
                    owners[owner] = None
        return owners

    def _owner_on(self, file: str, line: int, name: str) -> Class | None:
        scope = self.symbols.outlines[file].scope_at(line)
        if scope and not scope.is_class:
            return None
        text = self.lines[file][line - 1].lstrip()
        if scope:
            is_argument = text.startswith(f"{name}=") and text.rstrip().endswith((",", ")"))
            return self.symbols.class_of(file, scope) if "=" in text and not is_argument else None
        for use in self.uses(file, line)[:1]:
            symbol, rest = self.symbols.resolve(file, use.names)
            if use.is_stored and isinstance(symbol, Class) and rest == (name,):
                return symbol
        return None

    def _find_inherited(self, cls: Class, name: str) -> Variable | None:
        """The constant that `cls.name` gives."""
        owners = self.owners(name)
        return next((Variable(each, name) for each in self.symbols.lineage(cls) if each in owners), None)

    def _find_setters(self, constant: Variable) -> list[Key]:
        """The import-time statements, in any file, that assign or fill a constant."""
        own = self._set_in(constant.owner.file, constant.name).get(constant, [])
        return list(dict.fromkeys([*own, *self._outside_setters(constant.name).get(constant, [])]))

    def _find_outside_setters(self, name: str) -> dict[Variable, list[Key]]:
        """Statements such as `rates.TABLE[key] = value`, which fill what another file made."""
        setters = defaultdict[Variable, list[Key]](list)
        for file, lines in self._candidates.get(name, {}).items():
            if any(self._fills_other_file(file, line, name) for line in lines):
                for constant, keys in self._set_in(file, name).items():
                    setters[constant] += keys
        return setters

    def _fills_other_file(self, file: str, line: int, name: str) -> bool:
        if self.symbols.outlines[file].scope_at(line):
            return False
        targets = (self._target(file, None, use.names) for use in self.uses(file, line)[:1])
        return any(target and target.name == name and target.owner.file != file for target in targets)

    def _find_set_in(self, file: str, name: str) -> dict[Variable, list[Key]]:
        source = parse_source(self.run.sources[file])
        setters = defaultdict(list)
        for statement in dict.fromkeys(map(source.at, self._candidates[name].get(file, []))):
            if statement is None or statement.function:
                continue
            owner = self.symbols.class_at(file, statement.line) if statement.scope else None
            for names in targets_of(statement):
                target = self._target(file, owner, names)
                if target and target.name == name:
                    setters[target].append((file, statement))
        return setters

    def _target(self, file: str, owner: Class | None, names: Dotted) -> Variable | None:
        """The constant that changes when `names` is assigned or filled, in the body of `owner` or of the module."""
        if owner and owner in self.owners(names[0]):
            return Variable(owner, names[0])
        symbol, rest = self.symbols.resolve(file, names)
        if isinstance(symbol, Class) and rest:
            return self.inherited(symbol, rest[0])
        return symbol if isinstance(symbol, Variable) else None

    def is_outside(self, file: str, use: Use) -> bool:
        """Whether a use starts with a name that was imported from outside the project, as `re.MULTILINE` does."""
        is_imported = use.is_whole and use.names[0] in self.symbols.outlines[file].imports
        return is_imported and not isinstance(self.symbols.lookup(file, use.names[0]), Module | Class | Variable)


def _only(texts: list[str], lines: int) -> list[str]:
    """The texts with all but `lines` left blank."""
    kept = [""] * len(texts)
    for line in lines_in(lines):
        if 0 < line <= len(texts):
            kept[line - 1] = texts[line - 1]
    return kept


def targets_of(statement: Statement) -> Iterator[Dotted]:
    """What a statement assigns, or fills as in `TABLE[key] = value` and `TABLE.update(...)`."""
    node = statement.node
    targets: list[ast.expr] = []
    if isinstance(node, ast.Assign):
        targets = list(node.targets)
    elif isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value:
        targets = [node.target]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        targets = [node.value.func.value]
    while targets:
        target = targets.pop()
        if names := dotted_name(target):
            if not names[0].startswith("__"):
                yield names
        elif isinstance(target, ast.Subscript | ast.Attribute | ast.Starred):
            targets.append(target.value)
        elif isinstance(target, ast.Tuple | ast.List):
            targets += target.elts
