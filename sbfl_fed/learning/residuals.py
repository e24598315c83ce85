"""Learns from a project's own labels what the meta-learnt weights miss there."""

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from sbfl_fed.learning.columns import sample_rows
from sbfl_fed.learning.learners import Scorer
from sbfl_fed.learning.odds import log_odds, sigmoid
from sbfl_fed.tables.table import Floats

# Prior variances of the corrections to the log-odds: shared by similar modules, for each column's weight, and for the
# prior's overall strength.
LOCAL, COLUMN, STRENGTH = 2.0, 0.005, 0.05
LOCALITY = 3.5  # two modules at the mean distance share exp(-LOCALITY) of their local correction
PROCESS_ROWS = 1_200  # fitting is cubic in these
FOREST_FROM, FOREST_ROWS = 60, 20_000
CHUNK = 1_024


def with_residuals(prior: Scorer, ranked: Floats, labels: Floats, relevance: Floats) -> Scorer:
    """A Gaussian process around the prior, joined by a random forest once there are labels enough."""
    process = gaussian_process(prior, ranked, labels, relevance)
    if len(labels) < FOREST_FROM:
        return process
    from sklearn.ensemble import RandomForestClassifier  # slow to import, and needless without labels

    forest = RandomForestClassifier(
        criterion="entropy", min_samples_leaf=3, max_samples=min(len(labels), FOREST_ROWS), random_state=0
    ).fit(np.column_stack([ranked, prior(ranked)]), labels)
    share = 0.35 if len(labels) <= PROCESS_ROWS else 0.6  # more where the forest alone has seen every row

    def blend(rows: Floats) -> Floats:
        votes = forest.predict_proba(np.column_stack([rows, prior(rows)]))[:, 1]
        return log_odds(share * votes + (1 - share) * sigmoid(process(rows)))

    return blend


def gaussian_process(prior: Scorer, ranked: Floats, labels: Floats, relevance: Floats) -> Scorer:
    """Classification by Laplace's approximation, with `prior` as the mean."""
    rare, usual = sorted((np.flatnonzero(labels == 1), np.flatnonzero(labels == 0)), key=len)
    rare = rare[sample_rows(len(rare), PROCESS_ROWS // 2)]
    kept = np.concatenate([rare, usual[sample_rows(len(usual), PROCESS_ROWS - len(rare))]])
    sampling_bias = log_odds(labels[kept].mean()) - log_odds(labels.mean())
    ranked, labels = ranked[kept], labels[kept]

    stretch = relevance + 0.3 * relevance.mean()
    distances = cdist(ranked * stretch, ranked * stretch, "cityblock")
    falloff = LOCALITY / max(distances.mean(), 1e-9)
    middle = prior(ranked).mean()

    def linear_terms(rows: Floats) -> Floats:
        return np.column_stack([COLUMN**0.5 * rows, STRENGTH**0.5 * (prior(rows) - middle), np.ones(len(rows))])

    terms = linear_terms(ranked)
    covariance = LOCAL * np.exp(-falloff * distances) + terms @ terms.T
    fitted = mean = prior(ranked) + sampling_bias
    for _ in range(3):
        chance = sigmoid(fitted)
        noise = 1 / np.maximum(chance * (1 - chance), 0.05)
        pulls = solve(covariance + np.diag(noise), fitted - mean + (labels - chance) * noise, assume_a="pos")
        fitted = mean + covariance @ pulls

    def scorer(rows: Floats) -> Floats:
        chunks = np.array_split(rows, len(rows) // CHUNK + 1)
        local = [np.exp(-falloff * cdist(chunk * stretch, ranked * stretch, "cityblock")) @ pulls for chunk in chunks]
        return np.asarray(prior(rows) + LOCAL * np.concatenate(local) + linear_terms(rows) @ (terms.T @ pulls))

    return scorer
