"""The engine's end of one worker process."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from sbfl_fed.rerun import worker
from sbfl_fed.rerun.confinement.processes import OWN_GROUP
from sbfl_fed.rerun.interpreter import repeatable
from sbfl_fed.rerun.messages import Message, encode

MAX_MESSAGE_BYTES = 256 << 20
EXIT_SECONDS = 2.0
GONE: Message = {"ended": True, "gone": True}


class Connection:
    """A thread reads the worker's messages, since Windows cannot wait on a pipe with a time limit."""

    def __init__(self, jobs: IO[bytes], replies: IO[bytes], process: subprocess.Popen[bytes] | None = None) -> None:
        self._jobs, self._process = jobs, process
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=(replies,), daemon=True).start()

    @classmethod
    def to_new_worker(cls, environment: Mapping[str, str], flags: Sequence[str]) -> "Connection":
        """Start a worker in a session of its own, where the terminal's Ctrl-C does not reach it."""
        process = subprocess.Popen(
            [sys.executable, *repeatable(flags), "-B", "-P", "-m", worker.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
            creationflags=OWN_GROUP,
        )
        assert process.stdin and process.stdout
        return cls(process.stdin, process.stdout, process)

    def send(self, message: Message) -> None:
        with suppress(OSError, ValueError):  # a dead worker shows when it is read
            self._jobs.write(encode(message))
            self._jobs.flush()

    def receive(self, seconds: float) -> Message | None:
        """The next message, `GONE` if the worker has ended, or None if nothing came in time."""
        try:
            message = self._messages.get(timeout=max(seconds, 0))
        except queue.Empty:
            return None
        if message is GONE:
            self._messages.put(GONE)
        return message

    def close(self) -> None:
        """End the worker. A fork of pytest, which is not our child, ends when its pipe does."""
        with suppress(OSError):
            self._jobs.close()
        if self._process:
            kill_group(self._process)

    def _read(self, replies: IO[bytes]) -> None:
        with replies, suppress(OSError, ValueError, TypeError):
            while line := replies.readline(MAX_MESSAGE_BYTES):
                self._messages.put(dict(json.loads(line)))
        self._messages.put(GONE)


def kill_group(process: subprocess.Popen[bytes]) -> None:
    """End a child that leads its own session, with the processes that it started, and wait for it."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
