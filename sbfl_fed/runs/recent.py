"""Chooses a red run's baseline, and records in the run what has changed since."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from posixpath import basename, dirname

from sbfl_fed.project.checkout import Checkout
from sbfl_fed.project.ci import Base, bases_in_ci
from sbfl_fed.project.digests import DigestKey
from sbfl_fed.project.files import read_if_possible
from sbfl_fed.project.git import GitError
from sbfl_fed.project.packages import is_lock_file, locked_versions
from sbfl_fed.results import Hunk
from sbfl_fed.runs.baseline import Baseline, BaselineFiles, ChangedFile, green_baseline
from sbfl_fed.runs.definitions import is_quoted
from sbfl_fed.runs.differences import (
    file_difference,
    outside_differences,
    package_differences,
    whole_file_difference,
)
from sbfl_fed.runs.hits import Hits, add_line
from sbfl_fed.runs.run import Difference, Result, Run
from sbfl_fed.runs.snapshots import configuration_files, inputs_of, texts_of
from sbfl_fed.source.edits import compare
from sbfl_fed.source.statements import SourceFile

MAX_OTHER_FILES = 30  # edited files that no failing test ran matter only for their constants
LAST_COMMIT = Base("HEAD", "the last commit")


class Recent:
    """Compares a red run with the best baseline that there is."""

    def __init__(self, run: Run, green: Run | None, checkout: Checkout, key: DigestKey) -> None:
        self._run, self._green, self._checkout, self._key = run, green, checkout, key
        self._texts = texts_of(run)
        self._notes: list[str] = []

    def mark(self, since: str | None, environment: Mapping[str, str]) -> Run:
        """Compare with the ref `since`, or else the last green run, or else CI's base, or else the last commit."""
        marked = self._since_ref(since) if since is not None else None
        if marked is None and self._green is not None:
            marked = self._compared_with(green_baseline(self._green))
            if not marked.passed_before and not marked.changed:
                # The green run did not have these tests, so it does not clear the edits that were made before it.
                from_git = self._from_git(environment)
                marked = from_git if from_git and from_git.changed else marked
        marked = marked or self._from_git(environment) or self._run
        if not marked.changed:
            problems = [problem for problem in self._checkout.problems if "is not installed" not in problem]
            self._notes += [f"Recent edits may be missing: {problem}" for problem in problems[:1] if not self._notes]
        return marked.noted(*self._notes)

    def _since_ref(self, ref: str) -> Run | None:
        try:
            marked = self._compared_with(Baseline(ref, self._checkout.commits_at(ref)))
        except GitError as error:
            self._notes.append(f"git cannot compare with {ref!r}, so it is not used. {error}")
            return None
        if self._is_empty(marked.baseline_commits):
            self._notes.append(f"Nothing differs from {ref}, so it is not used. Give a ref from before the change.")
            return None
        return marked

    def _from_git(self, environment: Mapping[str, str]) -> Run | None:
        if self._checkout.main not in self._checkout.heads:
            return None
        bases = bases_in_ci(environment)
        lacking = []
        for base in bases:
            try:
                commits = self._checkout.commits_at(base.ref)
            except GitError:
                lacking.append(base)
                continue
            if commits != self._checkout.heads:
                return self._compared_with(Baseline(base.label, commits))
        marked = self._compared_with(Baseline(LAST_COMMIT.label, self._checkout.commits_at(LAST_COMMIT.ref)))
        if lacking and not marked.changed:
            remedy = "Fetch its history: `fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab."
            self._notes.append(f"This clone lacks {lacking[0].label}, so recent edits are not known. {remedy}")
        return marked

    def _is_empty(self, commits: Mapping[str, str]) -> bool:
        """Say whether some commits hold just what the tests ran. Reports and logs are untracked, and do not count."""
        used = {*self._texts, *inputs_of(self._run).files}
        changed = self._checkout.changed_since(commits)
        return not any(name in used or name not in self._checkout.untracked for name in changed)

    def _compared_with(self, baseline: Baseline) -> Run:
        run = self._run
        comparison = BaselineFiles(run, baseline, self._checkout, self._key)
        read = {*inputs_of(run).files, *(inputs_of(baseline.run).files if baseline.run else ())}
        files = [file for file in comparison.changed_files() if self._may_matter(file, read)]
        configuration = configuration_files(run, self._checkout.root)
        parsed = {file.name for file in files if file.name.endswith(".py") or file.name in configuration}
        parsed |= {file.name for file in files if is_lock_file(file.name)}
        files = comparison.with_old_texts([file if file.name in parsed else file._replace(blobs=()) for file in files])
        earlier = self._earlier_sources(files)
        differences = [found for file in files if (found := self._describe(file, comparison, earlier))]
        if self._green and self._green.snapshot:
            differences += outside_differences(self._green, run)
        else:
            differences += self._locked_packages(files)
        passed = _passed_in(self._green, run) if self._green and self._stands_for(baseline) else []
        return with_edits(run, earlier)._replace(
            changed_since=baseline.label,
            differences=differences,
            baseline_commits={} if baseline.run else baseline.commits,
            passed_before=passed,
        )

    def _may_matter(self, file: ChangedFile, read: Collection[str]) -> bool:
        """Leave out the untracked files that no test read, which are mostly output."""
        if file.name.endswith(".py") or file.name in self._texts or file.blobs or file.old is not None:
            return True
        if file.name in read or (dirname(file.name) or ".") in read or not file.exists:
            return True
        # No recorder sees a check for a file's existence.
        return not file.existed and is_quoted(basename(file.name), self._existence_checks)

    @cached_property
    def _existence_checks(self) -> str:
        """The lines of code that ask whether a file exists."""
        lines = (line for text in self._texts.values() for line in text.splitlines())
        checks = (line for line in lines if b"exists(" in line or b"isfile(" in line or b"is_file(" in line)
        return b"\n".join(checks).decode(errors="replace")

    def _stands_for(self, baseline: Baseline) -> bool:
        """Say whether the green run was made on exactly this baseline."""
        green = self._green
        if baseline.run or not green or not green.snapshot:
            return baseline.run is not None
        if green.snapshot.commits != baseline.commits:
            return False
        # Its files were then committed ones, if those that differ from the commit also differ from the run.
        since_commit = self._checkout.changed_since(baseline.commits)
        since_green = BaselineFiles(self._run, green_baseline(green), self._checkout, self._key).changed_files()
        used = texts_of(green).keys()
        return used & since_commit.keys() == used & {file.name for file in since_green}

    def _earlier_sources(self, files: Sequence[ChangedFile]) -> dict[str, bytes]:
        """Give the old text of the product files that are compared statement by statement."""
        run = self._run
        deleted = [file.old for file in files if file.old and not file.exists and file.name.endswith(".py")]
        known = {}
        for file in files:
            if file.name in run.sources and not file.existed:
                known[file.name] = _renamed_from(run.sources[file.name], deleted)
            elif file.name in run.sources and file.old is not None:
                known[file.name] = file.old
        ran = run.failing_hits()
        others = [name for name in known if name not in ran][:MAX_OTHER_FILES]
        return {name: text for name, text in known.items() if name in ran or name in others}

    def _describe(
        self, file: ChangedFile, comparison: BaselineFiles, earlier: Mapping[str, bytes]
    ) -> Difference | None:
        held = self._texts.get(file.name)
        kind = comparison.kind_of(file.name, file.old, held)
        is_compared = file.name in earlier or (kind == "test" and held is not None)
        if is_compared and file.existed and file.old is not None:
            return file_difference(file.name, kind, file.old, held)
        return whole_file_difference(file.name, kind, file.existed, file.exists)

    def _locked_packages(self, files: Sequence[ChangedFile]) -> Iterator[Difference]:
        """Take the changes of packages from lock files, when no saved run says what was installed."""
        installed = self._run.snapshot.packages if self._run.snapshot else {}
        before: dict[str, str] = {}
        after: dict[str, str] = {}
        for file in files:
            if is_lock_file(file.name) and file.old is not None:
                before |= locked_versions(file.name, file.old)
                after |= locked_versions(file.name, read_if_possible(self._checkout.root / file.name) or b"")
        for name in [name for name, version in before.items() if installed.get(name) == version]:
            after[name] = before[name]  # the lock file has moved on, but the tests ran with the old version
        return package_differences(before, after, self._run)


