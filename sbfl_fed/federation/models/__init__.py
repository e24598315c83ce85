"""The models that federate. Adding one is a module here and a row in `MODELS`."""

from sbfl_fed.federation.models.defect import DEFECT
from sbfl_fed.federation.models.ranking import RANKING

MODELS = {model.name: model for model in (RANKING, DEFECT)}
