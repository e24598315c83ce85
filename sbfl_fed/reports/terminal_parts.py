"""The pieces of which the terminal report and `fedrak explain` are made."""

from collections.abc import Iterator, Mapping, Sequence

from sbfl_fed.reports import phrases
from sbfl_fed.reports.console import Console, Line, cells, clip
from sbfl_fed.reports.excerpts import Row, number_width
from sbfl_fed.reports.shortlists import Entry
from sbfl_fed.reports.viewpoint import Viewpoint
from sbfl_fed.results import Lead, Place, Proposal, Ranking, Value
from sbfl_fed.wording import printable

INDENT = 3
BAR_CELLS = 8
MAX_VALUES = 8
MAX_MODEL_LINES = 20
MAX_MODEL_CHARACTERS = 2000
SIGN_STYLES = {"+": "green", "-": "red"}


def heading(entry: Entry, where: str, function: str, indent: int, console: Console) -> Line:
    """A suspect's rank, place and figure. `where` is never cut, so that it stays clickable."""
    rank = f"{entry.rank}{'=' if entry.tied else ''}".ljust(indent)
    name = [(rank, "bold"), (printable(where), "bold cyan")]
    number = phrases.figure(entry.score, entry.probability)
    return with_figure(name, f"  in {function}" if function else "", number, entry.probability, console)


def with_figure(name: Line, remark: str, number: str, chance: float | None, console: Console) -> Line:
    """`name`, as much of `remark` as fits, and at the right edge a number, with a bar if it is a chance."""
    number = number.rjust(3)
    bar_width = 0 if chance is None else BAR_CELLS + 1
    room = console.width - sum(cells(text) for text, _ in name) - len(number) - 1 - bar_width
    remark = clip(remark, room) if room > 8 else ""
    gap = " " * max(room - cells(remark) + 1, 1)
    filled = f" {bar(chance)}" if chance is not None and room >= 0 else ""
    return [*name, (remark + gap, ""), (number, "bold"), (filled, "red")]


def bar(share: float) -> str:
    whole, eighths = divmod(max(round(share * BAR_CELLS * 8), 1), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def bullets(texts: Sequence[str], indent: int, console: Console) -> Iterator[Line]:
    for text in texts:
        yield from console.hang([(" " * indent + "· ", "dim")], text)


def source(
    rows: Sequence[Row], indent: int, console: Console, digits: int = 0, chances: Mapping[Place, str] | None = None
) -> Iterator[Line]:
    """An excerpt, in which `-` and `+` take the place of the margin's rule. `chances` stand beside their lines."""
    digits = max(digits, number_width(rows))
    for row in rows:
        sign_style = SIGN_STYLES.get(row.sign, "")
        margin = [
            (" " * indent + ("❯" if row.is_marked else " "), "bold red"),
            (f" {row.line or '':>{digits}} ", "dim"),
            ("│ " if row.sign == " " else f"{row.sign} ", sign_style or "dim"),
        ]
        style = f"bold {sign_style}".strip() if row.place else sign_style or "dim"
        room = console.width - indent - digits - 5
        chance = chances.get(row.place, "") if chances and row.place and row.is_marked else ""
        # The chance lines up with the heading's, and gives way to long code.
        gap = room - BAR_CELLS - 1 - cells(printable(row.text[: room + 1])) - len(chance)
        beside = " " * gap + chance if chance and gap > 1 else ""
        yield [*margin, (clip(row.text, room), style), (beside, "dim")]


def values(title: str, listed: Sequence[Value], viewpoint: Viewpoint, console: Console) -> Iterator[Line]:
    """What expressions held, each place named once."""
    if not listed:
        return
    yield from console.wrap(f"{title}:", INDENT, "bold")
    shown = listed[:MAX_VALUES]
    places = [printable(viewpoint.location(value.place)) for value in shown]
    indent = INDENT + 2
    width = max(map(cells, places)) + 2
    # Beside a long path there is no room for a value, so the path gets a line of its own.
    is_stacked = indent + width > console.width // 2
    width = 2 if is_stacked else width
    for previous, place, value in zip(["", *places], places, shown, strict=False):
        label = "" if place == previous else place
        if is_stacked and label:
            yield [(" " * indent + label, "cyan")]
        lead_in = [(" " * indent + ("" if is_stacked else label).ljust(width), "cyan")]
        yield from _value(value, lead_in, console)
    if len(listed) > len(shown):
        yield from console.wrap(f"… and {len(listed) - len(shown):,} more in the HTML and JSON reports", indent, "dim")


def _value(value: Value, lead_in: Line, console: Console) -> Iterator[Line]:
    indent = sum(cells(text) for text, _ in lead_in)
    room = console.width - indent
    name = clip(value.expression, room // 2) + " = "
    failing = clip(value.failing, room - cells(name))
    line = [*lead_in, (name, ""), (failing, "bold red")]
    if value.passing is None:
        yield line
    elif cells(printable(f"{name}{failing}   passing: {value.passing}")) <= room:
        yield [*line, ("   passing: ", "dim"), (value.passing, "green")]
    else:
        yield line
        yield [(" " * indent + "  passing: ", "dim"), (clip(value.passing, room - 11), "green")]


def proposal(answer: Proposal, viewpoint: Viewpoint, console: Console) -> Iterator[Line]:
    """A model's answer. Its own words stand behind a rule, so that they cannot pass for the report's."""
    yield from console.wrap(phrases.proposal_title(answer), INDENT, "bold green" if answer.verified else "bold yellow")
    rule = [(" " * INDENT + "│ ", "dim")]
    room = console.width - INDENT - 2
    words = " ".join(answer.explanation[:MAX_MODEL_CHARACTERS].split())
    explanation = [text for _, (text, _) in console.wrap(words, INDENT + 2)]
    for text in phrases.first_lines(explanation, MAX_MODEL_LINES):
        yield [*rule, (clip(text, room), "")]
    for text in phrases.first_lines(phrases.patch_lines(answer.patch), MAX_MODEL_LINES) if answer.patch else ():
        style = "dim" if text.startswith(("---", "+++")) else SIGN_STYLES.get(text[:1], "dim")
        yield [*rule, (clip(text, room), style)]
    yield from console.wrap(answer.check, INDENT)
    yield from command("Read it first. To apply it:", viewpoint.apply_command(answer.patch_file), console, INDENT)


def lead(found: Lead, viewpoint: Viewpoint, console: Console) -> Iterator[Line]:
    yield [(f"{' ' * INDENT}{phrases.LEAD_TITLE}: ", "bold green"), (viewpoint.location(found.place), "bold cyan")]
    for text in phrases.lead_diff(found):
        yield [(clip(" " * (INDENT + 2) + text, console.width), SIGN_STYLES[text[0]])]
    yield from console.wrap(phrases.lead_evidence(found), INDENT)


def command(purpose: str, text: str, console: Console, indent: int = 0) -> Iterator[Line]:
    """A command, if there is one. It is never wrapped, so that it can be copied."""
    if not text:
        return
    if indent and indent + len(purpose) + 1 + cells(text) > console.width:
        yield from console.wrap(purpose, indent, "dim")
        yield [(" " * (indent + 2), ""), (text, "cyan")]
    else:
        yield [(f"{' ' * indent}{purpose} ", "dim"), (text, "cyan")]


def footer(ranking: Ranking, console: Console) -> Iterator[Line]:
    for note in ranking.notes:
        yield from console.wrap(note, style="yellow")
    yield from console.wrap(phrases.tally_phrase(ranking.tally, ranking.formula), style="dim")
