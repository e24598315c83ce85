"""What has changed since a run itself. Reruns in another state say nothing about that run's failures."""

import os

from sbfl_fed.project.digests import MISSING, DigestKey
from sbfl_fed.project.files import read_files
from sbfl_fed.project.packages import installed_in
from sbfl_fed.project.state import State
from sbfl_fed.results import Change
from sbfl_fed.runs.changes import Reach
from sbfl_fed.runs.run import Difference, Run
from sbfl_fed.runs.snapshots import AMBIENT_VARIABLES, VOLATILE_VARIABLES, inputs_of, read_support_files, texts_of


def drift(run: Run, state: State) -> list[str]:
    """Name the files, packages and variables that have changed since a red run.

    Data and variables count only if they could reach its failing tests, so that a report or a log does not.
    """
    root, snapshot = state.root, run.snapshot
    texts = texts_of(run)
    stored = texts.keys() - set(run.withheld)
    present = read_files(root, stored)
    # A file that could not be read during the run is stored as empty.
    changed = {name for name in stored if present.get(name, b"") != texts[name]}
    if snapshot is None:
        return sorted(changed)
    changed |= read_support_files(run, root).keys() - texts.keys()
    packages, _ = installed_in(snapshot.package_folders)
    upgraded = {name for name, _ in packages.items() ^ snapshot.packages.items()}
    key = DigestKey(state)
    if key.id != snapshot.key_id:
        return [*sorted(changed), *sorted(upgraded)]
    reach = Reach(run, run.failing)
    for name in {*run.withheld, *inputs_of(run).files} & snapshot.files.keys():
        unchanged = key.still_matches(root / name, snapshot.files[name])
        if not unchanged and (name in run.withheld or reach.includes(Difference(Change("data", name)))):
            changed.add(name)
    variables = [
        name
        for name in sorted({*snapshot.variables, *os.environ}.difference(VOLATILE_VARIABLES))
        if key.of_variable(name, os.environ.get(name)) != snapshot.variables.get(name, MISSING)
        if name in AMBIENT_VARIABLES or reach.includes(Difference(Change("environment", name)))
    ]
    return [*sorted(changed), *sorted(upgraded), *variables]
