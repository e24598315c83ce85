"""One statement in the terminal: its context, what made its score, and its tests."""

import math
from collections.abc import Iterator, Sequence

from sbfl_fed.reports.console import Console, Line, clip
from sbfl_fed.reports.phrases import coverage_phrase, rerun_command
from sbfl_fed.reports.terminal import BAR_CELLS, bar, bullets, excerpt, footer, heading
from sbfl_fed.results import Contribution, Place, RankedTest, Ranking, Suspect
from sbfl_fed.wording import IF_CACHED, plural

TITLE = "fedrak: why this statement"
CONTEXT_BEFORE, CONTEXT_AFTER = 5, 3
MAX_STATEMENT_LINES = 20
MAX_CAUSES = 3
MAX_SIGNALS = 12
MAX_TESTS = 10
MAX_MESSAGE_LINES = 3
INDENT = 3


def render(ranking: Ranking, suspect: Suspect, console: Console, *, in_full: bool = False) -> str:
    place, tests = suspect.place, [ranking.tests[test] for test in ranking.tests_of(suspect.column)]
    indent = len(str(suspect.rank)) + 2
    leads = [lead for lead in ranking.leads if lead.place[:2] == place[:2]]
    return console.render(
        [
            console.rule(TITLE),
            heading(suspect, console.location(place), place.function, indent, console),
            *_context(ranking, place, console),
            *_standing(ranking, suspect, console),
            *_signals(ranking.suspects.contributions(suspect), console, in_full),
            *_tests(tests, console, in_full),
            *footer(ranking._replace(leads=leads), console),
        ]
    )


def render_unranked(
    ranking: Ranking, place: Place, passing: Sequence[RankedTest], console: Console, *, in_full: bool = False
) -> str:
    """For a line that no failing test ran."""
    return console.render(
        [
            console.rule(TITLE),
            [(console.location(place), "bold cyan")],
            *_context(ranking, place, console),
            *console.wrap(f"No failing test ran this line, so it is not a suspect. {IF_CACHED * bool(passing)}"),
            [],
            *_tests(passing, console, in_full),
            *footer(ranking._replace(leads=()), console),
        ]
    )


def _context(ranking: Ranking, place: Place, console: Console) -> Iterator[Line]:
    source = ranking.source_lines(place.file)
    first = max(place.line - CONTEXT_BEFORE, min(place.function_line, place.line))
    end = min(place.end_line, place.line + MAX_STATEMENT_LINES)
    filled = [line for line in range(end, min(end + CONTEXT_AFTER, len(source)) + 1) if source[line - 1].strip()]
    last = max(filled, default=end)
    yield from excerpt(source, place, range(first, last + 1), INDENT, len(str(last)), console)
    yield []


def _standing(ranking: Ranking, suspect: Suspect, console: Console) -> Iterator[Line]:
    ties = ranking.suspects.tie_size(suspect) - 1
    tied = f", tied with {plural(ties, 'other')}" if ties else ""
    yield [(f"Rank {suspect.rank:,} of {len(ranking.suspects):,}{tied}", "bold")]
    yield from bullets([coverage_phrase(suspect, ranking.tally), *suspect.reasons], INDENT, console)
    groups = ranking.groups if len(ranking.groups) > 1 else ()
    found = (group.suspects.find(suspect.place.file, suspect.place.line) for group in groups)
    better = sorted((each.rank, number) for number, each in enumerate(found) if each and each.rank < suspect.rank)
    for rank, number in better[:MAX_CAUSES]:
        cause = f"cause {number + 1} of {len(groups)} ({groups[number].tests[0].id})"
        yield from bullets([f"rank {rank:,} for {cause}"], INDENT, console)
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
        filled = bar(_strength(each) / scale).ljust(BAR_CELLS + 1)
        lead_in = [(f"{factor:>8} ", "bold"), (filled, "red" if each.factor > 1 else "blue")]
        yield from console.hang(lead_in, each.text or each.signal)
    yield []


def _strength(contribution: Contribution) -> float:
    return abs(math.log(contribution.factor)) if contribution.factor > 0 else 0.0


def _tests(tests: Sequence[RankedTest], console: Console, in_full: bool) -> Iterator[Line]:
    failing, passing = [test for test in tests if test.failed], [test for test in tests if not test.failed]
    for kind, style, listed in (("failing", "bold red", failing), ("passing", "bold green", passing)):
        if not listed:
            continue
        yield [(f"{plural(len(listed), f'{kind} test')} ran it", style)]
        shown = listed if in_full else listed[:MAX_TESTS]
        for test in shown:
            yield [(" " * INDENT + test.id, "")]
            for text in [text for text in test.message.splitlines() if text.strip()][:MAX_MESSAGE_LINES]:
                yield [(" " * 2 * INDENT + clip(text, console.width - 2 * INDENT), "dim")]
        if len(listed) > len(shown):
            yield from console.wrap(f"… and {len(listed) - len(shown):,} more; --all lists them", INDENT, "dim")
        yield []
    if command := rerun_command(failing or passing, console.path):
        which = ("failing " if failing else "") + "tests"
        yield [(f"To rerun the {'first ' * (len(failing or passing) > MAX_TESTS)}{which}", "bold")]
        yield from [[(" " * INDENT + command, "cyan")], []]
