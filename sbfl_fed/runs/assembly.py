"""Puts a run together from the records that test processes send."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from sbfl_fed.project.unpatched import read_bytes
from sbfl_fed.runs.hits import Hits
from sbfl_fed.runs.observations import Observations
from sbfl_fed.runs.rows import Patterns, Row
from sbfl_fed.runs.run import Failure, Inputs, Outcome, Result, Run

MAX_FAILURES_WITH_STEPS = 500


class Assembly:
    """Observations arrive with a test, or at any time for a context: a shared fixture, or a test's child process."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._patterns = Patterns()
        self._results: dict[str, Result] = {}
        self._contexts: defaultdict[str, Observations] = defaultdict(Observations)
        self._contexts_of_test: dict[str, Sequence[str]] = {}
        self._sources: dict[str, bytes] = {}
        self._test_sources: dict[str, bytes] = {}
        self._known_inputs: dict[Inputs, Inputs] = {}  # many tests have the same
        self._failures = 0
        self._order: defaultdict[str, list[str]] = defaultdict(list)

    def credit(self, context: str, observed: Observations | Hits) -> None:
        observations = _as_observations(observed)
        self._read_sources(observations.hits, self._sources)
        self._contexts[context].add(observations)

    def add(
        self,
        test: str,
        outcome: Outcome,
        observed: Observations | Hits,
        contexts: Sequence[str] = (),
        file: str = "",
        line: int = 0,
        failure: Failure | None = None,
        parent: str = "",
    ) -> None:
        """Add a test's result. It is also credited with whatever its `contexts` hold in the end."""
        if test in self._results and self._results[test].outcome == "failed":
            return  # a test that runs on every worker has failed if it failed on one
        observations = _as_observations(observed)
        if outcome in ("ignored", "flaky"):
            observations, contexts = Observations(), ()
        if outcome != "failed":
            failure = None
        elif failure:
            self._failures += 1
            if self._failures > MAX_FAILURES_WITH_STEPS:
                failure = failure._replace(steps=())
        self.keep_sources(observations.hits, file)
        row, inputs = self._pack(observations)
        self._results[test] = Result(
            test, outcome, row, file, line, failure, parent=parent, unrecorded=observations.unrecorded, inputs=inputs
        )
        self._contexts_of_test[test] = contexts

    def keep_sources(self, product_files: Iterable[str], test_file: str) -> None:
        """Read the files of a test that has just run, if they are new."""
        self._read_sources(product_files, self._sources)
        if test_file:
            self._read_sources([test_file], self._test_sources)

    def note_start(self, test: str, process: str) -> None:
        """Remember that `test` is the next one that this process ran."""
        self._order[process].append(test)

    def finish(self, imports_context: str, notes: Sequence[str]) -> Run:
        """Build the run. Call once: what only assembling needed is let go, to make room for ranking."""
        # The sort is stable, so a test's subtests stay in the order in which they ended. Reruns find them by that.
        tests = sorted(self._results, key=lambda test: self._results[test].node_id)
        results = [self._with_contexts(self._results.pop(test)) for test in tests]
        imported = self._contexts[imports_context]
        self._contexts_of_test = {}
        return Run(
            results,
            self._patterns,
            self._sources,
            self._test_sources,
            imported.hits,
            notes=notes,
            order=[list(dict.fromkeys(tests)) for tests in self._order.values()],
            import_inputs=self._inputs(imported),
        )

    def _with_contexts(self, result: Result) -> Result:
        shared = [self._contexts[key] for key in self._contexts_of_test[result.id] if self._contexts.get(key)]
        if not shared:
            return result
        total = Observations(self._patterns.unpack(result.row))
        total.files.update(result.inputs.files)
        total.variables.update(result.inputs.variables)
        for observations in shared:
            total.add(observations)
        row, inputs = self._pack(total)
        return result._replace(row=row, inputs=inputs, unrecorded=result.unrecorded or total.unrecorded)

    def _pack(self, observations: Observations) -> tuple[Row, Inputs]:
        return self._patterns.pack(observations.hits), self._inputs(observations)

    def _inputs(self, observations: Observations) -> Inputs:
        inputs = Inputs(tuple(sorted(observations.files)), tuple(sorted(observations.variables)))
        return self._known_inputs.setdefault(inputs, inputs)

    def _read_sources(self, names: Iterable[str], sources: dict[str, bytes]) -> None:
        """Read each file when it is first seen, as close as can be to what ran."""
        for name in names:
            if name not in sources:
                is_absolute = name[1:2] == ":"  # on another drive
                sources[name] = read_bytes(name if is_absolute else f"{self._root}/{name}") or b""


def _as_observations(observed: Observations | Hits) -> Observations:
    """Other tools' coverage holds lines only."""
    return observed if isinstance(observed, Observations) else Observations(observed)
