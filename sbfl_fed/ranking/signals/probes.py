"""Signals from `--fedrak-deep`: what a statement's mutants did to the tests, and which values it met."""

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
MENDING = (Effect.LATER, Effect.CLOSER, Effect.AIMED, Effect.QUIETED)

Measure = Callable[[Evidence], Values]
Quality = Callable[[MutantResult], float]


class Seen(NamedTuple):
    """By position, and for the failing tests that are being ranked."""

    probes: dict[int, list[MutantResult]]
    samples: dict[int, Sample]


def _seen(evidence: Evidence) -> Seen:
    findings, seen = evidence.source.run.findings.mutation, Seen({}, {})
    if not findings.mutants:
        return seen
    positions = {place[:2]: position for position, place in enumerate(evidence.places)}
    tests = {evidence.spectrum.tests[test].id for test in np.flatnonzero(evidence.failing).tolist()}
    for probe in findings.mutants:
        if probe[:2] in positions and (effects := {t: effect for t, effect in probe.effects.items() if t in tests}):
            seen.probes.setdefault(positions[probe[:2]], []).append(probe._replace(effects=effects))
    for sample in findings.samples:
        if sample[:2] in positions and (oddities := {t: odd for t, odd in sample.oddities.items() if t in tests}):
            seen.samples[positions[sample[:2]]] = sample._replace(oddities=oddities)
    return seen


def _of_mutants(summary: Callable[[Sequence[MutantResult]], float]) -> Measure:
    def measure(evidence: Evidence) -> Values:
        values = np.zeros(len(evidence))
        for position, probes in evidence.shared(_seen).probes.items():
            values[position] = summary(probes)
        return values

    return measure


@cache  # signals of one quality then share one measure, which is computed once
def _best(quality: Quality) -> Measure:
    return _of_mutants(lambda probes: max(map(quality, probes)))


def _usual(quality: Quality) -> Measure:
    """One more mutant is counted than was tried, so that a few say less than many."""
    return _of_mutants(lambda probes: sum(map(quality, probes)) / (len(probes) + 1))


def _share(probe: MutantResult, *effects: Effect) -> float:
    return sum(effect in effects for effect in probe.effects.values()) / len(probe.effects)


def _cures(probe: MutantResult) -> float:
    return _share(probe, Effect.CURED)


def _cures_cleanly(probe: MutantResult) -> float:
    return _cures(probe) == 1 and not probe.broke


def _spared(probe: MutantResult, doubt: int) -> float:
    return probe.kept / (probe.kept + 2 * probe.broke + doubt)


def _trust(sample: Sample) -> float:
    """A value is the odder for every passing test that did not bring it."""
    return sample.passing / (sample.passing + 2)


def _of_values(summary: Callable[[list[str]], float]) -> Measure:
    def measure(evidence: Evidence) -> Values:
        values = np.zeros(len(evidence))
        for position, sample in evidence.shared(_seen).samples.items():
            share = sum(summary(list(odd)) for odd in sample.oddities.values()) / len(sample.oddities)
            values[position] = share * _trust(sample)
        return values

    return measure


def _scarce(measure: Measure) -> Measure:
    return lambda evidence: (values := evidence.shared(measure)) / max(values.sum(), 1)


def _in_function(measure: Measure) -> Measure:
    return lambda evidence: evidence.function_max(evidence.shared(measure))


def _at_branch(measure: Measure) -> Measure:
    return lambda evidence: evidence.shared(measure) * evidence.each(lambda s: isinstance(s.node, ast.If | ast.While))


def _clean_cure_by(*operators: str) -> Quality:
    return lambda probe: _cures_cleanly(probe) and probe.operator in operators


def _cure_inside(evidence: Evidence) -> Values:
    values = np.zeros(len(evidence) + 1)
    parents = [evidence.positions.get(statement.parent, -1) for statement in evidence.statements]
    np.maximum.at(values, parents, evidence.shared(cure))
    return values[:-1]


def _cure_next(evidence: Evidence) -> Values:
    following = [evidence.positions.get(statement.next, -1) for statement in evidence.statements]
    return np.append(evidence.shared(cure), 0)[following]


