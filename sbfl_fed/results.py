"""What localization finds. Reports are written from these alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol


class Place(NamedTuple):
    """A statement. `file` is relative to pytest's root, with forward slashes."""

    file: str
    line: int
    end_line: int
    function: str = "<module>"
    function_line: int = 1


class Suspect(NamedTuple):
    """A ranked statement. Statements with equal scores share a rank and are `tied`."""

    rank: int
    tied: bool
    place: Place
    score: float
    probability: float | None  # only where calibrated
    failed: int
    passed: int
    reasons: tuple[str, ...]  # beyond the counts, strongest first
    column: int  # identifies the statement within its ranking, in every group


class Region(NamedTuple):
    """A ranked function, or a ranked file, whose `function` is empty."""

    rank: int
    tied: bool
    file: str
    line: int
    function: str
    score: float
    best: Place


class Contribution(NamedTuple):
    """One signal's part in a score: it multiplies the score by `factor`, relative to a typical suspect."""

    signal: str
    factor: float
    text: str


class Suspects(Protocol):
    """Statements best first. Each `Suspect` is built when it is asked for."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Suspect]: ...

    def top(self, count: int) -> list[Suspect]: ...

    def find(self, file: str, line: int) -> Suspect | None: ...

    def tie_size(self, suspect: Suspect) -> int: ...

    def contributions(self, suspect: Suspect) -> list[Contribution]: ...

    def functions(self) -> list[Region]: ...

    def files(self) -> list[Region]: ...


class Verdict(NamedTuple):
    """A test as reports show it."""

    id: str
    failed: bool
    message: str = ""


class Group(NamedTuple):
    """Failing tests that seem to share a cause, ranked without the other failures."""

    tests: tuple[Verdict, ...]
    suspects: Suspects


class Lead(NamedTuple):
    """A mutant under which the failing tests passed, and the tests that were rerun to see that."""

    place: Place
    before: str
    after: str
    cured: tuple[str, ...]
    still_passing: tuple[str, ...]
    not_rerun: int = 0  # failing tests, and passing tests of the statement, that a probe cannot run


class Tally(NamedTuple):
    failed: int
    passed: int
    ignored: int = 0
    reused: int = 0  # of the passing tests, those taken from an earlier run


class Matrix(Protocol):
    """Which tests ran which columns, as NumPy arrays of pairs: a test runs patterns, and a pattern holds columns."""

    @property
    def entry_tests(self) -> Any: ...

    @property
    def entry_patterns(self) -> Any: ...

    @property
    def member_patterns(self) -> Any: ...

    @property
    def member_columns(self) -> Any: ...


class Ranking(NamedTuple):
    formula: str
    tally: Tally
    tests: Sequence[Verdict]
    suspects: Suspects  # every statement that a failing test ran
    groups: Sequence[Group]
    notes: Sequence[str]  # what the reader should know about this ranking's worth
    source_lines: Callable[[str], Sequence[str]]  # of a file as it ran; empty where unknown
    tests_of: Callable[[int], Sequence[int]]  # positions in `tests`, for a suspect's column
    leads: Sequence[Lead] = ()
    matrix: Matrix | None = None  # `tests_of` for every column at once
