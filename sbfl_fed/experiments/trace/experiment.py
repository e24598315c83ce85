"""The trace experiment: for each group, follow one failing test from a clean state, beside a passing one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sbfl_fed.experiments.investigation import Alone, Case, Investigation
from sbfl_fed.experiments.subtests import parents_of, subtest_positions
from sbfl_fed.experiments.trace.accesses import watch_of
from sbfl_fed.experiments.trace.flow import Flow, Key
from sbfl_fed.experiments.trace.likeness import choose_tests
from sbfl_fed.experiments.trace.observer import TraceObserver
from sbfl_fed.experiments.trace.relevance import measure, partings_of
from sbfl_fed.experiments.trace.tracer import Steps, Watch
from sbfl_fed.rerun.budget import OutOfBudget
from sbfl_fed.rerun.messages import Message, Observation, Request
from sbfl_fed.rerun.trial import Trial
from sbfl_fed.results import Group, Line, Trace, Value
from sbfl_fed.runs.hits import line_range
from sbfl_fed.runs.run import Result
from sbfl_fed.runs.snapshots import texts_of
from sbfl_fed.runtime import no_garbage_collection
from sbfl_fed.source.statements import parse_source
from sbfl_fed.spectra.of_run import spectrum_of_run

MAX_GROUPS = 6
BUDGET_SHARE = 0.4  # of the time that is left, for failures that no change explains
VERIFIED_SHARE = 0.15  # the same, where every cause is already verified
SHOWN, WATCHED, MEASURED = 3, 12, 400  # of the top suspects
MAX_CHAIN = 6  # statements
MAX_HIDDEN = 200


class _Subject(NamedTuple):
    group: Group
    case: Case
    failing: Result
    passing: Result | None


@no_garbage_collection()
def trace_failures(investigation: Investigation) -> None:
    """Trace the groups whose cause is in product code."""
    _trace_groups(investigation, _subjects(investigation))


def update_values(investigation: Investigation) -> None:
    """Trace again where mutants have put first a statement whose values were not read."""
    if investigation.findings.mutation.mutants:
        _trace_groups(investigation, list(filter(_lacks_leader, _subjects(investigation))))


def _lacks_leader(subject: _Subject) -> bool:
    trace, leaders = subject.group.trace, subject.group.suspects.top(1)
    if trace is None or not leaders:
        return False
    return not trace.values or trace.values[0].place != leaders[0].place[:2]


def _subjects(investigation: Investigation) -> list[_Subject]:
    cases = {
        case.id: case
        for case in investigation.cases
        if case.cause and case.cause.kind in ("code", "edit") and case.alone is Alone.FAILS and not case.is_collection
    }
    if not cases:
        return []
    recorded = spectrum_of_run(investigation.run_of(cases.values()))
    groups = investigation.ranking(cases.values()).groups[:MAX_GROUPS]
    chosen = ((group, choose_tests(recorded, group, set(cases))) for group in groups)
    return [_Subject(group, cases[tests[0].node_id], *tests) for group, tests in chosen if tests]


def _trace_groups(investigation: Investigation, subjects: Sequence[_Subject]) -> None:
    traces: dict[str, Trace] = {}

    def trace(subject: _Subject) -> None:
        with suppress(OutOfBudget):
            for found in _Tracing(investigation, subject).traces():
                earlier = subject.group.trace
                if earlier:  # the ranking rests on the first trace, so only the values change
                    found = found._replace(relevance=earlier.relevance, hidden=earlier.hidden)
                traces[earlier.test if earlier else found.test] = found

    all_verified = all(subject.group.cause.verified for subject in subjects)
    is_update = any(subject.group.trace for subject in subjects)
    with investigation.budget.share(1 if is_update else VERIFIED_SHARE if all_verified else BUDGET_SHARE):
        investigation.engine.in_parallel(trace, subjects)
    kept = [each for each in investigation.findings.traces if each.test not in traces]
    investigation.findings = investigation.findings._replace(traces=(*kept, *(traces[test] for test in sorted(traces))))


class _Tracing:
    """The reruns of one group."""

    def __init__(self, investigation: Investigation, subject: _Subject) -> None:
        self._engine, self._budget = investigation.engine, investigation.budget
        self._run, self._subject = investigation.run, subject
        self._texts = {name: text for name, text in texts_of(self._run).items() if name not in self._run.withheld}
        top = subject.group.suspects.top(MEASURED)
        found = ((each.place.file, self._texts.get(each.place.file, b""), each.place.line) for each in top)
        statements = ((file, parse_source(text).at(line)) for file, text, line in found)
        self._suspects: list[Key] = [(file, statement) for file, statement in statements if statement]

    def traces(self) -> Iterator[Trace]:
        """Yield ever fuller traces, so that the last one can be kept when time runs out."""
        subject, positions = self._subject, subtest_positions(self._run)
        tests = [subject.failing.id, *([subject.passing.id] if subject.passing else [])]
        prelude = subject.case.prelude
        request = Request(parents_of([*prelude, *tests], positions))
        with self._engine.open(request, TraceObserver) as trial:
            own_positions = {test: at for test, at in positions.items() if at[0] in request.tests}
            trial.ask("prepare", self._budget.seconds, positions=own_positions, limit=self._budget.seconds)
            if prelude:
                self._engine.run_in(trial, Request(prelude))
            yield from self._traces_in(trial)

    def _traces_in(self, trial: Trial) -> Iterator[Trace]:
        subject = self._subject
        with_steps = not subject.group.cause.verified  # a verified edit needs no evidence, only values
        watched = self._suspects[: WATCHED if with_steps else self._verified_count()]
        watches = [watch_of(*key) for key in watched]
        failing = self._follow(trial, subject.failing, watches, with_steps)
        if not failing:
            return
        readings = dict(zip(watched, failing["readings"], strict=True))
        trace = Trace(subject.failing.id, values=_values(readings, {}))
        yield trace

        usual: dict[Key, Mapping[str, str]] = {}
        if subject.passing and (passing := self._follow(trial, subject.passing, watches, with_steps)):
            usual = dict(zip(watched, passing["readings"], strict=True))
            trace = trace._replace(passing_test=subject.passing.id, values=_values(readings, usual))
            yield trace
        else:
            passing = None
        if (flow := self._flow(failing)) is None:
            return
        trace = self._with_evidence(trace, flow, self._flow(passing), failing["telling_results"])
        yield trace

        # Now that it is known which turn of each statement mattered, read those.
        decisive = _decisive_events(flow, watched)
        shown = [key for key in watched if readings[key]][:SHOWN]
        chain = next(filter(None, (flow.chain_from(decisive[key]) for key in shown if key in decisive)), [])
        if len(chain) > MAX_CHAIN:
            chain = chain[: MAX_CHAIN // 2] + chain[-MAX_CHAIN // 2 :]
        events = {flow.events[event].key: event for event in chain}
        links = list(events)[1:]
        events |= {key: decisive[key] for key in shown if key in decisive}
        watches = [watch_of(*key, flow.events[event].turn) for key, event in events.items()]
        if watches and (again := self._follow(trial, subject.failing, watches, with_steps=False)):
            readings |= {key: found for key, found in zip(events, again["readings"], strict=True) if found}
            values = _values({key: readings[key] for key in shown}, usual)
            yield trace._replace(values=values, chain=tuple(_chain(links, readings)))

    def _verified_count(self) -> int:
        """How many of the top suspects are statements of the verified edit."""
        edited: dict[str, int] = {}
        for hunk in self._subject.group.cause.hunks:
            edited[hunk.file] = edited.get(hunk.file, 0) | line_range(hunk.line, hunk.line + len(hunk.added) - 1)
        top = self._suspects[:WATCHED]
        return max(sum(bool(edited.get(file, 0) & line_range(each.line, each.end_line)) for file, each in top), 1)

    def _follow(self, trial: Trial, test: Result, watches: Sequence[Watch], with_steps: bool) -> Message | None:
        """Run a test under the tracer. None unless it ends as it did in the red run."""
        arguments: Message = {"watches": watches, "withheld": self._run.withheld, "with_steps": with_steps}
        reply: Message | None = trial.ask("follow", self._budget.seconds, test=test.id, **arguments)
        if not reply:
            return None
        observation = Observation(*reply["observation"])
        is_as_recorded = self._subject.case.fails_as_recorded(observation) if test.failure else observation.passed
        return reply if is_as_recorded and not observation.lost else None

    def _flow(self, reply: Message | None) -> Flow | None:
        if not (reply and reply["steps"] and (steps := Steps(*reply["steps"])).is_whole):
            return None
        return Flow(steps, self._texts, Observation(*reply["observation"]).exception)

    def _with_evidence(self, trace: Trace, flow: Flow, passing: Flow | None, telling_steps: Sequence[int]) -> Trace:
        product, hidden = self._run.sources, self._hidden(flow)
        measured = [*self._suspects, *hidden]
        relevance = tuple(
            (_line(key), name, round(values[key], 3))
            for name, values in measure(flow, passing, telling_steps, product).items()
            for key in measured
            if values.get(key)
        )
        partings = partings_of(flow, passing, product)
        bearing = [event for event in partings if event in flow.whole_slice.distances] or partings
        return trace._replace(
            parting=_line(flow.events[bearing[0]].key) if bearing else None,
            relevance=relevance,
            hidden=tuple((_line(key), _line(leader)) for key, leader in hidden.items()),
        )

    def _hidden(self, flow: Flow) -> dict[Key, Key]:
        """Find what bears on the failure but was not recorded, each with the recorded statement that led to it."""
        recorded, product = self._run.hits(self._subject.failing), self._run.sources
        leaders: list[Key | None] = []
        hidden: dict[Key, tuple[int, Key]] = {}
        for position, event in enumerate(flow.events):
            file, statement = event.key
            if recorded.get(file, 0) & line_range(statement.line, statement.end_line):
                leaders.append(event.key)
                continue
            before = event.previous if event.previous >= 0 else event.caller
            leader = leaders[before] if before >= 0 else None
            leaders.append(leader)
            # What ran at import outside any function is already credited to the statements that read it.
            if leader and file in product and statement.function and position in flow.whole_slice.distances:
                hidden.setdefault(event.key, (flow.whole_slice.distances[position], leader))
        nearest = sorted(hidden, key=lambda key: hidden[key][0])[:MAX_HIDDEN]
        return {key: hidden[key][1] for key in nearest}


def _decisive_events(flow: Flow, statements: Sequence[Key]) -> dict[Key, int]:
    """For each statement, the time it ran that is nearest to the failure, or else its last."""
    wanted, distances = set(statements), flow.whole_slice.distances
    positions = [position for position, event in enumerate(flow.events) if event.key in wanted]
    positions.sort(key=lambda position: -distances.get(position, len(flow.events)))
    return {flow.events[position].key: position for position in positions}


def _values(failing: Mapping[Key, Mapping[str, str]], passing: Mapping[Key, Mapping[str, str]]) -> tuple[Value, ...]:
    """List what the first statements held, with the passing test's value where that differs."""
    values = []
    for key in [key for key in failing if failing[key]][:SHOWN]:
        for expression, text in failing[key].items():
            usual = passing.get(key, {}).get(expression)
            values.append(Value(_line(key), expression, text, None if usual == text else usual))
    return tuple(values)


def _chain(links: Sequence[Key], readings: Mapping[Key, Mapping[str, str]]) -> Iterator[Value]:
    """Give what each statement made or last read, and all that the failing one read."""
    for key in links:
        read = list(readings.get(key, {}).items())
        for expression, text in read if key is links[-1] else read[-1:]:
            yield Value(_line(key), expression, text)


def _line(key: Key) -> Line:
    return Line(key[0], key[1].line)
