"""A recorded test run: outcomes, lines, and the source as it ran. Needs no NumPy, so green runs stay cheap."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sbfl_fed.results import Change, Hunk
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.hits import Hits, decode_hits, encode_hits
from sbfl_fed.runs.rows import Patterns, Row

Outcome = Literal["passed", "failed", "ignored", "flaky"]
Phase = Literal["setup", "call", "teardown"]
MAX_FRAMES, MAX_MESSAGE = 50, 2000  # that are kept of a failure


class Frame(NamedTuple):
    file: str
    line: int


class Step(NamedTuple):
    """What one line of a test function ran. Line 0 stands for the rest of a loop too long to follow."""

    line: int
    hits: Hits


class Failure(NamedTuple):
    exception: str = ""
    message: str = ""
    frames: tuple[Frame, ...] = ()  # the traceback's project lines, innermost first
    at_import: bool = False
    test_line: int = 0  # where the test function stood
    steps: tuple[Step, ...] = ()
    type_names: tuple[str, ...] = ()  # of the values that the test held
    phase: Phase = "call"  # the first in which the test failed; after "setup", its body never ran

    def encode(self) -> dict[str, Any]:
        """In the types that JSON, xdist and pytest-forked can all carry."""
        frames = [list(frame) for frame in self.frames]
        steps = [[step.line, encode_hits(step.hits)] for step in self.steps]
        return {**self._asdict(), "frames": frames, "steps": steps, "type_names": list(self.type_names)}

    @classmethod
    def decode(cls, fields: Mapping[str, Any]) -> "Failure":
        return cls(**fields)._replace(
            frames=tuple(Frame(file, line) for file, line in fields["frames"]),
            steps=tuple(Step(line, decode_hits(hits)) for line, hits in fields["steps"]),
            type_names=tuple(fields["type_names"]),
        )


class Inputs(NamedTuple):
    """What some code took from outside itself."""

    files: tuple[str, ...] = ()  # the project's files that it opened or tried to, and folders that it listed
    variables: tuple[str, ...] = ()  # the names of the environment variables that it read

    def joined(self, other: "Inputs") -> "Inputs":
        return Inputs(tuple(sorted({*self.files, *other.files})), tuple(sorted({*self.variables, *other.variables})))


class Result(NamedTuple):
    """One test. `file` and `line` are where its function starts."""

    id: str
    outcome: Outcome
    row: Row
    file: str = ""
    line: int = 0
    failure: Failure | None = None
    reused: bool = False  # carried over from an earlier run
    parent: str = ""  # for a subtest, the id of pytest's test that holds it
    unrecorded: str = ""  # why some of what it ran could not be recorded
    inputs: Inputs = Inputs()  # with those of the fixtures that it shares

    @property
    def node_id(self) -> str:
        """The id by which pytest knows the test."""
        return self.parent or self.id


class Invocation(NamedTuple):
    """How pytest was started, so that reruns can start it in the same way."""

    arguments: tuple[str, ...]
    folder: str  # the working directory, relative to pytest's root
    python: str  # the interpreter's path
    as_module: bool  # `python -m pytest` puts the working directory on `sys.path`
    options: tuple[tuple[str, str], ...] = ()  # flags with the values that plugins chose at random, such as a seed
    needs_module: bool = False  # a bare `pytest` would not import the project
    flags: tuple[str, ...] = ()  # Python's own, such as -O and -Werror


class Snapshot(NamedTuple):
    """What a run depended on besides its code and tests. Digests are keyed, and the key is in no run."""

    key_id: str  # digests can be compared only between snapshots with the same one
    python: str  # such as "CPython 3.13.0"
    packages: Mapping[str, str]  # each installed distribution's version
    package_folders: Sequence[str]  # where they were found
    variables: Mapping[str, str]  # a digest of each variable that was set when pytest started
    files: Mapping[str, str]  # a digest of each file that was read, is withheld or is uncommitted; empty if missing
    commits: Mapping[str, str]  # HEAD of each git repository, by its folder
    listings: Mapping[str, Sequence[str]]  # the entries of each folder that holds code, or that a test listed
    texts: Mapping[str, bytes] = {}  # conftest files, test helpers, pytest's configuration and uncommitted edits


class Difference(NamedTuple):
    """A change since the baseline, with the names through which it can reach a test.

    For a Python file, those are the names whose definitions were edited, and for a package, the top-level modules
    that are it or need it. `EVERY_NAME` among them means that it needs no name.
    """

    change: Change
    names: tuple[str, ...] = ()


EVERY_NAME = "*"


class Run(NamedTuple):
    results: Sequence[Result]
    patterns: Patterns
    sources: Mapping[str, bytes]  # of the project's code
    test_sources: Mapping[str, bytes] = {}
    imported: Hits = {}  # lines run by imports; no test is credited with them
    changed: Hits = {}  # the first lines of recently edited statements
    changed_since: str = ""  # the baseline, such as "the last green run"; empty if there is none
    still_failing: Sequence[str] = ()  # failed earlier and were not run again
    unconfirmed: Sequence[str] = ()  # passed earlier, were not run again, and a change since could reach them
    findings: Findings = Findings()
    notes: Sequence[str] = ()
    order: Sequence[Sequence[str]] = ()  # for each process that ran tests, their ids in the order in which they ran
    hunks: Sequence[Hunk] = ()  # the recent edits to product code
    invocation: Invocation | None = None
    import_inputs: Inputs = Inputs()  # of the code that ran outside any test
    withheld: Sequence[str] = ()  # ignored files and those with a secret, which are stored as outlines and not quoted
    snapshot: Snapshot | None = None
    differences: Sequence[Difference] = ()  # of a red run, from its baseline
    baseline_commits: Mapping[str, str] = {}  # by repository, if the baseline is not the saved green run
    passed_before: Sequence[str] = ()  # the failing tests that are known to have passed at the baseline
    repository_folder: str | None = None  # pytest's root, from the top of its git repository; None if unknown

    @property
    def failing(self) -> list[Result]:
        return [result for result in self.results if result.outcome == "failed"]

    @property
    def is_green(self) -> bool:
        """No test fails, nor might if the rest were run."""
        return not (self.failing or self.still_failing or self.unconfirmed)

    def noted(self, *notes: str) -> "Run":
        return self._replace(notes=[*self.notes, *notes])

    def hits(self, result: Result) -> Hits:
        return self.patterns.unpack(result.row)

    def failing_hits(self) -> Hits:
        return self.patterns.unpack({number for result in self.failing for number in result.row})
