"""The terminal report."""

from collections.abc import Iterator, Sequence

from sbfl_fed.reports.console import Console, Line, cells, clip
from sbfl_fed.reports.phrases import coverage_phrase, percentage, plural, printable
from sbfl_fed.results import Group, Lead, Place, Ranking, Suspect, Suspects, Tally

MAX_GROUPS = 6
MIN_GROUP_ROWS = 3
MAX_STATEMENT_LINES = 4
BAR_CELLS = 8


def render(ranking: Ranking, console: Console, top: int) -> str:
    if not ranking.suspects:
        return console.render([(f"fedrak: {note}", "yellow")] for note in ranking.notes[:1])
    return console.render(_lines(ranking, console, top))


def _lines(ranking: Ranking, console: Console, top: int) -> Iterator[Line]:
    yield console.rule("fedrak: where to look")
    groups = ranking.groups[:MAX_GROUPS]
    if len(groups) > 1:
        rows = min(top, max(top // len(groups), MIN_GROUP_ROWS))
        for number, group in enumerate(groups, 1):
            yield from _group_heading(group, f"Cause {number} of {len(ranking.groups)}", console)
            yield from _rows(ranking, group.suspects, ranking.tally._replace(failed=len(group.tests)), console, rows)
            yield []
        if hidden := sum(len(group.tests) for group in ranking.groups[MAX_GROUPS:]):
            yield from console.wrap(f"Not shown: {plural(hidden, 'more failing test')}. See `fedrak rank --test ID`.")
    else:
        yield from _rows(ranking, ranking.suspects, ranking.tally, console, top)
        yield []
    for lead in ranking.leads:
        yield from _lead(lead, console)
    yield from footer(ranking, console)


def footer(ranking: Ranking, console: Console) -> Iterator[Line]:
    for note in ranking.notes:
        yield from console.wrap(note, style="yellow")
    tally = ranking.tally
    reused = f" ({tally.reused:,} reused from an earlier run)" if tally.reused else ""
    summary = f"{tally.failed:,} failing, {tally.passed:,} passing{reused} · formula {ranking.formula}"
    yield from console.wrap(f"{summary} · more: fedrak explain FILE:LINE", style="dim")


def _group_heading(group: Group, title: str, console: Console) -> Iterator[Line]:
    first, others = group.tests[0], len(group.tests) - 1
    more = f" and {others:,} more" if others else ""
    yield [(f"{title}: ", "bold magenta"), (clip(first.id, console.width - len(title + more) - 2) + more, "magenta")]
    if first.message:
        yield [(clip(first.message.partition("\n")[0], console.width), "dim")]


def _rows(ranking: Ranking, suspects: Suspects, tally: Tally, console: Console, count: int) -> Iterator[Line]:
    shown = suspects.top(count)
    if not shown:
        return
    indent = len(str(shown[-1].rank)) + 2
    digits = len(str(max(suspect.place.end_line for suspect in shown)))
    for position, suspect in enumerate(shown):
        leading = position == 0 and not suspect.tied
        yield _heading(suspect, indent, console)
        yield from source_excerpt(
            ranking.source_lines(suspect.place.file), suspect.place, leading, indent, digits, console
        )
        if leading:
            yield from console.wrap(" · ".join([coverage_phrase(suspect, tally), *suspect.reasons]), indent)
            yield from [[]] * (len(shown) > 1)
        else:
            reasons = [f"run by {suspect.failed:,} failing, {suspect.passed:,} passing", *suspect.reasons[:1]]
            yield from console.wrap(" · ".join(reasons), indent, "dim")
    last = shown[-1]
    if hidden := suspects.tie_size(last) - sum(suspect.rank == last.rank for suspect in shown):
        yield from console.wrap(f"… and {plural(hidden, 'more statement')} tied at rank {last.rank}", indent, "dim")


def _heading(suspect: Suspect, indent: int, console: Console) -> Line:
    rank = f"{suspect.rank}{'=' if suspect.tied else ''}".ljust(indent)
    where = printable(f"{console.path(suspect.place.file)}:{suspect.place.line}")
    if suspect.probability is None:
        bar, figure = "", f"{suspect.score:.3f}"
    else:
        bar, figure = _bar(suspect.probability) + " ", percentage(suspect.probability).rjust(3)
    room = console.width - cells(rank + where + bar + figure) - 1
    function = clip(f"  in {suspect.place.function}", room) if room > 8 and suspect.place.function else ""
    gap = " " * max(room - cells(function) + 1, 1)
    return [(rank, "bold"), (where, "bold cyan"), (function + gap, ""), (bar, "red"), (figure, "bold")]


def _bar(probability: float) -> str:
    whole, eighths = divmod(max(round(probability * BAR_CELLS * 8), 1), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def source_excerpt(
    source: Sequence[str], place: Place, with_context: bool, indent: int, digits: int, console: Console
) -> Iterator[Line]:
    """A statement's first line, or its first few lines and the one before."""
    if place.line > len(source):
        return
    first, last = place.line, min(place.end_line, place.line + MAX_STATEMENT_LINES - 1, len(source))
    if not with_context:
        texts = {first: " ".join(text.strip() for text in source[first - 1 : last])}
    else:
        first -= first > 1 and bool(source[first - 2].strip())
        texts = {line: source[line - 1].expandtabs(4) for line in range(first, last + 1)}
    margin = min((len(text) - len(text.lstrip()) for text in texts.values() if text.strip()), default=0)
    for line, text in texts.items():
        marker = "❯" if with_context and line == place.line else " "
        style = "dim" if line < place.line else "bold" if with_context else ""
        code = clip(text[margin:], console.width - indent - digits - 5)
        yield [(" " * indent + marker, "bold red"), (f" {line:>{digits}} │ ", "dim"), (code, style)]


def _lead(lead: Lead, console: Console) -> Iterator[Line]:
    yield [("A lead, not a fix: ", "bold green"), (f"{console.path(lead.place.file)}:{lead.place.line}", "bold cyan")]
    for sign, code, style in (("-", lead.before, "red"), ("+", lead.after, "green")):
        yield from ([(clip(f"   {sign} {text}", console.width), style)] for text in code.splitlines())
    passing = plural(len(lead.still_passing), "passing test")
    rerun = f"With this change, {plural(len(lead.cured), 'failing test')} and the {passing} that run the statement"
    yield from console.wrap(f"{rerun} were rerun, and all passed. No other test was rerun.", 3)
    yield []
