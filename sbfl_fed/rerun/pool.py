"""Keeps worker processes busy until a deadline, and leaves none behind."""

import json
import os
import select
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

Message = dict[str, Any]

TICK = 0.1
MAX_FAILED_STARTS = 2
MAX_REPLY_BYTES = 64 << 20


class Job(NamedTuple):
    message: Message
    seconds: float  # after which its worker is killed
    on_reply: Callable[[Message | None], None]  # None if the worker died or was killed


class Plan(Protocol):
    def next_job(self) -> Job | None:
        """None if there is nothing to do until a running job ends."""


class Process(Protocol):
    @property
    def pid(self) -> int: ...

    def wait(self) -> object: ...


Launcher = Callable[[str, int, int], Process]
"""Starts a worker that leads its own process group, given its folder and its ends of the two pipes."""


class _Slot:
    def __init__(self, launch: Launcher, parent: str) -> None:
        (their_jobs, self.jobs), (self.replies, their_replies) = os.pipe(), os.pipe()
        try:
            self.process = launch(tempfile.mkdtemp(prefix="", dir=parent), their_jobs, their_replies)
        finally:
            os.close(their_jobs)
            os.close(their_replies)
        self.job: Job | None = None
        self.ready, self.due, self.received = False, float("inf"), bytearray()

    def send(self, job: Job) -> None:
        self.job, self.due = job, time.monotonic() + job.seconds
        with suppress(OSError), open(self.jobs, "wb", closefd=False) as pipe:  # a dead worker shows when it is read
            pipe.write(json.dumps(job.message).encode() + b"\n")

    def receive(self) -> Message | None:
        """None until a reply is whole."""
        self.received += (chunk := os.read(self.replies, 1 << 16))
        if not chunk or len(self.received) > MAX_REPLY_BYTES:
            raise EOFError
        if not chunk.endswith(b"\n"):
            return None
        text, self.received = self.received, bytearray()
        return dict(json.loads(text))

    def kill(self) -> None:
        with suppress(OSError):
            os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            self.process.wait()
        os.close(self.jobs)
        os.close(self.replies)


class Pool:
    def __init__(self, launch: Launcher, size: int) -> None:
        self._launch, self._size = launch, size
        self._slots: list[_Slot] = []
        self._failed_starts = 0
        self.started = self.interrupted = False

    def work(self, plan: Plan, has_time: Callable[[], bool], on_tick: Callable[[], None]) -> None:
        with (
            self._noting_interrupts(),
            tempfile.TemporaryDirectory(prefix="fedrak-probes-", ignore_cleanup_errors=True) as folder,
        ):
            try:
                while has_time() and not self.interrupted and self._assign(plan, folder):
                    self._collect()
                    on_tick()
            finally:
                while self._slots:
                    self._slots.pop().kill()

    def _assign(self, plan: Plan, folder: str) -> bool:
        """Returns whether there is anything to wait for."""
        while len(self._slots) < self._size and self._failed_starts < MAX_FAILED_STARTS:
            self._slots.append(_Slot(self._launch, folder))
        for slot in self._slots:
            if slot.ready and not slot.job and (job := plan.next_job()):
                slot.send(job)
        return any(slot.job for slot in self._slots) or (bool(self._slots) and not any(s.ready for s in self._slots))

    def _collect(self) -> None:
        readable = _readable([slot.replies for slot in self._slots])
        for slot in [*self._slots]:
            try:
                reply = slot.receive() if slot.replies in readable else None
            except (EOFError, OSError, ValueError, TypeError):
                reply, slot.due = None, 0
            if reply is None and time.monotonic() < slot.due:
                continue
            if reply is None or reply.get("tainted"):
                self._failed_starts += not slot.ready
                self._slots.remove(slot)
                slot.kill()
            job, slot.job, slot.due, slot.ready = slot.job, None, float("inf"), True
            self.started |= reply is not None
            if job:
                job.on_reply(reply)

    @contextmanager
    def _noting_interrupts(self) -> Iterator[None]:
        """As an exception, Ctrl-C could land between starting a process and remembering it."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def note(number: int, frame: Any) -> None:
            self.interrupted = True

        earlier = signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.SIG_DFL if earlier is None else earlier)


def _readable(pipes: list[int]) -> list[int]:
    if sys.platform == "win32":  # which cannot wait on anonymous pipes
        import _winapi
        import msvcrt

        def has_news(pipe: int) -> bool:
            try:
                return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])
            except OSError:
                return True

        time.sleep(0.001)
        return list(filter(has_news, pipes))
    poll = select.poll()
    for pipe in pipes:
        poll.register(pipe, select.POLLIN)
    return [pipe for pipe, _ in poll.poll(TICK * 1000)]
