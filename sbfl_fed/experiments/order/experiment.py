"""The experiments on order: a test that others break, and a test that needs others."""

import re
from collections.abc import Iterator, Sequence

from sbfl_fed.experiments.alone import judge
from sbfl_fed.experiments.investigation import CONFIRMATIONS, CONTROLS, Alone, Case, Investigation
from sbfl_fed.experiments.order.neighbours import Neighbours, one_from_each_file
from sbfl_fed.experiments.order.observer import OrderObserver
from sbfl_fed.experiments.order.search import Wanted, fewest_tests
from sbfl_fed.experiments.repeat import conclude_flaky
from sbfl_fed.rerun.messages import Observation, Request
from sbfl_fed.results import Cause
from sbfl_fed.runs.archive import load_if_readable
from sbfl_fed.runs.changes import passed_at_baseline
from sbfl_fed.runs.hits import lines_in
from sbfl_fed.source.functions import function_lines
from sbfl_fed.source.statements import split_lines
from sbfl_fed.wording import first_few

SHORTLIST = 40  # tests that are tried before all the others
MAX_STATE_NAMED = 3
SHARE_BESIDE_OTHER_CASES, SHARE_FOR_A_GUESS = 0.5, 0.15


def find_polluters(investigation: Investigation) -> None:
    """Explain the tests that pass alone, and find what the ones that fail differently alone need to run first."""
    with investigation.budget.share(SHARE_BESIDE_OTHER_CASES if investigation.open_cases(Alone.FAILS) else 0.95):
        for case in reversed(investigation.open_cases(Alone.PASSES)):
            if case.cause is None and (polluters := _reproduce(investigation, case)):
                _confirm(investigation, case, polluters, breaks=True)
            elif case.cause is None:
                case.replayed = True
        for case in investigation.open_cases(Alone.FAILS_DIFFERENTLY):
            if not case.obstacle and (prelude := _reproduce(investigation, case)):
                _take_prelude(investigation, case, prelude)


def find_skipped_setters(investigation: Investigation) -> None:
    """Try the tests that usually run before a failing one, where the red run did not run them first."""
    green = load_if_readable(investigation.state.green_run)
    with investigation.budget.share(SHARE_FOR_A_GUESS):
        for case in _could_need_others(investigation):
            neighbours = Neighbours(investigation.run, case)
            usual = Neighbours(green, case).earlier if green else []
            others = set(neighbours.others)
            tests = [test for test in dict.fromkeys([*usual, *neighbours.above]) if test in others]
            _find_setters(investigation, case, neighbours, tests)


def find_other_setters(investigation: Investigation) -> None:
    """Try the other tests that did not run before a failing one, since nothing else explains it."""
    results = [result for case in investigation.open_cases(Alone.FAILS) for result in case.results]
    # If they passed before, no mutants will follow, and the time has no better use.
    with investigation.budget.share(0.5 if passed_at_baseline(investigation.run, results) else SHARE_FOR_A_GUESS):
        for case in _could_need_others(investigation):
            neighbours = Neighbours(investigation.run, case)
            if neighbours.is_shuffled:
                _find_setters(investigation, case, neighbours, neighbours.above)
            with investigation.engine.open(Request([case.file])) as trial:
                known = {case.id, *neighbours.earlier, *neighbours.others}
                never_run = [test for test in trial.items if test not in known]
            likeliest = neighbours.likeliest_first(neighbours.others)
            for count in sorted({min(SHORTLIST, len(likeliest)), len(likeliest)}):
                chosen = set(likeliest[:count])
                tests = [*never_run, *(test for test in neighbours.others if test in chosen)]
                if case.cause is None:
                    _find_setters(investigation, case, neighbours, tests)


def _take_prelude(investigation: Investigation, case: Case, prelude: Sequence[str]) -> None:
    """Keep the tests that a case needs for later reruns, unless it passes without one of them, which then pollutes."""
    fewer = [[test for test in prelude if test != dropped] for dropped in prelude] if len(prelude) > 1 else []
    reruns = investigation.engine.in_parallel(investigation.engine.run, [Request([*each, case.id]) for each in fewer])
    for needed, seen in zip(fewer, reruns, strict=True):
        if case.id in seen and seen[case.id].passed:
            [polluter] = set(prelude).difference(needed)
            summary = f"The test needs an earlier one. It passes after {first_few(needed, MAX_STATE_NAMED)}, "
            summary += f"and fails if {polluter} runs too."
            cause = Cause("order", summary=summary, after=tuple(prelude), rerun=(*prelude, case.id))
            investigation.conclude([case], cause)
            return
    case.prelude, case.controls = prelude, []
    investigation.run_controls([case])
    judge(case)


def _could_need_others(investigation: Investigation) -> Iterator[Case]:
    """Yield one case from each file. What it needs is then tried on the others."""
    cases = [case for case in investigation.open_cases(Alone.FAILS) if not (case.is_collection or case.obstacle)]
    chosen = set(one_from_each_file(case.id for case in cases))
    return (case for case in cases if case.id in chosen and case.cause is None)


