"""Runs requests on a few workers, within a budget, and leaves no process or file behind."""

import os
import queue
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import TypeVar

from sbfl_fed.errors import FedrakError
from sbfl_fed.rerun.budget import Budget
from sbfl_fed.rerun.confinement import can_fork
from sbfl_fed.rerun.connection import EXIT_SECONDS, Connection
from sbfl_fed.rerun.messages import Message, Observation, Request, Setup
from sbfl_fed.rerun.observer import Observer
from sbfl_fed.rerun.trial import POLL_SECONDS, Trial

SLOWDOWN = 10  # other code may make a test this much slower before it counts as hung
LEAST_LIMIT = 1.0  # of processor time, for a test whose usual time is known
LEAST_PATIENCE = 5.0  # by the clock
PYTEST_CONFIGURATIONS = (".ini", ".toml", ".cfg")

Item = TypeVar("Item")
Result = TypeVar("Result")


class CannotRerun(FedrakError):  # noqa: N818
    """No worker can be started."""


class _Slot:
    """The place of one worker. It keeps its folder and its hash seed when the worker is replaced."""

    def __init__(self, scratch: str) -> None:
        os.mkdir(scratch)
        self.scratch = scratch
        self.hash_seed = random.randrange(1, 1 << 32)
        self.connection: Connection | None = None
        self.loaded: Sequence[str] | None = None  # the project's files in the worker; None until it is ready

    def retire(self) -> None:
        if self.connection:
            self.connection.close()
        self.connection = self.loaded = None


