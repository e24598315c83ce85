"""Wording that several reports share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sbfl_fed.reports.viewpoint import Viewpoint, pytest_ids
from sbfl_fed.results import Change, Group, Lead, Proposal, Ranking, Suspect, Tally, Trace, Value
from sbfl_fed.wording import first_few, plural

LEAD_TITLE = "A lead, not a fix"
ELSEWHERE = "Not a line of your code"
GREEN = "No test failed, so there is nothing to rank."
MAX_NAMES = 3
FILE_KINDS = ("edit", "test", "data")  # the other changes name a package or a variable

# For each kind of cause: its name alone, and its name before the files, packages or variables involved.
CAUSE_NAMES = {
    "edit": ("a recent edit", "an edit to"),
    "test": ("an edit to the tests", "an edit to the tests, in"),
    "data": ("a changed file", "a change to"),
    "dependency": ("a changed package", "a change of"),
    "environment": ("the environment", "the environment, through"),
    "order": ("the order of the tests", ""),
    "flaky": ("a flaky test", ""),
    "code": ("a fault in the code", ""),
}


class Totals(NamedTuple):
    """The tests as suspects count them: each subtest is one, where `Ranking.tally` follows pytest."""

    failed: int
    passed: int
    has_subtests: bool

    def of(self, group: Group) -> "Totals":
        """Count only a group's failures."""
        return self._replace(failed=len(group.tests))


def percentage(probability: float) -> str:
    return "<1%" if probability < 0.005 else f"{min(probability, 0.99):.0%}"


def figure(score: float, probability: float | None) -> str:
    """A percentage where there is a calibrated chance, and otherwise the score."""
    if probability is not None:
        return percentage(probability)
    return "<0.001" if 0 < score < 0.0005 else f"{score:.3f}"


def standing(suspect: Suspect) -> str:
    chance = "score {}" if suspect.probability is None else "{} likely"
    rank = f"{'Tied at rank' if suspect.tied else 'Rank'} {suspect.rank:,}"
    return f"{rank}, {chance.format(figure(suspect.score, suspect.probability))}"


def totals(ranking: Ranking) -> Totals:
    failed = sum(test.failed for test in ranking.tests)
    return Totals(failed, len(ranking.tests) - failed, any(test.parent for test in ranking.tests))


def coverage_phrase(suspect: Suspect, counted: Totals) -> str:
    """Say which tests ran a statement, out of those that it was ranked for."""
    noun = "case" if counted.has_subtests else "test"
    if not suspect.failed:
        failing = f"no failing {noun}"
    elif suspect.failed < counted.failed:
        failing = f"{suspect.failed:,} of {counted.failed:,} failing {noun}s"
    else:
        few = {1: f"the failing {noun}", 2: f"both failing {noun}s"}
        failing = few.get(counted.failed, f"all {counted.failed:,} failing {noun}s")
    return f"run by {failing}" + (f" and {suspect.passed:,} of {counted.passed:,} passing" if counted.passed else "")


def title(ranking: Ranking) -> str:
    is_explained = any(group.cause.verified for group in ranking.groups)
    return "fedrak: why the tests fail" if is_explained else "fedrak: where to look"


def tally_phrase(tally: Tally, formula: str) -> str:
    reused = f" ({tally.reused:,} reused from an earlier run)" if tally.reused else ""
    unusual = "" if formula == "fedrak" else f" · formula {formula}"
    return f"{tally.failed:,} failing, {tally.passed:,} passing{reused}{unusual}"


def size_phrase(group: Group) -> str:
    """Such as "2 tests", or "1 test, 3 subtests"."""
    tests = plural(len(pytest_ids(group.tests)), "test")
    subtests = sum(bool(test.parent) for test in group.tests)
    return f"{tests}, {plural(subtests, 'subtest')}" if subtests else tests


def failing_subtests(group: Group, parent: str) -> list[str]:
    """The names of one test's failing subtests, without the test's own id."""
    return [test.id.removeprefix(parent).strip() for test in group.tests if test.parent == parent]


