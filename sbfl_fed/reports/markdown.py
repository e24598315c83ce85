"""Markdown for a pull request comment or a job summary."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from sbfl_fed.reports import phrases
from sbfl_fed.reports.excerpts import as_text, edit_excerpt, excerpt
from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.shortlists import Entry, rows_for_each, shortlist
from sbfl_fed.reports.viewpoint import Viewpoint, pytest_ids
from sbfl_fed.results import Group, Place, Proposal, RankedTest, Ranking, Trace, Value
from sbfl_fed.wording import plural, printable, shorten

MAX_CHARACTERS = 60_000  # a GitHub comment holds 65,536
DEFAULT_ROWS, MAX_ROWS = 5, 100
CAUSES_IN_FULL = 6
MAX_CAUSES = 50
DETAILED = 3
MAX_FAILURES = 3
MAX_CHANGES = 20
MAX_EDITS = 4
MAX_VALUES = 12
MAX_BLOCK_LINES = 12
MAX_PATCH_LINES = 60
MAX_LINE = 200
CONTEXT = 2
# Words that Markdown or GitHub would act on: emphasis, links, HTML, maths, mentions, references and emoji.
ACTIVE_WORD = re.compile(r"[\\`*_\[\]<>&~|@#$]|://|www\.|:\S+:|GH-\d", re.IGNORECASE)
QUOTED_OR_WORD = re.compile(r"(?<!\S)`([^`]+)`([,.;:]?)(?!\S)|(\S+?)([,.;:]?)(?!\S)")


def render(ranking: Ranking, options: Options) -> str:
    blocks, size = [], 0
    for block in _blocks(ranking, options):
        size += len(block) + 2
        if size > MAX_CHARACTERS:
            blocks.append("The rest does not fit in a comment. The HTML and JSON reports hold everything.")
            break
        blocks.append(block)
    return "\n\n".join([*blocks, f"_{phrases.tally_phrase(ranking.tally, ranking.formula)}_"]) + "\n"


def _blocks(ranking: Ranking, options: Options) -> Iterator[str]:
    if not ranking.tally.failed:
        yield from ("## fedrak", phrases.GREEN)
        return
    yield f"## {phrases.title(ranking)}"
    yield from (f"> **Note:** {inert_prose(note)}" for note in ranking.notes)
    counted, groups = phrases.totals(ranking), ranking.groups
    rows = rows_for_each(ranking, min(options.top or DEFAULT_ROWS, MAX_ROWS), CAUSES_IN_FULL)
    for number, group in enumerate(groups[:CAUSES_IN_FULL], 1):
        yield f"### {_title(ranking, number, group)}"
        yield from _account(ranking, group)
        yield from _failures(group.tests)
        yield from _suspects(ranking, group, rows, counted.of(group))
        yield from _trace(group.trace) if group.trace else ()
        for lead in phrases.leads_of(ranking, group):
            yield f"**{phrases.LEAD_TITLE}:** {_where(lead.place)}. {phrases.lead_evidence(lead)}"
            yield _fenced(_first_lines(phrases.lead_diff(lead)), "diff")
        yield from _proposal(group.proposal) if group.proposal else ()
        if command := options.viewpoint.rerun_command(group, MAX_FAILURES):
            yield from ("To see it fail:", _fenced([command], "sh"))
    yield from _other_causes(ranking)
    if not ranking.reran and (command := options.viewpoint.why_command()):
        yield f"Next, find the cause by rerunning: {code_span(command)}"


def _title(ranking: Ranking, number: int, group: Group) -> str:
    title = f"Cause {number} of {len(ranking.groups)} · {phrases.size_phrase(group)}"
    return f"{title} · {inert_prose(phrases.verdict(group))}" if phrases.has_news(ranking, group) else title


def _other_causes(ranking: Ranking) -> Iterator[str]:
    others = list(enumerate(ranking.groups, 1))[CAUSES_IN_FULL:]
    if others:
        yield "### Other causes"
        items = [f"- {_title(ranking, number, group)}: {code_span(group.tests[0].id)}" for number, group in others]
        yield "\n".join(items[:MAX_CAUSES])
    if hidden := others[MAX_CAUSES:]:
        tests = plural(sum(len(pytest_ids(group.tests)) for _, group in hidden), "failing test")
        yield f"… and {plural(len(hidden), 'more cause')}, of {tests}."


def _account(ranking: Ranking, group: Group) -> Iterator[str]:
    """What is known of the cause, what changed, and how to undo it."""
    cause = group.cause
    if cause.summary and (phrases.has_news(ranking, group) or not group.suspects):
        yield f"**Cause:** {inert_prose(cause.summary)}"
    if group.changes:
        named = [code_span(phrases.change_phrase(change)) for change in group.changes[:MAX_CHANGES]]
        if len(group.changes) > MAX_CHANGES:
            named.append(f"{len(group.changes) - MAX_CHANGES:,} more")
        yield f"{inert_prose(phrases.changes_title(ranking, group))}: {' · '.join(named)}"
    for hunk in cause.hunks[:MAX_EDITS]:
        yield f"Edited at {code_span(f'{hunk.file}:{hunk.line}')}:"
        yield _fenced([shorten(line, MAX_LINE) for line in as_text(edit_excerpt(ranking, hunk))], "diff")
    if cause.patch:
        yield f"{phrases.if_intended(group)} This patch undoes it, through `git apply` in pytest's root:".strip()
        yield _patch(cause.patch)


def _failures(tests: Sequence[RankedTest]) -> Iterator[str]:
    for test in tests[:MAX_FAILURES]:
        yield code_span(test.id)
        if test.message.strip():
            yield _fenced(_first_lines(test.message.strip().split("\n")), "text")
    if len(tests) > MAX_FAILURES:
        yield f"… and {plural(len(tests) - MAX_FAILURES, 'more failing test')}."


def _suspects(ranking: Ranking, group: Group, rows: int, counted: phrases.Totals) -> Iterator[str]:
    entries, hidden_ties = shortlist(group, "function", rows)
    if not entries:
        return
    measure = "Score" if entries[0].probability is None else "Chance"
    table = [f"| Rank | Where | Likeliest statement | {measure} |", "|--:|---|---|--:|"]
    table += [_row(ranking, entry) for entry in entries]
    if group.elsewhere is not None:
        table.append(f"| | {phrases.ELSEWHERE} | | {_escaped(phrases.percentage(group.elsewhere))} |")
    yield "\n".join(table)
    if hidden_ties:
        yield f"{hidden_ties}."
    if group.weak:
        yield f"> **Note:** {inert_prose(group.weak)}"
    for entry in entries[:DETAILED]:
        best = entry.best
        yield f"#### {_where(best.place)}"
        if source := excerpt(ranking, entry.places, before=CONTEXT):
            language = "python" if best.place.file.endswith(".py") else "text"
            is_edited = any(row.sign in "+-" for row in source)
            yield _fenced([shorten(line, MAX_LINE) for line in as_text(source)], "diff" if is_edited else language)
        coverage = f"Line {best.place.line} is {phrases.coverage_phrase(best, counted)}"
        yield "\n".join(f"- {reason}" for reason in [coverage, *map(inert_prose, best.reasons)])


def _row(ranking: Ranking, entry: Entry) -> str:
    place = entry.best.place
    statement = " ".join(text.strip() for text in ranking.source_lines(place.file)[place.line - 1 : place.end_line])
    cells = [
        f"{entry.rank}{'=' if entry.tied else ''}",
        _where(place),
        code_span(shorten(statement, 60)) if statement else "",
        _escaped(phrases.figure(entry.score, entry.probability)),
    ]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _trace(trace: Trace) -> Iterator[str]:
    titles = phrases.values_title(trace, Viewpoint()), "On the way to the failure"
    for title, values in zip(titles, (trace.values, trace.chain), strict=True):
        if values:
            yield f"{inert_prose(title)}:"
            yield _fenced(_first_lines(list(map(_value, values)), MAX_VALUES), "text")


def _value(value: Value) -> str:
    return f"{value.place.file}:{value.place.line}  {phrases.value_phrase(value)}"


def _proposal(proposal: Proposal) -> Iterator[str]:
    """A model's answer. Its words are fenced, so that they can neither format the page nor pass for the report's."""
    yield f"**{phrases.proposal_title(proposal)}.** {inert_prose(proposal.check)}".strip()
    explanation = textwrap.wrap(shorten(" ".join(proposal.explanation.split()), 10 * MAX_LINE), MAX_LINE // 2)
    yield _fenced(explanation, "text")
    if proposal.patch:
        yield _patch(proposal.patch)


def _patch(patch: str) -> str:
    """A patch that still applies when it is copied, unless it is long or holds control characters."""
    lines = phrases.first_lines(phrases.patch_lines(patch), MAX_PATCH_LINES)
    return _fenced(["\t".join(map(printable, line[: 5 * MAX_LINE].split("\t"))) for line in lines], "diff")


def _where(place: Place) -> str:
    return code_span(f"{place.file}:{place.line}") + (f" in {code_span(place.function)}" if place.function else "")


def _escaped(number: str) -> str:
    return number.replace("<", "&lt;")


def _first_lines(lines: Sequence[str], most: int = MAX_BLOCK_LINES) -> list[str]:
    return [shorten(line, MAX_LINE) for line in phrases.first_lines(lines, most)]


def _ticks(text: str, least: int) -> str:
    """More backticks than any run in `text`, so that it cannot close what they open."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _fenced(lines: Sequence[str], language: str) -> str:
    text = "\n".join(lines)
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def code_span(text: str) -> str:
    """Inline code that `text` cannot break out of."""
    text = shorten(text, 2 * MAX_LINE)
    ticks, pad = _ticks(text, 1), " " * ("`" in text or not text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def inert_prose(text: str) -> str:
    """Put into code spans the words of a sentence that Markdown would act on, such as users' names."""

    def inert(match: re.Match[str]) -> str:
        quoted, after_quoted, word, after_word = match.groups("")
        return code_span(quoted or word) + after_quoted + after_word if quoted or ACTIVE_WORD.search(word) else match[0]

    return QUOTED_OR_WORD.sub(inert, shorten(text, 3 * MAX_LINE))
