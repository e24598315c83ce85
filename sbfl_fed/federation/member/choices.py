"""What a project contributes, and with how much noise. Leaving out a flag never sends more than the last visit did."""

import os
from pathlib import Path
from typing import NamedTuple

from sbfl_fed.errors import InputError
from sbfl_fed.federation.member.folder import team_folder
from sbfl_fed.federation.privacy.releases import DEFAULT_EPSILON
from sbfl_fed.project.files import read_document, write_document
from sbfl_fed.project.settings import check_setting, load_settings
from sbfl_fed.project.state import State

FORMAT = 1


class Choices(NamedTuple):
    epsilon: float
    table: Path | None  # None for the repository's history
    label: str | None

    def remember(self, state: State) -> None:
        """Only more noise than the default is kept: less must be asked for each time."""
        inside = self.table and self.table.resolve().is_relative_to(state.root)
        table = self.table and (os.path.relpath(self.table.resolve(), state.root) if inside else self.table.resolve())
        fields = {"epsilon": min(self.epsilon, DEFAULT_EPSILON), "table": table and str(table), "label": self.label}
        write_document(_path(state), FORMAT, {name: value for name, value in fields.items() if value is not None})


def choose(state: State, epsilon: float | None, table: Path | None, label: str | None, *, sending: bool) -> Choices:
    """Flags, then `[tool.fedrak]`, then the last visit, then the defaults."""
    settings = load_settings(state.root, epsilon=epsilon, label=label)
    last = read_document(_path(state), FORMAT) if _path(state).exists() else {}
    for name in last.keys() & Choices._fields:
        check_setting(name, last[name], f"{_path(state)}, {name}")
    earlier = state.root / last["table"] if "table" in last else None
    table = table or (state.root / settings.table if settings.table else None)
    if not table and earlier:
        if sending and not earlier.exists():
            raise InputError(f"{earlier}, the table of the last visit, is gone. Give --table; `.` means the history.")
        table = earlier if earlier.exists() else None
    if label and not table:
        raise InputError("--label names a column of --table, and there is none. Give a table too, or leave it out.")
    is_same_table = table and earlier and table.resolve() == earlier.resolve()
    label = settings.label or (last.get("label") if is_same_table else None)
    return Choices(settings.epsilon or last.get("epsilon", DEFAULT_EPSILON), table, label)


def _path(state: State) -> Path:
    return team_folder(state) / "choices.json"