def _first_to_meet(evidence: Evidence) -> Values:
    """A missing check belongs where an odd value is first read."""
    values, samples = np.zeros(len(evidence)), evidence.shared(_seen).samples
    met: set[tuple[int, str]] = set()
    for position, sample in sorted(samples.items()):
        here = {(evidence.functions.item(position), each) for odd in sample.oddities.values() for each in odd}
        values[position] = bool(here - met) * _trust(sample)
        met |= here
    return values


def _is_edge(condition: str) -> bool:
    """As opposed to one about the characters of a string."""
    return not any(quote in condition for quote in "'\"")


def _oddity(evidence: Evidence, position: int) -> str:
    sample = evidence.shared(_seen).samples.get(position)
    conditions = [condition for odd in sample.oddities.values() for condition in odd] if sample else []
    if not (sample and conditions):
        return "it meets a value that passing tests do not bring"
    return f"`{conditions[0]}` here in a failing test, and in none of {sample.passing} passing that were watched"


def _curing(name: str, quality: Quality, more: str = "", adjust: Callable[[Measure], Measure] | None = None) -> Signal:
    """Its words name the best cure, so that a reader can judge it even where it is no lead."""

    def describe(evidence: Evidence, position: int) -> str:
        cures = filter(quality, evidence.shared(_seen).probes.get(position, ()))
        best = max(cures, key=lambda probe: (quality(probe), -probe.broke, bool(probe.change)), default=None)
        harm = f" (it breaks {plural(best.broke, 'passing test')})" if best and best.broke else ""
        return f"{(best and best.change) or 'a mutant of it'} makes a failing test pass{more}{harm}"

    return Signal(name, adjust(_best(quality)) if adjust else _best(quality), describe)


cure = _best(_cures)
selective = _best(lambda p: (1 - _share(p, Effect.SAME)) * (not p.broke) * p.kept / (p.kept + 1))

SPARES = "spares the passing tests most like it"

SIGNALS = [
    Signal("probed", _best(lambda probe: 1), "it was probed with mutants", is_reason=False),
    _curing("cure", _cures),
    _curing("scarce_cure", _cures, ", as at few other statements", _scarce),
    _curing("scarce_clean_cure", _cures_cleanly, f" and {SPARES}", _scarce),
    _curing("witnessed_cure", lambda p: _cures(p) * _spared(p, 2), " and spares passing tests"),
    _curing("gentle_cure", lambda p: _cures(p) * (p.operator not in FORCING)),
    Signal("usual_cure", _usual(_cures), "many of its mutants make a failing test pass"),
    Signal("cure_at_branch", _at_branch(cure), "changing its condition makes a failing test pass"),
    _curing("cure_by_repair", _clean_cure_by(*REPAIRS), f" and {SPARES}"),
    _curing("cure_by_removal", _clean_cure_by("deletion", "exit")),
    _curing("cure_by_guard", _clean_cure_by("guard", "clause")),
    Signal("cure_inside", _cure_inside, "a mutant of a statement that it controls makes a failing test pass"),
    Signal("cure_next", _cure_next, "a mutant of the next statement makes a failing test pass"),
    Signal("cure_in_function", _in_function(cure), "a mutant of its function makes a failing test pass"),
    Signal("mending", _best(lambda p: _share(p, *MENDING)), "a mutant of it brings a failing test closer to passing"),
    Signal(
        "closer_value",
        _best(lambda p: _share(p, Effect.CLOSER, Effect.AIMED)),
        "a mutant of it changes the part of the result that is wrong",
    ),
    Signal(
        "witnessed_mending",
        _best(lambda p: _share(p, Effect.CURED, *MENDING) * _spared(p, 1)),
        "a mutant of it helps a failing test and spares passing tests",
    ),
    Signal("selective", selective, f"a mutant of it changes the failure and {SPARES}"),
    Signal("selective_function", _in_function(selective), f"a mutant of its function changes the failure and {SPARES}"),
    Signal("inert", _usual(lambda p: _share(p, Effect.SAME)), "some of its mutants leave the failure as it is"),
    Signal("edge_value", _of_values(lambda conditions: any(map(_is_edge, conditions))), _oddity),
    Signal("odd_value_at_branch", _at_branch(_of_values(bool)), _oddity),
    Signal("first_odd_value", _first_to_meet, _oddity),
]
