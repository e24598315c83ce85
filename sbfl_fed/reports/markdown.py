"""Markdown for a pull request comment, a job summary or a coding agent."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent

from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.phrases import (
    GREEN,
    LEAD_TITLE,
    coverage_phrase,
    figure,
    lead_diff,
    lead_evidence,
    rerun_command,
    standing,
    tally_phrase,
)
from sbfl_fed.reports.shortlists import Shortlist, shortlists, unlisted_failures
from sbfl_fed.results import Place, RankedTest, Ranking, Suspect
from sbfl_fed.wording import plural, shorten

MAX_CHARACTERS = 60_000  # a GitHub comment holds 65,536
MAX_ROWS = 100
DETAILED = 3
MAX_FAILURES = 3
MAX_BLOCK_LINES = 12
MAX_LINE = 200
CONTEXT_BEFORE, CONTEXT_AFTER = 4, 2
# Words that Markdown or GitHub would act on: emphasis, links, HTML, maths, mentions, references and emoji.
ACTIVE_WORD = re.compile(r"[\\`*_\[\]<>&~|@#$]|://|www\.|:\S+:|GH-\d", re.IGNORECASE)
QUOTED_OR_WORD = re.compile(r"(?<!\S)`([^`]+)`([,.;:]?)(?!\S)|(\S+?)([,.;:]?)(?!\S)")


def render(ranking: Ranking, options: Options) -> str:
    blocks, size = [], 0
    for block in _blocks(ranking, min(options.top, MAX_ROWS)):
        size += len(block) + 2
        if size > MAX_CHARACTERS:
            blocks.append("The rest does not fit in a comment. The HTML and JSON reports hold everything.")
            break
        blocks.append(block)
    return "\n\n".join([*blocks, f"_{tally_phrase(ranking.tally, ranking.formula)}_"]) + "\n"


def _blocks(ranking: Ranking, top: int) -> Iterator[str]:
    if not ranking.tally.failed:
        yield from ("## fedrak", GREEN)
        return
    yield "## fedrak: where to look"
    yield from (f"> **Note:** {_prose(note)}" for note in ranking.notes)
    for lead in ranking.leads:
        yield f"**{LEAD_TITLE}:** {_where(lead.place)}. {lead_evidence(lead)}"
        yield _fenced(_first_lines(lead_diff(lead)), "diff")
    for shortlist in shortlists(ranking, top):
        yield f"### {shortlist.title}" if shortlist.title else f"### {plural(len(shortlist.tests), 'failing test')}"
        yield from _failures(shortlist.tests)
        if shortlist.suspects:
            yield from [] if shortlist.title else ["### Suspects"]
            yield from _suspects(ranking, shortlist)
        if command := rerun_command(shortlist.tests[:MAX_FAILURES]):
            yield from ("To run the failing tests above:", _fenced([command], "sh"))
    if hidden := unlisted_failures(ranking):
        yield f"Not shown: {plural(hidden, 'more failing test')}. See `fedrak rank --test ID`."


def _failures(tests: Sequence[RankedTest]) -> Iterator[str]:
    for test in tests[:MAX_FAILURES]:
        yield _code(test.id)
        if test.message.strip():
            yield _fenced(_first_lines(test.message.strip().split("\n")), "text")
    if len(tests) > MAX_FAILURES:
        yield f"… and {plural(len(tests) - MAX_FAILURES, 'more failing test')}."


def _suspects(ranking: Ranking, shortlist: Shortlist) -> Iterator[str]:
    measure = "Score" if shortlist.suspects[0].probability is None else "Chance"
    header = [f"| Rank | Where | Statement | {measure} | Failing | Passing |", "|--:|---|---|--:|--:|--:|"]
    yield "\n".join([*header, *(_row(ranking, suspect) for suspect in shortlist.suspects)])
    if shortlist.hidden_ties:
        yield f"… and {plural(shortlist.hidden_ties, 'more statement')} tied at rank {shortlist.suspects[-1].rank}."
    for suspect in shortlist.suspects[:DETAILED]:
        yield f"#### {_where(suspect.place)}"
        if excerpt := _excerpt(ranking.source_lines(suspect.place.file), suspect.place):
            yield _fenced(excerpt, "python" if suspect.place.file.endswith(".py") else "text")
        lead_in = f"{standing(suspect)}: {coverage_phrase(suspect, shortlist.tally)}".replace("<", "&lt;")
        yield "\n".join(f"- {reason}" for reason in [lead_in, *map(_prose, suspect.reasons)])


def _row(ranking: Ranking, suspect: Suspect) -> str:
    place = suspect.place
    statement = " ".join(text.strip() for text in ranking.source_lines(place.file)[place.line - 1 : place.end_line])
    cells = [
        f"{suspect.rank}{'=' * suspect.tied}",
        _where(place),
        _code(shorten(statement, 60)) if statement else "",
        figure(suspect.score, suspect.probability).replace("<", "&lt;"),
        f"{suspect.failed:,}",
        f"{suspect.passed:,}",
    ]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _where(place: Place) -> str:
    return _code(f"{place.file}:{place.line}") + (f" in {_code(place.function)}" if place.function else "")


def _excerpt(source: Sequence[str], place: Place) -> list[str]:
    first = max(place.line - CONTEXT_BEFORE, min(place.function_line, place.line), 1)
    last = min(place.end_line + CONTEXT_AFTER, first + MAX_BLOCK_LINES - 1)
    texts = dedent("\n".join(text.expandtabs(4) for text in source[first - 1 : last])).rstrip().split("\n")
    return [
        f"{'>' if place.line <= line <= place.end_line else ' '} {line:>{len(str(last))}} | {shorten(text, MAX_LINE)}"
        for line, text in enumerate(texts, first)
        if place.line <= len(source)
    ]


def _first_lines(lines: Sequence[str]) -> list[str]:
    return [shorten(line, MAX_LINE) for line in lines[:MAX_BLOCK_LINES]] + ["…"] * (len(lines) > MAX_BLOCK_LINES)


def _ticks(text: str, least: int) -> str:
    """More backticks than any run in `text`, so that it cannot close what they open."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _fenced(lines: Sequence[str], language: str) -> str:
    text = "\n".join(line.rstrip() for line in lines)
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _code(text: str) -> str:
    text = shorten(text, 2 * MAX_LINE)
    ticks, pad = _ticks(text, 1), " " * ("`" in text or not text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _prose(text: str) -> str:
    """Sentences may quote users' names. Code spans keep those inert, and read better than backslashes."""

    def inert(match: re.Match[str]) -> str:
        quoted, after_quoted, word, after_word = match.groups("")
        return _code(quoted or word) + after_quoted + after_word if quoted or ACTIVE_WORD.search(word) else match[0]

    return QUOTED_OR_WORD.sub(inert, shorten(text, 3 * MAX_LINE))
