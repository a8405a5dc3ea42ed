"""Check the rows and the target that a search is given."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import indexable
from sklearn.utils.validation import column_or_1d, validate_data

from socbench.calculation.rows import in_pandas
from socbench.errors import InputError
from socbench.search.positive import Positive
from socbench.search.scoring import Metric, stated_task
from socbench.tables.encoding import as_frame

_MOST_CLASSES = 1000


def checked_rows(search: Any, X: Any, y: Any, reset: bool, as_table: bool) -> tuple[Any, Any]:
    """`X` in a form that can be indexed, and the target as an array. `reset` is as for `validate_data`."""
    if y is None:
        raise InputError("TradeoffSearchCV requires y to be passed, but the target y is None.")
    # A frame of polars stays one, for the user's own estimators.
    is_polars = hasattr(X, "get_columns")
    if as_table and not is_polars and not isinstance(X := in_pandas(X), pd.DataFrame):
        X = as_frame(X).infer_objects().to_numpy()
    # scikit-learn 1.6 does not see the names in a frame of polars 2.
    validate_data(search, in_pandas(X.head(1)) if is_polars else X, skip_check_array=True, reset=reset)
    y = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
    X, y = indexable(X, pd.Series(y).infer_objects().to_numpy() if y.dtype == object else y)
    if (wrong := ~np.isfinite(y) if y.dtype.kind == "f" else pd.isna(y)).any():
        raise InputError(
            f"The target is NaN, empty or infinite in {wrong.sum()} rows, first in row {wrong.argmax() + 1}."
        )
    if not len(y):
        raise InputError("There are no rows.")
    return X, y


def check_target(y: Any, task: str) -> None:
    if task == "regression":
        if y.dtype.kind not in "biuf":
            raise InputError(f"A regression needs a target of numbers, and it holds {y[0]!r}.")
        return
    if y.dtype.kind == "f" and (y % 1 != 0).any():
        raise InputError(f"Unknown label type: continuous. Classes cannot be fractions such as {y[y % 1 != 0][0]}.")
    n_classes = len(pd.unique(y))
    if n_classes == 1:
        raise InputError(f"The target has only one class, {y[:1].tolist()[0]!r}.")
    if n_classes > _MOST_CLASSES:
        raise InputError(f"The target has {n_classes:,} classes, and the limit is {_MOST_CLASSES:,}.")


def is_predictor(thing: Any) -> bool:
    needs = ("fit", "predict", "get_params", "__sklearn_tags__")
    return not isinstance(thing, type) and all(hasattr(thing, name) for name in needs)


def check_reference(reference: Any, task: str | None, scoring: Any, y: Any) -> None:
    """`task` is what that argument and the candidates say, if anything."""
    if not is_predictor(reference):
        raise InputError(
            f"reference must be a scikit-learn estimator or pipeline that predicts, such as SVR(), not {reference!r}."
        )
    if not (is_classifier(reference) or is_regressor(reference)):
        raise InputError(f"The reference must be a classifier or a regressor, and {reference!r} is neither.")
    kind, own = ("classifier", "classification") if is_classifier(reference) else ("regressor", "regression")
    if task not in (None, own):
        raise InputError(f"The reference is a {kind}, but task or the candidates ask for a {task}.")
    try:
        stated_task(own, scoring, [])
        check_target(y, own)
    except InputError as error:
        raise InputError(f"The reference is a {kind}. {error}") from None


def check_scored_class(y: Any, metric: Metric, positive: Positive | None) -> None:
    """A score such as f1 must be about the class that the user means."""
    if not metric.assumes_class_1:
        return
    if positive and positive.label != 1:
        raise InputError(f"The scorer {metric.name} needs pos_label={positive.label!r} too, to agree with positive.")
    if len(classes := pd.unique(y).tolist()) == 2 and 1 not in classes:
        raise InputError(f"The score {metric.name} is about one of two classes. Name it with positive.")
