"""What the mutants of a run did to its tests."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from sbfl_fed.results import Lead, Place


class Effect(StrEnum):
    """What a mutant did to one failing test."""

    CURED = "P"
    LATER = "L"  # the test got further before it failed
    CLOSER = "C"  # the compared values differ less
    AIMED = "A"  # only the wrong part of the compared value changed
    QUIETED = "Q"  # an exception gave way to a failed assertion
    ALTERED = "D"  # the same check fails, with other values
    SAME = "="
    RAISED = "X"  # another exception
    EARLIER = "E"
    LOST = "H"  # it hung, crashed or ran out of memory


class MutantResult(NamedTuple):
    """One mutant. `number` is its place among those of its statement."""

    file: str
    line: int
    operator: str
    number: int
    effects: Mapping[str, str]  # by failing test
    kept: int  # passing tests that still passed
    broke: int
    seconds: float  # of processor time
    change: str = ""  # in words, if it cured a test


class Sample(NamedTuple):
    """The values that a statement met, unmutated."""

    file: str
    line: int
    order: int  # of the last time that a failing test ran it
    runs: int  # by one failing test
    passing: int  # how many passing tests were watched there
    oddities: Mapping[str, Sequence[str]]  # by failing test: conditions that no passing test met there


class MutationLog(NamedTuple):
    mutants: Sequence[MutantResult] = ()
    samples: Sequence[Sample] = ()
    leads: Sequence[Lead] = ()

    def encode(self) -> dict[str, Any]:
        tests = sorted(
            {test for mutant in self.mutants for test in mutant.effects}.union(*(s.oddities for s in self.samples))
        )
        numbers = {test: number for number, test in enumerate(tests)}

        def numbered(by_test: Mapping[str, Any]) -> list[list[Any]]:
            return [[numbers[test], value] for test, value in by_test.items()]

        return {
            "tests": tests,
            "probes": [[*mutant[:4], numbered(mutant.effects), *mutant[5:]] for mutant in self.mutants],
            "samples": [[*sample[:-1], numbered(sample.oddities)] for sample in self.samples],
            "leads": [[list(part) if isinstance(part, tuple) else part for part in lead] for lead in self.leads],
        }

    @classmethod
    def decode(cls, fields: Mapping[str, Any]) -> "MutationLog":
        if not fields:
            return cls()

        def named(pairs: Sequence[tuple[int, Any]]) -> dict[str, Any]:
            return {fields["tests"][number]: value for number, value in pairs}

        return cls(
            [MutantResult(*row)._replace(effects=named(row[4])) for row in fields["probes"]],
            [Sample(*row)._replace(oddities=named(row[-1])) for row in fields["samples"]],
            [
                Lead(Place(*place), before, after, tuple(cured), tuple(passing), *rest)
                for place, before, after, cured, passing, *rest in fields["leads"]
            ],
        )
