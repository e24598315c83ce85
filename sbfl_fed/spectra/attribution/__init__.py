"""Credits code that ran at import, and so in no test, to the tests that depend on it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sbfl_fed.runs.run import Result, Run
from sbfl_fed.spectra.attribution.collected import readers_of_collected
from sbfl_fed.spectra.attribution.constants import readers_of_constants
from sbfl_fed.spectra.attribution.edited import readers_of_edited
from sbfl_fed.spectra.attribution.headers import readers_of_headers
from sbfl_fed.spectra.attribution.suite import Suite
from sbfl_fed.spectra.matrix import Key, Readers


class Attribution(NamedTuple):
    read: dict[Key, Readers]  # constants, tables, fields and function headers
    prepared: dict[Key, Readers]  # what test modules ran while they were collected


def attribute_imports(run: Run, results: Sequence[Result], executed: Collection[Key]) -> Attribution:
    """Find the import-time statements that the failing `results`, which ran `executed`, depend on."""
    suite = Suite(run, results)
    if not suite.failing:
        return Attribution({}, {})
    read = readers_of_edited(suite) | readers_of_constants(suite)
    read |= {key: readers for key, readers in readers_of_headers(run, executed).items() if key not in executed}
    collected = readers_of_collected(suite)
    prepared = {key: readers for key, readers in collected.items() if key not in read and key not in executed}
    return Attribution(read, prepared)
