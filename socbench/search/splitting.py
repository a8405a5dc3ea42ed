"""Folds and holdouts that respect classes, groups and time."""

import warnings
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold, check_cv

from socbench.errors import InputError

Split = tuple[Any, Any]
N_FOLDS = 5
# More test rows in a fold would change no choice, and scoring would take longer than fitting.
_MOST_TEST_ROWS = 40_000


def shuffled_folds(y: Any, task: str, groups: Any, seed: int, n_folds: int = N_FOLDS) -> list[Split]:
    units = len(y) if groups is None else pd.Series(groups).nunique(dropna=False)
    if units < n_folds:
        what = f"n_samples={units}" if groups is None else f"{units} groups"
        raise InputError(
            f"{n_folds} folds need at least {n_folds} {'rows' if groups is None else 'groups'}, not {what}."
        )
    labels = pd.factorize(np.ravel(y))[0] if task == "classification" else np.zeros(len(y), dtype=int)
    stratified = task == "classification" and np.bincount(labels).max() >= n_folds
    if groups is None:
        splitter = StratifiedKFold if stratified else KFold
    else:
        splitter, groups = StratifiedGroupKFold if stratified else GroupKFold, pd.factorize(np.asarray(groups))[0]
        # Shuffled here as well, because some releases of StratifiedGroupKFold shuffle wrongly.
        groups = np.random.default_rng(seed).permutation(groups.max() + 2)[groups]
    options = {} if splitter is StratifiedGroupKFold else {"shuffle": True, "random_state": seed}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list(splitter(n_folds, **options).split(labels, labels, groups))


def folds_of(cv: Any, X: Any, y: Any, task: str, groups: Any, seed: int) -> list[Split]:
    if cv is None or (groups is not None and isinstance(cv, int)):
        return shuffled_folds(y, task, groups, seed, cv or N_FOLDS)
    if not (splits := list(check_cv(cv, y, classifier=task == "classification").split(X, y, groups))):
        raise InputError("cv gives no folds. A generator can be used only once.")
    return splits


def without_weightless(splits: list[Split], weight: Any) -> list[Split]:
    """Without the rows of weight 0, and without a fold that has no other training rows or test rows."""
    rows = np.arange(len(weight))
    counting = [(rows[train][weight[train] > 0], rows[test][weight[test] > 0]) for train, test in splits]
    if not (left := [(train, test) for train, test in counting if len(train) and len(test)]):
        raise InputError("No fold has both a training row and a test row whose weight is above zero.")
    return left


def with_fewer_test_rows(split: Split, seed: int) -> Split:
    train, test = split
    if len(test) <= _MOST_TEST_ROWS:
        return split
    return train, np.sort(np.random.default_rng(seed).choice(test, _MOST_TEST_ROWS, replace=False))


def forward_folds(times: Any, groups: Any, n_folds: int = N_FOLDS, tested: float = 0.5) -> list[Split]:
    """Test on the latest share of the rows, block by block, and train on what came before each block.

    Rows of one time stay together. A group that is tested is left out of the training rows.
    """
    rank = pd.Series(times).rank(method="min").to_numpy() - 1
    bounds = len(rank) * (1 - tested + tested * np.arange(n_folds + 1) / n_folds)
    starts = np.unique(np.append(np.minimum(bounds[:-1], rank.max()), np.inf))
    splits = []
    for start, stop in pairwise(starts):
        train, test = rank < start, (rank >= start) & (rank < stop)
        if groups is not None:
            train &= ~pd.Series(groups).isin(np.asarray(groups)[test]).to_numpy()
        if train.any() and test.any():
            splits.append((np.flatnonzero(train), np.flatnonzero(test)))
    if len(splits) < min(n_folds, 2):
        lacking = "distinct times" if groups is None else "distinct times, or groups that end in time"
        raise InputError(f"There are too few {lacking}.")
    return splits
