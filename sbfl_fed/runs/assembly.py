"""Puts a run together from the records that test processes send."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from io import FileIO
from pathlib import Path

from sbfl_fed.runs.hits import Hits, add_hits, union
from sbfl_fed.runs.rows import Patterns
from sbfl_fed.runs.run import Failure, Outcome, Result, Run

MAX_FAILURES_WITH_STEPS = 500


class Assembly:
    """Lines arrive with a test, or at any time for an account: a shared fixture, or a test's child process."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._patterns = Patterns()
        self._results: dict[str, Result] = {}
        self._accounts: defaultdict[str, Hits] = defaultdict(dict)
        self._uses: dict[str, Sequence[str]] = {}
        self._sources: dict[str, bytes] = {}
        self._test_sources: dict[str, bytes] = {}
        self._failures = 0
        self._order: defaultdict[str, list[str]] = defaultdict(list)

    def credit(self, account: str, hits: Hits) -> None:
        self._keep(hits, self._sources)
        add_hits(self._accounts[account], hits)

    def add(
        self,
        test: str,
        outcome: Outcome,
        hits: Hits,
        accounts: Sequence[str] = (),
        file: str = "",
        line: int = 0,
        failure: Failure | None = None,
    ) -> None:
        if test in self._results and self._results[test].outcome == "failed":
            return  # a test that runs on every worker has failed if it failed on one
        if outcome in ("ignored", "flaky"):
            hits, accounts = {}, ()
        if outcome != "failed":
            failure = None
        elif failure:
            self._failures += 1
            failure = failure if self._failures <= MAX_FAILURES_WITH_STEPS else failure._replace(steps=())
        self._keep(hits, self._sources)
        self._keep([file] if file else [], self._test_sources)
        self._results[test] = Result(test, outcome, self._patterns.pack(hits), file, line, failure)
        self._uses[test] = accounts

    def note_start(self, test: str, process: str) -> None:
        """Remember that `test` is the next one that this process ran."""
        self._order[process].append(test)

    def finish(self, imports_account: str, notes: Sequence[str]) -> Run:
        """Call once: what only assembling needed is let go, to make room for ranking."""
        results = [self._with_accounts(self._results[test]) for test in sorted(self._results)]
        imported = self._accounts[imports_account]
        order = [list(dict.fromkeys(tests)) for tests in self._order.values()]
        self._results, self._uses = {}, {}
        return Run(results, self._patterns, self._sources, self._test_sources, imported, notes=notes, order=order)

    def _with_accounts(self, result: Result) -> Result:
        shared = [self._accounts[key] for key in self._uses[result.id] if self._accounts.get(key)]
        if not shared:
            return result
        hits = union([self._patterns.unpack(result.row), *shared])
        self._results[result.id] = result = result._replace(row=self._patterns.pack(hits))
        return result

    def _keep(self, names: Iterable[str], sources: dict[str, bytes]) -> None:
        """Read a file when it is first seen, as close as can be to what ran."""
        for name in names:
            if name not in sources:
                try:
                    with FileIO(self._root / name) as file:  # not `open`, which a fixture may have replaced
                        sources[name] = file.readall()
                except OSError:
                    sources[name] = b""
