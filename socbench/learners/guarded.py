"""scikit-learn's estimators, fitted so that a wild cell or an absent class does no harm. They predict as ever."""

from typing import Any, Self

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.preprocessing import StandardScaler

from socbench.learners.target import class_shares, with_classes
from socbench.learners.weights import centre_of, relative_weights
from socbench.learners.wild import wild_cells


class ConstantClassifier(DummyClassifier):
    """The shares of the classes, among which are all of `classes`, whether the rows hold them or not."""

    def __init__(self, classes: Any = ()) -> None:
        super().__init__()
        self.classes = classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y)
        self.classes_, labels = with_classes(np.asarray(y), self.classes)
        self.n_classes_ = len(self.classes_)
        self.class_prior_ = class_shares(labels, self.n_classes_, relative_weights(sample_weight, len(labels)))
        return self


class ConstantAmount(DummyRegressor):
    """The mean or the median of the targets that are not wild."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y, weight = np.asarray(y, dtype=float), relative_weights(sample_weight, len(y))
        tame = ~wild_cells(y)
        super().fit(X, np.full(len(y), centre_of(y[tame], weight[tame], self.strategy == "median")))
        return self


class TameScaler(StandardScaler):
    """Takes each column's mean and spread from the cells that are not wild."""

    def fit(self, X: Any, y: object = None) -> Self:
        X = np.asarray(X, dtype=float)
        super().fit(np.where(np.apply_along_axis(wild_cells, 0, X), np.nan, X))
        return self


class TameTargetRegressor(TransformedTargetRegressor):
    """Learns from the rows whose target is not wild."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = np.asarray(y, dtype=float)
        tame = ~wild_cells(y)
        super().fit(X[tame], y[tame], sample_weight=None if sample_weight is None else sample_weight[tame])
        return self
