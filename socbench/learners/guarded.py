"""scikit-learn's estimators, fitted so that a wild cell or an absent class does no harm. They predict as ever."""

from typing import Any, Self

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.preprocessing import StandardScaler

from socbench.learners.target import class_shares, with_classes
from socbench.learners.wild import wild_cells


class ConstantClassifier(DummyClassifier):
    """The shares of the classes, among which are all of `classes`, whether the rows hold them or not."""

    def __init__(self, classes: Any = ()) -> None:
        super().__init__()
        self.classes = classes

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        self.classes_, labels = with_classes(np.asarray(y), self.classes)
        self.n_classes_ = len(self.classes_)
        self.class_prior_ = class_shares(labels, self.n_classes_)
        return self


class ConstantAmount(DummyRegressor):
    """The mean or the median of the targets that are not wild."""

    def fit(self, X: Any, y: Any) -> Self:
        y = np.asarray(y, dtype=float)
        tame = y[~wild_cells(y)]
        super().fit(X, np.full(len(y), np.median(tame) if self.strategy == "median" else tame.mean()))
        return self


class TameScaler(StandardScaler):
    """Takes each column's mean and spread from the cells that are not wild."""

    def fit(self, X: Any, y: object = None) -> Self:
        X = np.asarray(X, dtype=float)
        super().fit(np.where(np.apply_along_axis(wild_cells, 0, X), np.nan, X))
        return self


class TameTargetRegressor(TransformedTargetRegressor):
    """Learns from the rows whose target is not wild."""

    def fit(self, X: Any, y: Any) -> Self:
        y = np.asarray(y, dtype=float)
        tame = ~wild_cells(y)
        super().fit(X[tame], y[tame])
        return self
