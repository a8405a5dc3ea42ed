"""The answers that `max_changed` holds.

The score's folds are drawn anew whenever a row is added, and that alone would change many answers. So here a row's
hash decides its fold, its turn in training, and whether it is in the sample.
"""

import warnings
import zlib
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from socbench.calculation.rows import in_pandas
from socbench.plugin.validation import Validation
from socbench.search.folds import Fold
from socbench.search.splitting import N_FOLDS
from socbench.search.trials import refit
from socbench.tracking.answers import Answers

# A share of 10% is then known to 0.7 points, and the file takes 43 kB.
_SAMPLED_ROWS = 2000
# Single precision holds whole numbers up to this one exactly.
_CLASS_NUMBERS = 2**24


def answers_of(validation: Validation) -> Answers:
    y, is_regression = validation.y, validation.task == "regression"
    samples, misses = {}, []
    for way, hashes in _identities(validation.X, y).items():
        rows, answers = _held_out_answers(validation, hashes)
        if is_regression:
            # Of several targets the smallest error, or one on a large scale would hide every change in the others.
            misses.append(np.abs(answers - y[rows].reshape(answers.shape)).mean(axis=0).min())
        else:
            answers = np.vectorize(_class_number, otypes=[float])(answers)
        # Each of a row's several targets is an answer.
        keys = _mixed(hashes[rows, None], np.arange(answers.shape[1]))
        samples[way] = dict(zip(keys.ravel().tolist(), answers.ravel().tolist(), strict=True))
    if not is_regression:
        return Answers(samples)
    return Answers(samples, error=float(f"{misses[0]:.4g}"), centre=float(np.float32(y.mean())))


def _identities(X: Any, y: Any) -> dict[str, Any]:
    """Each row's hash, in two ways. Its cells outlast new rows and a new order; its place outlasts new columns."""
    cells, targets, places = _row_hashes(X), _row_hashes(y), np.arange(len(y))
    # Equal rows are numbered, so that each counts.
    repeats = pd.Series(cells).iloc[np.argsort(targets, kind="stable")]
    repeats = repeats.groupby(repeats.to_numpy()).cumcount().sort_index().to_numpy()
    all_targets = _mixed(targets, places).sum(keepdims=True)
    return {"cells": _mixed(cells, repeats), "place": _mixed(all_targets, places)}


def _held_out_answers(validation: Validation, hashes: Any) -> tuple[Any, Any]:
    """The rows with the lowest hashes, and their answers. Of a large table they are all in the first fold."""
    X, y, order = validation.X, validation.y, np.argsort(hashes)
    sample, folds = order[:_SAMPLED_ROWS], _fold_numbers(hashes, validation.groups)
    rows, answers = [], []
    for number in np.unique(folds[sample]):
        train, test = order[folds[order] != number], sample[folds[sample] == number]
        with warnings.catch_warnings(action="ignore"):
            model = (
                validation.model if validation.is_fitted else refit(validation.family, {}, Fold.of(X, y, (train, test)))
            )
            answers.append(np.asarray(model.predict(_safe_indexing(X, test))).reshape(len(test), -1))
        rows.append(test)
    return np.concatenate(rows), np.concatenate(answers)


def _fold_numbers(hashes: Any, groups: Any) -> Any:
    if groups is not None:
        by_group = _fold_numbers(_row_hashes(groups), None)
        # A few groups can all fall in one fold.
        if np.bincount(by_group).max() <= len(by_group) / 2:
            return by_group
    return (hashes // np.uint64(2**64 // N_FOLDS + 1)).astype(int)


def _row_hashes(X: Any) -> Any:
    if issparse(X):
        X = X.tocsr()
        cells = np.where(X.data == 0, 0, _mixed(_cell_hashes(pd.Series(X.data)), X.indices))
        return np.diff(np.append(np.uint64(0), cells.cumsum())[X.indptr])
    table = pd.DataFrame(in_pandas(X))
    hashes = np.zeros(len(table), np.uint64)
    for _, column in table.items():
        hashes = _mixed(hashes, _cell_hashes(column))
    return hashes


def _cell_hashes(column: pd.Series) -> Any:
    """The same whatever type holds the cell, and whatever another machine makes of a number's last bits."""
    if column.dtype.kind == "O":
        column = column.astype(object).infer_objects()
    if column.dtype.kind in "mM":
        return pd.util.hash_array(column.to_numpy(f"{column.dtype.kind}8[us]").view(np.int64))
    if column.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            # Adding 0 takes the sign off a zero.
            numbers = column.to_numpy(float, na_value=np.nan).astype(np.float32) + 0
        return pd.util.hash_array(np.where(np.isnan(numbers), np.float32("nan"), numbers))
    return pd.util.hash_array(column.where(column.notna(), "").astype(str).to_numpy(object))


def _mixed(hashes: Any, numbers: Any) -> Any:
    """A hash of each pair. pandas leaves 0 as it is, hence the 1."""
    pairs = hashes + pd.util.hash_array(numbers.astype(np.uint64) + np.uint64(1))
    return pd.util.hash_array(pairs.ravel()).reshape(pairs.shape)


def _class_number(label: Any) -> int:
    text = repr(float(label)) if isinstance(label, Real | np.bool_) else str(label)
    return zlib.crc32(text.encode()) % _CLASS_NUMBERS
