"""Recording inside a child process.

A child may be killed, or leave through `os._exit`, so each line is appended to a file in the spool
the moment it first runs.
"""

from __future__ import annotations

import atexit
import sys

from sbfl_fed.project.product_code import ProductCode
from sbfl_fed.project.unpatched import System, read_bytes, write_bytes
from sbfl_fed.recording.imports import ImportEvents
from sbfl_fed.recording.inputs import InputTracker
from sbfl_fed.recording.launches import Launches
from sbfl_fed.recording.patches import Patches, hide_own_frame
from sbfl_fed.runs.hits import Hits, lines_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import CodeType
    from typing import Any

    from sbfl_fed.recording.recorder import Recorder

IMPORTS = "imports"  # the key of the context that gets what imports run
TEST, FIXTURE = "test", "fixture"  # how the keys of other contexts start
GAP = "gap"
RUNNING_BYTES = 512
# A worker unpickles each job, a server accepts a connection for it, and a prompt reads a line.
NEW_JOB_EVENTS = ("pickle.find_class", "socket.__new__", "builtins.input/result")


class Child:
    """Credits lines to the context that started this process. Once that has ended, to the test of each job."""

    def __init__(
        self, spool: str, context: str, product: ProductCode, recorder: Recorder, inputs: InputTracker
    ) -> None:
        self._spool, self._starter, self._product = spool, context, product
        self._recorder, self._inputs = recorder, inputs
        self.context = context
        self._import_depth = 0

    def start(self, imports: ImportEvents) -> None:
        self._recorder.drain()
        self._recorder.table.relay(self._send_line)
        self._inputs.report, self._inputs.in_test = self.send, True
        self._inputs.reported.clear()
        imports.listeners.append(self)
        patches = Patches()
        for event in NEW_JOB_EVENTS:
            patches.listen(event, self._on_new_job)

    def send(self, kind: object, text: str) -> None:
        self._append_for_tests(f"{kind} {text}\0")

    def import_started(self, spec: ModuleSpec) -> None:
        if self._product.name_of(spec.origin):
            self._recorder.table.relay(None)
            hits = self._recorder.drain()
            if self._import_depth:
                self._append(IMPORTS, _records(hits))
            self._import_depth += 1

    def import_finished(self, spec: ModuleSpec, succeeded: bool) -> None:
        if self._import_depth and self._product.name_of(spec.origin):
            records = _records(self._recorder.drain())
            if succeeded:
                self._append(IMPORTS, records)
            else:
                self._append_for_tests(records)
            self._import_depth -= 1
            if not self._import_depth:
                self._recorder.table.relay(self._send_line)

    def _on_new_job(self, arguments: object) -> None:
        """Report lines anew if this job is for another test than the last."""
        running = (read_bytes(f"{self._spool}/running") or b"").decode().split()
        context = running[-1] if running and self._starter not in running else self._starter
        if context != self.context and not self._import_depth:
            self.context = context
            self._recorder.drain()
            self._inputs.reported.clear()

    def _send_line(self, file: str, line: int) -> None:
        self.send(line, file)

    def _append_for_tests(self, records: str) -> None:
        self._append(self.context, records)
        # Not every new job is noticed, so all users of a fixture get all that its server ran.
        if self.context != self._starter and self._starter.startswith(FIXTURE):
            self._append(self._starter, records)

    def _append(self, context: str, records: str) -> None:
        # The file is opened each time, since a child may close descriptors that it does not know.
        path = f"{self._spool}/records/{context}.{System.getpid()}"
        write_bytes(path, records.encode("utf-8", "surrogateescape"), append=True)


def _records(hits: Hits) -> str:
    return "".join(f"{line} {file}\0" for file, lines in hits.items() for line in lines_in(lines))


def record_child(spool: str, context: str, product_arguments: tuple[str, str, list[str]]) -> None:
    """Start recording in a fresh interpreter."""
    product, imports = ProductCode(*product_arguments), ImportEvents()
    recorder: Recorder
    imports.start()
    if hasattr(sys, "monitoring"):
        from sbfl_fed.recording.monitoring import Monitor

        recorder = Monitor(product)
    else:
        from sbfl_fed.recording.probes import Probes

        recorder = probes = Probes(product, imports, in_child=True)
        if sys.argv and product.name_of(sys.argv[0]) and not sys.flags.inspect:
            _probe_main_script(sys.argv[0], probes.probe)
    recorder.start()
    inputs = InputTracker(product, lambda kind, name: None)
    child = Child(spool, context, product, recorder, inputs)
    child.start(imports)
    inputs.start(imports)
    Launches(spool, lambda: child.context, lambda reason: child.send(GAP, reason)).start(imports)
    # These run last, and before the interpreter takes apart what the callbacks use.
    atexit.register(recorder.stop)
    atexit.register(inputs.stop)


def _probe_main_script(script: str, probe: Callable[[CodeType], CodeType]) -> None:
    """Run the main script with probes, at the moment when the interpreter is about to run it without.

    No loader sees that script, and an audit hook cannot replace its code. So the hook runs it, and then exits.
    """
    waiting = [System.path.basename(script)]

    def run_probed(event: str, arguments: tuple[Any, ...]) -> None:
        if not waiting or event != "exec" or System.getframe().f_back:
            return
        code = arguments[0]
        if not code.co_filename.endswith(waiting.pop()):
            return
        try:
            exec(probe(code), vars(System.modules["__main__"]))
        except BaseException as error:
            if type(error) is KeyboardInterrupt:
                _end_by_interrupt()
            hide_own_frame(error)
            raise
        raise SystemExit

    run_probed.__cantrace__ = True  # type: ignore[attr-defined]  # lets coverage.py and debuggers see the script
    sys.addaudithook(run_probed)


def _end_by_interrupt() -> None:
    """Make the interpreter end by SIGINT, which it does if source that it has evaluated was interrupted."""
    try:  # noqa: SIM105 (contextlib is not imported in a bare interpreter)
        exec("raise KeyboardInterrupt")
    except KeyboardInterrupt:
        pass
