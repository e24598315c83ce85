"""The terminal report."""

from collections.abc import Iterator, Sequence

from sbfl_fed.reports.console import Console, Line, cells, clip
from sbfl_fed.reports.phrases import (
    LEAD_TITLE,
    coverage_phrase,
    figure,
    first_line,
    lead_diff,
    lead_evidence,
    plural,
    printable,
    tally_phrase,
)
from sbfl_fed.reports.shortlist import Shortlist, shortlists, unlisted_failures
from sbfl_fed.results import Lead, Place, Ranking, Region, Suspect

TITLE = "fedrak: where to look"
MAX_STATEMENT_LINES = 4
BAR_CELLS = 10


def render(ranking: Ranking, console: Console, top: int, *, hint: bool = True) -> str:
    """`hint` ends with the command that explains the first suspect of the project's last run."""
    if not ranking.suspects:
        return console.render([(f"fedrak: {note}", "yellow")] for note in ranking.notes[:1])
    return console.render(_statements(ranking, console, top, hint))


def render_regions(ranking: Ranking, regions: Sequence[Region], console: Console, top: int) -> str:
    """Functions or files, each with its best statement."""
    shown = regions[:top]
    lines = [console.rule(TITLE)]
    indent, digits = _columns([region.rank for region in shown], [region.best for region in shown])
    calibrated = any(suspect.probability is not None for suspect in ranking.suspects.top(1))
    for region in shown:
        where = console.path(region.file) + (f":{region.line}" if region.function else "")
        chance = region.score if calibrated else None
        lines.append(heading(region, where, region.function, chance, indent, console))
        source = ranking.source_lines(region.file)
        lines += list(_one_line(source, region.best, indent, digits, console)) or console.wrap(
            f"most suspect at line {region.best.line}", indent, "dim"
        )
    if shown and (hidden := sum(region.rank == shown[-1].rank for region in regions[top:])):
        lines += console.wrap(f"… and {hidden:,} more tied at rank {shown[-1].rank}", indent, "dim")
    return console.render([*lines, [], *footer(ranking, console)])


def _statements(ranking: Ranking, console: Console, top: int, hint: bool) -> Iterator[Line]:
    yield console.rule(TITLE)
    lists = shortlists(ranking, top)
    for shortlist in lists:
        yield from _cause(shortlist, console) if shortlist.title and top else ()
        yield from _rows(ranking, shortlist, console) if shortlist.suspects else ()
    if hidden := unlisted_failures(ranking):
        yield from console.wrap(f"Not shown: {plural(hidden, 'more failing test')}. See `fedrak rank --test ID`.")
    yield from footer(ranking, console)
    for best in lists[0].suspects[:1] if hint else ():
        yield [("Why, and which tests: ", "dim"), (f"fedrak explain {console.location(best.place)}", "cyan")]


def footer(ranking: Ranking, console: Console) -> Iterator[Line]:
    for lead in ranking.leads:
        yield from _lead(lead, console)
    for note in ranking.notes:
        yield from console.wrap(note, style="yellow")
    yield from console.wrap(tally_phrase(ranking.tally, ranking.formula), style="dim")


def _cause(shortlist: Shortlist, console: Console) -> Iterator[Line]:
    title, first, others = shortlist.title, shortlist.tests[0], len(shortlist.tests) - 1
    more = f" and {others:,} more" if others else ""
    yield [(f"{title}: ", "bold magenta"), (clip(first.id, console.width - len(title + more) - 2) + more, "magenta")]
    if first.message:
        yield [(clip(first_line(first.message), console.width), "dim")]


def _columns(ranks: Sequence[int], places: Sequence[Place]) -> tuple[int, int]:
    """The widths of the rank and of a line number."""
    return len(str(max(ranks, default=1))) + 2, len(str(max((place.end_line for place in places), default=1)))


def _rows(ranking: Ranking, shortlist: Shortlist, console: Console) -> Iterator[Line]:
    shown = shortlist.suspects
    indent, digits = _columns([suspect.rank for suspect in shown], [suspect.place for suspect in shown])
    for position, suspect in enumerate(shown):
        place, source = suspect.place, ranking.source_lines(suspect.place.file)
        yield heading(suspect, console.location(place), place.function, suspect.probability, indent, console)
        if position == 0 and not suspect.tied:
            before = place.line > 1 and "".join(source[place.line - 2 : place.line - 1]).strip() != ""
            last = min(place.end_line, place.line + MAX_STATEMENT_LINES - 1)
            yield from excerpt(source, place, range(place.line - before, last + 1), indent, digits, console)
            yield from console.wrap(" · ".join([coverage_phrase(suspect, shortlist.tally), *suspect.reasons]), indent)
            yield from [[]] * (len(shown) > 1)
        else:
            yield from _one_line(source, place, indent, digits, console)
            reasons = [f"run by {suspect.failed:,} failing, {suspect.passed:,} passing", *suspect.reasons[:1]]
            yield from console.wrap(" · ".join(reasons), indent, "dim")
    if shortlist.hidden_ties:
        more = plural(shortlist.hidden_ties, "more statement")
        yield from console.wrap(f"… and {more} tied at rank {shown[-1].rank}", indent, "dim")
    yield []


def heading(
    ranked: Suspect | Region, where: str, function: str, chance: float | None, indent: int, console: Console
) -> Line:
    """`where` is never cut, so that it stays clickable."""
    rank, where = f"{ranked.rank}{'=' * ranked.tied}".ljust(indent), printable(where)
    filled, number = "" if chance is None else bar(chance) + " ", figure(ranked.score, chance).rjust(3)
    room = console.width - cells(rank + where + filled + number) - 1
    function = clip(f"  in {function}", room) if room > 8 and function else ""
    gap = " " * max(room - cells(function) + 1, 1)
    return [(rank, "bold"), (where, "bold cyan"), (function + gap, ""), (filled, "red"), (number, "bold")]


def bar(share: float) -> str:
    whole, eighths = divmod(max(round(share * BAR_CELLS * 8), 1), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def excerpt(
    source: Sequence[str], place: Place, lines: range, indent: int, digits: int, console: Console
) -> Iterator[Line]:
    """Some lines around a statement, which is marked."""
    texts = {line: source[line - 1].expandtabs(4) for line in lines if 1 <= line <= len(source)}
    margin = min((len(text) - len(text.lstrip()) for text in texts.values() if text.strip()), default=0)
    for line, text in texts.items():
        style = "bold" if place.line <= line <= place.end_line else "dim"
        yield _source_line("❯" if line == place.line else " ", line, text[margin:], style, indent, digits, console)


def _one_line(source: Sequence[str], place: Place, indent: int, digits: int, console: Console) -> Iterator[Line]:
    if texts := source[place.line - 1 : min(place.end_line, place.line + MAX_STATEMENT_LINES - 1)]:
        yield _source_line(" ", place.line, " ".join(text.strip() for text in texts), "", indent, digits, console)


def _source_line(marker: str, line: int, text: str, style: str, indent: int, digits: int, console: Console) -> Line:
    code = clip(text, console.width - indent - digits - 5)
    return [(" " * indent + marker, "bold red"), (f" {line:>{digits}} │ ", "dim"), (code, style)]


def _lead(lead: Lead, console: Console) -> Iterator[Line]:
    yield [(f"{LEAD_TITLE}: ", "bold green"), (console.location(lead.place), "bold cyan")]
    for text in lead_diff(lead):
        yield [(clip(f"   {text}", console.width), "red" if text[0] == "-" else "green")]
    yield from console.wrap(lead_evidence(lead), 3)
    yield []
