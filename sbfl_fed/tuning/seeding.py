"""Seeds faults in a project's own code, in memory and under the probes' limits, to have failures to learn from."""

import io
import random
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tokenize import detect_encoding

from sbfl_fed.errors import FedrakError
from sbfl_fed.experiments.mutation.mutants import OPERATORS, Mutant, mutants_of
from sbfl_fed.experiments.mutation.sites import Hints
from sbfl_fed.experiments.mutation.worker import SLOWDOWN, Message
from sbfl_fed.project.settings import load_settings
from sbfl_fed.rerun.orders import Orders
from sbfl_fed.rerun.pool import Job, Pool
from sbfl_fed.runs.assembly import Assembly
from sbfl_fed.runs.hits import Hits, add_hits, decode_hits, line_range, lines_in
from sbfl_fed.runs.run import Failure, Run
from sbfl_fed.runtime import core_count
from sbfl_fed.source.statements import parse_source

MAX_FAILING = 10  # test functions; a fault that breaks more is unlike those that get past their authors
MAX_WORKERS = 4
ROUNDS = 5  # mutants tried for each statement, at most
PATIENCE = 10.0

Seeded = tuple[Run, str, int]


def seed_faults(
    root: Path, count: int, seconds: float, pytest_arguments: Sequence[str], on_progress: Callable[[int], None]
) -> list[Seeded]:
    """Up to `count` red runs, each with the file and line that were mutated. Passing tests' lines are unmutated."""
    if count <= 0 or seconds <= 0:
        return []
    end, root = time.monotonic() + seconds, root.resolve()
    sources = [str(root / source) for source in load_settings(root).source]
    orders = Orders([*pytest_arguments, "--tb=line"], str(root), str(root), sources, seconds, seeding=True)
    plan = _Plan(root, seconds)
    pool = Pool(orders.launch, min(core_count(), MAX_WORKERS))
    pool.work(plan, lambda: time.monotonic() < end and len(plan.seeded) < count, lambda: on_progress(len(plan.seeded)))
    if pool.interrupted:
        raise KeyboardInterrupt
    if not plan.seconds and time.monotonic() < end:
        raise FedrakError(
            f"no faults could be seeded: no test passed in {root} without the network or writing outside "
            "temporary folders. Check that `pytest` passes there with the same arguments."
        )
    return plan.seeded[:count]


class _Plan:
    """Record the suite once, then try mutants of the statements that it ran."""

    def __init__(self, root: Path, seconds: float) -> None:
        self._root = root
        self._first: Job | None = Job({"kind": "record", "seconds": seconds / 2}, seconds, self._recorded)
        self._mutants: Iterator[Mutant] = iter(())
        self._hits: dict[str, Hits] = {}
        self._found: set[tuple[str, int]] = set()
        self.seconds: dict[str, float] = {}  # of each passing test
        self.seeded: list[Seeded] = []

    def next_job(self) -> Job | None:
        if job := self._first:
            self._first = None
            return job
        if not (mutant := next(self._mutants, None)):
            return None
        lines = line_range(mutant.statement.line, mutant.statement.end_line)
        tests = [(test, self.seconds[test]) for test, hits in self._hits.items() if hits.get(mutant.file, 0) & lines]
        message = {"kind": "seed", "patch": mutant.patch(), "tests": tests, "most": MAX_FAILING}
        return Job(message, PATIENCE + SLOWDOWN * sum(each for _, each in tests), partial(self._tried, mutant))

    def _recorded(self, reply: Message | None) -> None:
        if not reply:
            return
        assembly, covered = Assembly(self._root), Hits()
        assembly.credit("imports", decode_hits(reply["imported"]))
        for test, record in reply["passing"].items():
            self._hits[test], self.seconds[test] = decode_hits(record["hits"]), record["seconds"]
            assembly.add(test, "passed", self._hits[test], file=record["file"], line=record["line"])
            add_hits(covered, self._hits[test])
        self._green = assembly.finish("imports", ())
        self._mutants = self._shuffled_mutants(covered)

    def _shuffled_mutants(self, covered: Hits) -> Iterator[Mutant]:
        """At most one fault for each statement. Lines must keep their numbers, for the passing tests' sake."""
        chance, sources = random.Random(0), {file: parse_source(self._green.sources[file]) for file in sorted(covered)}
        ran = [(file, sources[file].at(line)) for file in sources for line in lines_in(covered[file])]
        statements = [(file, statement) for file, statement in dict.fromkeys(ran) if statement]
        chance.shuffle(statements)
        for turn in range(ROUNDS):
            for file, statement in statements:
                if (file, statement.line) not in self._found:
                    mutants = mutants_of(file, sources[file], statement, Hints())
                    mutants = [each for each in mutants if OPERATORS[each.operator].plausible and not each.added_lines]
                    random.Random(statement.line).shuffle(mutants)
                    yield from mutants[turn : turn + 1]

    def _tried(self, mutant: Mutant, reply: Message | None) -> None:
        place, green = (mutant.file, mutant.statement.line), self._green
        if not (reply and (failing := reply["failing"])) or place in self._found:
            return
        results, sources = list(green.results), dict(green.sources)
        for index, result in enumerate(results):
            if record := failing.get(result.id):
                hits, failure = decode_hits(record["hits"]), Failure.decode(record["failure"])
                sources.update({file: (self._root / file).read_bytes() for file in hits if file not in sources})
                results[index] = result._replace(outcome="failed", row=green.patterns.pack(hits), failure=failure)
        encoding, _ = detect_encoding(io.BytesIO(sources[mutant.file]).readline)
        sources[mutant.file] = mutant.lines(1, len(mutant.source.lines)).encode(encoding, "backslashreplace")
        self._found.add(place)
        self.seeded.append((green._replace(results=results, sources=sources), *place))
