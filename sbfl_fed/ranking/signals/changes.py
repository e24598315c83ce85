"""Signals from recent edits."""

from collections import defaultdict

import numpy as np

from sbfl_fed.ranking.edits import Edited, edited_statements
from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.scaling import log_scaled
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.results import Hunk
from sbfl_fed.spectra.spectrum import Values


def changed(evidence: Evidence) -> Values:
    """Mark the suspects that a recent edit wrote, and those beside a deletion."""
    return evidence.marked(evidence.source.run.changed)


def rare_change(evidence: Evidence) -> Values:
    """Weigh each edited suspect by how few of the suspects are edited."""
    edited = evidence.shared(changed)
    return edited * log_scaled(np.array([len(evidence) / max(edited.sum(), 1)]), 1000)


def _edits_by_file(evidence: Evidence) -> dict[str, Edited]:
    hunks: defaultdict[str, list[Hunk]] = defaultdict(list)
    for hunk in evidence.source.run.hunks:
        hunks[hunk.file].append(hunk)
    files = evidence.source.files
    return {file: edited_statements(files[file], hunks[file]) for file in hunks if file in files}


def _since(evidence: Evidence, position: int) -> str:
    """Say how an edit touched a suspect. The statements beside a deletion are suspects too, but have not changed."""
    baseline, statement = evidence.source.run.changed_since, evidence.statements[position]
    edited = evidence.shared(_edits_by_file).get(evidence.places[position].file, Edited([], []))
    if statement in edited.written:
        return f"changed since {baseline}"
    if statement in edited.beside_deletion:
        return f"beside lines deleted since {baseline}"
    return f"at or beside an edit made since {baseline}"


SIGNALS = [
    Signal("changed", lambda e: e.shared(changed), _since),
    Signal("rare_change", rare_change, _since),
]
