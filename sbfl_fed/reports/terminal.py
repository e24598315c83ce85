"""The terminal report: each cause, with what changed, what reruns proved, and where to look."""

from collections.abc import Iterator, Sequence

from sbfl_fed.reports import phrases
from sbfl_fed.reports import terminal_parts as parts
from sbfl_fed.reports.console import Console, Line, cells, clip
from sbfl_fed.reports.excerpts import Row, edit_excerpt, excerpt, number_width
from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.shortlists import Entry, Shortlist, rows_for_each, shortlist
from sbfl_fed.reports.terminal_parts import INDENT
from sbfl_fed.reports.viewpoint import pytest_ids
from sbfl_fed.results import Group, Ranking
from sbfl_fed.runtime import no_garbage_collection
from sbfl_fed.wording import first_few, first_line, plural

# Without `--top`, the rows of each cause, by the number of causes. They keep the report to about one screen.
DEFAULT_ROWS = {1: 5, 2: 3, 3: 2}
CAUSES_IN_FULL = 3
CAUSES_IN_FULL_AFTER_RERUNS = 4
CAUSES_IN_FULL_WITH_TOP = 6
MAX_CAUSES = 15
DETAILED_ROWS = 3
MIN_DETAILED_CHANCE = 0.05  # a less likely suspect gets one line of source
MIN_LISTED_CHANCE = 0.01  # without `--top`, a less likely one is left out
CONTEXT = 1
MAX_REASONS = 2
MAX_CHANGES = 8
MAX_EDITS = 4
MAX_SUBTESTS = 5


@no_garbage_collection()
def render(ranking: Ranking, options: Options, console: Console) -> str:
    return console.render(_Report(ranking, options, console).lines()) if ranking.tally.failed else ""


def _count_likely(entries: Sequence[Entry], least: float) -> int:
    """How many entries have at least this chance. All do, where there are no chances."""
    return sum(entry.probability is None or entry.probability >= least for entry in entries)


