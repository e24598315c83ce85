"""A defect model's weights, and the safetensors file that holds them."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import safetensors
import safetensors.numpy

from sbfl_fed.defects.tables.table import Floats
from sbfl_fed.errors import InputError
from sbfl_fed.project.files import check_format, write_atomically
from sbfl_fed.project.roots import state_around
from sbfl_fed.project.state import State
from sbfl_fed.wording import plural

FORMAT = 1
SHIPPED = Path(__file__).with_name("defect-model.safetensors")
TEAM_FILE = "defect-model.safetensors"
MAX_WEIGHT = 1e6


@dataclass(frozen=True, eq=False)
class Model:
    learner: str
    weights: Floats  # flat
    names: tuple[str, ...] = ()  # one for each weight, where the learner names them
    trained_on: dict[str, str] = field(default_factory=dict)  # table fingerprint → project

    def with_weights(self, weights: Floats) -> Self:
        return replace(self, weights=np.asarray(weights, dtype=np.float64))


def save_model(model: Model, path: Path) -> None:
    about = {"format": FORMAT, "learner": model.learner, "names": model.names, "trained_on": model.trained_on}
    tensors = {"weights": model.weights.astype(np.float32)}
    write_atomically(path, safetensors.numpy.save(tensors, {"fedrak": json.dumps(about)}))


def refuse_replacing_other_files(path: Path) -> None:
    """Refuse to write a model over a file that is none, as a slip such as `--output *.csv` would."""
    if path.is_file() and path.stat().st_size:
        try:
            load_model(path)
        except InputError:
            raise InputError(
                f"{path} is not a model, and would be destroyed. Delete it, or give another name."
            ) from None


def load_model(path: Path = SHIPPED) -> Model:
    path.open("rb").close()  # safetensors' own errors do not name the file
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            about = check_format(json.loads(file.metadata()["fedrak"]), FORMAT, path)
            weights = file.get_tensor("weights").astype(np.float64)
        names, trained_on = tuple(map(str, about["names"])), {k: str(v) for k, v in dict(about["trained_on"]).items()}
        model = Model(str(about["learner"]), weights, names, trained_on)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a fedrak defect model ({error}). Make one with `fedrak train`.") from error
    if weights.ndim != 1 or not (np.abs(weights) < MAX_WEIGHT).all() or len(names) not in (0, len(weights)):
        raise InputError(f"{path} holds damaged weights. Restore it, or make it again with `fedrak train`.")
    return model


def team_model_path(state: State) -> Path:
    return state.folder / TEAM_FILE


def model_for(source: Path, asked: Path | None) -> tuple[Model, str]:
    """The model asked for, else the team's, else the shipped one; and which it is, in words.

    The project is the one that holds a repository, and for a table the one around the working folder.
    """
    team = team_model_path(state_around(source if source.is_dir() else Path.cwd()))
    if asked is None and team.exists():
        return load_model(team), "the team's weights, from `fedrak join`"
    return model_or_shipped(asked, SHIPPED)


def model_or_shipped(asked: Path | None, shipped: Path) -> tuple[Model, str]:
    """A model, and which it is, in words."""
    model = load_model(asked or shipped)
    projects = len(set(model.trained_on.values()))
    if asked:
        return model, f"the weights in {asked.name}, trained on {plural(projects, 'project')}"
    return model, f"the weights shipped with fedrak, trained on {plural(projects, 'public project')}"
