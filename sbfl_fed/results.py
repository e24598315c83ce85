"""What localization finds. Reports are written from these alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Protocol

ChangeKind = Literal["edit", "test", "data", "dependency", "environment"]
CauseKind = ChangeKind | Literal["order", "flaky", "code", "unknown"]


class Line(NamedTuple):
    file: str
    line: int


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
    probability: float | None = None  # the sum of its statements' chances, where calibrated
    suspects: tuple[Suspect, ...] = ()  # its best few statements, best first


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

    def functions(self, count: int | None = None) -> list[Region]: ...

    def files(self, count: int | None = None) -> list[Region]: ...


class RankedTest(NamedTuple):
    """A test as reports show it."""

    id: str
    failed: bool
    message: str = ""
    parent: str = ""  # for a subtest, the id of pytest's test that holds it


class Change(NamedTuple):
    """Something that differs from the baseline, which is usually the last green run."""

    kind: ChangeKind
    name: str  # a path relative to pytest's root, a distribution or a variable
    detail: str = ""  # such as "2 edits" or "1.0 to 2.0"


class Hunk(NamedTuple):
    """Lines that a recent edit replaced. Either side may be empty."""

    file: str
    line: int  # where `added` starts in the file as it ran; for a deletion, the line after the gap
    removed: tuple[str, ...]
    added: tuple[str, ...]


class Cause(NamedTuple):
    """Why a group of tests fails. docs/reference/why.md says what `verified` means for each kind."""

    kind: CauseKind = "unknown"
    verified: bool = False
    summary: str = ""
    files: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # distributions or variables
    after: tuple[str, ...] = ()  # the tests that pollute these, or that these need
    patch: str | None = None  # undoes the cause, through `git apply` in pytest's root
    rerun: tuple[str, ...] = ()  # pytest's arguments that show the failure; test ids start at its root
    hunks: tuple[Hunk, ...] = ()  # the edits that `patch` undoes
    patch_file: str = ""  # where `patch` was saved, relative to pytest's root


class Value(NamedTuple):
    """What an expression held at a statement, as bounded text."""

    place: Line
    expression: str
    failing: str
    passing: str | None = None  # in the most similar passing test, if that reached the statement


class Trace(NamedTuple):
    """One failing test followed line by line, beside the passing test that is most like it."""

    test: str
    passing_test: str = ""
    values: tuple[Value, ...] = ()  # at the top suspects
    chain: tuple[Value, ...] = ()  # from the top suspect to the failed assertion or the exception
    parting: Line | None = None  # where the two tests first took different paths
    relevance: tuple[tuple[Line, str, float], ...] = ()  # a statement, a signal's name and its value
    hidden: tuple[tuple[Line, Line], ...] = ()  # a statement that only a clean start runs, and what led to it


class Proposal(NamedTuple):
    """A language model's explanation and fix. Both are untrusted text."""

    explanation: str
    patch: str | None = None
    verified: bool = False
    check: str = ""  # what rerunning with the patch showed, or why it was not run
    patch_file: str = ""  # where `patch` was saved, relative to pytest's root


class Group(NamedTuple):
    """Failing tests that share a cause, or seem to, ranked without the other failures."""

    tests: tuple[RankedTest, ...]
    suspects: Suspects  # empty if they ran no project code
    changes: tuple[Change, ...] = ()  # those that could reach these tests
    cause: Cause = Cause()
    elsewhere: float | None = None  # the chance that the cause is not a line of the project's code
    trace: Trace | None = None
    proposal: Proposal | None = None
    weak: str = ""  # why its ranking is weak, if it is


class Lead(NamedTuple):
    """A mutant under which the failing tests passed, and the tests that were rerun to see that."""

    place: Place
    before: str
    after: str
    cured: tuple[str, ...]
    still_passing: tuple[str, ...]
    not_rerun: int = 0  # failing tests, and passing tests of the statement, that cannot be rerun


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
    tests: Sequence[RankedTest]
    suspects: Suspects  # every statement that a failing test ran
    groups: Sequence[Group]
    notes: Sequence[str]  # what the reader should know about this ranking's worth
    source_lines: Callable[[str], Sequence[str]]  # of a file as it ran; empty where unknown
    tests_of: Callable[[int], Sequence[int]]  # positions in `tests`, for a suspect's column
    leads: Sequence[Lead] = ()
    matrix: Matrix | None = None  # `tests_of` for every column at once
    baseline: str = ""  # what changes are measured from, such as "the last green run"; empty if there is none
    hunks: Sequence[Hunk] = ()  # the edits to product code since then
    reran: bool = False  # whether experiments were run
    pages: Callable[[], Sequence[str]] = tuple  # what `--ask` would send, one page for each cause