def verdict(group: Group, path: Callable[[str], str] = str) -> str:
    """A cause in a few words, and whether reruns proved it. `path` places a file for the reader."""
    cause = group.cause
    if cause.kind not in CAUSE_NAMES:
        return "cause not known"
    name, lead_in = CAUSE_NAMES[cause.kind]
    involved = [*map(path, cause.files), *cause.names]
    if len(cause.hunks) == len(involved) == 1:
        file, line, *_ = cause.hunks[0]
        suspect = group.suspects.find(file, line)
        involved = [f"{path(file)}:{line}" + (f", in {suspect.place.function}" if suspect else "")]
    if involved and lead_in:
        name = f"{lead_in} {first_few(involved, MAX_NAMES)}"
    return f"{'verified' if cause.verified else 'suspected'}: {name}"


def has_news(ranking: Ranking, group: Group) -> bool:
    """Whether a cause says more than the ranking itself does."""
    return group.cause.kind != "code" or bool(group.changes or ranking.baseline or ranking.reran)


def changes_title(ranking: Ranking, group: Group) -> str:
    since = f" since {ranking.baseline}" if ranking.baseline else ""
    return f"Changed{since}, and within reach of {'this test' if len(pytest_ids(group.tests)) == 1 else 'these tests'}"


def change_phrase(change: Change, path: Callable[[str], str] = str) -> str:
    name = path(change.name) if change.kind in FILE_KINDS else change.name
    return f"{name} ({change.detail})" if change.detail else name


def if_intended(group: Group) -> str:
    """What to do about a proved change that was no mistake."""
    advice = {
        "edit": "If the change was meant, update the tests.",
        "data": "If the change was meant, update the tests.",
        "test": "If the change was meant, the code does not do yet what the tests now ask.",
    }
    return advice.get(group.cause.kind, "") if group.cause.verified else ""


def values_title(trace: Trace, viewpoint: Viewpoint) -> str:
    beside = f", beside {_test_name(trace.passing_test, trace.test, viewpoint)}, which passes"
    return f"Values in {_test_name(trace.test, trace.test, viewpoint)}" + (beside if trace.passing_test else "")


def _test_name(test: str, neighbour: str, viewpoint: Viewpoint) -> str:
    """A test's id, without its file if that is also `neighbour`'s."""
    file, _, name = test.partition("::")
    return name if name and neighbour.startswith(f"{file}::") else viewpoint.test_id(test)


def value_phrase(value: Value) -> str:
    return f"{value.expression} = {value.failing}" + (f"   (passing: {value.passing})" if value.passing else "")


def proposal_title(proposal: Proposal) -> str:
    if proposal.patch is None:
        return "Your model's answer, not verified"
    return f"Your model's fix, {'verified by reruns' if proposal.verified else 'not verified'}, and not applied"


def leads_of(ranking: Ranking, group: Group) -> list[Lead]:
    """The leads that cured one of a group's tests."""
    tests = {name for test in group.tests for name in (test.id, test.parent)} if ranking.leads else set()
    return [lead for lead in ranking.leads if not tests.isdisjoint(lead.cured)]


def lead_evidence(lead: Lead) -> str:
    cured, passing = plural(len(lead.cured), "failing test"), plural(len(lead.still_passing), "passing test")
    if not lead.still_passing and not lead.not_rerun:
        return f"With this change, {cured} passed. No passing test runs the statement, and no other test was rerun."
    if lead.not_rerun:
        rerun = f"{cured} and {passing} that run the statement were rerun, and all passed"
        return f"With this change, {rerun}. {lead.not_rerun:,} more could not be rerun. No other test was rerun."
    rerun = f"{cured} and the {passing} that run the statement were rerun, and all passed"
    return f"With this change, {rerun}. No other test was rerun."


def lead_diff(lead: Lead) -> list[str]:
    sides = ("-", lead.before), ("+", lead.after)
    return [f"{sign} {text}" for sign, code in sides for text in code.split("\n") if code]


def patch_lines(patch: str) -> list[str]:
    return [line.removesuffix("\r") for line in patch.removesuffix("\n").split("\n")]


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """At most `most` lines, and then how many were left out."""
    return [*lines[:most], f"… {plural(len(lines) - most, 'more line')}"] if len(lines) > most else list(lines)