def _find_setters(investigation: Investigation, case: Case, neighbours: Neighbours, tests: Sequence[str]) -> None:
    if setters := fewest_tests(investigation, case, neighbours, tests, lambda observation: observation.passed):
        _confirm(investigation, case, setters, breaks=False)


def _reproduce(investigation: Investigation, case: Case) -> list[str] | None:
    """Find the fewest tests after which the case fails as it did in the red run."""
    neighbours = Neighbours(investigation.run, case)
    earlier = neighbours.earlier
    shortlist = set(neighbours.likeliest_first(earlier)[:SHORTLIST])
    # Every file is imported before any test runs, so one whose tests came later can do harm too.
    collected = {test.partition("::")[0] for test in [*earlier, case.id]}
    imported = [test for test in one_from_each_file(neighbours.others) if test.partition("::")[0] not in collected]
    attempts = [[test for test in earlier if test in shortlist]] if len(earlier) > 2 * SHORTLIST else []
    for tests in [*attempts, earlier, [*imported, *earlier] if imported else []]:
        if found := fewest_tests(investigation, case, neighbours, tests, case.fails_as_recorded):
            return found
    return None


def _confirm(investigation: Investigation, case: Case, others: Sequence[str], *, breaks: bool) -> None:
    """Repeat the case alone and after the `others`, with every open case that they affect in the same way."""
    engine = investigation.engine
    companions = [each for each in investigation.open_cases(case.alone) if each is not case and each.id not in others]

    def turned(each: Case) -> Wanted:
        return each.fails_as_recorded if breaks else lambda observation: observation.passed

    cases = [case]
    if companions:
        seen = engine.run(Request([*others, *(each.id for each in companions)]))
        cases += [each for each in companions if each.id in seen and turned(each)(seen[each.id])]
    ids = [each.id for each in cases]
    requests = [Request([*others, *ids])] * CONFIRMATIONS + [Request(ids)] * CONTROLS
    reruns: list[dict[str, Observation]] = []
    state = ""
    with investigation.budget.share(1):
        reruns = engine.in_parallel(engine.run, requests)
        state = _shared_state(investigation, case, others)
    after, alone = reruns[:CONFIRMATIONS], reruns[CONFIRMATIONS:]
    confirmed = []
    for each in cases:
        passed_after, passed_alone = (
            [seen[each.id].passed for seen in part if each.id in seen] for part in (after, alone)
        )
        if mixed := next((passed for passed in (passed_alone, passed_after) if len(set(passed)) > 1), None):
            conclude_flaky(investigation, {each: mixed})
        elif not reruns or (passed_after == [not breaks] * CONFIRMATIONS and passed_alone == [breaks] * CONTROLS):
            confirmed.append(each)
        else:
            each.may_be_flaky = True
    if confirmed:
        summary = _summary(len(confirmed), others, state, breaks=breaks, verified=bool(reruns))
        command = (*others, confirmed[0].id)
        investigation.conclude(confirmed, Cause("order", bool(reruns), summary, after=tuple(others), rerun=command))


def _shared_state(investigation: Investigation, case: Case, others: Sequence[str]) -> str:
    """Name what the other tests leave changed, as far as the case's own code mentions it."""
    seconds = investigation.budget.seconds
    with investigation.engine.open(Request([*others, case.id]), OrderObserver) as trial:
        changed: list[str] = trial.ask("state_changed_by", seconds, tests=others, limit=seconds) or []
    words = set(re.findall(r"\w+", _text_run_by(investigation, case)))
    mentioned = [name for name in changed if re.split(r"[. ]", name)[-1] in words]
    # Whatever imports a name holds it too, and the shortest path is usually its home.
    homes = {
        name.rpartition(".")[2]: name for name in sorted(mentioned, key=lambda name: ("test" not in name, -len(name)))
    }
    named = sorted(homes.values()) or [name for name in changed if name in ("the working directory", "sys.path")]
    return first_few(named, MAX_STATE_NAMED)


def _text_run_by(investigation: Investigation, case: Case) -> str:
    run, parts = investigation.run, []
    for result in case.results:
        parts += function_lines(split_lines(run.test_sources.get(result.file, b"")), result.line)
        parts += result.inputs.variables
        for file, lines in run.hits(result).items():
            text = split_lines(run.sources.get(file, b""))
            parts += [text[line - 1] for line in lines_in(lines) if line <= len(text)]
    return "\n".join(parts)


def _summary(count: int, others: Sequence[str], state: str, *, breaks: bool, verified: bool) -> str:
    subject, passes, fails = ("The test", "passes", "fails") if count == 1 else ("These tests", "pass", "fail")
    after = first_few(others, MAX_STATE_NAMED) if len(others) != 2 else f"both {others[0]} and {others[1]}"
    first, second = (passes, fails) if breaks else (fails, passes)
    sentences = [f"{subject} {first} alone, and {second} after {after}."]
    if state:
        sentences.append(f"Shared state that is left changed: {state}.")
    if not verified:
        sentences.append("Time ran out before that was confirmed.")
    return " ".join(sentences)
