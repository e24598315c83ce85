"""What a test, a fixture or a child process was seen to do. Child processes import this, so it imports little."""

from __future__ import annotations

from sbfl_fed.runs.hits import Hits, add_hits, decode_hits, encode_hits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Observations:
    def __init__(self, hits: Hits | None = None) -> None:
        self.hits: Hits = hits or {}
        self.files: set[str] = set()  # the project's files that were read
        self.variables: set[str] = set()  # the names of the environment variables that were read
        self.unrecorded = ""  # why some of it could not be seen

    def __bool__(self) -> bool:
        return bool(self.hits or self.files or self.variables or self.unrecorded)

    def add(self, other: Observations) -> None:
        add_hits(self.hits, other.hits)
        self.add_inputs(other)

    def add_inputs(self, other: Observations) -> None:
        """Add all but the lines."""
        self.files |= other.files
        self.variables |= other.variables
        self.unrecorded = self.unrecorded or other.unrecorded

    def encode(self) -> list[Any]:
        """Convert to types that xdist and pytest-forked can carry. A name may hold surrogates, which text cannot."""
        names = [[name.encode("utf-8", "surrogatepass") for name in each] for each in (self.files, self.variables)]
        return [encode_hits(self.hits), *names, self.unrecorded]

    @classmethod
    def decode(cls, encoded: list[Any]) -> Observations:
        hits, files, variables, unrecorded = encoded
        observations = cls(decode_hits(hits))
        observations.files.update([name.decode("utf-8", "surrogatepass") for name in files])
        observations.variables.update([name.decode("utf-8", "surrogatepass") for name in variables])
        observations.unrecorded = unrecorded
        return observations