def with_edits(run: Run, earlier: Mapping[str, bytes]) -> Run:
    """Mark the statements that differ from earlier versions of some product files, and keep the edits' lines."""
    changed: Hits = {}
    hunks = []
    for name, old in sorted(earlier.items()):
        edit = compare(old, run.sources[name])
        for statement in edit.edited_in_new():
            add_line(changed, name, statement.line)
        for hunk in edit.hunks if name not in run.withheld else ():
            line = _start(edit.new, hunk.new)
            hunks.append(Hunk(name, line, _lines(edit.old, hunk.old), _lines(edit.new, hunk.new)))
    return run._replace(changed=changed, hunks=hunks)


def _lines(file: SourceFile, span: range) -> tuple[str, ...]:
    if not span:
        return ()
    return tuple(file.lines[file.statements[span.start].line - 1 : file.statements[span.stop - 1].end_line])


def _start(file: SourceFile, span: range) -> int:
    """Find the line on which some statements start or, if there are none, the line after the gap."""
    if span:
        return file.statements[span.start].line
    return file.statements[span.start - 1].end_line + 1 if span.start else 1


def _renamed_from(source: bytes, deleted: Sequence[bytes]) -> bytes:
    """Find the deleted file with which a new one shares at least half of its lines, as git does. Else it was empty."""
    lines = set(source.splitlines())

    def shared(old: bytes) -> float:
        old_lines = set(old.splitlines())
        return len(lines & old_lines) / max(len(lines), len(old_lines))

    best = max(deleted, key=shared, default=b"")
    return best if best and shared(best) >= 0.5 else b""


def _passed_in(green: Run, run: Run) -> list[str]:
    """List the failing tests that passed in the green run. A module or conftest file did if a test in it did."""
    passed = {result.id for result in green.results if result.outcome == "passed"}
    passed |= _renamed_cases(green, run)
    files = {test.partition("::")[0] for test in passed}

    def was_collected(collector: str) -> bool:
        folder = collector.removesuffix("conftest.py").rstrip("/")
        return collector in files or any(not folder or file.startswith(f"{folder}/") for file in files)

    return [test.id for test in run.failing if test.id in passed or ("::" not in test.id and was_collected(test.id))]


def _renamed_cases(green: Run, run: Run) -> set[str]:
    """Find the failing cases that passed under other ids, as when they are taken from a set.

    Their function's file must be unchanged, and it must have as many cases as passed then.
    """

    def count_cases(results: Iterable[Result]) -> Counter[str]:
        return Counter(result.id.partition("[")[0] for result in results if not result.parent)

    before, now = count_cases(each for each in green.results if each.outcome == "passed"), count_cases(run.results)
    return {
        test.id
        for test in run.failing
        if before[function := test.id.partition("[")[0]] == now[function] > 1
        and green.test_sources.get(test.file) == run.test_sources.get(test.file)
    }
