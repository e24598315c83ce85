"""`fedrak explain`: one statement with its context, its values, what made its score, and its tests."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sbfl_fed.reports import json_report, phrases
from sbfl_fed.reports import terminal_parts as parts
from sbfl_fed.reports.console import Console, Line, clip
from sbfl_fed.reports.excerpts import Row, as_text, excerpt
from sbfl_fed.reports.shortlists import statement_entry
from sbfl_fed.reports.terminal_parts import INDENT
from sbfl_fed.reports.viewpoint import MAX_RERUN_TESTS, Viewpoint, pytest_ids
from sbfl_fed.results import Contribution, Lead, Place, RankedTest, Ranking, Suspect, Trace
from sbfl_fed.wording import IF_CACHED, plural

TITLE = "fedrak: why this statement"
CONTEXT_BEFORE, CONTEXT_AFTER = 5, 2
MAX_STATEMENT_LINES = 20
MAX_CAUSES = 3
MAX_SIGNALS = 12
MAX_TESTS = 10
MAX_MESSAGE_LINES = 3


class Subject(NamedTuple):
    """The statement to explain."""

    place: Place
    tests: Sequence[RankedTest]  # that ran it
    suspect: Suspect | None = None  # None if it is not ranked

    def holds(self, file: str, line: int) -> bool:
        return file == self.place.file and self.place.line <= line <= self.place.end_line


def subject_of(ranking: Ranking, suspect: Suspect) -> Subject:
    return Subject(suspect.place, [ranking.tests[test] for test in ranking.tests_of(suspect.column)], suspect)


def render(ranking: Ranking, subject: Subject, viewpoint: Viewpoint, console: Console, *, in_full: bool = False) -> str:
    place, suspect = subject.place, subject.suspect
    where = viewpoint.location(place)
    lines = [console.rule(TITLE)]
    if suspect:
        indent = len(str(suspect.rank)) + 2
        lines.append(parts.heading(statement_entry(suspect), where, place.function, indent, console))
    else:
        lines.append([(where, "bold cyan")])
    lines += [*parts.source(_context(ranking, place), INDENT, console), []]
    if suspect:
        lines += _standing(ranking, suspect, viewpoint, console)
        lines += _values(ranking, subject, viewpoint, console)
        for lead in _leads(ranking, subject):
            lines += [*parts.lead(lead, viewpoint, console), []]
        lines += _signals(ranking.suspects.contributions(suspect), console, in_full)
    else:
        lines += [*console.wrap(_why_unranked(subject)), []]
    lines += _tests(subject.tests, viewpoint, console, in_full)
    lines += parts.footer(ranking, console)
    return console.render(lines)


def render_json(ranking: Ranking, subject: Subject, viewpoint: Viewpoint) -> str:
    """Everything that `render` shows with `in_full`. report.schema.json describes it, as `explanation`."""
    place, suspect = subject.place, subject.suspect
    failing = [test for test in subject.tests if test.failed]
    report = {
        "format": json_report.FORMAT,
        "file": place.file,
        "line": place.line,
        "end_line": place.end_line,
        "function": place.function,
        "source": "\n".join(as_text(_context(ranking, place))),
        "statement": json_report.statement_fields(suspect, phrases.totals(ranking)) if suspect else None,
        "signals": [each._asdict() for each in ranking.suspects.contributions(suspect)] if suspect else [],
        "failures": [json_report.failure_fields(test) for test in failing],
        "passing": [test.id for test in subject.tests if not test.failed],
        "traces": [json_report.trace_fields(trace) for trace in _traces(ranking, subject)],
        "leads": [json_report.lead_fields(lead) for lead in _leads(ranking, subject)],
        "rerun": viewpoint.tests_command(failing or subject.tests) or None,
        "notes": list(ranking.notes),
    }
    return json.dumps(report, allow_nan=False) + "\n"


def _context(ranking: Ranking, place: Place) -> list[Row]:
    return excerpt(ranking, [place], CONTEXT_BEFORE, CONTEXT_AFTER, MAX_STATEMENT_LINES)


def _leads(ranking: Ranking, subject: Subject) -> list[Lead]:
    return [lead for lead in ranking.leads if subject.holds(lead.place.file, lead.place.line)]


def _traces(ranking: Ranking, subject: Subject) -> Iterator[Trace]:
    """Each trace that saw the statement, cut down to its values there and the chain from there on."""
    for trace in filter(None, (group.trace for group in ranking.groups)):
        values = tuple(value for value in trace.values if subject.holds(*value.place))
        start = next((step for step, value in enumerate(trace.chain) if subject.holds(*value.place)), len(trace.chain))
        if values or trace.chain[start:]:
            yield trace._replace(values=values, chain=trace.chain[start:])


def _why_unranked(subject: Subject) -> str:
    if any(test.failed for test in subject.tests):
        return "This line is not a suspect: the failures that ran it have another cause."
    verdict = "No failing test ran this line, so it is not a suspect."
    return f"{verdict} {IF_CACHED}" if subject.tests else verdict


def _standing(ranking: Ranking, suspect: Suspect, viewpoint: Viewpoint, console: Console) -> Iterator[Line]:
    ties = ranking.suspects.tie_size(suspect) - 1
    tied = f", tied with {plural(ties, 'other')}" if ties else ""
    yield [(f"Rank {suspect.rank:,} of {len(ranking.suspects):,}{tied}", "bold")]
    coverage = phrases.coverage_phrase(suspect, phrases.totals(ranking))
    yield from parts.bullets([coverage, *suspect.reasons], INDENT, console)
    groups = ranking.groups if len(ranking.groups) > 1 else ()
    found = (group.suspects.find(suspect.place.file, suspect.place.line) for group in groups)
    better = sorted((each.rank, number) for number, each in enumerate(found) if each and each.rank < suspect.rank)
    for rank, number in better[:MAX_CAUSES]:
        cause = f"cause {number + 1} of {len(groups)} ({viewpoint.test_id(groups[number].tests[0].id)})"
        yield from parts.bullets([f"rank {rank:,} for {cause}"], INDENT, console)
    yield []


def _values(ranking: Ranking, subject: Subject, viewpoint: Viewpoint, console: Console) -> Iterator[Line]:
    for trace in list(_traces(ranking, subject))[:MAX_CAUSES]:
        title = phrases.values_title(trace, viewpoint)
        yield from parts.values(title, trace.values, viewpoint, console)
        chain_title = "On the way to the failure" if trace.values else title
        yield from parts.values(chain_title, trace.chain, viewpoint, console)
        yield []


def _signals(contributions: Sequence[Contribution], console: Console, in_full: bool) -> Iterator[Line]:
    if not contributions:
        return
    yield [("Signals", "bold"), ("  each multiplies the score of a typical suspect", "dim")]
    shown = sorted(contributions, key=_strength, reverse=True)
    if not in_full and len(weaker := shown[MAX_SIGNALS:]) > 1:
        together = math.prod(each.factor for each in weaker)
        shown[MAX_SIGNALS:] = [Contribution("", together, f"{len(weaker)} weaker signals together; --all lists them")]
    scale = max(*map(_strength, shown), 1)
    for each in shown:
        factor = "×" + format(each.factor, ".2f" if each.factor < 100 else ",.0f")
        filled = parts.bar(_strength(each) / scale).ljust(parts.BAR_CELLS + 1)
        lead_in = [(f"{factor:>8} ", "bold"), (filled, "red" if each.factor > 1 else "blue")]
        yield from console.hang(lead_in, each.text or each.signal)
    yield []


def _strength(contribution: Contribution) -> float:
    return abs(math.log(contribution.factor)) if contribution.factor > 0 else 0.0


def _tests(tests: Sequence[RankedTest], viewpoint: Viewpoint, console: Console, in_full: bool) -> Iterator[Line]:
    failing = [test for test in tests if test.failed]
    passing = [test for test in tests if not test.failed]
    for kind, style, listed in (("failing", "bold red", failing), ("passing", "bold green", passing)):
        if not listed:
            continue
        yield [(f"{plural(len(listed), f'{kind} test')} ran it", style)]
        shown = listed if in_full else listed[:MAX_TESTS]
        for test in shown:
            yield [(" " * INDENT + viewpoint.test_id(test.id), "")]
            for text in [text for text in test.message.splitlines() if text.strip()][:MAX_MESSAGE_LINES]:
                yield [(" " * 2 * INDENT + clip(text, console.width - 2 * INDENT), "dim")]
        if len(listed) > len(shown):
            yield from console.wrap(f"… and {len(listed) - len(shown):,} more; --all lists them", INDENT, "dim")
        yield []
    if command := viewpoint.tests_command(failing or passing):
        which = "failing tests" if failing else "tests"
        is_cut = len(pytest_ids(failing or passing)) > MAX_RERUN_TESTS
        yield [(f"To rerun the first {which}" if is_cut else f"To rerun the {which}", "bold")]
        yield [(" " * INDENT + command, "cyan")]
        yield []
