"""What the user allows experiments to do."""

from collections.abc import Sequence
from typing import NamedTuple


class Options(NamedTuple):
    budget: float  # seconds
    unconfined: bool = False  # reruns of the user's own code may reach the user's services
    ask: str | None = None  # the command that consults the user's language model
    tests: Sequence[str] = ()  # the failing tests to explain; by default all
