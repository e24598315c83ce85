"""Which of the changes since the baseline could reach some failing tests. It needs nothing but the stored run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from posixpath import basename, dirname

from sbfl_fed.results import Change
from sbfl_fed.runs.definitions import Definition, definitions_in, imported_modules, is_quoted, is_setting, words_in
from sbfl_fed.runs.hits import line_range, lines_in
from sbfl_fed.runs.run import EVERY_NAME, Difference, Result, Run
from sbfl_fed.source.statements import parse_source, split_lines

CACHE_DECORATOR = re.compile(r"(?i)@.*(?:cache|memo)")


def changes_reaching(run: Run, results: Sequence[Result]) -> list[Change]:
    """List what differs from the baseline and could reach these failing tests."""
    reach = Reach(run, results)
    return [difference.change for difference in run.differences if reach.includes(difference)]


def passed_at_baseline(run: Run, results: Sequence[Result]) -> bool:
    """Say whether all of these failing tests are known to have passed at the baseline."""
    return bool(results) and {result.id for result in results} <= set(run.passed_before)


class Reach:
    """The code, files, variables and packages that some tests use. Where it cannot be told, a thing is included."""

    def __init__(self, run: Run, results: Sequence[Result]) -> None:
        self._run, self._results = run, results
        self._hits = run.patterns.unpack({number for result in results for number in result.row})
        self._texts = {**(run.snapshot.texts if run.snapshot else {}), **run.test_sources, **run.sources}
        self._test_files = {result.node_id.partition("::")[0] for result in results}
        self._test_files |= {result.file for result in results if result.file}
        self._unrecorded = any(result.unrecorded for result in results)
        # An error at collection has no test function, so everything in its file counts.
        self._whole_files = any(not result.line for result in results)

    def includes(self, difference: Difference) -> bool:
        kind, name, _ = difference.change
        if kind == "dependency":
            return EVERY_NAME in difference.names or not self._packages.isdisjoint(difference.names)
        if kind == "environment":
            return EVERY_NAME in difference.names or self._reads_variable(name)
        if kind == "data":
            return EVERY_NAME in difference.names or self._reads_file(name)
        if name in self._opened and name not in self._texts:
            return True
        return (
            self._reaches_edit(name, difference.names) if kind == "edit" else self._reaches_test(name, difference.names)
        )

    def _reaches_edit(self, file: str, names: Sequence[str]) -> bool:
        """Judge an edit to product code: the tests ran it, or it took effect when its module was imported."""
        edited = self._edited_lines(file)
        if edited & self._hits.get(file, 0):
            return True
        if not self._loads(file):
            return False
        if names or self._unrecorded or edited & self._run.imported.get(file, 0):
            return True
        return any(each.lines & edited for name, each in self._cached_functions if name == file)

    def _reaches_test(self, file: str, names: Sequence[str]) -> bool:
        """Judge an edit to a test module, conftest file, helper or pytest's configuration."""
        if not file.endswith(".py"):
            return EVERY_NAME in names or file in self._test_files
        if not self._loads(file):
            return False
        if EVERY_NAME in names or self._whole_files:
            return True
        return not self._test_words.isdisjoint(names)

    def _reads_variable(self, name: str) -> bool:
        if any(name in result.inputs.variables for result in self._results):
            return True
        if name in self._run.import_inputs.variables and self._may_be_for_these(name):
            return True
        if any(is_setting(name, self._texts.get(file, b"").decode(errors="replace")) for file in self._loaded):
            return True
        # It may have been taken from a copy of the environment, or by a child process.
        return is_quoted(name, self._text_that_ran) or is_quoted(name, self._cached_text)

    def _reads_file(self, file: str) -> bool:
        if file in self._opened or (dirname(file) or ".") in self._opened:
            return True
        at_import = self._run.import_inputs.files
        if (file in at_import or (dirname(file) or ".") in at_import) and self._may_be_for_these(basename(file)):
            return True
        # An earlier test may have filled a cache from it, or it was opened by a library that is not written in Python.
        return is_quoted(basename(file), self._text_that_ran) or is_quoted(basename(file), self._cached_text)

    def _may_be_for_these(self, name: str) -> bool:
        """Judge what an import read. It is ruled out if only modules that these tests do not load name it."""
        naming = [file for file, text in self._texts.items() if name.encode(errors="replace") in text]
        return not naming or any(file in self._loaded or not file.endswith(".py") for file in naming)

    def _loads(self, file: str) -> bool:
        if file in self._loaded or self._is_their_conftest(file):
            return True
        if file in self._texts:  # a module that was imported, and that no import names, has a computed name
            return file in self._run.imported and file not in self._named
        # The run lacks a deleted module, which counts if an import of it finds no other file.
        return any(module in self._imports and module not in self._files_by_module for module in _module_names(file))

    def _is_their_conftest(self, file: str) -> bool:
        if basename(file) != "conftest.py":
            return False
        if "conftest.py" in self._test_files:  # the id of an error in any of those that pytest loads first
            return True
        return any(f"{test}/".startswith(file.removesuffix("conftest.py")) for test in self._test_files)

    def _edited_lines(self, file: str) -> int:
        first_lines = lines_in(self._run.changed.get(file, 0))
        lines = 0
        for line in first_lines:
            statement = parse_source(self._run.sources[file]).at(line)
            lines |= line_range(line, statement.end_line if statement else line)
        return lines

    @cached_property
    def _opened(self) -> set[str]:
        return {file.rstrip("/") for result in self._results for file in result.inputs.files}

    @cached_property
    def _files_by_module(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in self._texts:
            for module in _module_names(file):
                files[module].append(file)
        return files

    @cached_property
    def _loaded(self) -> set[str]:
        """The files that the tests are in or ran, with all that those import."""
        frames = [frame.file for result in self._results if result.failure for frame in result.failure.frames]
        waiting = [*self._test_files, *self._hits, *frames, *filter(self._is_their_conftest, self._texts)]
        loaded: set[str] = set()
        while waiting:
            if (file := waiting.pop()) not in loaded:
                loaded.add(file)
                waiting += self._files_imported_by([file])
        return loaded

    @cached_property
    def _named(self) -> set[str]:
        """The files that any code of the run imports by name."""
        return set(self._files_imported_by(self._texts))

    def _files_imported_by(self, files: Iterable[str]) -> list[str]:
        modules = {module for file in files for module in imported_modules(file, self._texts.get(file, b""))}
        return [found for module in modules for found in self._files_by_module.get(module, ())]

    @cached_property
    def _imports(self) -> set[str]:
        return {module for file in self._loaded for module in imported_modules(file, self._texts.get(file, b""))}

    @cached_property
    def _packages(self) -> set[str]:
        """The top-level modules that the tests import, or that a failure's message names."""
        messages = " ".join(result.failure.message for result in self._results if result.failure)
        missing = re.findall(r"No module named '(\w+)", messages)
        return {module.partition(".")[0] for module in self._imports}.union(missing)

    @cached_property
    def _test_definitions(self) -> list[Definition]:
        """The tests' own functions, with the fixtures, helpers and constants that they name, however indirectly."""
        starts = {(result.file, result.line) for result in self._results}
        by_name: defaultdict[str, list[Definition]] = defaultdict(list)
        waiting = []
        for file in self._loaded - self._run.sources.keys():
            for definition in definitions_in(self._texts.get(file, b"")) if file.endswith(".py") else ():
                if (file, definition.line) in starts or EVERY_NAME in definition.names:
                    waiting.append(definition)
                for name in definition.names:
                    by_name[name].append(definition)
        waiting += [each for name in self._words_of_ids for each in by_name.pop(name, ())]
        used = []
        while waiting:
            used.append(definition := waiting.pop())
            waiting += [each for word in words_in(definition.text) for each in by_name.pop(word, ())]
        return used

    @cached_property
    def _words_of_ids(self) -> set[str]:
        return {part for result in self._results for part in result.node_id.partition("[")[0].split("::")[1:]}

    @cached_property
    def _test_words(self) -> set[str]:
        return self._words_of_ids.union(*(words_in(each.text) for each in self._test_definitions))

    @cached_property
    def _text_that_ran(self) -> str:
        parts = [definition.text for definition in self._test_definitions]
        for file, lines in self._hits.items():
            text = split_lines(self._texts.get(file, b""))
            parts += [text[line - 1] for line in lines_in(lines) if line <= len(text)]
        return "\n".join(parts)

    @cached_property
    def _cached_functions(self) -> list[tuple[str, Definition]]:
        """The memoized functions that the tests call, whose bodies only the first caller runs."""
        called = words_in(self._text_that_ran)
        files = [file for file in self._loaded if file in self._run.sources and _may_cache(self._texts[file])]
        return [
            (file, definition)
            for file in files
            for definition in definitions_in(self._texts[file])
            if CACHE_DECORATOR.search(definition.text) and not called.isdisjoint(definition.names)
        ]

    @cached_property
    def _cached_text(self) -> str:
        return "\n".join(definition.text for _, definition in self._cached_functions)


@lru_cache(maxsize=4096)
def _may_cache(source: bytes) -> bool:
    return bool(CACHE_DECORATOR.search(source.decode(errors="replace")))


def _module_names(file: str) -> list[str]:
    """List every name under which a file could be imported, since any of its folders may be on `sys.path`."""
    if not file.endswith(".py"):
        return []
    parts = file.removesuffix(".py").removesuffix("/__init__").split("/")
    return [".".join(parts[start:]) for start in range(len(parts))]
