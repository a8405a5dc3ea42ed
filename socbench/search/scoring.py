"""What is predicted and how it is scored: the task, the metric, and the unit of a drop."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import is_classifier, is_regressor

from socbench.errors import InputError
from socbench.reporting.units import Unit
from socbench.search.amounts import are_amounts
from socbench.search.wild_folds import tamed

Scorer = Callable[[Any, Any, Any], float]
TASKS = ("regression", "classification")
_MOST_CLASS_NUMBERS, _MAJORITY = 10, 0.8
# These grow only as fast as a miss does.
_UNSQUARED_METRICS = ("mean_absolute_error", "median_absolute_error", "root_mean_squared_error", "mean_pinball_loss")
_MEDIAN_METRICS = (
    "mean_absolute_error",
    "median_absolute_error",
    "mean_absolute_percentage_error",
    "d2_absolute_error_score",
)


def _mean_absolute_error(model: Any, X: Any, y: Any) -> float:
    return -float(np.abs(np.ravel(model.predict(X)) - np.ravel(y)).mean())


def _root_mean_squared_error(model: Any, X: Any, y: Any) -> float:
    return -float(np.sqrt(np.square(np.ravel(model.predict(X)) - np.ravel(y), dtype=float).mean()))


def _log_loss(model: Any, X: Any, y: Any) -> float:
    """scikit-learn's scorer also refuses rows that merely lack one of the model's classes."""
    if unknown := set(np.ravel(y).tolist()) - set(model.classes_.tolist()):
        raise ValueError(f"the class {min(unknown)!r} is not among the training rows")
    return -float(metrics.log_loss(y, model.predict_proba(X), labels=model.classes_))


def _accuracy(model: Any, X: Any, y: Any) -> float:
    return float((np.ravel(model.predict(X)) == np.ravel(y)).mean())


def _balanced_accuracy(model: Any, X: Any, y: Any) -> float:
    classes = pd.factorize(np.ravel(y))[0]
    return float((np.bincount(classes, np.ravel(model.predict(X)) == np.ravel(y)) / np.bincount(classes)).mean())


# scikit-learn's scorers spend longer checking their input than a cheap model takes to predict.
_DEFAULTS = {
    "neg_mean_absolute_error": _mean_absolute_error,
    "neg_root_mean_squared_error": _root_mean_squared_error,
    "neg_log_loss": _log_loss,
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
}


@dataclass(frozen=True)
class Metric:
    name: str
    scorer: Scorer
    function: str  # its name in sklearn.metrics, if it has one
    is_error: bool | None  # None where only the scores can tell

    @classmethod
    def of(cls, scoring: Any) -> "Metric":
        if not (isinstance(scoring, str) or callable(scoring)):
            raise InputError(f"scoring must be one scorer or its name, not {scoring!r}.")
        if isinstance(scoring, str) and scoring not in metrics.get_scorer_names():
            raise InputError(f"There is no scorer {scoring!r}. sklearn.metrics.get_scorer_names() lists them.")
        scorer = metrics.check_scoring(None, scoring)
        # A scorer shows its metric and its sign in its repr, and nowhere else in public.
        made = re.match(r"make_scorer\((\w+)", repr(scorer))
        function = made[1] if made else ""
        is_error = "greater_is_better=False" in repr(scorer) if hasattr(metrics, function) else None
        if isinstance(scoring, str):
            return cls(scoring, _DEFAULTS.get(scoring, scorer), function, is_error)
        return cls(
            "neg_" * bool(is_error) + (function or getattr(scoring, "__name__", "score")), scorer, function, is_error
        )

    @property
    def unit(self) -> Unit:
        return Unit.named(self.name)

    @property
    def definition(self) -> str:
        """The name, with any arguments of the metric, such as fbeta's beta."""
        arguments = re.findall(
            r"(?:greater_is_better|response_method)=(?:\(.*?\)|[^,)]*)|(\w+=[^,)]*)", repr(self.scorer)
        )
        given = (
            [each for each in arguments if each]
            if self.function and self.name not in metrics.get_scorer_names()
            else []
        )
        return " ".join([self.name, *given])

    @property
    def task(self) -> str | None:
        if not hasattr(metrics, self.function):
            return None
        return "regression" if getattr(metrics, self.function).__module__.endswith("regression") else "classification"

    def loss(self, task: str) -> str:
        if task == "classification":
            return "log_loss"
        return "absolute_error" if self.function in _MEDIAN_METRICS else "squared_error"

    def is_relative(self, scores: pd.Series) -> bool:
        """Whether a drop is a share of the best, as for errors, and not points of a score up to 1."""
        return not 0 <= scores.max() <= 1 or scores.max() == 0 if self.is_error is None else self.is_error

    def comparable(self, scores: Any, task: str) -> Any:
        """Scores by candidate and fold, in a form in which one wild target outweighs nothing."""
        if task == "classification" or self.is_error is False or np.nanmax(scores) > 0:
            return scores
        return tamed(scores, is_squared=self.function not in _UNSQUARED_METRICS)


def stated_task(task: str | None, scoring: Any, estimators: Sequence[Any]) -> str | None:
    """The task, as far as the arguments decide it."""
    if task not in (None, *TASKS):
        raise InputError(f"task must be 'regression' or 'classification', not {task!r}.")
    kinds = {
        "classification" if is_classifier(each) else "regression"
        for each in estimators
        if is_classifier(each) or is_regressor(each)
    }
    if len(kinds | {task} - {None}) > 1:
        raise InputError(f"The candidates mix classifiers and regressors, or do not suit task={task!r}.")
    stated, scored = task or next(iter(kinds), None), None if scoring is None else Metric.of(scoring).task
    # Classes can be numbers, and so have an error. A regressor's output has no accuracy.
    if (stated, scored) == ("regression", "classification"):
        raise InputError(f"The score {scoring!r} does not suit a regression.")
    return stated or scored


def inferred_task(y: Any) -> str:
    column = pd.Series(y)
    if isinstance(column.dtype, pd.CategoricalDtype) or (column := column.infer_objects()).dtype.kind not in "iuf":
        return "classification"
    if (column % 1 != 0).any() or column.nunique() > _MOST_CLASS_NUMBERS or are_amounts(column.to_numpy(dtype=float)):
        return "regression"
    return "classification"


def default_scoring(task: str, y: Any) -> str:
    commonest = pd.Series(y).value_counts(normalize=True).max()
    if task == "regression":
        # MAE asks for the median, and where most rows hold one value that tends to be the constant.
        return "neg_root_mean_squared_error" if commonest > 1 / 2 else "neg_mean_absolute_error"
    # With one class this common, the constant would be within any drop of the best.
    return "balanced_accuracy" if commonest > _MAJORITY else "accuracy"
