"""Signals from mutation: what a statement's mutants did to the tests, and which values it met."""

import ast
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.runs.mutation_log import Effect, MutantResult, Sample
from sbfl_fed.spectra.spectrum import Values
from sbfl_fed.wording import plural

# These force the failing test's path or answer, which works at many places besides the fault.
FORCING = ("condition", "switch", "answer", "exit", "guard")
REPAIRS = ("comparison", "logic", "exception", "argument", "conversion", "clause", "call")
IMPROVING = (Effect.LATER, Effect.CLOSER, Effect.AIMED, Effect.QUIETED)

Measure = Callable[[Evidence], Values]
Quality = Callable[[MutantResult], float]


class Observations(NamedTuple):
    """The mutants and sampled values of each suspect, by its position."""

    mutants: dict[int, list[MutantResult]]
    samples: dict[int, Sample]


def _observations(evidence: Evidence) -> Observations:
    """Take from the run's log what concerns these suspects and these failing tests."""
    log, found = evidence.source.run.findings.mutation, Observations({}, {})
    if not log.mutants:
        return found
    positions = {(place.file, place.line): position for position, place in enumerate(evidence.places)}
    tests = {name for result in evidence.results for name in (result.id, result.node_id)}
    for mutant in log.mutants:
        position = positions.get((mutant.file, mutant.line))
        effects = {test: effect for test, effect in mutant.effects.items() if test in tests}
        if position is not None and effects:
            found.mutants.setdefault(position, []).append(mutant._replace(effects=effects))
    for sample in log.samples:
        position = positions.get((sample.file, sample.line))
        oddities = {test: conditions for test, conditions in sample.oddities.items() if test in tests}
        if position is not None and oddities:
            found.samples[position] = sample._replace(oddities=oddities)
    return found


def _of_mutants(summary: Callable[[Sequence[MutantResult]], float]) -> Measure:
    def measure(evidence: Evidence) -> Values:
        values = np.zeros(len(evidence))
        for position, mutants in evidence.shared(_observations).mutants.items():
            values[position] = summary(mutants)
        return values

    return measure


@cache  # signals of one quality then share one measure, which is computed once
def _best(quality: Quality) -> Measure:
    """Measure the quality of a statement's best mutant."""
    return _of_mutants(lambda mutants: max(map(quality, mutants)))


def _usual(quality: Quality) -> Measure:
    """Measure the mean quality of its mutants. One more is counted than was run, so that few say less than many."""
    return _of_mutants(lambda mutants: sum(map(quality, mutants)) / (len(mutants) + 1))


def _share(mutant: MutantResult, *effects: Effect) -> float:
    """The share of the failing tests on which the mutant had one of these effects."""
    return sum(effect in effects for effect in mutant.effects.values()) / len(mutant.effects)


def _cures(mutant: MutantResult) -> float:
    return _share(mutant, Effect.CURED)


def _cures_cleanly(mutant: MutantResult) -> float:
    return _cures(mutant) == 1 and not mutant.broke


def _spared(mutant: MutantResult, smoothing: int) -> float:
    """The share of passing tests that still passed, with each broken one counted twice."""
    return mutant.kept / (mutant.kept + 2 * mutant.broke + smoothing)


def _trust(sample: Sample) -> float:
    """How much an odd value means, which grows with the passing tests that did not bring it."""
    return sample.passing / (sample.passing + 2)


def _of_values(summary: Callable[[list[str]], float]) -> Measure:
    def measure(evidence: Evidence) -> Values:
        values = np.zeros(len(evidence))
        for position, sample in evidence.shared(_observations).samples.items():
            share = sum(summary(list(odd)) for odd in sample.oddities.values()) / len(sample.oddities)
            values[position] = share * _trust(sample)
        return values

    return measure


def _scarce(measure: Measure) -> Measure:
    """Divide a measure by its total, so that what holds at few statements counts for more."""

    def scarce(evidence: Evidence) -> Values:
        values = evidence.shared(measure)
        return values / max(float(values.sum()), 1)

    return scarce


def _in_function(measure: Measure) -> Measure:
    return lambda evidence: evidence.function_max(evidence.shared(measure))


def _at_branch(measure: Measure) -> Measure:
    return lambda evidence: evidence.shared(measure) * evidence.each(lambda s: isinstance(s.node, ast.If | ast.While))


def _clean_cure_by(*operators: str) -> Quality:
    return lambda mutant: _cures_cleanly(mutant) and mutant.operator in operators


def _cure_inside(evidence: Evidence) -> Values:
    values = np.zeros(len(evidence) + 1)
    parents = [evidence.positions.get(statement.parent, -1) for statement in evidence.statements]
    np.maximum.at(values, parents, evidence.shared(cure))
    return values[:-1]


