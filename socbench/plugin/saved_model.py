"""A loaded model.json, in the form that scikit-learn's scorers take."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from socbench.calculation.calculation import Calculation
from socbench.calculation.decision import Decision
from socbench.counting import to_json
from socbench.errors import InputError
from socbench.tracking.cases import digest

_SCORED_RULES = ("threshold", "largest")


class SavedModel(BaseEstimator):
    def __init__(self, calculation: Calculation) -> None:
        self.calculation = calculation

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        return f"file {digest(to_json(self.calculation))}"

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def predict(self, X: Any) -> Any:
        return self.calculation.predict(X)


class SavedRegressor(RegressorMixin, SavedModel):
    pass


class SavedClassifier(ClassifierMixin, SavedModel):
    @property
    def classes_(self) -> Any:
        return self.calculation.classes_

    @available_if(lambda self: self.calculation.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self.calculation.predict_proba(X)

    @available_if(lambda self: not self.calculation.probability and self.calculation.decision.rule in _SCORED_RULES)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """What ranks the rows where there are no probabilities, as in a linear SVM."""
        decision = self.calculation.decision
        scores = replace(self.calculation, decision=Decision("value", decision.scores, []))
        excess = scores.predict(X) - decision.threshold
        return -excess if decision.is_reversed else excess


def as_estimator(calculation: Calculation, y: Any) -> SavedModel:
    if calculation.decision.rule == "value":
        return SavedRegressor(calculation)
    # Or "1" against 1 would be pinned as an accuracy of 0, which nothing can fall below.
    if set(calculation.decision.classes).isdisjoint(targets := np.ravel(y).tolist()):
        raise InputError(
            f"No target is one of the model's classes, {calculation.decision.classes}. The first is {targets[0]!r}."
        )
    return SavedClassifier(calculation)
