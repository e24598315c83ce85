"""Wording that several reports share."""

import os
from collections.abc import Callable, Sequence

from sbfl_fed.results import Lead, RankedTest, Suspect, Tally
from sbfl_fed.wording import plural, printable

LEAD_TITLE = "A lead, not a fix"
GREEN = "No test failed, so there is nothing to rank."
MAX_RERUN_TESTS = 10


def percentage(probability: float) -> str:
    return "<1%" if probability < 0.005 else f"{min(probability, 0.99):.0%}"


def figure(score: float, probability: float | None) -> str:
    """A percentage only where it is calibrated."""
    if probability is not None:
        return percentage(probability)
    return "<0.001" if 0 < score < 0.0005 else f"{score:.3f}"


def standing(suspect: Suspect) -> str:
    chance = "score {}" if suspect.probability is None else "{} likely"
    rank = f"{'Tied at rank' if suspect.tied else 'Rank'} {suspect.rank:,}"
    return f"{rank}, {chance.format(figure(suspect.score, suspect.probability))}"


def coverage_phrase(suspect: Suspect, tally: Tally) -> str:
    """`tally.failed` counts the failing tests that the suspect was ranked for."""
    if suspect.failed < tally.failed:
        failing = f"{suspect.failed:,} of {tally.failed:,} failing tests"
    else:
        failing = {1: "the failing test", 2: "both failing tests"}.get(
            tally.failed, f"all {tally.failed:,} failing tests"
        )
    return f"run by {failing}" + (f" and {suspect.passed:,} of {tally.passed:,} passing" if tally.passed else "")


def tally_phrase(tally: Tally, formula: str) -> str:
    reused = f" ({tally.reused:,} reused from an earlier run)" if tally.reused else ""
    return f"{tally.failed:,} failing, {tally.passed:,} passing{reused} · formula {formula}"


def lead_evidence(lead: Lead) -> str:
    cured, passing = plural(len(lead.cured), "failing test"), plural(len(lead.still_passing), "passing test")
    if not lead.still_passing and not lead.not_rerun:
        return f"With this change, {cured} passed. No passing test runs the statement, and no other test was rerun."
    return (
        f"With this change, {cured} and {'' if lead.not_rerun else 'the '}{passing} that run the statement were rerun, "
        f"and all passed. {f'{lead.not_rerun:,} more could not be rerun. ' if lead.not_rerun else ''}"
        "No other test was rerun."
    )


def lead_diff(lead: Lead) -> list[str]:
    return [
        f"{sign} {text}" for sign, code in (("-", lead.before), ("+", lead.after)) for text in code.split("\n") if code
    ]


def rerun_command(tests: Sequence[RankedTest], path: Callable[[str], str] = str) -> str:
    """Runs the first few of `tests` again; empty if they are not pytest's. `path` places a file for the reader."""
    import shlex

    ids = [test.id for test in tests if "::" in test.id or test.id.endswith(".py")][:MAX_RERUN_TESTS]
    placed = [path(file) + colons + rest for file, colons, rest in (test.partition("::") for test in ids)]
    arguments = [printable(f"./{test}" if test.startswith(("-", "@")) else test) for test in placed]
    if os.name == "nt":
        quoted = ['"{}"'.format(argument.replace('"', r"\"")) for argument in arguments]
    else:
        quoted = [shlex.quote(argument) for argument in arguments]
    return " ".join(["pytest", *quoted]) if ids else ""
