"""Seeds faults in a project's own code, in confined reruns, to have failures to learn from."""

import io
import random
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tokenize import detect_encoding
from typing import NamedTuple

from sbfl_fed.errors import FedrakError
from sbfl_fed.experiments.interruption import noting_signals
from sbfl_fed.experiments.mutation.mutants import OPERATORS, Mutant, mutants_of
from sbfl_fed.experiments.mutation.sites import Hints
from sbfl_fed.rerun.budget import Budget, OutOfBudget
from sbfl_fed.rerun.engine import Engine
from sbfl_fed.rerun.messages import Observation, Request, Setup
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.hits import Hits, line_range, lines_in, union
from sbfl_fed.runs.run import Run
from sbfl_fed.runtime import core_count
from sbfl_fed.source.statements import parse_source
from sbfl_fed.tuning.recording_observer import RecordingObserver

MAX_FAILING = 10  # test functions; a fault that breaks more is unlike those that get past their authors
MAX_WORKERS = 4
ROUNDS = 5  # mutants tried for each statement, at most
RECORDING_SHARE = 0.5


class Seeded(NamedTuple):
    run: Run
    file: str
    line: int


def seed_faults(
    root: Path, count: int, seconds: float, pytest_arguments: Sequence[str], on_progress: Callable[[int], None]
) -> list[Seeded]:
    """Make up to `count` red runs, each with the line that was mutated. Passing tests' lines are unmutated."""
    if count <= 0 or seconds <= 0:
        return []
    root, budget = root.resolve(), Budget(seconds)
    setup = Setup(str(root), str(root), [*pytest_arguments, "-p", "fedrak", "--fedrak", "--tb=line"], with_plugin=True)
    with Engine(setup, budget, min(core_count(), MAX_WORKERS)) as engine, noting_signals(budget.interrupt):
        seeder = _Seeder(engine, count, on_progress)
        with suppress(OutOfBudget):
            seeder.record_suite()
            engine.in_parallel(lambda _: seeder.seed(), range(engine.workers))
    if budget.interrupted:
        raise KeyboardInterrupt
    return list(seeder.seeded.values())[:count]


class _Seeder:
    """Records the suite once, then the tests of one mutated statement at a time."""

    def __init__(self, engine: Engine, count: int, on_progress: Callable[[int], None]) -> None:
        self._engine, self._count, self._on_progress = engine, count, on_progress
        self._lock = threading.Lock()
        self.seeded: dict[tuple[str, int], Seeded] = {}  # at most one for each statement

    def record_suite(self) -> None:
        run, observations = self._record(Request([], seconds=self._engine.budget.seconds * RECORDING_SHARE))
        passing = [result for result in run.results if result.outcome == "passed"] if run else []
        if not (run and passing):
            refused = next(filter(None, (each.refused for each in observations.values())), "")
            cause = f"A rerun may not {refused}" if refused else "Check that `pytest` passes with the same arguments"
            raise FedrakError(f"no faults could be seeded: no test passed in {self._engine.setup.root}. {cause}.")
        self._green = run._replace(results=passing, changed={}, changed_since="", differences=(), hunks=())
        self._hits = [(result.node_id, run.hits(result)) for result in passing]
        self._mutants = self._shuffled_mutants(union(hits for _, hits in self._hits))

    def seed(self) -> None:
        while len(self.seeded) < self._count:
            with self._lock:
                mutant = next(self._mutants, None)
            if mutant is None:
                return
            if run := self._red_run(mutant):
                place = mutant.file, mutant.statement.line
                self.seeded.setdefault(place, Seeded(run, *place))
                self._on_progress(len(self.seeded))

    def _red_run(self, mutant: Mutant) -> Run | None:
        """The green run, with the tests that fail under a mutant in place of their passing selves."""
        green, lines = self._green, line_range(mutant.statement.line, mutant.statement.end_line)
        encoding, _ = detect_encoding(io.BytesIO(green.sources[mutant.file]).readline)
        source = mutant.lines(1, len(mutant.source.lines)).encode(encoding, "backslashreplace")
        tests = list(dict.fromkeys(test for test, hits in self._hits if hits.get(mutant.file, 0) & lines))
        red, observations = self._record(Request(tests, {mutant.file: source}))
        if not red or not red.failing or any(each.lost or each.refused for each in observations.values()):
            return None
        if any(result.failure and result.failure.at_import for result in red.failing):
            return None
        with self._lock:
            failing = {each.id: each._replace(row=green.patterns.pack(red.hits(each))) for each in red.failing}
        results = [failing.pop(result.id, result) for result in green.results]
        return green._replace(results=[*results, *failing.values()], sources={**green.sources, **red.sources})

    def _record(self, request: Request) -> tuple[Run | None, dict[str, Observation]]:
        """Run tests under the plugin. There is no run if they die, or if too many fail."""
        with self._engine.open(request, RecordingObserver) as trial:
            if request.overlay:
                trial.ask("stop_after", self._engine.patience(request), failing_functions=MAX_FAILING)
            observations = self._engine.run_in(trial, request._replace(tests=request.tests or trial.items))
            saved = trial.ask("saved_run", self._engine.budget.seconds)
        if not saved:
            return None, observations
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "run.zip")).write_bytes(saved.encode("latin-1"))
            return load_run(path), observations

    def _shuffled_mutants(self, covered: Hits) -> Iterator[Mutant]:
        """Yield one mutant of each statement in turn. Lines must keep their numbers, for the passing tests' sake."""
        files = sorted(covered.keys() - set(self._green.withheld))
        sources = {file: parse_source(self._green.sources[file]) for file in files}
        ran = [(file, sources[file].at(line)) for file in sources for line in lines_in(covered[file])]
        statements = [(file, statement) for file, statement in dict.fromkeys(ran) if statement]
        random.Random(0).shuffle(statements)
        for turn in range(ROUNDS):
            for file, statement in statements:
                if (file, statement.line) not in self.seeded:
                    mutants = mutants_of(file, sources[file], statement, Hints())
                    mutants = [each for each in mutants if OPERATORS[each.operator].plausible and not each.added_lines]
                    random.Random(statement.line).shuffle(mutants)
                    yield from mutants[turn : turn + 1]
