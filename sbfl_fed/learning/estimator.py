"""The defect model as a scikit-learn classifier."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from sbfl_fed.defects.learning.model import SHIPPED, load_model
from sbfl_fed.defects.learning.predictor import fine_tune
from sbfl_fed.defects.tables.table import Floats, Table


class DefectClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Adapts a meta-trained defect model to one project. The greater of the two classes means defective.

    `model` is a file from `fedrak train`, by default the shipped one. Pass a data frame, so that the metrics' names
    reach the model. `predict` says whether a defect is likelier than not; `flag` picks the modules worth reviewing.
    """

    def __init__(self, model: str | Path | None = None) -> None:
        self.model = model

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803
        values, classes = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(classes)
        if (kind := type_of_target(classes)) != "binary":
            raise ValueError(f"Only binary classification is supported. y is {kind}; pass y > 0 for counts.")
        self.classes_, labels = np.unique(classes, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has one class only. Include defective and clean modules, or call fit_unlabelled.")
        return self._adapt(values, labels.astype(np.float64))

    def fit_unlabelled(self, X: ArrayLike) -> Self:  # noqa: N803
        """Learn only what is usual in this project. The classes are then 0 and 1."""
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        self.classes_ = np.array([0, 1])
        return self._adapt(values, np.full(len(values), np.nan))

    def predict_proba(self, X: ArrayLike) -> Floats:  # noqa: N803
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        risks = self.predictor_.risks_of(values)
        return np.column_stack([1 - risks, risks])

    def predict(self, X: ArrayLike) -> NDArray[Any]:  # noqa: N803
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

    def flag(self, X: ArrayLike) -> NDArray[np.bool_]:  # noqa: N803
        """As `fedrak predict` flags modules: balancing missed defects against false alarms."""
        return self.predict_proba(X)[:, 1] > self.predictor_.threshold

    def _adapt(self, values: Floats, labels: Floats) -> Self:
        metrics = tuple(getattr(self, "feature_names_in_", (f"x{at}" for at in range(values.shape[1]))))
        table = Table("X", np.arange(len(values)).astype(object), metrics, values.copy(), labels, named=False)
        self.predictor_ = fine_tune(load_model(Path(self.model or SHIPPED)), table)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags
