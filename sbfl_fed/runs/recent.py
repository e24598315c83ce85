"""Marks the statements of a run that were edited recently."""

from collections.abc import Mapping
from pathlib import Path

from sbfl_fed.project.changes import earlier_sources
from sbfl_fed.runs.hits import Hits, add_line
from sbfl_fed.runs.run import Run
from sbfl_fed.source.edits import compare

MAX_OTHER_FILES = 30  # edited files that no failing test ran matter only for their constants


def mark_recent(run: Run, root: Path, since: str | None, green: Run | None) -> Run:
    """Recent means since the git ref `since`, or else since the last green run, or else uncommitted."""
    if since is not None:
        earlier = earlier_sources(root, run.sources, since)
        if earlier is not None:
            return with_edits(run, earlier, since)
        note = f"git cannot compare with {since!r}, so it is not used. Check the name; a shallow clone may lack it."
        run = run._replace(notes=[*run.notes, note])
    if green is not None:
        unseen = [name for name in run.sources if name not in green.sources]
        earlier = {**((unseen and earlier_sources(root, unseen)) or {}), **green.sources}
        if (marked := with_edits(run, earlier, "the last green run")).changed:
            return marked
    return with_edits(run, earlier_sources(root, run.sources) or {}, "the last commit")


def with_edits(run: Run, earlier: Mapping[str, bytes], since: str) -> Run:
    differing = [name for name, source in sorted(run.sources.items()) if earlier.get(name, source) != source]
    ran = run.failing_hits()
    others = [name for name in differing if name not in ran][:MAX_OTHER_FILES]
    changed: Hits = {}
    for name in [name for name in differing if name in ran] + others:
        for statement in compare(earlier[name], run.sources[name]).edited_in_new():
            add_line(changed, name, statement.line)
    return run._replace(changed=changed, changed_since=since if changed else "")
