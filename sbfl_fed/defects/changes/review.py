"""`fedrak predict --since`: ranks the functions that a branch changed by the risk that the change needs a fix."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from sbfl_fed.defects.changes.features import Timeline, commits_of, fixes_among
from sbfl_fed.defects.changes.learner import risks_of
from sbfl_fed.defects.changes.lineage import FunctionChange, lineage_of
from sbfl_fed.defects.changes.pending import PendingFile, pending_change
from sbfl_fed.defects.changes.reasons import Coverage, changed_lines, companions_of, last_coverage
from sbfl_fed.defects.learning.model import Model
from sbfl_fed.defects.mining.fixes import UNRECOGNISED, fix_pattern_for
from sbfl_fed.defects.mining.functions import TOP_LEVEL
from sbfl_fed.defects.mining.history import SHALLOW, Commit, History, read_history
from sbfl_fed.defects.results import ChangedFunction, Companion, Fix, Review
from sbfl_fed.progress import Progress
from sbfl_fed.runtime import no_garbage_collection
from sbfl_fed.wording import plural

FEWEST_SETTLED = 100  # of the repository's own changes with a final label, for a chance to be stated


@no_garbage_collection()
def review_change(model: Model, weights: str, folder: Path, ref: str, progress: Progress, *, per_line: bool) -> Review:
    """Review what changed in `folder` since `ref`. `weights` says where the model came from."""
    pending, fix_pattern = pending_change(folder, ref), fix_pattern_for(folder)
    here = folder.resolve()
    files = {file.change.path: file for file in pending.files if file.location.is_relative_to(here)}
    nothing = Review(ref, pending.base, [], is_probability=False, per_line=per_line, weights=weights, notes=())
    if not any(file.change.function_fields for file in files.values()):
        return nothing

    history = read_history(folder, progress, fix_pattern, tip=pending.base)
    progress("Predicting", 1, 2)
    now = max(pending.time, history.times[-1])
    all_changes = [file.change for file in pending.files]
    commit = Commit("", len(history.mainline), now, "", pending.message, all_changes, fix_pattern=fix_pattern)
    timeline = Timeline(str(folder), lineage_of(history.commits), [*history.times, now])
    # Labelled before the pending change is added, which may be a fix but has not landed.
    support = timeline.table_of(timeline.support_at(history.times[-1]) if history.recognises_fixes else [])
    changes = [change for change in timeline.lineage.add(commit) if change.path in files]
    if not changes:  # code was only moved or deleted
        return nothing
    timeline = Timeline(timeline.name, timeline.lineage, timeline.times)
    risks = risks_of(model, timeline.table_of(changes, labelled=False), support)

    coverage, coverage_notes = last_coverage(folder, pending.top)
    functions = [
        describe(change, files[change.path], risk, companions, coverage)
        for change, risk, companions in zip(changes, risks.tolist(), companions_of(changes, pending), strict=True)
    ]
    functions.sort(key=lambda each: (-each.risk / (each.lines_to_review if per_line else 1), each.file, each.line))
    doubt = doubt_about(history, len(support))
    notes = [*([doubt] if doubt else []), *coverage_notes, *(staleness(functions) if coverage else [])]
    return Review(ref, pending.base, functions, not doubt, per_line, weights, tuple(notes))


def describe(
    change: FunctionChange, file: PendingFile, risk: float, companions: Sequence[Companion], coverage: Coverage | None
) -> ChangedFunction:
    edit = change.edit
    changed, all_lines = changed_lines(file, change), list(file.after.numbered_lines(edit.name))
    fixes = [
        Fix(fix.id, datetime.fromtimestamp(fix.time, UTC).date().isoformat(), fix.subject)
        for fix in fixes_among(commits_of(earlier for earlier in reversed(change.earlier) if earlier.edit.size_before))
    ]
    return ChangedFunction(
        file=change.path,
        function=edit.name,
        line=(changed or all_lines)[0],
        risk=risk,
        is_new=not edit.size_before,
        added=change.added,
        removed=change.removed,
        complexity_before=edit.complexity_before if edit.size_before else None,
        complexity=edit.complexity,
        earlier_changes=change.function_position,
        fixes=fixes,
        companions=companions,
        changed_lines=changed,
        untested_lines=coverage.untested(file, edit.name, changed) if coverage else None,
    )


def doubt_about(history: History, settled: int) -> str:
    """Why this history cannot turn scores into chances; empty if it can."""
    if history.shallow:
        return SHALLOW
    if len(history.commits) >= FEWEST_SETTLED and not history.recognises_fixes:
        return UNRECOGNISED
    if settled < FEWEST_SETTLED:
        return "This repository has too little history to state a probability. The order needs none."
    return ""


def staleness(functions: Sequence[ChangedFunction]) -> list[str]:
    unknown = sum(each.untested_lines is None and each.function != TOP_LEVEL for each in functions)
    if not unknown:
        return []
    return [f"The last run did not record {plural(unknown, 'function')} as changed here. Run `pytest --fedrak` again."]
