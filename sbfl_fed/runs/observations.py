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
        """Convert to types that xdist and pytest-forked can carry."""
        return [encode_hits(self.hits), _encode_names(self.files), _encode_names(self.variables), self.unrecorded]

    @classmethod
    def decode(cls, encoded: list[Any]) -> Observations:
        hits, files, variables, unrecorded = encoded
        observations = cls(decode_hits(hits))
        observations.files, observations.variables = _decode_names(files), _decode_names(variables)
        observations.unrecorded = unrecorded
        return observations


def _encode_names(names: set[str]) -> bytes:
    """Join names as bytes, since a file's may hold surrogates, which xdist cannot send as text."""
    return "\0".join(names).encode("utf-8", "surrogatepass")


def _decode_names(encoded: bytes) -> set[str]:
    return set(encoded.decode("utf-8", "surrogatepass").split("\0")) if encoded else set()
