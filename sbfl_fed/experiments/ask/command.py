"""Runs the user's command on a page, outside the project, and bounds its time and its output."""

import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from sbfl_fed.errors import FedrakError
from sbfl_fed.project.roots import repository_top
from sbfl_fed.rerun.budget import Budget
from sbfl_fed.rerun.connection import kill_group

MAX_REPLY_BYTES = 1 << 20
MAX_LOG_BYTES = 64 << 20  # of standard error, where local models write their progress
POLL_SECONDS = 0.02
# The first two name the project's folder. With the third, an agent that runs pytest would ask itself.
NOT_INHERITED = ("PWD", "OLDPWD", "FEDRAK_ASK")


class NoAnswer(FedrakError):  # noqa: N818
    """The model gave nothing that can be used. The message completes "Your model gave no answer: "."""


def consult(command: str, page: str, root: Path, budget: Budget) -> str:
    """Give `page` to the command and return its output. It is killed, with its children, when `budget` ends."""
    words = _split(command)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="fedrak-ask-", dir=_outside(root), ignore_cleanup_errors=True) as folder,
            # Files, since a pipe would block on a command that does not read, or on a child that it leaves behind.
            tempfile.TemporaryFile(dir=folder) as question,
            tempfile.TemporaryFile(dir=folder) as reply,
            tempfile.TemporaryFile(dir=folder) as log,
        ):
            question.write(page.encode())
            question.seek(0)
            environment = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
            process = subprocess.Popen(
                words, stdin=question, stdout=reply, stderr=log, cwd=folder, env=environment, start_new_session=True
            )
            try:
                _wait(process, reply, log, budget)
            finally:
                kill_group(process)
            if process.returncode:
                complaint = _last_line(log) or _last_line(reply)
                raise NoAnswer(f"its command ended with status {process.returncode}. {complaint}".strip())
            reply.seek(0)
            return reply.read(MAX_REPLY_BYTES).decode(errors="replace")
    except OSError as error:
        raise NoAnswer(f"{words[0]} could not be started ({error.strerror}).") from error


def _split(command: str) -> list[str]:
    """Split a command as a shell would, and find its program from here, since it starts in another folder."""
    try:
        program, *arguments = shlex.split(command)
    except ValueError as error:
        raise NoAnswer("its command is empty or has an open quote. Quote it as for a shell.") from error
    if not (path := shutil.which(os.path.expanduser(program))):
        name = program.partition("=")[0]  # what follows in `KEY=value` may be a secret
        raise NoAnswer(f"there is no program {name!r}. Install it, or give its full path.")
    return [os.path.abspath(path), *arguments]


def _outside(root: Path) -> Path:
    """Find a place for temporary folders that is not in the project, where an agent would find its files."""
    top = repository_top(root) or root
    folders = [Path(tempfile.gettempdir()).resolve(), Path("/tmp"), Path("/var/tmp")]
    return next((folder for folder in folders if folder.is_dir() and not folder.is_relative_to(top)), folders[0])


def _wait(process: subprocess.Popen[bytes], reply: IO[bytes], log: IO[bytes], budget: Budget) -> None:
    has_ended = False
    while not has_ended:
        if not budget.left:
            raise NoAnswer("the wait was interrupted." if budget.interrupted else "the wait ends after five minutes.")
        with suppress(subprocess.TimeoutExpired):
            process.wait(POLL_SECONDS)
            has_ended = True
        if _length(reply) > MAX_REPLY_BYTES or _length(log) > MAX_LOG_BYTES:
            raise NoAnswer(f"its output is too long. A reply may have {MAX_REPLY_BYTES >> 20} MB.")


def _length(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _last_line(file: IO[bytes]) -> str:
    file.seek(max(_length(file) - 4096, 0))
    return file.read().decode(errors="replace").strip().rpartition("\n")[2]
