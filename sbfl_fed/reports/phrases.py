"""Wording that several reports share."""

import re

from sbfl_fed.results import Suspect, Tally

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line of text that cannot drive a terminal."""
    return CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.expandtabs(4))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percentage(probability: float) -> str:
    return "<1%" if probability < 0.005 else f"{min(probability, 0.99):.0%}"


def coverage_phrase(suspect: Suspect, tally: Tally) -> str:
    """`tally.failed` counts the failing tests that the suspect was ranked for."""
    if suspect.failed < tally.failed:
        failing = f"{suspect.failed:,} of {tally.failed:,} failing tests"
    else:
        failing = {1: "the failing test", 2: "both failing tests"}.get(
            tally.failed, f"all {tally.failed:,} failing tests"
        )
    return f"run by {failing} and {suspect.passed:,} of {tally.passed:,} passing"