class Engine:
    """A context manager. Its methods may be called from several threads at once."""

    def __init__(self, setup: Setup, budget: Budget, workers: int, finished: Sequence[Connection] = ()) -> None:
        """`finished` are forks of the pytest process that has just run the tests."""
        self._environment = dict(os.environ)  # the same for every worker, whatever this process sets later
        self.setup, self.budget, self.workers = setup, budget, workers
        self.trials = 0
        self.start_seconds = 0.0  # the shortest time in which a trial has been ready
        self.preload: Sequence[str] = ()
        self._finished = list(finished)
        self._usual_seconds: dict[str, float] = {}
        self._slowest_trial = 0.0
        self._lock = threading.Lock()

    def __enter__(self) -> "Engine":
        self._folder = tempfile.TemporaryDirectory(prefix="fedrak-reruns-", ignore_cleanup_errors=True)
        self._slots = [self._new_slot() for _ in range(self.workers)]
        self._idle: queue.SimpleQueue[_Slot] = queue.SimpleQueue()
        for slot in self._slots:
            self._launch(slot, after_plugins=can_fork())
            self._idle.put(slot)
        self._finished_slots = list(map(self._adopt, self._finished))
        return self

    def __exit__(self, *error: object) -> None:
        for slot in [*self._slots, *self._finished_slots]:
            slot.retire()
        self._folder.cleanup()

    def run(self, request: Request) -> dict[str, Observation]:
        """Run a request's tests once, and say how each ended. A test that does not exist is left out."""
        with self.open(request) as trial:
            return self.run_in(trial, request)

    def run_in(self, trial: Trial, request: Request) -> dict[str, Observation]:
        """`run`, in a trial that was opened for this request."""
        start = time.monotonic()
        observations = trial.run(request, self._limits(request), self.patience(request))
        if not request.overlay:
            self._slowest_trial = max(self._slowest_trial, self.start_seconds + time.monotonic() - start)
            self._usual_seconds.update({test: each.seconds for test, each in observations.items() if not each.lost})
        return observations

    def in_parallel(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Do `work`, which uses this engine, for each item. It keeps every worker busy."""
        with ThreadPoolExecutor(self.workers) as threads:
            return list(threads.map(work, items))

    def usual_seconds(self, test: str) -> float:
        """The processor time of a test on the unchanged project, or 0 if it has not been rerun."""
        return self._usual_seconds.get(test, 0.0)

    def patience(self, request: Request) -> float:
        """How long a trial may be silent. The unchanged project may take as long as it likes."""
        return max(SLOWDOWN * self._slowest_trial, LEAST_PATIENCE) if request.overlay else self.budget.seconds

    def set_preload(self, modules: Sequence[str]) -> None:
        """Have workers import these modules before they fork. Call it only while no trial runs."""
        if self.preload:
            for slot in self._slots:
                slot.retire()
        self.preload = modules

    @contextmanager
    def open(
        self, request: Request, observer: type[Observer] = Observer, *, from_finished: bool = False
    ) -> Iterator[Trial]:
        """Start a trial, and end it after the block.

        `from_finished` saves the time of a clean start where a fork of the finished pytest is at hand. Such a trial
        inherits whatever the suite left behind, and takes no overlay.
        """
        self.budget.check()
        slot = self._idle.get()
        try:
            with (
                self._slot_for(request, slot, from_finished) as chosen,
                self._trial(chosen, request, observer) as trial,
            ):
                yield trial
        finally:
            self._idle.put(slot)

    @contextmanager
    def _slot_for(self, request: Request, usual: _Slot, from_finished: bool) -> Iterator[_Slot]:
        """The usual slot, or another if its worker would not do for this request."""
        position = self._slots.index(usual)
        if from_finished and position < len(self._finished_slots) and self._is_usable(self._finished_slots[position]):
            yield self._finished_slots[position]
        elif not can_fork() or not (request.new_process or self._comes_too_late(request, usual)):
            yield usual
        else:
            single_use = self._new_slot()
            if not request.new_process:
                single_use.hash_seed = usual.hash_seed
            try:
                self._launch(single_use, after_plugins=False)
                yield single_use
            finally:
                single_use.retire()

    def _comes_too_late(self, request: Request, slot: _Slot) -> bool:
        """Whether the worker has already read something that the request changes."""
        loaded = self._await_ready(slot)
        is_configuration = any(PurePosixPath(name).suffix in PYTEST_CONFIGURATIONS for name in request.overlay)
        return is_configuration or bool(request.unset) or bool(loaded and request.overlay)

    def _is_usable(self, finished: _Slot) -> bool:
        try:
            return finished.connection is not None and self._await_ready(finished) is not None
        except CannotRerun:
            return False

    @contextmanager
    def _trial(self, slot: _Slot, request: Request, observer: type[Observer]) -> Iterator[Trial]:
        self._await_ready(slot)
        assert slot.connection
        start, trial = time.monotonic(), Trial(slot.connection, self.budget)
        preload = self.preload if slot in self._slots else ()
        slot.connection.send(_start_message(request, observer, preload))
        try:
            trial.await_collection(self.patience(request))
            if not any("spoiled" in message for message in trial.told):
                self._count(time.monotonic() - start)
                yield trial
                return
        finally:
            self._stop(slot, trial)
        self.preload = ()  # those modules load the project or start threads
        with self._trial(slot, request, observer) as trial:
            yield trial

    def _count(self, start_seconds: float) -> None:
        with self._lock:
            self.trials += 1
            self.start_seconds = min(self.start_seconds or start_seconds, start_seconds)

    def _stop(self, slot: _Slot, trial: Trial) -> None:
        """End a trial, and its worker too unless that is fit for another."""
        assert slot.connection
        message = trial.ending
        if can_fork() and not message:
            slot.connection.send({"kind": "stop"})
            while (message := slot.connection.receive(EXIT_SECONDS + self.budget.left)) and "ended" not in message:
                pass
        if not message or "gone" in message:
            slot.retire()
            if not can_fork():  # each trial needs a new worker, which can load while this one's results are used
                self._launch(slot, after_plugins=False)

    def _await_ready(self, slot: _Slot) -> Sequence[str]:
        """Wait for the slot's worker, starting one if need be. Returns the project's files that it has loaded."""
        connection = slot.connection or self._launch(slot, after_plugins=can_fork())
        while slot.loaded is None:
            self.budget.check()
            message = connection.receive(POLL_SECONDS)
            if message and "ready" in message:
                slot.loaded = message["loaded"]
            elif message:
                slot.retire()
                raise CannotRerun(message.get("problem", "a worker process died while it was starting"))
        return slot.loaded

    def _new_slot(self) -> _Slot:
        # A short name, since the path of a Unix socket in a trial's temporary folder may have only 107 bytes.
        return _Slot(os.path.join(self._folder.name, os.urandom(3).hex()))

    def _launch(self, slot: _Slot, *, after_plugins: bool) -> Connection:
        own_hash_seed = can_fork() and "PYTHONHASHSEED" not in self._environment
        seed = {"PYTHONHASHSEED": str(slot.hash_seed)} if own_hash_seed else {}
        slot.connection = Connection.to_new_worker({**self._environment, **seed}, self.setup.flags)
        slot.connection.send(self._greeting(slot, after_plugins=after_plugins, own_hash_seed=own_hash_seed))
        return slot.connection

    def _adopt(self, connection: Connection) -> _Slot:
        slot = self._new_slot()
        slot.connection = connection
        connection.send(self._greeting(slot, after_plugins=True, own_hash_seed=False))
        return slot

    def _greeting(self, slot: _Slot, **choices: bool) -> Message:
        return {"setup": self.setup, "scratch": slot.scratch, **choices}

    def _limits(self, request: Request) -> Mapping[str, float]:
        """Each test's limit of processor time. The entry without a name is for the others."""
        known = [test for test in request.tests if test in self._usual_seconds] if request.overlay else []
        limits = {test: max(SLOWDOWN * self._usual_seconds[test], LEAST_LIMIT) for test in known}
        return {**limits, "": self.budget.seconds}


def _start_message(request: Request, observer: type[Observer], preload: Sequence[str]) -> Message:
    # Latin-1 carries any bytes through JSON.
    overlay = {name: None if data is None else data.decode("latin-1") for name, data in request.overlay.items()}
    return {
        "kind": "start",
        "tests": request.tests,
        "overlay": overlay,
        "unset": request.unset,
        "observer": [observer.__module__, observer.__name__],
        "preload": preload,
    }
