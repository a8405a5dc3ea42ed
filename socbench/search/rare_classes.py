"""The folds that can be trained and scored although a class has too few rows to be in them all."""

import warnings
from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

from socbench.errors import InputError
from socbench.search.scoring import Metric
from socbench.search.splitting import Split

# The fewest that show how much the folds differ.
_FEWEST_FOLDS = 2


class RareClassError(InputError):
    """Too few folds are usable."""


class RareClassWarning(UserWarning):
    """Some of the user's own folds are left out."""


def usable_splits(splits: Sequence[Split], y: Any, metric: Metric, warn: bool) -> list[Split]:
    """Leave out the others, with a warning if asked. Where too few remain, refuse and name the class."""
    labels, classes = pd.factorize(y)
    counts, usable, causes = np.bincount(labels), [], []
    for train, test in splits:
        in_train, in_test = (np.bincount(labels[rows], minlength=len(classes)) > 0 for rows in (train, test))
        if (in_train & in_test).all() or (in_train.sum() > 1 and not _needs_every_class(metric, y, train, test)):
            usable.append((train, test))
            continue
        rarest = min(np.flatnonzero(~(in_train & in_test)), key=counts.__getitem__)
        causes.append(
            f"The class {classes.tolist()[rarest]!r} has {counts[rarest]:,} of the {len(y):,} rows that are searched, "
            f"and a fold without it among its {'test' if in_train[rarest] else 'training'} rows cannot be "
            + (f"scored by {metric.name}." if in_train.sum() > 1 else "trained.")
        )
    if not causes:
        return usable
    if len(usable) < _FEWEST_FOLDS or len({label for _, test in usable for label in np.unique(labels[test])}) < 2:
        raise RareClassError(f"{causes[0]} Too few other folds remain. Add rows of that class, or merge or remove it.")
    if warn:
        message = f"{causes[0]} Only {len(usable)} of the {len(splits)} folds are used."
        warnings.warn(message, RareClassWarning, stacklevel=4)
    return usable


def _needs_every_class(metric: Metric, y: Any, train: Any, test: Any) -> bool:
    """Whether even the constant has no score on this fold, although it has one on all the rows."""
    return not _scores_the_constant(metric, y[train], y[test]) and _scores_the_constant(metric, y, y)


def _scores_the_constant(metric: Metric, y: Any, y_test: Any) -> bool:
    constant = DummyClassifier().fit(np.zeros((len(y), 1)), y)
    try:
        with warnings.catch_warnings(action="ignore"):
            return isfinite(metric.scorer(constant, np.zeros((len(y_test), 1)), y_test))
    except Exception:  # a user's scorer may raise anything
        return False
