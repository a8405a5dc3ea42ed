"""What is predicted and how it is scored: the task, the metric, and the unit of a drop."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn import metrics
from sklearn.base import is_classifier, is_regressor

from socbench.errors import InputError
from socbench.reporting.units import Unit
from socbench.search.amounts import are_amounts
from socbench.search.wild_folds import tamed

Scorer = Callable[..., float]  # of a model, X, y and perhaps `sample_weight`
TASKS = ("regression", "classification")
_MOST_CLASS_NUMBERS, _MAJORITY = 10, 0.8
# In these a wild target hides none of the other rows' misses, as it does in a sum of squares or its root.
_UNSQUARED_METRICS = ("mean_absolute_error", "median_absolute_error", "mean_pinball_loss")
_MEDIAN_METRICS = (
    "mean_absolute_error",
    "median_absolute_error",
    "mean_absolute_percentage_error",
    "d2_absolute_error_score",
)
_METRICS_OF_ONE_CLASS = (
    "f1_score",
    "fbeta_score",
    "precision_score",
    "recall_score",
    "jaccard_score",
    "average_precision_score",
)


def _mean_absolute_error(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    return -float(np.average(np.abs(np.ravel(model.predict(X)) - np.ravel(y)), weights=sample_weight))


def _root_mean_squared_error(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    squares = np.square(np.ravel(model.predict(X)) - np.ravel(y), dtype=float)
    return -float(np.sqrt(np.average(squares, weights=sample_weight)))


def _log_loss(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """scikit-learn's scorer also refuses rows that merely lack one of the model's classes."""
    is_own = np.ravel(y)[:, None] == model.classes_
    if len(unknown := np.ravel(y)[~is_own.any(axis=1)]):
        raise ValueError(f"the class {min(unknown.tolist())!r} is not among the training rows")
    own = np.asarray(model.predict_proba(X))[is_own]
    least = np.finfo(own.dtype).eps
    return float(np.average(xlogy(1, own.clip(least, 1 - least)), weights=sample_weight))


def _accuracy(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    return float(np.average(np.ravel(model.predict(X)) == np.ravel(y), weights=sample_weight))


def _balanced_accuracy(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    classes, weight = pd.factorize(np.ravel(y))[0], np.ones(len(y)) if sample_weight is None else sample_weight
    right, totals = (
        np.bincount(classes, weight * (np.ravel(model.predict(X)) == np.ravel(y))),
        np.bincount(classes, weight),
    )
    return float((right[totals > 0] / totals[totals > 0]).mean())


# scikit-learn's scorers spend longer checking their input than a cheap model takes to predict.
_QUICK_SCORERS = {
    "neg_mean_absolute_error": _mean_absolute_error,
    "neg_root_mean_squared_error": _root_mean_squared_error,
    "neg_log_loss": _log_loss,
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
}


@dataclass(frozen=True)
class Metric:
    """A scorer, and all that is known of it."""

    name: str
    definition: str  # the name, with any arguments of the metric, such as fbeta's beta
    scorer: Scorer
    unit: Unit
    task: str | None
    is_error: bool | None  # None where only the scores can tell
    is_squared: bool
    aims_at_median: bool
    is_accuracy: bool
    is_balanced: bool
    needs_probabilities: bool
    assumes_class_1: bool  # it is about one class, and was not told which

    @classmethod
    def of(cls, scoring: Any, positive: Any = None) -> "Metric":
        """`positive` is the class that a name such as "f1" is about."""
        if isinstance(scoring, Metric):
            return scoring
        if not (isinstance(scoring, str) or callable(scoring)):
            raise InputError(f"scoring must be one scorer or its name, not {scoring!r}.")
        if isinstance(scoring, str) and scoring not in metrics.get_scorer_names():
            raise InputError(f"There is no scorer {scoring!r}. sklearn.metrics.get_scorer_names() lists them.")
        if positive is not None and isinstance(scoring, str) and f"{scoring}_score" in _METRICS_OF_ONE_CLASS:
            method = ("predict_proba", "decision_function") if scoring == "average_precision" else "predict"
            scoring = metrics.make_scorer(
                getattr(metrics, f"{scoring}_score"), response_method=method, pos_label=positive
            )
        scorer = metrics.check_scoring(None, scoring)
        function, arguments = _made_of(scorer)
        known, method = getattr(metrics, function, None), arguments.pop("response_method", "")
        is_negated = arguments.pop("greater_is_better", "") == "False"
        name = scoring if isinstance(scoring, str) else function or getattr(scoring, "__name__", "score")
        if known and is_negated and not isinstance(scoring, str):
            name = f"neg_{name}"
        given = [] if name in metrics.get_scorer_names() else [f"{key}={value}" for key, value in arguments.items()]
        return cls(
            name,
            " ".join([name, *given]),
            _QUICK_SCORERS.get(name, scorer) if isinstance(scoring, str) else scorer,
            Unit.named(name),
            task=known and ("regression" if known.__module__.endswith("regression") else "classification"),
            is_error=is_negated if known else None,
            is_squared=function not in _UNSQUARED_METRICS,
            aims_at_median=function in _MEDIAN_METRICS,
            is_accuracy=function == "accuracy_score",
            is_balanced=function == "balanced_accuracy_score",
            needs_probabilities=method == "'predict_proba'",
            assumes_class_1=function in _METRICS_OF_ONE_CLASS
            and "pos_label" not in arguments
            and arguments.get("average", "binary") == "binary",
        )

    def loss(self, task: str) -> str:
        if task == "classification":
            return "log_loss"
        return "absolute_error" if self.aims_at_median else "squared_error"

    def is_relative(self, scores: pd.Series) -> bool:
        """Whether a drop is a share of the best, as for errors, and not points of a score up to 1."""
        return not 0 <= scores.max() <= 1 or scores.max() == 0 if self.is_error is None else self.is_error

    def comparable(self, scores: Any, task: str) -> Any:
        """Scores by candidate and fold, in a form in which one wild target outweighs nothing."""
        if task == "classification" or self.is_error is False or np.nanmax(scores) > 0:
            return scores
        return tamed(scores, self.is_squared)


def _made_of(scorer: Scorer) -> tuple[str, dict[str, str]]:
    """The function and the arguments that `make_scorer` was given. Only its repr shows them in public."""
    if not (made := re.match(r"make_scorer\((\w+)(.*)", repr(scorer), re.DOTALL)):
        return "", {}
    return made[1], dict(re.findall(r"(\w+)=((?<=response_method=)\(.*?\)|[^,)]*)", made[2]))


def task_and_metric(
    y: Any, task: str | None, scoring: Any, estimators: Sequence[Any] = (), positive: Any = None, weight: Any = None
) -> tuple[str, Metric]:
    """The target decides what the arguments leave open."""
    metric = None if scoring is None else Metric.of(scoring, positive)
    task = stated_task(task, metric, estimators) or inferred_task(y)
    return task, metric or Metric.of(default_scoring(task, y, weight))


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
    stated = task or next(iter(kinds), None)
    if scoring is None:
        return stated
    metric = Metric.of(scoring)
    # Classes can be numbers, and so have an error. A regressor's output has no accuracy.
    if (stated, metric.task) == ("regression", "classification"):
        raise InputError(f"The score {metric.name!r} does not suit a regression.")
    return stated or metric.task


def inferred_task(y: Any) -> str:
    column = pd.Series(y)
    if isinstance(column.dtype, pd.CategoricalDtype) or (column := column.infer_objects()).dtype.kind not in "iuf":
        return "classification"
    if (column % 1 != 0).any() or column.nunique() > _MOST_CLASS_NUMBERS or are_amounts(column.to_numpy(dtype=float)):
        return "regression"
    return "classification"


def default_scoring(task: str, y: Any, weight: Any = None) -> str:
    totals = np.bincount(pd.factorize(np.ravel(y), use_na_sentinel=False)[0], weight)
    commonest = totals.max() / totals.sum()
    if task == "regression":
        # MAE asks for the median, and where most rows hold one value that tends to be the constant.
        return "neg_root_mean_squared_error" if commonest > 1 / 2 else "neg_mean_absolute_error"
    # With one class this common, the constant would be within any drop of the best.
    return "balanced_accuracy" if commonest > _MAJORITY else "accuracy"
