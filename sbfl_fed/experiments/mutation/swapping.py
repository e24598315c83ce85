"""Puts a mutant into the running program, and takes it out again. No file is involved."""

import __future__

import builtins
import gc
import inspect
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import _lru_cache_wrapper
from types import CodeType, FunctionType
from typing import Any

from sbfl_fed.experiments.mutation.flow import SWITCH
from sbfl_fed.experiments.mutation.mutants import MutatedFunction

GENERATOR_FLAGS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR

Swaps = list[tuple[FunctionType, CodeType]]


class Program:
    """The project's functions in this process. `name_of` gives the report name of a project file, or None."""

    def __init__(self, name_of: Callable[[str], str | None]) -> None:
        self._name_of = name_of
        self._functions: defaultdict[tuple[str | None, str, int], list[FunctionType]] = defaultdict(list)
        self._caches: list[Any] = []
        self._seen: set[int] = set()
        self._turn = 0
        setattr(builtins, SWITCH, self._switch)
        self._find_functions()

    def _find_functions(self) -> None:
        """Frozen objects are not searched again, and the collector no longer spends time on them."""
        for value in gc.get_objects():
            if type(value) is FunctionType and id(value) not in self._seen:
                if file := self._name_of(value.__code__.co_filename):
                    self._seen.add(id(value))
                    self._functions[file, value.__code__.co_name, value.__code__.co_firstlineno].append(value)
            elif type(value) is _lru_cache_wrapper:
                inner = vars(value).get("__wrapped__")
                if type(inner) is FunctionType and self._name_of(inner.__code__.co_filename):
                    self._caches.append(value)
        gc.freeze()

    def reset(self) -> None:
        """Before each test: a cached result would hide a mutant, or outlive it."""
        self._turn = 0
        for cache in self._caches:
            cache.cache_clear()

    def prepare(self, mutated: MutatedFunction) -> Swaps:
        """The new code of each live function; none if the mutant does not compile or cannot be put in."""
        keys = [(mutated.file, name, line) for name, line in mutated.functions]
        if not any(self._functions[key] for key in keys):
            self._find_functions()
        live = [self._functions[key] for key in keys]
        if not (sample := next((functions[0].__code__ for functions in live if functions), None)):
            return []
        original = _descend(sample, mutated.functions[[bool(each) for each in live].index(True) + 1 :], sample)[-1]
        try:
            codes = _compile(mutated, sample)
            if _shape(codes[-1]) != _shape(original):
                codes = _compile(_reshaped(mutated, original), sample)
        except (SyntaxError, ValueError, LookupError):
            return []
        swaps = [(function, code) for functions, code in zip(live, codes, strict=True) for function in functions]
        return swaps if all(old.__code__.co_freevars == new.co_freevars for old, new in swaps) else []

    def _switch(self, value: object, turn: int) -> bool:
        self._turn += 1
        return bool(value) != (self._turn == turn)


@contextmanager
def swapped(swaps: Swaps) -> Iterator[None]:
    originals = [(function, function.__code__) for function, _ in swaps]
    try:
        for function, code in swaps:
            function.__code__ = code
        yield
    finally:
        for function, code in originals:
            function.__code__ = code


def _compile(mutated: MutatedFunction, sample: CodeType) -> list[CodeType]:
    """A method needs its class around it, for `super()` and private names."""
    header = f"class {mutated.owner}:" if mutated.owner else "if 1:" if mutated.text[0].isspace() else ""
    text = header + "\n" * (mutated.line - 1) + mutated.text + "\n"
    with warnings.catch_warnings(action="ignore"):
        flags = sample.co_flags & __future__.annotations.compiler_flag
        module = compile(text, sample.co_filename, "exec", flags, dont_inherit=True)
    return _descend(module, mutated.functions)


def _descend(code: CodeType, functions: list[tuple[str, int]], *found: CodeType) -> list[CodeType]:
    nested = {(inner.co_name, inner.co_firstlineno): inner for inner in _nested(code)}
    return [*found, *(nested[name, line] for name, line in functions)]


def _nested(code: CodeType) -> Iterator[CodeType]:
    for value in code.co_consts:
        if type(value) is CodeType:
            yield value
            yield from _nested(value)


def _shape(code: CodeType) -> tuple[tuple[str, ...], int]:
    return code.co_freevars, code.co_flags & GENERATOR_FLAGS


def _reshaped(mutated: MutatedFunction, original: CodeType) -> MutatedFunction:
    """Dead code gives back the closure variables, or the `yield`, that an edit removed."""
    dead = [*original.co_freevars, *["yield"] * bool(original.co_flags & GENERATOR_FLAGS)]
    lines = mutated.text.split("\n")
    lines.insert(mutated.last_line - mutated.line + 1, f"{mutated.indent}if 0: {'; '.join(dead) or 'pass'}")
    return mutated._replace(text="\n".join(lines))
