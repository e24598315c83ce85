"""Signals from `--fedrak-deep`: what a statement's mutants did to the tests, and which values it met."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.spectra.probes import Effect, Findings, Probe, Sample
from sbfl_fed.spectra.spectrum import Values

# These force the failing test's path or answer, which works at many places besides the fault.
FORCING = ("condition", "switch", "answer", "exit", "guard")
MENDING = (Effect.LATER, Effect.CLOSER, Effect.AIMED, Effect.QUIETED)

Measure = Callable[[Evidence], Values]


class Seen(NamedTuple):
    """By position, and for the failing tests that are being ranked."""

    probes: dict[int, list[Probe]]
    samples: dict[int, Sample]


def _seen(evidence: Evidence) -> Seen:
    findings, seen = Findings.decode(evidence.source.run.probes), Seen({}, {})
    if not findings.probes:
        return seen
    positions = {place[:2]: position for position, place in enumerate(evidence.places)}
    tests = {evidence.spectrum.tests[test].id for test in np.flatnonzero(evidence.failing).tolist()}
    for probe in findings.probes:
        if probe[:2] in positions and (effects := {t: effect for t, effect in probe.effects.items() if t in tests}):
            seen.probes.setdefault(positions[probe[:2]], []).append(probe._replace(effects=effects))
    for sample in findings.samples:
        if sample[:2] in positions and (oddities := {t: odd for t, odd in sample.oddities.items() if t in tests}):
            seen.samples[positions[sample[:2]]] = sample._replace(oddities=oddities)
    return seen


def _of_mutants(summary: Callable[[Sequence[Probe]], float]) -> Measure:
    def measure(evidence: Evidence) -> Values:
        values = np.zeros(len(evidence))
        for position, probes in evidence.shared(_seen).probes.items():
            values[position] = summary(probes)
        return values

    return measure


def _best(quality: Callable[[Probe], float]) -> Measure:
    return _of_mutants(lambda probes: max(map(quality, probes)))


def _usual(quality: Callable[[Probe], float]) -> Measure:
    """One more mutant is counted than was tried, so that a few say less than many."""
    return _of_mutants(lambda probes: sum(map(quality, probes)) / (len(probes) + 1))


def _share(probe: Probe, *effects: Effect) -> float:
    return sum(effect in effects for effect in probe.effects.values()) / len(probe.effects)


def _cures(probe: Probe) -> float:
    return _share(probe, Effect.CURED)


def _cures_cleanly(probe: Probe) -> float:
    return _cures(probe) == 1 and not probe.broke


def _of_values(summary: Callable[[list[str]], float]) -> Measure:
    """A value is the odder for every passing test that did not bring it."""

    def measure(evidence: Evidence) -> Values:
        values = np.zeros(len(evidence))
        for position, sample in evidence.shared(_seen).samples.items():
            share = sum(summary(list(odd)) for odd in sample.oddities.values()) / len(sample.oddities)
            values[position] = share * sample.passing / (sample.passing + 2)
        return values

    return measure


def _scarce(measure: Measure) -> Measure:
    return lambda evidence: (values := evidence.shared(measure)) / max(values.sum(), 1)


def _in_function(measure: Measure) -> Measure:
    return lambda evidence: evidence.function_max(evidence.shared(measure))


def _first_in_function(measure: Measure) -> Measure:
    def first(evidence: Evidence) -> Values:
        values = evidence.shared(measure)
        earliness = np.where(values > 0, len(values) - np.arange(len(values)), 0).astype(float)
        firsts: Values = values * (earliness == evidence.function_max(earliness))
        return firsts

    return first


def _is_edge(condition: str) -> bool:
    return not any(quote in condition for quote in "'\"")


def _oddity(evidence: Evidence, position: int) -> str:
    sample = evidence.shared(_seen).samples.get(position)
    conditions = [condition for odd in sample.oddities.values() for condition in odd] if sample else []
    if not (sample and conditions):
        return "it meets a value that passing tests do not bring"
    return f"`{conditions[0]}` here in a failing test, and in none of {sample.passing} passing that were watched"


cure = _best(_cures)
clean_cure = _best(_cures_cleanly)
gentle_cure = _best(lambda probe: _cures_cleanly(probe) and probe.operator not in FORCING)
mending = _best(lambda probe: _share(probe, *MENDING) * (not probe.broke))
odd_value = _of_values(bool)
edge_value = _of_values(lambda conditions: any(map(_is_edge, conditions)))

CURES = "a mutant of it makes a failing test pass"
CURES_CLEANLY = f"{CURES} and spares the passing tests most like it"

SIGNALS = [
    Signal("probed", _best(lambda probe: 1), "it was probed with mutants", is_reason=False),
    Signal("cure", cure, CURES),
    Signal("clean_cure", clean_cure, CURES_CLEANLY),
    Signal("gentle_cure", gentle_cure, CURES_CLEANLY),
    Signal("scarce_cure", _scarce(clean_cure), "few other statements have a mutant that cures the failure"),
    Signal("witnessed_cure", _best(lambda p: _cures(p) * p.kept / (p.kept + 2 * p.broke + 2)), CURES),
    Signal("gentle_any_cure", _best(lambda p: _cures(p) * (p.operator not in FORCING)), CURES),
    Signal("usual_cure", _usual(_cures), "many of its mutants make a failing test pass"),
    Signal("cure_in_function", _in_function(clean_cure), "a mutant of its function cures the failure"),
    Signal("any_cure_in_function", _in_function(cure), "a mutant of its function cures the failure"),
    Signal("mending", mending, "a mutant of it brings a failing test closer and spares the passing tests most like it"),
    Signal("nearing", _best(lambda p: _share(p, *MENDING)), "a mutant of it brings a failing test closer to passing"),
    Signal(
        "selective",
        _best(lambda p: (1 - _share(p, Effect.SAME)) * (not p.broke) * p.kept / (p.kept + 1)),
        "a mutant of it changes the failure but not the passing tests most like it",
    ),
    Signal(
        "inert",
        _of_mutants(lambda ps: all(_share(p, Effect.SAME) == 1 for p in ps) * len(ps) / (len(ps) + 1)),
        "no mutant of it changes the failure",
    ),
    Signal("idle", _usual(lambda p: _share(p, Effect.SAME)), "most of its mutants leave the failure as it is"),
    Signal("altering", _usual(lambda p: _share(p, Effect.ALTERED, *MENDING)), "its mutants change how the test fails"),
    Signal("brittle", _usual(lambda p: _share(p, Effect.EARLIER)), "its mutants make the failing test fail sooner"),
    Signal("breaking", _usual(lambda p: p.broke > 0), "its mutants break passing tests"),
    Signal("odd_value", odd_value, _oddity),
    Signal("edge_value", edge_value, _oddity),
    Signal("first_edge_value", _first_in_function(edge_value), _oddity),
    Signal(
        "odd_value_in_function", _in_function(odd_value), "its function meets a value that passing tests do not bring"
    ),
]
