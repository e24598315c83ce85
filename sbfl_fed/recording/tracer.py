"""The recorder for what probes cannot do safely: coverage.py's C tracer, drained in memory."""

from contextlib import suppress
from types import FrameType
from typing import Any

from sbfl_fed.errors import FedrakError
from sbfl_fed.project.product_code import ProductCode
from sbfl_fed.project.unpatched import System
from sbfl_fed.recording.imports import ImportEvents
from sbfl_fed.recording.line_table import LineTable
from sbfl_fed.recording.line_tracer import LineTracer
from sbfl_fed.runs.hits import Hits

TAKEN = "another tracer, such as pytest-cov or a debugger, is running. Run without it, or on Python 3.12 or later."


class Tracer:
    def __init__(self, product: ProductCode, table: LineTable, imports: ImportEvents) -> None:
        self.table, self._product, self._imports = table, product, imports
        table.is_filled_on_drain = True
        self._coverage: Any = None
        self._lines: dict[str, set[int]] = {}
        self._trace_function: object = None

    def start(self) -> None:
        if System.gettrace() is not None:
            raise FedrakError(TAKEN)
        try:
            self._coverage = _configured(self._product)
        except ImportError as error:
            raise FedrakError(f"coverage.py's C tracer is missing ({error}). Install its wheel.") from error
        self._coverage.start()
        self._lines, self._trace_function = self._coverage._collector.data, System.gettrace()
        if self._trace_function is None:
            self.stop()
            raise FedrakError("coverage.py would not use its C tracer. Unset COVERAGE_CORE.")

    def stop(self) -> None:
        coverage, self._coverage = self._coverage, None
        if coverage and System.gettrace() in (None, self._trace_function):
            coverage.stop()

    def drain(self) -> Hits:
        for filename, lines in list(self._lines.items()):
            if lines and (name := self._product.name_of(filename)):
                taken, slots = lines.copy(), self.table.slots(name)
                lines -= taken  # in place: the tracer holds this set
                for line in taken:
                    self.table.marks[slots[line]] = 1
        return self.table.drain()

    def check(self) -> None:
        if System.gettrace() is None:  # a debugger has come and gone
            self.stop()
            self.start()
        elif System.gettrace() is not self._trace_function:
            raise FedrakError(TAKEN)

    def forked(self) -> None:
        self.drain()
        self.stop()
        LineTracer(self._product, self.table, self._imports).start()


def _configured(product: ProductCode) -> Any:
    """Return a measurement that reads no configuration, writes no file, and traces what is product code."""
    from coverage import Coverage
    from coverage.disposition import disposition_init
    from coverage.exceptions import ConfigError
    from coverage.tracer import CFileDisposition

    class Scoped(Coverage):
        def _should_trace(self, filename: str, frame: FrameType) -> Any:
            disposition = disposition_init(CFileDisposition, filename)
            disposition.trace = product.name_of(filename) is not None
            disposition.source_filename = filename if disposition.trace else None
            return disposition

    coverage = Scoped(data_file=None, config_file=False)
    coverage.set_option("run:disable_warnings", ["trace-changed"])
    with suppress(ConfigError):  # releases without this option use the C tracer anyway
        coverage.set_option("run:core", "ctrace")
    return coverage
