"""The terminal report."""

from collections.abc import Iterator, Sequence

from sbfl_fed.reports.console import Console, Line, cells, clip
from sbfl_fed.reports.phrases import LEAD_TITLE, coverage_phrase, figure, lead_diff, lead_evidence, tally_phrase
from sbfl_fed.reports.shortlists import Shortlist, shortlists, unlisted_failures
from sbfl_fed.results import Lead, Place, Ranking, Region, Suspect
from sbfl_fed.wording import first_line, plural, printable

TITLE = "fedrak: where to look"
MAX_STATEMENT_LINES = 4
BAR_CELLS = 8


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
    for region in shown:
        where = console.path(region.file) + (f":{region.line}" if region.function else "")
        lines.append(heading(region, where, region.function, indent, console))
        source = ranking.source_lines(region.file)
        lines += list(_one_line(source, region.best, indent, digits, console)) or console.wrap(
            f"most suspect at line {region.best.line}", indent, "dim"
        )
    if shown and (hidden := sum(region.rank == shown[-1].rank for region in regions[top:])):
        lines += console.wrap(f"… and {hidden:,} more tied at rank {shown[-1].rank}", indent, "dim")
    if shown:
        is_sum = ranking.suspects.top(1)[0].probability is not None
        meaning = "its statements' total share of the suspicion" if is_sum else "its best statement's score"
        lines += [[], *console.wrap(f"Each row's figure is {meaning}.", style="dim")]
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
        yield heading(suspect, console.location(place), place.function, indent, console)
        if position == 0 and not suspect.tied:
            before = place.line > 1 and "".join(source[place.line - 2 : place.line - 1]).strip() != ""
            last = min(place.end_line, place.line + MAX_STATEMENT_LINES - 1)
            yield from excerpt(source, place, range(place.line - before, last + 1), indent, digits, console)
            yield from bullets([coverage_phrase(suspect, shortlist.tally), *suspect.reasons], indent, console)
            yield from [[]] * (len(shown) > 1)
        else:
            yield from _one_line(source, place, indent, digits, console)
            reasons = [f"run by {suspect.failed:,} failing, {suspect.passed:,} passing", *suspect.reasons[:1]]
            yield from console.wrap(" · ".join(reasons), indent, "dim")
    if shortlist.hidden_ties:
        more = plural(shortlist.hidden_ties, "more statement")
        yield from console.wrap(f"… and {more} tied at rank {shown[-1].rank}", indent, "dim")
    yield []


def heading(ranked: Suspect | Region, where: str, function: str, indent: int, console: Console) -> Line:
    """`where` is never cut, so that it stays clickable."""
    chance = ranked.probability if isinstance(ranked, Suspect) else None
    rank, where = f"{ranked.rank}{'=' * ranked.tied}".ljust(indent), printable(where)
    number, filled = figure(ranked.score, chance).rjust(3), "" if chance is None else f" {bar(chance)}"
    room = console.width - cells(rank + where + number) - 1 - bool(filled) * (BAR_CELLS + 1)
    function = clip(f"  in {function}", room) if room > 8 and function else ""
    gap = " " * max(room - cells(function) + 1, 1)
    filled = filled if room >= 0 else ""
    return [(rank, "bold"), (where, "bold cyan"), (function + gap, ""), (number, "bold"), (filled, "red")]


def bullets(texts: Sequence[str], indent: int, console: Console) -> Iterator[Line]:
    for text in texts:
        yield from console.hang([(" " * indent + "· ", "dim")], text)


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
