"""The member's own files in `.fedrak/team`: its choices and its last visit. None of them holds a secret."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from pydantic import ValidationError

from sbfl_fed.errors import InputError
from sbfl_fed.federation.privacy.releases import DEFAULT_EPSILON
from sbfl_fed.federation.protocol import Payload, TeamModel
from sbfl_fed.project.files import read_document, write_document
from sbfl_fed.project.settings import check_setting, load_settings
from sbfl_fed.project.state import State

CHOICES_FORMAT = 1
VISIT_FORMAT = 2  # format 1 had no declared metrics


def team_folder(state: State) -> Path:
    return state.folder / "team"


def ledger_path(state: State) -> Path:
    return team_folder(state) / "privacy-ledger.json"


def choices_path(state: State) -> Path:
    return team_folder(state) / "choices.json"


def visit_path(state: State) -> Path:
    return team_folder(state) / "last-visit.json"


@contextmanager
def sole_member(state: State) -> Iterator[None]:
    """Locks the folder. A second `fedrak join` in the same project waits, and then finds the records spent."""
    state.create()
    team_folder(state).mkdir(exist_ok=True)
    with FileLock(team_folder(state) / "join.lock"):
        yield


class Choices(NamedTuple):
    """What a project contributes, and with how much noise. Leaving out a flag never sends more than last time."""

    epsilon: float
    table: Path | None  # None for the repository's history
    label: str | None

    def remember(self, state: State) -> None:
        """Stores the choices. An ε above the default is not kept, so it must be asked for each time."""
        fields: dict[str, Any] = {"epsilon": min(self.epsilon, DEFAULT_EPSILON)}
        if self.table:
            table = self.table.resolve()
            fields["table"] = os.path.relpath(table, state.root) if table.is_relative_to(state.root) else str(table)
        if self.label is not None:
            fields["label"] = self.label
        write_document(choices_path(state), CHOICES_FORMAT, fields)


def choose(state: State, epsilon: float | None, table: Path | None, label: str | None, *, sending: bool) -> Choices:
    """Takes each choice from the flags, or else `[tool.fedrak]`, the last visit or the defaults."""
    settings, path = load_settings(state.root, epsilon=epsilon, label=label), choices_path(state)
    last = read_document(path, CHOICES_FORMAT) if path.exists() else {}
    for name in last.keys() & Choices._fields:
        check_setting(name, last[name], f"{path}, {name}")
    earlier = state.root / last["table"] if "table" in last else None
    if not table and settings.table:
        table = state.root / settings.table
    if not table and earlier:
        if sending and not earlier.exists():
            raise InputError(f"{earlier}, the table of the last visit, is gone. Give --table; `.` means the history.")
        table = earlier if earlier.exists() else None
    if label and not table:
        raise InputError("--label names a column of --table, and there is none. Give a table too, or leave it out.")
    is_same_table = table and earlier and table.resolve() == earlier.resolve()
    label = settings.label or (last.get("label") if is_same_table else None)
    return Choices(settings.epsilon or last.get("epsilon", DEFAULT_EPSILON), table, label)


class LastVisit(Payload):
    """What this machine last heard from its team."""

    team: str  # "server/member", or empty before any visit
    models: dict[str, TeamModel]
    declined: dict[str, int]  # the version of each model that the user went back from

    @classmethod
    def load(cls, state: State) -> "LastVisit":
        path = visit_path(state)
        if not path.exists():
            return cls(team="", models={}, declined={})
        try:
            return cls.model_validate(read_document(path, VISIT_FORMAT).get("memory"))
        except ValidationError as error:
            raise InputError(f"{path} is damaged. Restore or delete it.") from error

    def save(self, state: State) -> None:
        write_document(visit_path(state), VISIT_FORMAT, {"memory": self.model_dump()})

    @property
    def server(self) -> str:
        return self.team.partition("/")[0]

    @property
    def member(self) -> str:
        return self.team.partition("/")[2]

    @property
    def metrics(self) -> list[str]:
        return [metric for model in self.models.values() for metric in model.metrics]

    def followed_by(self, models: dict[str, TeamModel], team: str) -> "LastVisit":
        return LastVisit(team=team, models=models, declined=self.declined if team == self.team else {})

    def declining(self, model: str) -> "LastVisit":
        version = self.models[model].version if model in self.models else 0
        return LastVisit(team=self.team, models=self.models, declined=self.declined | {model: version})
