"""Signals from the string literals that a statement shares with the failure."""

import re
from difflib import SequenceMatcher

from sbfl_fed.ranking.evidence import Evidence, FailingTest
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.source.words import strings_in
from sbfl_fed.spectra.spectrum import Values

MAX_MARKS_NAMED = 4
PUNCTUATION = re.compile(r"[^\w\s]")
COMPARISON = re.compile(r"(?:\w+: )?(?:assert )?(.{0,200}?) (?:==|!=|in) (.{0,200})")


def _strings(evidence: Evidence) -> dict[int, set[str]]:
    quoted = ((position, text) for position, text in enumerate(evidence.texts) if "'" in text or '"' in text)
    return {position: strings_in(text) for position, text in quoted}


def _marks(test: FailingTest) -> set[str]:
    return set(PUNCTUATION.findall("".join(strings_in(test.code)) + test.parameters.replace("-", "")))


def shares_punctuation(evidence: Evidence) -> Values:
    """Mark the suspects whose strings have a punctuation mark that is in the failing test's input."""

    def shares(test: FailingTest) -> Values:
        marks, strings = _marks(test), evidence.shared(_strings)
        return evidence.flagged([position for position in strings if not marks.isdisjoint("".join(strings[position]))])

    return evidence.over_failures(shares)


def _all_marks(evidence: Evidence) -> set[str]:
    return {mark for test in evidence.failures for mark in _marks(test)}


def _punctuation(evidence: Evidence, position: int) -> str:
    marks = evidence.shared(_all_marks).intersection("".join(evidence.shared(_strings).get(position, ())))
    which = f"`{' '.join(sorted(marks)[:MAX_MARKS_NAMED])}`" if marks else "punctuation"
    return f"its strings share {which} with the test's input"


def in_the_difference(evidence: Evidence) -> Values:
    """Mark the suspects with a string that appears where the actual and expected values differ."""

    def appears(test: FailingTest) -> Values:
        difference, strings = _difference(test.failure.message), evidence.shared(_strings)
        return evidence.flagged([p for p in strings if any(s in difference for s in strings[p] - {"'", '"'})])

    return evidence.over_failures(appears)


def _difference(message: str) -> str:
    """The parts, with a character either side, in which the two sides of a failed comparison differ."""
    match = COMPARISON.match(message)
    left, right = match.groups() if match else ("", "")
    return "\0".join(
        f"{left[max(i1 - 1, 0) : i2 + 1]}\0{right[max(j1 - 1, 0) : j2 + 1]}"
        for kind, i1, i2, j1, j2 in SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
        if kind != "equal"
    )


SIGNALS = [
    Signal("shares_punctuation", shares_punctuation, _punctuation),
    Signal("in_the_difference", in_the_difference, "one of its strings is where actual and expected differ"),
]
