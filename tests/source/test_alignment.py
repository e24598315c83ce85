import random

import pytest

from sbfl_fed.source.alignment import align


class Counted(str):
    """Counts the work that is done on it."""

    hashes = 0

    def __hash__(self):
        Counted.hashes += 1
        return super().__hash__()


@pytest.mark.parametrize("seed", range(30))
def test_the_replacements_turn_one_sequence_into_the_other(seed):
    chance = random.Random(seed)
    kinds = chance.choice([2, 20, 2000])
    old = [chance.randrange(kinds) for _ in range(chance.choice([0, 5, 100, 700]))]
    new = list(old)
    for _ in range(chance.randrange(12)):
        start = chance.randint(0, len(new))
        new[start : start + chance.randrange(9)] = chance.choices(range(kinds), k=chance.randrange(9))
    patched = list(old)
    for before, after in reversed(align(old, new)):
        assert before or after
        assert new[after.stop :] == patched[before.stop :]
        patched[before.start : before.stop] = new[after.start : after.stop]
    assert patched == new


@pytest.mark.parametrize("header", ["def call_{}", "the same every time"])
def test_a_rename_throughout_is_found_exactly_with_little_work(header):
    def module(name):
        function = [header, name + "({})", "if reply is None", "return None", "return reply"]
        return [Counted(line.format(number)) for number in range(1000) for line in function]

    Counted.hashes = 0
    found = align(module("get"), module("fetch"))
    assert found == [(range(line, line + 1), range(line, line + 1)) for line in range(1, 5000, 5)]
    assert Counted.hashes < 10 * 5000
