"""The formula `fedrak-paper`: Eq. 8 to 10 as printed, which add seeded noise to ρ × Ochiai."""

import numpy as np

from sbfl_fed.ranking.evidence import Evidence
from sbfl_fed.ranking.prior import score_with_prior
from sbfl_fed.ranking.suspects import Scored
from sbfl_fed.ranking.weights import Weights
from sbfl_fed.spectra.spectrum import Values

PERTURBATION_RATE = 0.1  # the paper gives none; this is where Spider Monkey Optimization starts
SEED = 0


def perturb(ranks: Values, local_best: Values, rng: np.random.Generator) -> Values:
    alpha = np.abs(ranks - local_best) * rng.uniform(0, 0.5, len(ranks))  # Eq. 9
    beta = np.abs(ranks - ranks.max()) * rng.uniform(0, 0.5, len(ranks))  # Eq. 10
    updated: Values = ranks + alpha + beta + (PERTURBATION_RATE - ranks) * rng.uniform(-1, 1, len(ranks))  # Eq. 8
    return updated


def score_as_printed(evidence: Evidence, weights: Weights) -> Scored:
    """Score by the paper's equations, taking the best rank in a statement's function as its local best."""
    scored = score_with_prior(evidence, weights)
    prior = scored.scores / evidence.ochiai
    ranks = prior / prior.max() * evidence.ochiai  # ρ is at most 1 (Eq. 5)
    scores = perturb(ranks, evidence.function_max(ranks), np.random.default_rng(SEED))
    return scored._replace(scores=scores, probabilities=None)
