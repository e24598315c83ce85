"""What the engine and its workers say to each other. All of it is JSON, so nothing from a trial is unpickled."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

CONFTEST = "conftest.py"  # the id of an error that stops pytest before it has a session

Message = dict[str, Any]

Overlay = Mapping[str, bytes | None]
"""The files that a trial sees in place of the project's, by their paths from pytest's root. None removes a file."""


class Setup(NamedTuple):
    """How a worker runs pytest."""

    root: str  # pytest's root
    folder: str  # the working directory
    arguments: Sequence[str]
    as_module: bool = True  # as `python -m pytest` does, put the working directory on `sys.path`
    files: Sequence[str] = ()  # the project's files that tests run or overlays replace, from the root
    confined: bool = True  # otherwise only the project's own folder is protected
    with_plugin: bool = False  # leave fedrak's plugin on, and let it hear of the tests
    flags: Sequence[str] = ()  # for the interpreter


class Request(NamedTuple):
    """Tests to run in this order, from a clean state."""

    tests: Sequence[str]  # pytest's ids; a file's id stands for collecting it
    overlay: Overlay = {}
    unset: Sequence[str] = ()  # environment variables
    new_process: bool = False  # in place of a fork, for another hash seed
    seconds: float = 1e9  # after which no further test is started


class Observation(NamedTuple):
    """How one rerun of a test ended."""

    exception: str = ""  # its class, such as "AssertionError" or "Skipped"; empty if the test passed
    line: int = 0  # where the test function stood
    message: str = ""
    compared: Sequence[str] = ()  # both sides of the comparison that failed
    seconds: float = 0.0  # of processor time
    lost: bool = False  # it ran out of time or memory, or its process died
    refused: str = ""  # what confinement did not let it do

    @property
    def passed(self) -> bool:
        return not self.exception

    @property
    def details(self) -> Sequence[str]:
        return self.compared or (self.message,)


def encode(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"
