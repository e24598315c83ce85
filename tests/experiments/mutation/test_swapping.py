import gc

import pytest

from sbfl_fed.experiments.mutation.mutants import mutants_of
from sbfl_fed.experiments.mutation.sites import Hints
from sbfl_fed.experiments.mutation.swapping import Program, swapped
from sbfl_fed.source.statements import parse_source

CODE = b"""
class Base:
    def size(self):
        return 1
class Box(Base):
    __extra = 10
    @property
    def total(self):
        return super().size() + self.__extra
def adder(n):
    def add(m):
        m += n
        return m
    return add
add_five = adder(5)
def numbers():
    yield 1
"""


@pytest.mark.parametrize(
    ("line", "after", "call", "plain", "mutated"),
    [
        (9, "return super().size() - self.__extra", "Box().total", 11, -9),
        (9, "return self.__extra", "Box().total", 11, 10),
        (12, "m -= n", "add_five(1), adder(2)(1)", (6, 3), (-4, -1)),
        (12, "pass", "add_five(1), adder(2)(1)", (6, 3), (1, 1)),
        (17, "pass", "list(numbers())", [1], []),
    ],
)
def test_methods_closures_and_generators_are_swapped_and_restored(request, line, after, call, plain, mutated):
    request.addfinalizer(gc.unfreeze)
    module, source = {}, parse_source(CODE)
    exec(compile(CODE, "swapped.py", "exec"), module)
    [mutant] = [each for each in mutants_of("a.py", source, source.at(line), Hints()) if each.diff()[1] == after]
    with swapped(Program({"swapped.py": "a.py"}.get).prepare(mutant.function())):
        assert eval(call, module) == mutated
    assert eval(call, module) == plain
