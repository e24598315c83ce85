"""Which other tests might affect one, likeliest first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from sbfl_fed.experiments.investigation import Case
from sbfl_fed.runs.run import Run


class Neighbours:
    def __init__(self, run: Run, case: Case) -> None:
        self._run, self._case = run, case
        order = next((list(tests) for tests in run.order if case.id in tests), [case.id])
        self.earlier = order[: order.index(case.id)]  # in the process that ran it
        earlier = {*self.earlier, case.id}
        runnable = [result for result in run.results if not result.parent and "::" in result.id]
        runnable.sort(key=lambda result: (result.file, result.line))
        self.others = [result.id for result in runnable if result.id not in earlier]
        start = case.results[0].file, case.results[0].line
        self.above = [result.id for result in runnable if result.file == start[0] and result.line < start[1]]

    @property
    def is_shuffled(self) -> bool:
        """Whether the tests above it in its file ran before it only in part, or in another order."""
        above = set(self.above)
        ran = [test for test in self.earlier if test in above]
        return bool(ran) and ran != self.above

    def likeliest_first(self, tests: Sequence[str]) -> list[str]:
        """Tests in changed files come first, then those in its own file, then those that share its rarest code."""
        changed = {difference.change.name for difference in self._run.differences}

        def distance(test: str) -> tuple[bool, bool, float]:
            file = test.partition("::")[0]
            return file not in changed, file != self._case.file, -self._closeness[test]

        latest_first = list(reversed(tests))
        return sorted(latest_first, key=distance)

    @cached_property
    def _closeness(self) -> Counter[str]:
        """For each test, the blocks of code that it shares with this one, weighted by how few tests run them."""
        patterns = self._run.patterns

        def blocks(row: Iterable[int]) -> set[tuple[int, int]]:
            return {(patterns.files[number], patterns.blocks[number]) for number in row}

        own = blocks(number for result in self._case.results for number in result.row)
        near = {
            number for number, block in enumerate(zip(patterns.files, patterns.blocks, strict=True)) if block in own
        }
        shared = [(result.node_id, blocks(near.intersection(result.row))) for result in self._run.results]
        visitors = Counter(block for _, each in shared for block in each)
        closeness: Counter[str] = Counter()
        for test, each in shared:
            closeness[test] += round(sum(1e6 / visitors[block] for block in each))
        return closeness


def one_from_each_file(tests: Iterable[str]) -> list[str]:
    return list({test.partition("::")[0]: test for test in reversed(list(tests))}.values())[::-1]
