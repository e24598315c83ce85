"""The models that federate. Adding one is a module here and a row in `MODELS`."""

from collections.abc import Sequence

from sbfl_fed.federation.models.defect import DEFECT, with_declared_metrics
from sbfl_fed.federation.models.interface import FederatedModel
from sbfl_fed.federation.models.ranking import RANKING

MODELS = {model.name: model for model in (RANKING, DEFECT)}


def team_model(name: str, metrics: Sequence[str]) -> FederatedModel:
    """The model of that name, as a team that declared these metrics trains it."""
    return with_declared_metrics(metrics) if metrics and name == DEFECT.name else MODELS[name]
