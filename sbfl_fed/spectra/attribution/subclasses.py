"""Tells which of a base class's subclasses each test used.

When a base class reads `self.TABLE`, the recorded lines do not say whose table that was. So a test counts for a
subclass's table unless there are signs that it used another class of the family, and none that it used this one.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from sbfl_fed.runs.hits import Hits, add_hits, add_line, line_range
from sbfl_fed.source.search import WordSearch
from sbfl_fed.source.symbols import Class
from sbfl_fed.spectra.attribution.index import ConstantIndex
from sbfl_fed.spectra.attribution.suite import Suite
from sbfl_fed.spectra.matrix import Readers, coverage_of

CAPITALIZED = re.compile(r"[A-Z][^A-Z]*")
IMPORTS = ("from ", "import ")
MAX_FAILING = 200  # whose signs decide which subclasses are suspects


class Signs(NamedTuple):
    """The tests and lines that point to a class."""

    sure: Readers  # enough to rule out its siblings
    possible: Readers  # enough to keep it in; includes the sure ones


class Subclasses:
    def __init__(self, index: ConstantIndex, suite: Suite) -> None:
        self._index, self._suite, self._symbols = index, suite, index.symbols
        self._signs = cache(self._find_signs)
        self._family = cache(self._find_family)
        self._nicknames = cache(self._find_nicknames)
        self._surely_in_family = cache(lambda root: self._failing_among(self._family(root)))

    def failing_may_use(self, classes: Sequence[Class]) -> bool:
        """Whether a failing test shows any sign of one of `classes`."""
        root = self._root(classes)
        return any(self._failing_among(self._signs(cls, root).possible) for cls in classes)

    def failing_are_undecided(self, classes: Sequence[Class]) -> bool:
        """Whether a failing test shows no sure sign of any class in the family of `classes`."""
        return len(self._surely_in_family(self._root(classes))) < len(self._failing_hits)

    def bystanders(self, groups: Sequence[Sequence[Class]]) -> list[frozenset[int]]:
        """For each group of classes that share a constant, the tests that used none of them.

        If signs tell the class of every failing test, they are trusted to tell it for the passing tests too.
        """
        if not groups:
            return []
        roots = [self._root(classes) for classes in groups]
        families = {root: len(groups) + count for count, root in enumerate(dict.fromkeys(roots))}
        columns = [
            _joined(self._signs(cls, root).possible for cls in classes)
            for classes, root in zip(groups, roots, strict=True)
        ]
        columns += map(self._family, families)
        coverage = coverage_of(self._suite.run.patterns, self._suite.results, columns)
        found = []
        for column, (classes, root) in enumerate(zip(groups, roots, strict=True)):
            is_undecided = self.failing_are_undecided(classes)
            judged = coverage.tests_of(families[root]) if is_undecided else np.arange(coverage.test_count)
            found.append(frozenset(np.setdiff1d(judged, coverage.tests_of(column)).tolist()))
        return found

    def _root(self, classes: Sequence[Class]) -> Class:
        """The ancestor with the most subclasses. A mixin's family is that of the classes that it is mixed into."""
        ancestors = (ancestor for cls in classes for ancestor in self._symbols.lineage(cls))
        return max(ancestors, key=lambda ancestor: len(self._symbols.descendants(ancestor)))

    def _failing_among(self, readers: Readers) -> list[int]:
        return [
            test
            for test, hits in zip(self._suite.failing, self._failing_hits, strict=False)
            if test in readers.tests or any(lines & hits.get(file, 0) for file, lines in readers.lines.items())
        ]

    def _find_family(self, root: Class) -> Readers:
        return _joined(self._signs(cls, root).sure for cls in self._symbols.descendants(root))

    def _find_signs(self, cls: Class, root: Class) -> Signs:
        signs = Signs(Readers({}, set()), Readers({}, set()))
        if cls.file not in self._suite.run.sources:
            return signs  # a test's own subclass
        is_leaf = len(self._symbols.descendants(cls)) == 1
        add_hits((signs.sure if is_leaf else signs.possible).lines, self._body(cls))
        self._add_mentions(signs, cls, is_leaf)
        if cls.name in self._holders and self._is_unique(cls, root):
            signs.sure.tests.update(self._holders[cls.name])
        for nickname in self._nicknames(root).get(cls, ()):
            self._add_nickname(signs, nickname)
        return Signs(signs.sure, _joined(signs))

    def _body(self, cls: Class) -> Hits:
        last = self._symbols.outlines[cls.file].last_line(cls.definition)
        return {cls.file: line_range(cls.definition.line, last)}

    def _add_mentions(self, signs: Signs, cls: Class, is_leaf: bool) -> None:
        """Naming a class that has subclasses says little, as in `isinstance`, unless it is called."""
        for file, line, use in self._index.uses_of(cls.name):
            text = self._index.lines[file][line - 1]
            symbol, rest = self._symbols.resolve(file, use.names)
            if symbol is not cls or text.lstrip().startswith(IMPORTS):
                continue
            is_called = use.is_called and not rest
            if file not in self._suite.run.sources:
                tests = self._suite.tests_at(file, line)
                (signs.sure if is_called or is_leaf else signs.possible).tests.update(tests)
                signs.possible.tests.update([] if tests else self._tests_in(file))  # a fixture or a helper
            elif not _is_registry_entry(text, use.names[0]):
                add_line((signs.sure if is_called else signs.possible).lines, file, line)

    def _add_nickname(self, signs: Signs, nickname: str) -> None:
        signs.sure.tests.update(line - 1 for _, line in self._test_ids.find(nickname))
        for file, line in self._test_words.find(nickname):
            tests = self._suite.tests_at(file, line)
            signs.sure.tests.update(tests)
            if not tests and not self._suite.lines[file][line - 1].lstrip().startswith(IMPORTS):
                signs.possible.tests.update(self._tests_in(file))

    def _find_nicknames(self, root: Class) -> dict[Class, list[str]]:
        """The words by which tests may ask for a subclass, such as "bigquery" for `BigQueryParser`."""
        namesakes = defaultdict(list)
        for cls in self._symbols.descendants(root):
            for name in _nicknames(cls, root):
                namesakes[name].append(cls)
        nicknames = defaultdict(list)
        for name, classes in namesakes.items():
            # A name that siblings share tells none of them apart. One that a class shares with its bases does.
            longest = max(map(self._symbols.lineage, classes), key=len)
            if root not in classes and set(classes).issubset(longest):
                for cls in classes:
                    nicknames[cls].append(name)
        return nicknames

    def _is_unique(self, cls: Class, root: Class) -> bool:
        return sum(each.name == cls.name for each in self._symbols.descendants(root)) == 1

    def _tests_in(self, file: str) -> list[int]:
        return [test for tests in self._suite.functions[file].values() for test in tests]

    @cached_property
    def _failing_hits(self) -> list[Hits]:
        return [self._suite.run.hits(self._suite.results[test]) for test in self._suite.failing[:MAX_FAILING]]

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        """The failing tests that held a value of each type."""
        holders = defaultdict(list)
        for test in self._suite.failing:
            failure = self._suite.results[test].failure
            for name in failure.type_names if failure else ():
                holders[name].append(test)
        return holders

    @cached_property
    def _test_words(self) -> WordSearch:
        return WordSearch({file: _in_lower_case(lines) for file, lines in self._suite.lines.items()})

    @cached_property
    def _test_ids(self) -> WordSearch:
        """One line for each test."""
        return WordSearch({"": _in_lower_case(result.id.replace("\n", " ") for result in self._suite.results)})


def _nicknames(cls: Class, root: Class) -> set[str]:
    """Its name, that without the words of the root's, its module's name, and the name of a class around it."""
    shared = CAPITALIZED.findall(root.name)
    distinct = "".join(word for word in CAPITALIZED.findall(cls.name) if word not in shared)
    outer = cls.definition.parent.name if cls.definition.parent else ""
    names = (cls.name, distinct, PurePosixPath(cls.file).stem, outer)
    return {name.lower().replace("_", "") for name in names if len(name) > 1}


def _is_registry_entry(text: str, name: str) -> bool:
    """Whether a line names a class as one of several to choose from, as in `{"bigquery": BigQueryParser}`."""
    return any(f"{quote}: {name}" in text for quote in "\"'")


def _in_lower_case(lines: Iterable[str]) -> list[str]:
    return "\n".join(lines).lower().replace("_", " ").split("\n")


def _joined(parts: Iterable[Readers]) -> Readers:
    joined = Readers({}, set())
    for part in parts:
        add_hits(joined.lines, part.lines)
        joined.tests.update(part.tests)
    return joined