def _cure_next(evidence: Evidence) -> Values:
    following = [evidence.positions.get(statement.next, -1) for statement in evidence.statements]
    return np.append(evidence.shared(cure), 0)[following]


def _first_to_meet(evidence: Evidence) -> Values:
    """Mark where each odd value is first read in its function, which is where a missing check belongs."""
    values, samples = np.zeros(len(evidence)), evidence.shared(_observations).samples
    met: set[tuple[int, str]] = set()
    for position, sample in sorted(samples.items()):
        here = {(evidence.functions.item(position), each) for odd in sample.oddities.values() for each in odd}
        values[position] = bool(here - met) * _trust(sample)
        met |= here
    return values


def _is_edge(condition: str) -> bool:
    """Whether a condition is about an edge value, such as None or 0, and not about a string's characters."""
    return not any(quote in condition for quote in "'\"")


def _oddity(evidence: Evidence, position: int) -> str:
    sample = evidence.shared(_observations).samples.get(position)
    conditions = [condition for odd in sample.oddities.values() for condition in odd] if sample else []
    if not (sample and conditions):
        return "it meets a value that passing tests do not bring"
    return f"`{conditions[0]}` here in a failing test, and in none of {sample.passing} passing that were watched"


def _curing(name: str, quality: Quality, more: str = "", adjust: Callable[[Measure], Measure] | None = None) -> Signal:
    """Make a signal whose words name the best cure, so that a reader can judge it even where it is no lead."""

    def describe(evidence: Evidence, position: int) -> str:
        cures = filter(quality, evidence.shared(_observations).mutants.get(position, ()))
        best = max(cures, key=lambda mutant: (quality(mutant), -mutant.broke, bool(mutant.change)), default=None)
        harm = f" (it breaks {plural(best.broke, 'passing test')})" if best and best.broke else ""
        change = best.change if best and best.change else "a mutant of it"
        return f"{change} makes a failing test pass{more}{harm}"

    return Signal(name, adjust(_best(quality)) if adjust else _best(quality), describe)


def _selectivity(mutant: MutantResult) -> float:
    """How far a mutant changes the failures and nothing else."""
    if mutant.broke:
        return 0.0
    return (1 - _share(mutant, Effect.SAME)) * mutant.kept / (mutant.kept + 1)


def _cures_without_forcing(mutant: MutantResult) -> float:
    return 0.0 if mutant.operator in FORCING else _cures(mutant)


cure = _best(_cures)
selective = _best(_selectivity)

SPARES = "spares the passing tests most like it"

SIGNALS = [
    Signal("mutated", _best(lambda mutant: 1), "mutants of it were run", is_reason=False),
    _curing("cure", _cures),
    _curing("scarce_cure", _cures, ", as at few other statements", _scarce),
    _curing("scarce_clean_cure", _cures_cleanly, f" and {SPARES}", _scarce),
    _curing("witnessed_cure", lambda m: _cures(m) * _spared(m, 2), " and spares passing tests"),
    _curing("gentle_cure", _cures_without_forcing),
    Signal("usual_cure", _usual(_cures), "many of its mutants make a failing test pass"),
    Signal("cure_at_branch", _at_branch(cure), "changing its condition makes a failing test pass"),
    _curing("cure_by_repair", _clean_cure_by(*REPAIRS), f" and {SPARES}"),
    _curing("cure_by_removal", _clean_cure_by("deletion", "exit")),
    _curing("cure_by_guard", _clean_cure_by("guard", "clause")),
    Signal("cure_inside", _cure_inside, "a mutant of a statement that it controls makes a failing test pass"),
    Signal("cure_next", _cure_next, "a mutant of the next statement makes a failing test pass"),
    Signal("cure_in_function", _in_function(cure), "a mutant of its function makes a failing test pass"),
    Signal("mending", _best(lambda m: _share(m, *IMPROVING)), "a mutant of it brings a failing test closer to passing"),
    Signal(
        "closer_value",
        _best(lambda m: _share(m, Effect.CLOSER, Effect.AIMED)),
        "a mutant of it changes the part of the result that is wrong",
    ),
    Signal(
        "witnessed_mending",
        _best(lambda m: _share(m, Effect.CURED, *IMPROVING) * _spared(m, 1)),
        "a mutant of it helps a failing test and spares passing tests",
    ),
    Signal("selective", selective, f"a mutant of it changes the failure and {SPARES}"),
    Signal("selective_function", _in_function(selective), f"a mutant of its function changes the failure and {SPARES}"),
    Signal("inert", _usual(lambda m: _share(m, Effect.SAME)), "some of its mutants leave the failure as it is"),
    Signal("edge_value", _of_values(lambda conditions: any(map(_is_edge, conditions))), _oddity),
    Signal("odd_value_at_branch", _at_branch(_of_values(bool)), _oddity),
    Signal("first_odd_value", _first_to_meet, _oddity),
]
