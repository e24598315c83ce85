"""What each commit did to Python files and their functions, read from git once and then kept in a cache."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from sbfl_fed.defects.mining.functions import FunctionEdit, compare, outline
from sbfl_fed.progress import Progress
from sbfl_fed.project.files import write_atomically
from sbfl_fed.project.git import contents_of, git
from sbfl_fed.project.product_code import has_test_name
from sbfl_fed.project.roots import repository_top
from sbfl_fed.project.state import State
from sbfl_fed.runtime import core_count

CACHE_NAME = "commits.json.gz"
CACHE_FORMAT = 1  # raise it whenever the same commit would be described differently
WORTH_CACHING = 50  # fewer commits are read again sooner than the cache is written
COMMITS_AT_ONCE = 500
FILES_AT_ONCE = 300
# Python files, and the changelog entries by which towncrier and its like announce a fix.
PATHSPECS = (":(top)*.py", ":(top)*.bugfix", ":(top)*.bugfix.*", ":(top)*.fix.*", ":(top)*.fixed.*", ":(top)*.bug.*")
TEST_FOLDER = re.compile(r"(^|/)(tests?|testsuite)/|^(t|testing)/")
OTHER_FOLDER = re.compile(
    r"(^|/)(_?vendor(ed)?|third_party|site-packages|node_modules|\.[^/]+)/|^(docs?|examples?|demos?|benchmarks?)/"
)


class Change(NamedTuple):
    """What one commit did to one file."""

    status: str  # git's letter: Added, Modified, Renamed, Deleted or Type changed
    old_path: str
    path: str
    added: int  # lines, as git counts them
    removed: int
    function_fields: Sequence[Sequence[Any]] = ()  # as the cache holds them, since few are ever looked at

    @property
    def lines(self) -> int:
        return self.added + self.removed

    @property
    def functions(self) -> list[FunctionEdit]:
        """The functions whose code changed. They are known for product code only."""
        return [FunctionEdit(*fields) for fields in self.function_fields]


class FileDiff(NamedTuple):
    change: Change
    old_blob: str  # empty where there is no such file
    new_blob: str


@lru_cache(maxsize=65_536)
def is_test(path: str) -> bool:
    return path.endswith(".py") and (has_test_name(path.rpartition("/")[2]) or bool(TEST_FOLDER.search(path)))


@lru_cache(maxsize=65_536)
def is_product(path: str) -> bool:
    """Whether a path is the project's own Python code, rather than its tests, its examples or a copy of another's."""
    return path.endswith(".py") and not is_test(path) and not OTHER_FOLDER.search(path)


def changes_of(
    folder: Path, parents: Mapping[str, str], progress: Progress, *, write_cache: bool
) -> dict[str, list[Change]]:
    """The changes of each commit in `parents`, which gives its one parent, or "" if it has none."""
    state = State(repository_top(folder.resolve()) or folder)
    cached = read_cache(state.folder / CACHE_NAME)
    # The oldest commit of a shallow clone gains a parent, and so another diff, when the clone is deepened.
    keys = {commit: commit if parent else f"{commit} root" for commit, parent in parents.items()}
    unread = [commit for commit, key in keys.items() if key not in cached]
    cached |= {keys[commit]: changes for commit, changes in read_changes(folder, unread, progress).items()}
    if write_cache and len(unread) >= WORTH_CACHING:
        with suppress(OSError):  # a read-only checkout is merely slower
            state.create()
            document = json.dumps({"format": CACHE_FORMAT, "commits": cached}, separators=(",", ":"))
            write_atomically(state.folder / CACHE_NAME, gzip.compress(document.encode(), compresslevel=1))
    return {commit: cached[key] for commit, key in keys.items()}


def read_cache(path: Path) -> dict[str, list[Change]]:
    """Empty if the cache is missing, damaged or of another format: git has all that it held."""
    try:
        document = json.loads(gzip.decompress(path.read_bytes()))
        commits = document["commits"] if document["format"] == CACHE_FORMAT else {}
        return {key: [Change(*fields) for fields in changes] for key, changes in commits.items()}
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def read_changes(folder: Path, commits: Sequence[str], progress: Progress) -> dict[str, list[Change]]:
    batches = [commits[start : start + COMMITS_AT_ONCE] for start in range(0, len(commits), COMMITS_AT_ONCE)]
    diffs: list[tuple[str, FileDiff]] = []
    with ThreadPoolExecutor(core_count()) as pool:
        for done, found in enumerate(pool.map(partial(diff_commits, folder), batches), 1):
            diffs += found
            progress("Reading history", min(done * COMMITS_AT_ONCE, len(commits)), len(commits))

    # With a file's versions side by side, each is read once for the two commits that share it.
    diffs.sort(key=lambda entry: entry[1].change.path)
    changes: dict[str, list[Change]] = {commit: [] for commit in commits}
    for start in range(0, len(diffs), FILES_AT_ONCE):
        progress("Finding the changed functions", start, len(diffs))
        owners, files = zip(*diffs[start : start + FILES_AT_ONCE], strict=True)
        for commit, change in zip(owners, with_functions(folder, files), strict=True):
            changes[commit].append(change)
    return changes


def with_functions(folder: Path, diffs: Sequence[FileDiff]) -> Iterator[Change]:
    product = [diff for diff in diffs if is_product(diff.change.path)]
    blobs = list(dict.fromkeys(blob for diff in product for blob in (diff.old_blob, diff.new_blob) if blob))
    sources = dict(zip(blobs, contents_of(folder, blobs), strict=True)) if blobs else {}
    outline_of = cache(lambda blob: outline(sources.get(blob, b"")))
    for change, old_blob, new_blob in diffs:
        if is_product(change.path):
            yield change._replace(function_fields=compare(outline_of(old_blob), outline_of(new_blob)))
        else:
            yield change


def diff_commits(folder: Path, commits: Sequence[str]) -> list[tuple[str, FileDiff]]:
    options = ("--stdin", "-r", "-z", "--root", "--find-renames", "-l5000", "--raw", "--numstat")
    output = git(folder, "diff-tree", *options, "--", *PATHSPECS, lines=commits)
    return list(parse_diffs(output.decode(errors="backslashreplace")))


def parse_diffs(output: str) -> Iterator[tuple[str, FileDiff]]:
    """Read git's `-z --raw --numstat` output: each file with the commit named before it, if any.

    A commit lists each file once with its blobs, and then again, in the same order, with its line counts.
    """
    fields = iter(output.split("\0")[:-1])
    commit = ""
    listed: list[FileDiff] = []
    counted = 0
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old_blob, new_blob, status = field[1:].split()
            old_path = next(fields)
            path = next(fields) if status[0] in "RC" else old_path
            change = Change(status[0], old_path, path, 0, 0)
            listed.append(FileDiff(change, regular_blob(old_mode, old_blob), regular_blob(new_mode, new_blob)))
        elif "\t" in field:
            added, removed, path = field.split("\t", 2)
            if not path:  # a rename, whose two paths follow
                next(fields), next(fields)
            diff = listed[counted]
            counted += 1
            if added != "-":  # which stands for a binary file
                diff = diff._replace(change=diff.change._replace(added=int(added), removed=int(removed)))
            yield commit, diff
        else:
            commit = field


def regular_blob(mode: str, blob: str) -> str:
    """Empty for a missing file, a link or a submodule."""
    return blob if mode.startswith("100") else ""
