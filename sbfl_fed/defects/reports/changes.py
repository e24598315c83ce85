"""The review of a change: in the terminal, and as Markdown, GitHub annotations, JSON, CSV or HTML."""

import json
import textwrap
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from rich.console import Console
from rich.text import Text

from sbfl_fed.defects.reports.output import as_csv, plain, print_notes, risk_text
from sbfl_fed.defects.results import ChangedFunction, Review
from sbfl_fed.reports.annotations import MAX_PER_LEVEL, workflow_command
from sbfl_fed.reports.markdown import code_span, inert_prose
from sbfl_fed.reports.templates import fill_template
from sbfl_fed.wording import first_few, plural, printable, shorten

FIXES_SHOWN = 3
MARKDOWN_ROWS = 20  # which fit in a comment on GitHub
HTML_ROWS = 500


def reasons_for(function: ChangedFunction) -> list[str]:
    """Sentences for a reviewer, those that ask for something first."""
    reasons = []
    if lines := function.untested_lines:
        reasons.append(f"No test in the last run ran changed {'line' if len(lines) == 1 else 'lines'} {ranges(lines)}.")
    reasons += [
        f"{printable(path)} usually changes with it ({together} of the last {of} commits), and did not."
        for path, together, of in function.companions
    ]
    if fixes := function.fixes:
        times = "once" if len(fixes) == 1 else f"{len(fixes):,} times"
        commits = first_few([fix.commit[:8] for fix in fixes], FIXES_SHOWN)
        reasons.append(f'Fixed {times} before ({commits}), last on {fixes[0].day}: "{shorten(fixes[0].subject, 72)}".')
    before = function.complexity_before
    if before is None:
        return [*reasons, f"New, with {plural(function.added, 'line')} and a complexity of {function.complexity}."]
    if function.complexity > before:
        reasons.append(f"Complexity grew from {before} to {function.complexity}.")
    if function.added or function.removed:
        return [*reasons, f"{plural(function.added, 'line')} added, {function.removed:,} removed."]
    return [*reasons, "Lines were moved or indented."]


def ranges(lines: Sequence[int]) -> str:
    """Such as "3–5, 9"."""
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
    return first_few([str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs], 6)


def shown_risks(review: Review) -> list[str]:
    mean = fmean([function.risk for function in review.functions] or [1])
    return [risk_text(function.risk, mean, is_probability=review.is_probability) for function in review.functions]


def headline(review: Review) -> str:
    since = printable(review.since)
    if not review.functions:
        return f"No function has been added or edited since {since}. Tests, comments and moves do not count."
    files = len({function.file for function in review.functions})
    return f"{plural(len(review.functions), 'function')} in {plural(files, 'file')} changed since {since}."


def explanations(review: Review) -> list[str]:
    """What the figures mean, and what to know about them."""
    if not review.functions:
        return []
    if review.is_probability:
        expected = sum(function.risk for function in review.functions)
        sentences = [
            "Risk is the chance that a fix alters the function's new lines within a year. "
            f"The risks add up to {expected:.2f} such fixes."
        ]
    else:
        sentences = ["Risk is relative: 2× is twice as likely to need a fix as this change's average function."]
    if review.per_line:
        sentences.append("Ordered by risk for each line to read.")
    return [*sentences, *review.notes]


def print_review(review: Review, top: int) -> None:
    console = Console()
    console.print(plain(headline(review), "bold"), soft_wrap=True)
    for rank, (function, risk) in enumerate(zip(review.functions[:top], shown_risks(review), strict=False), 1):
        place = plain(f"{function.file}:{function.line}", "bold")
        console.print(
            Text.assemble(f"\n{rank:<3}", (risk, "red"), "  ", place, "  ", plain(function.function)), soft_wrap=True
        )
        for reason in reasons_for(function):
            lines = textwrap.wrap(reason, max(console.width - 5, 20), break_long_words=False, break_on_hyphens=False)
            console.print(Text("   " + "\n     ".join(lines)), soft_wrap=True)
    if review.functions:
        console.print()
    if 0 < top < len(review.functions):
        print_notes([f"{len(review.functions) - top:,} more are not shown; --top sets how many are."])
    print_notes(explanations(review))


def review_markdown(review: Review) -> str:
    blocks = ["### Risk of this change", inert_prose(headline(review))]
    for rank, (function, risk) in enumerate(
        zip(review.functions[:MARKDOWN_ROWS], shown_risks(review), strict=False), 1
    ):
        title = f"{rank}. **{risk}** {code_span(function.function)} at {code_span(f'{function.file}:{function.line}')}"
        blocks.append("\n".join([title, *(f"    - {inert_prose(reason)}" for reason in reasons_for(function))]))
    if left_out := len(review.functions[MARKDOWN_ROWS:]):
        blocks.append(f"The HTML and JSON reports have {left_out:,} more.")
    return "\n\n".join([*blocks, *map(inert_prose, explanations(review))]) + "\n"


def review_annotations(review: Review) -> str:
    """Notices, since a risk is no finding. Each stands at a changed line, where a pull request shows it."""
    commands = []
    for function, risk in zip(review.functions[:MAX_PER_LEVEL], shown_risks(review), strict=False):
        meaning = "chance of a later fix" if review.is_probability else "this change's average risk"
        title = f"fedrak: {printable(function.function)}, {risk} {meaning}"
        properties = {"file": printable(function.file), "line": str(function.line), "title": title}
        commands.append(workflow_command("notice", properties, reasons_for(function)))
    return "".join(commands)


def review_json(review: Review) -> str:
    functions = [
        {
            "rank": rank,
            **function._asdict(),
            "fixes": [fix._asdict() for fix in function.fixes],
            "companions": [companion._asdict() for companion in function.companions],
            "reasons": reasons_for(function),
        }
        for rank, function in enumerate(review.functions, 1)
    ]
    document = {
        "format": 1,
        "since": review.since,
        "base": review.base,
        "is_probability": review.is_probability,
        "total_risk": sum(function.risk for function in review.functions),
        "weights": review.weights,
        "notes": review.notes,
        "functions": functions,
    }
    return json.dumps(document) + "\n"


def review_csv(review: Review) -> str:
    rows = (
        (rank, each.file, each.function, each.line, each.risk, each.added, each.removed, " ".join(reasons_for(each)))
        for rank, each in enumerate(review.functions, 1)
    )
    return as_csv(("rank", "file", "function", "line", "risk", "added", "removed", "reasons"), rows)


def review_html(review: Review) -> str:
    highest = max((function.risk for function in review.functions), default=1)
    rows = [
        {
            "name": function.function,
            "place": f"{function.file}:{function.line}",
            "risk": risk,
            "share": function.risk / highest,
            "flagged": False,
            "reasons": reasons_for(function),
            "fixes": function.fixes,
        }
        for function, risk in zip(review.functions[:HTML_ROWS], shown_risks(review), strict=False)
    ]
    return fill_template(
        __package__,
        "risk.html",
        title=f"Risk of the change since {review.since}",
        headline=headline(review),
        explanations=[*explanations(review), f"Predicted with {review.weights}."],
        rows=rows,
        omitted=len(review.functions[HTML_ROWS:]),
    )


FORMATS = {
    "markdown": review_markdown,
    "github": review_annotations,
    "json": review_json,
    "html": review_html,
    "csv": review_csv,
}
