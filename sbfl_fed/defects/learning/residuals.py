"""Learns from a project's own labels what the meta-learnt weights miss there."""

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from sbfl_fed.defects.learning.columns import sample_rows
from sbfl_fed.defects.learning.learners import Scorer
from sbfl_fed.defects.learning.odds import log_odds, sigmoid
from sbfl_fed.defects.tables.table import Floats

# Prior variances of the corrections to the log-odds: shared by similar modules, for each column's weight, and for the
# prior's overall strength.
LOCAL, COLUMN, STRENGTH = 2.0, 0.005, 0.05
LOCALITY = 3.5  # two modules at the mean distance share exp(-LOCALITY) of their local correction
PROCESS_ROWS = 1_200  # fitting is cubic in these
FOREST_FROM, FOREST_ROWS = 60, 20_000
CHUNK = 1_024


def with_residuals(prior: Scorer, ranked: Floats, labels: Floats, relevance: Floats) -> Scorer:
    """A Gaussian process around the prior, joined by a random forest once there are labels enough."""
    process = GaussianProcess(prior, ranked, labels, relevance)
    return process if len(labels) < FOREST_FROM else WithForest(process, ranked, labels)


class GaussianProcess:
    """Classification by Laplace's approximation. Modules are near when they agree on the most relevant columns."""

    def __init__(self, prior: Scorer, ranked: Floats, labels: Floats, relevance: Floats) -> None:
        rare, usual = sorted((np.flatnonzero(labels == 1), np.flatnonzero(labels == 0)), key=len)
        rare = rare[sample_rows(len(rare), PROCESS_ROWS // 2)]
        kept = np.concatenate([rare, usual[sample_rows(len(usual), PROCESS_ROWS - len(rare))]])
        sampling_bias = log_odds(labels[kept].mean()) - log_odds(labels.mean())
        ranked, labels = ranked[kept], labels[kept]

        self.prior, self.middle = prior, prior(ranked).mean()
        self.stretch = relevance + 0.3 * relevance.mean()
        self.anchors = ranked * self.stretch
        distances = self.distances(ranked)
        self.falloff = LOCALITY / max(distances.mean(), 1e-9)
        terms = self.linear_terms(ranked)
        covariance = LOCAL * np.exp(-self.falloff * distances) + terms @ terms.T
        fitted = mean = prior(ranked) + sampling_bias
        for _ in range(3):
            chance = sigmoid(fitted)
            noise = 1 / np.maximum(chance * (1 - chance), 0.05)
            self.pulls = solve(covariance + np.diag(noise), fitted - mean + (labels - chance) * noise, assume_a="pos")
            fitted = mean + covariance @ self.pulls
        self.coefficients = terms.T @ self.pulls

    def distances(self, rows: Floats) -> Floats:
        return np.asarray(cdist(np.ascontiguousarray(rows * self.stretch), self.anchors, "cityblock"))

    def linear_terms(self, rows: Floats) -> Floats:
        strength = STRENGTH**0.5 * (self.prior(rows) - self.middle)
        return np.column_stack([COLUMN**0.5 * rows, strength, np.ones(len(rows))])

    def __call__(self, rows: Floats) -> Floats:
        chunks = np.array_split(rows, len(rows) // CHUNK + 1)
        local = np.concatenate([np.exp(-self.falloff * self.distances(chunk)) @ self.pulls for chunk in chunks])
        return np.asarray(self.prior(rows) + LOCAL * local + self.linear_terms(rows) @ self.coefficients)


class WithForest:
    def __init__(self, process: GaussianProcess, ranked: Floats, labels: Floats) -> None:
        from sklearn.ensemble import RandomForestClassifier  # slow to import, and needless with few labels

        self.process = process
        self.share = 0.35 if len(labels) <= PROCESS_ROWS else 0.6  # more where it has seen rows the process has not
        self.forest = RandomForestClassifier(
            criterion="entropy",
            min_samples_leaf=3,
            max_samples=min(len(labels), FOREST_ROWS),
            n_jobs=None if len(labels) <= PROCESS_ROWS else -1,
            random_state=0,
        ).fit(self.features(ranked), labels)

    def features(self, rows: Floats) -> Floats:
        return np.column_stack([rows, self.process.prior(rows)])

    def __call__(self, rows: Floats) -> Floats:
        votes = self.forest.predict_proba(self.features(rows))[:, 1]
        return log_odds(self.share * votes + (1 - self.share) * sigmoid(self.process(rows)))