class _Report:
    def __init__(self, ranking: Ranking, options: Options, console: Console) -> None:
        self._ranking, self._console = ranking, console
        self._viewpoint, self._by = options.viewpoint, options.by
        self._totals = phrases.totals(ranking)
        self._is_alone = len(ranking.groups) == 1
        self._fits_screen = options.top is None
        if options.top is None:
            self._in_full = CAUSES_IN_FULL_AFTER_RERUNS if ranking.reran else CAUSES_IN_FULL
            unproved = sum(not group.cause.verified for group in ranking.groups)
            self._rows = DEFAULT_ROWS[min(max(unproved, 1), len(DEFAULT_ROWS))]
        else:
            self._in_full = CAUSES_IN_FULL_WITH_TOP
            self._rows = rows_for_each(ranking, options.top, self._in_full)

    def lines(self) -> Iterator[Line]:
        ranking, console, groups = self._ranking, self._console, self._ranking.groups
        title = phrases.title(ranking)
        with_counts = f"{title} · {plural(ranking.tally.failed, 'failing test')}, {plural(len(groups), 'cause')}"
        yield console.rule(with_counts if len(with_counts) + 4 <= console.width else title)
        shortlists = [self._shortlist(group) for group in groups[: self._in_full]]
        for number, (group, suspects) in enumerate(zip(groups, shortlists, strict=False), 1):
            yield from self._cause(number, group, suspects)
        yield from self._other_causes()
        yield from parts.footer(ranking, console)
        if best := next((each.entries[0].best for each in shortlists if each.entries), None):
            yield from parts.command("Why, and which tests:", self._viewpoint.explain_command(best.place), console)
        if not ranking.reran:
            yield from parts.command("Next, find the cause by rerunning:", self._viewpoint.why_command(), console)

    def _shortlist(self, group: Group) -> Shortlist:
        suspects = shortlist(group, self._by, self._rows)
        likely = max(_count_likely(suspects.entries, MIN_LISTED_CHANCE), 1)
        return Shortlist(suspects.entries[:likely]) if self._fits_screen and suspects.entries[likely:] else suspects

    def _cause(self, number: int, group: Group, suspects: Shortlist) -> Iterator[Line]:
        """One cause, as paragraphs with a blank line after each."""
        has_heading = self._ranking.reran or not self._is_alone
        indent = INDENT if has_heading else 0
        opening = list(self._heading(number, group)) if has_heading else []
        # Otherwise pytest has just named the tests, and they all share this cause.
        if has_heading or not suspects.entries or any(test.parent for test in group.tests):
            opening += self._failure(group, indent)
        opening += [*self._account(group, indent), *self._edits(group, suspects)]
        listed = list(self._suspects(group, suspects))
        # Without reruns, several causes have to share one screen.
        paragraphs = [opening, listed] if self._is_alone or self._ranking.reran else [opening + listed]
        paragraphs.append(list(self._trace(group)))
        leads = phrases.leads_of(self._ranking, group)
        paragraphs += [list(parts.lead(lead, self._viewpoint, self._console)) for lead in leads]
        if group.proposal:
            paragraphs.append(list(parts.proposal(group.proposal, self._viewpoint, self._console)))
        if self._ranking.reran:
            paragraphs.append(list(self._commands(group)))
        for paragraph in filter(None, paragraphs):
            yield from paragraph
            yield []

    def _heading(self, number: int, group: Group) -> Iterator[Line]:
        lead_in = f"Cause {number} · {phrases.size_phrase(group)}"
        if not phrases.has_news(self._ranking, group):
            yield [(lead_in, "bold magenta")]
            return
        verdict = phrases.verdict(group, self._viewpoint.path)
        style = "bold green" if group.cause.verified else "bold"
        if cells(f"{lead_in} · {verdict}") <= self._console.width:
            yield [(f"{lead_in} · ", "bold magenta"), (verdict, style)]
        else:
            yield [(lead_in, "bold magenta")]
            yield from self._console.wrap(verdict, INDENT, style)

    def _failure(self, group: Group, indent: int) -> Iterator[Line]:
        """The first failing test, its failing subtests, and its message."""
        first, *others = pytest_ids(group.tests)
        room = self._console.width - indent
        more = f" and {len(others):,} more" if others else ""
        yield [(" " * indent + clip(self._viewpoint.test_id(first), room - len(more)) + more, "magenta")]
        if subtests := phrases.failing_subtests(group, first):
            named = first_few([clip(name, room) for name in subtests], MAX_SUBTESTS)
            yield from self._console.wrap(f"failing subtests: {named}", indent, "magenta")
        if message := first_line(group.tests[0].message):
            yield [(" " * indent + clip(message, room), "dim")]

    def _account(self, group: Group, indent: int) -> Iterator[Line]:
        """What is known of the cause, and what changed. Once the cause is proved, other changes do not matter."""
        console, cause, changes = self._console, group.cause, group.changes
        if (phrases.has_news(self._ranking, group) or not group.suspects) and not self._repeats(group):
            yield from console.wrap(self._summary(group), indent)
        if changes and not cause.verified:
            named = [phrases.change_phrase(change, self._viewpoint.path) for change in changes[:MAX_CHANGES]]
            if len(changes) > MAX_CHANGES:
                named.append(f"{len(changes) - MAX_CHANGES:,} more")
            yield from console.wrap(f"{phrases.changes_title(self._ranking, group)}:", indent, "dim")
            yield from console.flow(named, indent + 2, "yellow")

    def _repeats(self, group: Group) -> bool:
        """Whether a summary would only repeat the heading and the changes, or the edit that the suspects show."""
        if self._ranking.reran or not group.changes:
            return False
        return group.cause.kind == "edit" or (not self._is_alone and group.cause.kind != "unknown")

    def _summary(self, group: Group) -> str:
        """The cause's own sentences, which name files from pytest's root, with the reader's paths instead."""
        cause = group.cause
        files = {*cause.files, *(test.partition("::")[0] for test in [*cause.after, group.tests[0].id])}
        files.update(change.name for change in group.changes[:MAX_CHANGES] if change.kind in phrases.FILE_KINDS)
        return self._viewpoint.placed(cause.summary, files - {""})

    def _edits(self, group: Group, suspects: Shortlist) -> Iterator[Line]:
        """The edits that the cause names, unless the suspects below show them."""
        hunks = group.cause.hunks
        if group.cause.kind == "edit" and suspects.entries:
            return
        excerpts = [edit_excerpt(self._ranking, hunk) for hunk in hunks[:MAX_EDITS]]
        digits = max(map(number_width, excerpts), default=0)
        for hunk, rows in zip(hunks, excerpts, strict=False):
            if len(hunks) > 1 or not self._ranking.reran:
                yield [(f"{' ' * INDENT}{self._viewpoint.path(hunk.file)}:{hunk.line}", "cyan")]
            yield from parts.source(rows, INDENT, self._console, digits)
        if len(hunks) > MAX_EDITS:
            yield from self._console.wrap(f"… and {plural(len(hunks) - MAX_EDITS, 'more edit')}", INDENT, "dim")

    def _suspects(self, group: Group, suspects: Shortlist) -> Iterator[Line]:
        entries, console = suspects.entries, self._console
        if not entries:
            return
        indent = max(len(str(entries[-1].rank)) + 2, INDENT)
        # The likelier answer goes first, and if that is no line of code, the code gets little room.
        is_elsewhere = (group.elsewhere or 0) > max(entries[0].probability or 0, 0.5)
        is_short = is_elsewhere or (self._fits_screen and not self._is_alone)
        detailed = _count_likely(entries[: 1 if is_short else DETAILED_ROWS], MIN_DETAILED_CHANCE)
        if not is_elsewhere:
            detailed = max(detailed, 1)
        excerpts = [self._excerpt(entry, position, detailed) for position, entry in enumerate(entries)]
        digits = max(map(number_width, excerpts))
        if is_elsewhere:
            yield self._elsewhere(group)
        for position, (entry, rows) in enumerate(zip(entries, excerpts, strict=True)):
            if 0 < position <= detailed and not is_short:
                yield []
            yield from self._entry(entry, rows, indent, digits)
            if position < detailed:
                yield from console.flow(self._reasons(entry, group, 1 if position else MAX_REASONS), indent, "dim")
        yield from console.wrap(suspects.hidden_ties, indent, "dim")
        if group.elsewhere is not None and not is_elsewhere:
            yield from () if is_short else [[]]
            yield self._elsewhere(group)
        yield from console.wrap(group.weak, style="yellow")

    def _elsewhere(self, group: Group) -> Line:
        chance = group.elsewhere or 0
        return parts.with_figure([(phrases.ELSEWHERE, "bold")], "", phrases.percentage(chance), chance, self._console)

    def _excerpt(self, entry: Entry, position: int, detailed: int) -> list[Row]:
        """The first entries have all their marked lines, and the others one."""
        if position < detailed:
            return excerpt(self._ranking, entry.places, before=CONTEXT if position == 0 else 0)
        return excerpt(self._ranking, entry.places[:1], max_lines=1)

    def _entry(self, entry: Entry, rows: Sequence[Row], indent: int, digits: int) -> Iterator[Line]:
        place, console = entry.best.place, self._console
        if self._by == "file":
            yield parts.heading(entry, self._viewpoint.path(place.file), "", indent, console)
            yield from () if rows else console.wrap(f"most suspect at line {place.line}", indent, "dim")
        else:
            yield parts.heading(entry, self._viewpoint.location(place), place.function, indent, console)
        chances = {}
        if sum(row.is_marked for row in rows) > 1:
            chances = {each.place: phrases.figure(each.score, each.probability) for each in entry.marked}
        yield from parts.source(rows, indent, console, digits, chances if entry.probability is not None else None)

    def _reasons(self, entry: Entry, group: Group, most: int) -> list[str]:
        coverage = phrases.coverage_phrase(entry.best, self._totals.of(group))
        whose = f"line {entry.best.place.line}: " if len(entry.marked) > 1 else ""
        return [whose + coverage, *entry.best.reasons[:most]]

    def _trace(self, group: Group) -> Iterator[Line]:
        trace, viewpoint, console = group.trace, self._viewpoint, self._console
        if trace is None:
            return
        yield from parts.values(phrases.values_title(trace, viewpoint), trace.values, viewpoint, console)
        yield from parts.values("On the way to the failure", trace.chain, viewpoint, console)
        if trace.parting:
            parting = f"The failing and the passing test first part at {viewpoint.location(trace.parting)}."
            yield from console.wrap(parting, INDENT)

    def _commands(self, group: Group) -> Iterator[Line]:
        viewpoint, console = self._viewpoint, self._console
        yield from console.wrap(phrases.if_intended(group), INDENT)
        yield from parts.command("To undo it:", viewpoint.apply_command(group.cause.patch_file), console, INDENT)
        purpose = "To run it again:" if group.cause.kind == "flaky" else "To see it fail:"
        yield from parts.command(purpose, viewpoint.rerun_command(group, most=1), console, INDENT)

    def _other_causes(self) -> Iterator[Line]:
        """The causes for which there is no room, in a few lines each."""
        groups, viewpoint, console = self._ranking.groups, self._viewpoint, self._console
        if len(groups) <= self._in_full:
            return
        for number, group in enumerate(groups[self._in_full : MAX_CAUSES], self._in_full + 1):
            yield from self._heading(number, group)
            line = [(" " * INDENT + clip(viewpoint.test_id(group.tests[0].id), console.width - INDENT), "magenta")]
            for entry in shortlist(group, "function", 1).entries:
                line += [("  at ", "dim"), (viewpoint.location(entry.best.place), "cyan")]
            yield line
            if group.cause.after:
                yield from console.wrap(self._summary(group), INDENT)
            yield from parts.command("To undo it:", viewpoint.apply_command(group.cause.patch_file), console, INDENT)
        if hidden := groups[MAX_CAUSES:]:
            tests = plural(sum(len(pytest_ids(group.tests)) for group in hidden), "failing test")
            yield from console.wrap(f"… and {plural(len(hidden), 'more cause')}, of {tests}.")
        first_hidden = viewpoint.test_id(pytest_ids(groups[self._in_full].tests)[0])
        purpose = f"To see cause {self._in_full + 1} in full:"
        yield from parts.command(purpose, viewpoint.rank_command(f"--test={first_hidden}"), console)
        yield []
