"""Resolves names across a project's files: through imports, and through classes and their bases."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from sbfl_fed.project.roots import common_folder
from sbfl_fed.source.outline import Definition, Dotted, Import, Outline


class Module:
    """A module or a package, by its path without `.py` or `/__init__.py`."""

    def __init__(self, path: str, file: str = "") -> None:
        self.path = path
        self.file = file  # empty for a package whose `__init__.py` is absent or never ran


class Class:
    def __init__(self, file: str, definition: Definition) -> None:
        self.file, self.definition, self.name = file, definition, definition.name


class Function(NamedTuple):
    file: str
    line: int


class Variable(NamedTuple):
    """A name that a module's or a class's body sets."""

    owner: Module | Class
    name: str


Symbol = Module | Class | Function | Variable


class Symbols:
    def __init__(self, lines: Mapping[str, list[str]], sets: Callable[[str, str], bool]) -> None:
        """`lines` holds every file, and `sets(file, name)` says whether a file may assign a name."""
        self._sets = sets
        self.outlines = {file: Outline(texts) for file, texts in lines.items()}
        self.class_of = cache(Class)  # one object for each class
        self._top_level = cache(self._find_top_level)
        self._imported = cache(self._find_module)
        self._nested = cache(self._find_nested)
        self._names: dict[tuple[str, str], Symbol | None] = {}
        self._lineages: dict[Class, list[Class]] = {}
        self._modules = {_module_path(file): Module(_module_path(file), file) for file in lines}
        for path in list(self._modules):
            while (path := path.rpartition("/")[0]) and path not in self._modules:
                self._modules[path] = Module(path)
        self._modules_by_name: defaultdict[str, list[Module]] = defaultdict(list)
        for path, module in self._modules.items():
            self._modules_by_name[path.rpartition("/")[2]].append(module)

    def module_of(self, file: str) -> Module:
        return self._modules[_module_path(file)]

    def class_at(self, file: str, line: int) -> Class | None:
        """The innermost class around a line."""
        scope = self.outlines[file].scope_at(line)
        while scope and not scope.is_class:
            scope = scope.parent
        return self.class_of(file, scope) if scope else None

    def resolve(self, file: str, names: Dotted) -> tuple[Symbol | None, Dotted]:
        """Follow a dotted name through modules and classes. Gives the last symbol reached, and the names left over."""
        symbol = self.lookup(file, names[0])
        if symbol is None:
            return None, names
        for count, name in enumerate(names[1:], 1):
            member = self._member(symbol, name)
            if member is None:
                return symbol, names[count:]
            symbol = member
        return symbol, ()

    def lookup(self, file: str, name: str) -> Symbol | None:
        """What a global name of a file stands for, if that is part of the project."""
        if (file, name) not in self._names:
            self._names[file, name] = None  # imports may form a cycle
            self._names[file, name] = self._find_name(file, name)
        return self._names[file, name]

    def lineage(self, cls: Class) -> list[Class]:
        """The class and its ancestors in the project, in the order in which attributes are looked up."""
        if cls not in self._lineages:
            self._lineages[cls] = [cls]  # a misread header may form a cycle
            ancestors = [ancestor for base in self._bases_of(cls) for ancestor in self.lineage(base)]
            # Keeping the last occurrence puts a shared base after all its subclasses, as Python does.
            self._lineages[cls] = list(dict.fromkeys(reversed([cls, *ancestors])))[::-1]
        return self._lineages[cls]

    def descendants(self, cls: Class) -> list[Class]:
        """The class and all that inherit from it."""
        return self._descendants.get(cls, [cls])

    @cached_property
    def _descendants(self) -> dict[Class, list[Class]]:
        descendants = defaultdict(list)
        for file, outline in self.outlines.items():
            for cls in (self.class_of(file, each) for each in outline.definitions if each.is_class):
                for ancestor in self.lineage(cls):
                    descendants[ancestor].append(cls)
        return descendants

    def _bases_of(self, cls: Class) -> list[Class]:
        bases = (self._base(cls, names) for names in self.outlines[cls.file].bases(cls.definition))
        return [base for base in bases if isinstance(base, Class) and base is not cls]

    def _base(self, cls: Class, names: Dotted) -> Symbol | None:
        parent = cls.definition.parent
        neighbour = self._nested(cls.file).get((parent, names[0])) if parent else None
        if neighbour and neighbour is not cls and len(names) == 1:
            return neighbour
        if self.lookup(cls.file, names[0]) is cls:  # as in `class Parser(Parser)`
            return self._first_imported(cls.file, self.outlines[cls.file].imports.get(names[0], []))
        symbol, rest = self.resolve(cls.file, names)
        return None if rest else symbol

    def _member(self, symbol: Symbol, name: str) -> Symbol | None:
        if isinstance(symbol, Module):
            found = self.lookup(symbol.file, name) if symbol.file else None
            return found or self._modules.get(f"{symbol.path}/{name}".lstrip("/"))
        if isinstance(symbol, Class):
            nested = (self._nested(each.file).get((each.definition, name)) for each in self.lineage(symbol))
            return next(filter(None, nested), None)
        return None

    def _find_name(self, file: str, name: str) -> Symbol | None:
        imports = self.outlines[file].imports
        if definition := self._top_level(file).get(name):
            return self.class_of(file, definition) if definition.is_class else Function(file, definition.line)
        if imported := self._first_imported(file, imports.get(name, [])):
            return imported
        if name not in imports and self._sets(file, name):
            return Variable(self.module_of(file), name)
        if name in imports:
            return Variable(self.module_of(file), name) if self._sets(file, name) and name.isupper() else None
        return self._first_imported(file, [star._replace(name=name) for star in imports.get("*", [])])

    def _first_imported(self, file: str, imports: Iterable[Import]) -> Symbol | None:
        for each in imports:
            module = self._imported(posixpath.dirname(file), each.module)
            if symbol := self._member(module, each.name) if module and each.name else module:
                return symbol
        return None

    def _find_module(self, folder: str, dotted: str) -> Module | None:
        """The module that a file in `folder` means. The import path is unknown, so the nearest that fits is taken."""
        relative = dotted.lstrip(".").replace(".", "/")
        if level := len(dotted) - len(dotted.lstrip(".")):
            path = posixpath.normpath(posixpath.join(folder, *[".."] * (level - 1), relative))
            return self._modules.get(path) or Module("" if path == "." else path)
        named = self._modules_by_name.get(relative.rpartition("/")[2], [])
        roots = {m: m.path.removesuffix(relative) for m in named if f"/{m.path}".endswith(f"/{relative}")}
        fitting = [module for module, root in roots.items() if f"{root}__init__.py" not in self.outlines]
        return max(fitting, key=lambda m: len(common_folder([roots[m], f"{folder}/"])), default=None)

    def _find_top_level(self, file: str) -> dict[str, Definition]:
        return {each.name: each for each in self.outlines[file].definitions if each.parent is None}

    def _find_nested(self, file: str) -> dict[tuple[Definition, str], Class]:
        classes = (each for each in self.outlines[file].definitions if each.is_class)
        return {(each.parent, each.name): self.class_of(file, each) for each in classes if each.parent}


def _module_path(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__")
