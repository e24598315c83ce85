"""Which edits a failing test could have met, and in which order they are worth undoing."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import cache

from sbfl_fed.experiments.investigation import Case
from sbfl_fed.experiments.undo.edits import WORD, Edit, Edits
from sbfl_fed.runs.changes import changes_reaching
from sbfl_fed.runs.hits import Hits, line_range, lines_in, union
from sbfl_fed.runs.run import Run
from sbfl_fed.source.functions import function_lines
from sbfl_fed.source.statements import split_lines

# Edits are tried tier by tier. Product code goes first: if undoing either would cure, the test is the innocent one.
MET, IN_ENTERED_FUNCTION, IN_ITS_TEST, IN_REACHED_FILE, ELSEWHERE = range(5)
HINT = 4  # an edit that the failure or the test names counts as run by this many times fewer passing tests
NEAR_LINES = 3  # around a gap, since its neighbours may be comments or span several lines


class Suspicion:
    def __init__(self, run: Run, edits: Edits) -> None:
        self._run, self._edits = run, edits
        self._lines = {edit: _lines_that_meet(edit) for edit in edits.all}
        passing = [result for result in run.results if result.outcome == "passed"]
        self._total_passing = len(passing)
        uses: Counter[int] = Counter()
        for result in passing:
            uses.update(result.row)
        self._uses_by_file: defaultdict[str, list[tuple[int, int]]] = defaultdict(
            list
        )  # sets of lines, and their tests
        for number, count in uses.items():
            for name, lines in run.patterns.unpack([number]).items():
                self._uses_by_file[name].append((lines, count))
        self._passing = cache(self._count_passing)
        self.hits = cache(self._hits_of)
        self.met_by = cache(self._met_by)
        self.distances = cache(self._distances_for)

    def _met_by(self, case: Case) -> set[Edit]:
        """The edits whose lines the test ran."""
        hits = self.hits(case)
        return {edit for edit in self._edits.all if hits.get(edit.file.name, 0) & self._lines[edit]}

    def signature(self, case: Case) -> Hashable:
        """Tests with equal signatures probably have the same cause, so one can stand for them all."""
        failures = [result.failure for result in case.results if result.failure]
        ending = frozenset((failure.exception, failure.frames[:1]) for failure in failures)
        return frozenset(edit.scope for edit in self.met_by(case)), ending, case.prelude and case

    def likeliest_first(self, case: Case, edits: Iterable[Edit]) -> list[Edit]:
        distances, chosen = self.distances(case), set(edits)
        return sorted((edit for edit in self._edits.all if edit in chosen), key=distances.__getitem__)

    def named_in(self, message: str) -> list[Edit]:
        """The edits that define something which a failure's message names, apart from local variables."""
        words = _words(message)
        outer = (edit for edit in self._edits.all if not (edit.span and edit.span.function and not edit.span.header_of))
        return [edit for edit in outer if edit.file.kind == "edit" and not edit.names.isdisjoint(words)]

    def _distances_for(self, case: Case) -> dict[Edit, tuple[int, float]]:
        """For each edit, its tier, and about how many passing tests vouch for it."""
        hits, met = self.hits(case), self.met_by(case)
        failures = [result.failure for result in case.results if result.failure]
        frames = {frame for failure in failures for frame in failure.frames}
        in_failure = _words(" ".join(failure.message for failure in failures))
        in_test, in_code = _words(self._test_text(case)), _words(self._text_of(hits))
        reached = set(hits)
        if any(file.kind != "edit" for file in self._edits.files):
            reached.update(change.name for change in changes_reaching(self._run, case.results))

        def distance(edit: Edit) -> tuple[int, float]:
            name, function = edit.file.name, edit.span.function if edit.span else range(0)
            is_named = not function and not edit.names.isdisjoint(in_test | in_failure | in_code)
            is_local = bool(function) and not (edit.span and edit.span.header_of)
            is_in_failure = not is_local and not edit.names.isdisjoint(in_failure)
            if edit.file.kind == "test":
                is_own = name == case.results[0].file and case.results[0].line - 1 in function
                return (IN_ITS_TEST if is_own or name in reached else ELSEWHERE), not (is_own or is_named)
            if edit in met or is_named or (edit.file.kind == "data" and name in reached):
                vouching = self._passing(edit) if edit in met else self._total_passing / 2
                on_traceback = any(file == name and line - 1 in function for file, line in frames)
                hints = on_traceback + 2 * is_in_failure + (is_named and bool(edit.names & in_test))
                return MET, (1 + vouching) / HINT**hints
            if function and hits.get(name, 0) & line_range(function.start + 1, function.stop):
                return IN_ENTERED_FUNCTION, 0
            return (IN_REACHED_FILE if name in reached else ELSEWHERE), bool(function)

        return {edit: distance(edit) for edit in self._edits.all}

    def _hits_of(self, case: Case) -> Hits:
        return union(map(self._run.hits, case.results))

    def _count_passing(self, edit: Edit) -> int:
        """About how many passing tests ran an edit. One that spans two blocks of lines counts some twice."""
        lines = self._lines[edit]
        count = sum(uses for ran, uses in self._uses_by_file[edit.file.name] if ran & lines)
        return min(count, self._total_passing)

    def _test_text(self, case: Case) -> str:
        result = case.results[0]
        lines = split_lines(self._run.test_sources.get(result.file, b""))
        return "\n".join(function_lines(lines, result.line))

    def _text_of(self, hits: Hits) -> str:
        parts = []
        for file, lines in hits.items():
            text = split_lines(self._run.sources.get(file, b""))
            parts += [text[line - 1] for line in lines_in(lines) if line <= len(text)]
        return "\n".join(parts)


def _lines_that_meet(edit: Edit) -> int:
    """The lines of the present file by running one of which a test has met the edit."""
    if (span := edit.span) is None:
        return -1
    if span.header_of and span.function:
        return line_range(span.function.start + 1, span.function.stop)
    if span.lines:
        return line_range(span.lines.start + 1, span.lines.stop)
    if not span.function:
        return 0
    first = max(span.lines.start + 1 - NEAR_LINES, span.function.start + 1)
    return line_range(first, min(span.lines.start + NEAR_LINES, span.function.stop))


def _words(text: str) -> set[bytes]:
    return set(WORD.findall(text.encode(errors="replace")))
