"""Words the likeliest cause of failures that no experiment has explained."""

from collections.abc import Iterable, Sequence

from sbfl_fed.ranking.kinds import Circumstances
from sbfl_fed.results import Cause, CauseKind, RankedTest
from sbfl_fed.wording import first_few

MAX_NAMED = 3
MAX_RERUN_TESTS = 10
CHANGES_IN_WORDS = {
    "edit": "an edit to product code",
    "test": "an edit to a test, a fixture or pytest's configuration",
    "data": "a change to a file",
    "dependency": "a change to what is installed",
    "environment": "a change to an environment variable",
}
NAMED_KINDS = ("dependency", "environment")  # the others name files


def likeliest_cause(
    kind: CauseKind, circumstances: Circumstances, baseline: str, suspected_files: Iterable[str]
) -> Cause:
    """An unverified cause of this kind. Of its files, those among `suspected_files` come first, in that order."""
    changed = [change.name for change in circumstances.changes if change.kind == kind]
    if not changed:
        return Cause(kind, summary=_without_a_change(kind, circumstances, baseline))
    suspected = [file for file in suspected_files if file in changed] if len(changed) > 1 else []
    names = tuple(dict.fromkeys([*suspected, *changed]))
    summary = f"The likeliest cause is {CHANGES_IN_WORDS[kind]} since {baseline}: {first_few(names, MAX_NAMED)}."
    if kind in NAMED_KINDS:
        return Cause(kind, summary=summary, names=names)
    return Cause(kind, summary=summary, files=names)


def rerun_arguments(tests: Sequence[RankedTest]) -> tuple[str, ...]:
    """pytest's ids for the first few of `tests`. Another tool's tests have none."""
    ids = dict.fromkeys(test.parent or test.id for test in tests)
    return tuple(test for test in ids if "::" in test or test.endswith(".py"))[:MAX_RERUN_TESTS]


def _without_a_change(kind: CauseKind, circumstances: Circumstances, baseline: str) -> str:
    """Summarise a cause of kind `code` or `unknown`."""
    if circumstances.passed_before and not circumstances.changes:
        return (
            f"Nothing changed since {baseline} that could reach these tests, and they passed then. "
            "The cause may be chance, another test, or something outside the project."
        )
    if circumstances.changes:
        unexplained = f"No change since {baseline} stands out as the cause"
    elif baseline:
        unexplained = f"No change since {baseline} is known to reach these tests"
    else:
        unexplained = "No recent change is known"
    if kind == "code":
        return f"{unexplained}, so the likeliest cause is in the code that ran."
    if circumstances.has_suspects:
        return f"{unexplained}. It may be chance, another test, or something outside the project."
    return f"{unexplained}, and there is no statement to suspect."
