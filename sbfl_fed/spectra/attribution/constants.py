"""Credits constants, tables and class attributes, which are set once at import, to the lines that read them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from sbfl_fed.runs.hits import add_hits, add_line, lines_in
from sbfl_fed.source.outline import Use
from sbfl_fed.source.statements import parse_source
from sbfl_fed.source.symbols import Class, Function, Module, Symbol, Variable
from sbfl_fed.spectra.attribution.index import ConstantIndex, targets_of
from sbfl_fed.spectra.attribution.subclasses import Subclasses
from sbfl_fed.spectra.attribution.suite import Suite
from sbfl_fed.spectra.matrix import Key, Readers

# Whoever names such a class uses its fields, through code that is not the project's.
RECORD_DECORATORS = frozenset(["dataclass", "define", "frozen", "mutable", "s", "attrs"])
RECORD_BASES = ("Enum", "Flag", "NamedTuple", "BaseModel", "BaseSettings")
MAX_FIELDS = 20
MAX_DEPTH = 3  # of constants that are built from other constants
MAX_MAKERS = 1000  # beyond these, a constant's statements are not followed to what they use
MAX_LINKS = 400_000  # between statements that set and lines that read; a name set and read everywhere says little
MAX_UNDECIDED = 20  # subclasses that are all suspects when nothing tells which of them a failing test used


class Attribute(NamedTuple):
    """An attribute read on an object whose exact class is unknown."""

    name: str
    within: Class | None  # for `self.name`, the class whose method reads it
    file: str = ""  # for other objects, the file that reads it


Read = Variable | Class | Attribute  # a class stands for its fields


def readers_of_constants(suite: Suite) -> dict[Key, Readers]:
    """Find the import-time statements that set what the failing tests read, and all who read the same."""
    return _Constants(suite).readers()


class _Constants:
    def __init__(self, suite: Suite) -> None:
        self._suite, self._run = suite, suite.run
        self._index = ConstantIndex(suite)
        self._symbols = self._index.symbols
        self._subclasses = Subclasses(self._index, suite)
        self._reads = cache(self._find_reads)
        self._heirs = cache(self._find_heirs)
        self._readers_by_name = cache(self._find_readers)
        self._used_by = cache(self._find_used_by)
        self._fields = cache(self._find_fields)
        self._unless_overridden = cache(self._find_unless_overridden)
        self._import_lines = cache(lambda file: set(lines_in(self._run.imported.get(file, 0))))

    def readers(self) -> dict[Key, Readers]:
        certain, overrides = self._read_by_failing()
        left_out = self._subclasses.bystanders([self._heirs(constant) for constant in overrides])
        bystanders: dict[Variable | Class, frozenset[int]] = dict(zip(overrides, left_out, strict=True))
        found: dict[Key, Readers] = {}
        budget = MAX_LINKS
        for constant in [*certain, *overrides]:
            if not (makers := self._makers(constant)):
                continue
            readers = self._readers_of(constant)
            links = len(makers) * (sum(lines.bit_count() for lines in readers.lines.values()) + len(readers.tests))
            if not 0 < links <= budget // 2:
                continue
            budget -= links
            for key in makers:
                _credit(found, key, readers._replace(bystanders=bystanders.get(constant, frozenset())))
        return found

    def _read_by_failing(self) -> tuple[list[Variable | Class], list[Variable]]:
        """The constants that failing tests read, and the subclasses' constants that they may have read instead."""
        lines = self._failing_lines()
        reads = dict.fromkeys(read for file, line in lines for read in self._reads(file, line))
        stored = {
            (file, use.names[-1])
            for file, line in lines
            for use in self._index.uses(file, line)
            if use.is_stored and len(use.names) > 1  # such as `self.limit = 3`
        }
        certain: dict[Variable | Class, None] = {}
        overrides: dict[Variable, None] = {}
        for read in reads:
            if isinstance(read, Attribute):
                certain.update(dict.fromkeys(self._unless_overridden(read)))
                overrides.update(dict.fromkeys(self._overrides(read)))
            else:
                certain[read] = None

        def is_overwritten(constant: Variable | Class) -> bool:
            """Whether it is a class attribute that the failing tests overwrote on their instances."""
            is_attribute = isinstance(constant, Variable) and isinstance(constant.owner, Class)
            return is_attribute and (_file_of(constant), constant.name) in stored

        return (
            [constant for constant in certain if not is_overwritten(constant)],
            [constant for constant in overrides if constant not in certain and not is_overwritten(constant)],
        )

    def _failing_lines(self) -> list[tuple[str, int]]:
        hits, results = self._suite.failing_hits, self._suite.results
        lines = {(file, line) for file in hits for line in lines_in(hits[file])}
        lines |= {(results[test].file, line) for test in self._suite.failing for line in self._suite.lines_run(test)}
        return sorted((file, line) for file, line in lines if 0 < line <= len(self._index.lines[file]))

    def _find_unless_overridden(self, read: Attribute) -> list[Variable]:
        """What an attribute gives unless a subclass overrides it."""
        if read.within:
            inherited = self._index.inherited(read.within, read.name)
            return [inherited] if inherited else []
        owners = self._index.owners(read.name)
        originals = [cls for cls in owners if not any(base in owners for base in self._symbols.lineage(cls)[1:])]
        nearby = [Variable(cls, read.name) for cls in originals if cls.file == read.file]
        if nearby or not read.name.isupper():
            return nearby
        # Names in capitals are rare enough to be matched anywhere, as behind a settings object.
        return [*(Variable(cls, read.name) for cls in originals), *self._index.modules_setting(read.name)]

    def _overrides(self, read: Attribute) -> list[Variable]:
        """The other classes' constants that a failing test may have reached through an attribute."""
        usual = self._unless_overridden(read)
        others = [Variable(cls, read.name) for cls in self._index.owners(read.name)]
        others = [constant for constant in others if constant not in usual and self._may_give(read, constant)]
        likely = [constant for constant in others if self._subclasses.failing_may_use(self._heirs(constant))]
        undecided = [
            constant
            for constant in others
            if constant not in likely
            and (read.within or any(each.owner in self._symbols.lineage(self._heirs(constant)[0]) for each in usual))
            and self._subclasses.failing_are_undecided(self._heirs(constant))
        ]
        return likely + undecided if len(undecided) <= MAX_UNDECIDED else likely

    def _may_give(self, read: Read, constant: Variable | Class) -> bool:
        if not isinstance(read, Attribute) or isinstance(constant, Class):
            return read == constant
        if isinstance(constant.owner, Module):
            return constant in self._unless_overridden(read)
        return not read.within or any(read.within in self._symbols.lineage(cls) for cls in self._heirs(constant))

    def _find_heirs(self, constant: Variable) -> list[Class]:
        """The class that sets a constant, and the subclasses that inherit it."""
        if not isinstance(constant.owner, Class):
            return []
        subclasses = (cls for cls in self._symbols.descendants(constant.owner) if cls is not constant.owner)
        return [constant.owner, *(cls for cls in subclasses if self._index.inherited(cls, constant.name) == constant)]

    def _readers_of(self, constant: Variable | Class) -> Readers:
        by_read = self._readers_by_name(constant.name)
        joined = Readers({}, set())
        for read in [constant, *by_read.attributes]:
            if read in by_read.readers and self._may_give(read, constant):
                add_hits(joined.lines, by_read.readers[read].lines)
                joined.tests.update(by_read.readers[read].tests)
        return joined

    def _find_readers(self, name: str) -> "_NamedReads":
        readers = defaultdict[Read, Readers](lambda: Readers({}, set()))
        for file, line, use in self._index.uses_of(name):
            for read in (read for read in self._reads_through(file, line, use) if read.name == name):
                if file in self._run.sources:
                    add_line(readers[read].lines, file, line)
                else:
                    readers[read].tests.update(self._suite.tests_at(file, line))
        return _NamedReads(readers, [read for read in readers if isinstance(read, Attribute)])

    def _find_reads(self, file: str, line: int) -> list[Read]:
        return [read for use in self._index.uses(file, line) for read in self._reads_through(file, line, use)]

    def _reads_through(self, file: str, line: int, use: Use) -> Iterator[Read]:
        names = use.names[:-1] if use.is_stored else use.names
        if not names or (len(names) == 1 and use.is_whole and not self._symbols.lookup(file, names[0])):
            return
        symbol: Symbol | None = None
        attributes = names
        if use.is_whole and names[0] == "self" and (within := self._symbols.class_at(file, line)):
            if len(names) > 1 and self._index.is_set(names[1]) and file in self._run.sources:
                yield Attribute(names[1], within)
            attributes = names[2:]
        elif use.is_whole:
            symbol, rest = self._symbols.resolve(file, names)
            attributes = rest if symbol else names[1:]
        if isinstance(symbol, Variable):
            yield symbol
        elif isinstance(symbol, Class):
            if self._fields(symbol):
                yield symbol
            if attributes and (inherited := self._index.inherited(symbol, attributes[0])):
                yield inherited
            attributes = attributes[1:]
        if not self._index.is_outside(file, use):
            yield from (Attribute(name, None, file) for name in attributes if self._index.is_set(name))

    def _find_fields(self, cls: Class) -> list[Key]:
        """The fields of a dataclass, enum or the like, inherited ones included. Other classes have none."""
        lineage = [each for each in self._symbols.lineage(cls) if each.file in self._run.sources]
        if not any(map(self._is_record, lineage)):
            return []
        fields: list[Key] = []
        for each in lineage:
            header = parse_source(self._run.sources[each.file]).at(each.definition.line)
            fields += [(each.file, child) for child in (header.children if header else []) if any(targets_of(child))]
        return fields if len(fields) <= MAX_FIELDS else []

    def _is_record(self, cls: Class) -> bool:
        outline = self._symbols.outlines[cls.file]
        is_decorated = not RECORD_DECORATORS.isdisjoint(outline.decorators(cls.definition))
        return is_decorated or any(base[-1].endswith(RECORD_BASES) for base in outline.bases(cls.definition))

    def _setters(self, constant: Variable | Class) -> list[Key]:
        return self._fields(constant) if isinstance(constant, Class) else self._index.setters(constant)

    def _makers(self, constant: Variable | Class) -> set[Key]:
        """What set a constant, and the constants and functions that those statements used."""
        made: set[Key] = set()
        fresh = set(self._setters(constant))
        for _ in range(MAX_DEPTH - 1):
            made |= fresh
            if len(made) > MAX_MAKERS:
                return made
            fresh = {used for key in fresh for used in self._used_by(key)} - made
        return made | fresh

    def _find_used_by(self, key: Key) -> set[Key]:
        file, statement = key
        in_class = statement.scope and not statement.function
        owner = self._symbols.class_at(file, statement.line) if in_class else None
        used: set[Key] = set()
        for line in range(statement.line, statement.end_line + 1):
            for read in self._reads(file, line):
                for constant in self._unless_overridden(read) if isinstance(read, Attribute) else [read]:
                    used.update(self._setters(constant))
            for use in (use for use in self._index.uses(file, line) if use.is_whole and not use.is_stored):
                if owner and owner in self._index.owners(use.names[0]):
                    used.update(self._setters(Variable(owner, use.names[0])))
                elif use.is_called and isinstance(called := self._symbols.resolve(file, use.names)[0], Function):
                    used.update(self._run_at_import(called))
        return used

    def _run_at_import(self, function: Function) -> Iterable[Key]:
        if function.file not in self._run.sources:
            return []
        source = parse_source(self._run.sources[function.file])
        header = source.at(function.line)
        lines = range(header.end_line + 1, header.last_line + 1) if header else range(0)
        ran = map(source.at, self._import_lines(function.file).intersection(lines))
        return [(function.file, statement) for statement in ran if statement]


class _NamedReads(NamedTuple):
    """The readers of everything that has one name."""

    readers: dict[Read, Readers]
    attributes: list[Attribute]  # those of its keys that may give several constants


def _file_of(constant: Variable | Class) -> str:
    return constant.file if isinstance(constant, Class) else constant.owner.file


def _credit(found: dict[Key, Readers], key: Key, readers: Readers) -> None:
    """Add to a statement's readers. A test stays a bystander only if it is one for all that the statement made."""
    known = found.get(key) or Readers({}, set(), readers.bystanders)
    add_hits(known.lines, readers.lines)
    known.tests.update(readers.tests)
    found[key] = known._replace(bystanders=known.bystanders & readers.bystanders)
