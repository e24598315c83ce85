"""A worker's loop: fork a trial for each request, pass its messages on, and clear up after it."""

import json
import os
import select
import sys
from collections.abc import Callable
from contextlib import suppress

from sbfl_fed.rerun.confinement import can_fork, processes
from sbfl_fed.rerun.messages import Message, encode

POLL_SECONDS = 0.1
STOP = encode({"kind": "stop"})


class Channel:
    """Lines of JSON over a pair of descriptors. It binds what it calls, which tests may later replace."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming, self.outgoing = incoming, outgoing
        self._read, self._write, self._parse = os.read, os.write, json.JSONDecoder().decode
        self._format = json.JSONEncoder().encode
        self._received = bytearray()

    def send(self, message: Message) -> None:
        self.send_line(self._format(message).encode() + b"\n")

    def send_line(self, line: bytes) -> None:
        while line:
            line = line[self._write(self.outgoing, line) :]

    def receive(self) -> Message | None:
        """Wait for a message. None means that the other side has gone."""
        line = self.receive_line()
        return None if line is None else dict(self._parse(line.decode()))

    def receive_line(self) -> bytes | None:
        while not self.has_line():
            if not self.fill():
                return None
        end = self._received.index(b"\n") + 1
        line = bytes(self._received[:end])
        del self._received[:end]
        return line

    def has_line(self) -> bool:
        return b"\n" in self._received

    def fill(self) -> bool:
        """Read what has arrived. Returns False at the end."""
        chunk = self._read(self.incoming, 1 << 20)
        self._received += chunk
        return bool(chunk)

    def close(self) -> None:
        os.close(self.incoming)
        os.close(self.outgoing)


def await_trial(
    engine: Channel, prepare: Callable[[Message], None], clear_up: Callable[[], None]
) -> tuple[Message, Channel]:
    """Serve requests. This returns only in a trial, with its request and its channel to the engine.

    `prepare` runs in the worker before each fork, and `clear_up` after each trial.
    """
    processes.adopt_orphans()
    while (message := engine.receive()) is not None:
        if message["kind"] != "start":
            continue  # meant for a trial that has ended
        if not can_fork():
            return message, engine
        prepare(message)
        (jobs_in, jobs_out), (replies_in, replies_out) = os.pipe(), os.pipe()
        to_trial, to_worker = Channel(replies_in, jobs_out), Channel(jobs_in, replies_out)
        if (trial := _fork()) == 0:
            processes.die_with_parent()
            to_trial.close()
            engine.close()
            return message, to_worker
        to_worker.close()
        with suppress(OSError):
            _relay(engine, to_trial, trial)
        processes.kill_descendants(trial)
        to_trial.close()
        clear_up()
        with suppress(OSError):
            engine.send({"ended": True})
    os._exit(0)


def _fork() -> int:
    """Fork a process with a session of its own, so that a test that signals its group spares the worker."""
    if sys.platform == "win32":
        raise NotImplementedError
    if (pid := os.fork()) == 0:
        os.setsid()
    return pid


def _relay(engine: Channel, trial: Channel, pid: int) -> None:
    """Pass whole lines both ways, until either side ends or the engine says to stop."""
    while True:
        while engine.has_line():
            if (line := engine.receive_line()) in (None, STOP):
                return
            trial.send_line(line or b"")
        readable = select.select([engine.incoming, trial.incoming], [], [], POLL_SECONDS)[0]
        if engine.incoming in readable and not engine.fill():
            return
        if trial.incoming in readable and not trial.fill():
            return
        while trial.has_line():
            engine.send_line(trial.receive_line() or b"")
        # A process that the trial started may keep the pipe open after the trial has died.
        if not readable and _has_ended(pid):
            return


def _has_ended(pid: int) -> bool:
    return sys.platform == "linux" and os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
