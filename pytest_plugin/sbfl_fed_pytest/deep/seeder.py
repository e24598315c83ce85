"""The worker behind `fedrak tune`: it records tests as the plugin does, with and without a seeded fault."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

from sbfl_fed.experiments.mutation.effects import Sighting
from sbfl_fed.experiments.mutation.mutants import Patch
from sbfl_fed.experiments.mutation.swapping import Program, swapped
from sbfl_fed.experiments.mutation.worker import Message, time_allowed
from sbfl_fed.project.layout import Layout
from sbfl_fed.recording.child import IMPORTS
from sbfl_fed.runs.hits import Hits, add_hits, decode_hits, encode_hits, union
from sbfl_fed_pytest.deep.rerun import Rerunner
from sbfl_fed_pytest.guard import Guard
from sbfl_fed_pytest.recording import RECORD, Recording

WORDING_SECONDS = 0.5  # for pytest to word a failure


def start_recording(layout: Layout) -> Recording:
    """With the tracer, which sees code that is swapped in on every version of Python."""
    recording = Recording(layout, "tracer", Guard())
    recording.start()
    return recording


class Seeder:
    """Each public method is a kind of job."""

    def __init__(self, tests: Rerunner, name_of: Callable[[str], str | None]) -> None:
        self._tests, self._program = tests, Program(name_of)
        self._credits: dict[str, Hits] = {}

    def record(self, seconds: float) -> Message:
        """The tests that pass unmutated, as many as there is time for."""
        end, passing = monotonic() + seconds, {}
        for test in self._tests.items:
            sighting, record = self._run(test, seconds)
            if record and not sighting.exception and all(report.passed for report in self._tests.reports):
                passing[test] = record | {"seconds": sighting.seconds}
            if monotonic() > end:
                break
        return {"passing": passing, "imported": encode_hits(self._credits.get(IMPORTS, {}))}

    def seed(self, patch: Sequence[Any], tests: Sequence[tuple[str, float]], most: int) -> Message:
        """The tests that the mutant makes fail; none if they are of more than `most` functions, or if one hangs."""
        failing, functions, lost = {}, set(), False
        self._tests.finish(always=True)
        with swapped(swaps := self._program.prepare(Patch(*patch))):
            for test, seconds in tests if swaps else ():
                sighting, record = self._run(test, time_allowed(seconds) + WORDING_SECONDS)
                if record and record["failure"]:
                    failing[test] = record
                    functions.add(test.partition("[")[0])
                if lost := sighting.lost or bool(sighting.refused) or len(functions) > most:
                    break
            self._tests.finish(always=True)
        suspects = [(test, seconds) for test, seconds in tests if test in failing][: 1 if lost else None]
        tainted = any(self._run(test, time_allowed(seconds))[0].exception for test, seconds in suspects)
        return {"failing": {} if lost or tainted else failing, "tainted": tainted}

    def _run(self, test: str, seconds: float) -> tuple[Sighting, Message | None]:
        sighting = self._tests.run(test, seconds) or Sighting()
        record = getattr(self._tests.reports[-1], RECORD, None) if self._tests.reports else None
        if not record or "problem" in record:
            return sighting, None
        for account, more in record["credits"].items():
            add_hits(self._credits.setdefault(account, {}), decode_hits(more))
        hits = union([decode_hits(record["hits"]), *(self._credits.get(account, {}) for account in record["uses"])])
        return sighting, {name: record[name] for name in ("file", "line", "failure")} | {"hits": encode_hits(hits)}
