"""What a member last heard from its team. It holds no secret, so `.fedrak/` is safe in a CI cache."""

from pathlib import Path

from pydantic import ValidationError

from sbfl_fed.errors import InputError
from sbfl_fed.federation.member.folder import team_folder
from sbfl_fed.federation.protocol import Payload, TeamModel
from sbfl_fed.project.files import read_document, write_document
from sbfl_fed.project.state import State

FORMAT = 1


class Memory(Payload):
    team: str
    models: dict[str, TeamModel]
    declined: dict[str, int]  # the version of each model that the user went back from

    @classmethod
    def load(cls, state: State) -> "Memory":
        path = memory_path(state)
        if not path.exists():
            return cls(team="", models={}, declined={})
        try:
            return cls.model_validate(read_document(path, FORMAT).get("memory"))
        except ValidationError as error:
            raise InputError(f"{path} is damaged. Restore or delete it.") from error

    def save(self, state: State) -> None:
        write_document(memory_path(state), FORMAT, {"memory": self.model_dump()})

    def remember(self, team: str, models: dict[str, TeamModel]) -> "Memory":
        return Memory(team=team, models=models, declined=self.declined if team == self.team else {})

    def decline(self, model: str) -> "Memory":
        version = self.models[model].version if model in self.models else 0
        return Memory(team=self.team, models=self.models, declined=self.declined | {model: version})


def memory_path(state: State) -> Path:
    return team_folder(state) / "last-visit.json"
