"""The simple predictors that a defect model has to beat."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sbfl_fed.defects.learning.columns import ranks
from sbfl_fed.defects.learning.odds import USUAL_RATE, log_odds, sigmoid
from sbfl_fed.defects.learning.residuals import FOREST_ROWS
from sbfl_fed.defects.tables.table import Floats, Table


def one_metric(values: Floats) -> Floats:
    """Risk that rises with a single column."""
    return sigmoid(ranks(values[:, None])[:, 0] + log_odds(USUAL_RATE))


def logistic_regression(training: Table, values: Floats) -> Floats:
    """On logarithms, since raw metrics are too skewed for it to be a fair rival."""
    steps = (
        SimpleImputer(strategy="median", keep_empty_features=True),
        FunctionTransformer(np.arcsinh),
        StandardScaler(),
    )
    fitted = make_pipeline(*steps, LogisticRegression(max_iter=1000)).fit(training.values, training.labels)
    return np.asarray(fitted.predict_proba(values)[:, 1])


def random_forest(training: Table, values: Floats) -> Floats:
    forest = RandomForestClassifier(max_samples=min(len(training), FOREST_ROWS), random_state=0)
    known, unknown = (rows.clip(-1e30, 1e30) for rows in (training.values, values))  # trees work in float32
    return np.asarray(forest.fit(known, training.labels).predict_proba(unknown)[:, 1])


TRAINED_BASELINES = {"logistic regression": logistic_regression, "random forest": random_forest}
