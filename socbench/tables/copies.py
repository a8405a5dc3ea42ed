"""Rows that are copies of each other. Parted by a fold, they reward a model for remembering noise."""

from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from socbench.calculation.rows import in_pandas
from socbench.tables.screening import as_groups

# Columns that depend on each other make equal rows up to a few times as common as independent ones would.
_TIMES_CHANCE = 4
# Equal rows whose amounts lie this close, in standard deviations, are one measurement taken again.
_SAME_AMOUNT = 0.02
# A target with more values than this holds amounts.
_MOST_CLASSES = 20


def with_copies(groups: Any, X: Any, y: Any) -> Any:
    """The groups, joined so that copies stay together too. Without copies, the same object."""
    copies = _copies(X, y)
    if copies is None or groups is None:
        return groups if copies is None else copies
    own = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    n = own.max() + copies.max() + 2
    links = coo_array((np.ones(len(own)), (own, own.max() + 1 + copies)), (n, n))
    joined = connected_components(links, directed=False)[1][own]
    is_unchanged = len(np.unique(joined)) == own.max() + 1
    # Copies that link most of the groups would leave nothing to make folds of.
    return groups if is_unchanged or np.bincount(joined).max() > len(joined) / 2 else joined


def _copies(X: Any, y: Any) -> Any:
    """A number for each set of equal rows; or None, where so few rows are possible that they repeat by chance."""
    # A user's own pipeline may take what is no table, such as images or lists of words.
    with suppress(TypeError, ValueError):
        frame = pd.DataFrame(in_pandas(X)).reset_index(drop=True)
        frame = frame.loc[:, [not _counts_rows(column) for _, column in frame.items()]]
        if frame.empty or len(frame) != len(y):
            return None
        rows = pd.Series(pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0])
        if rows.max() + 1 in (1, len(rows)):
            return None
        if (groups := as_groups(_agreeing(rows, pd.Series(np.ravel(y))))) is None:
            return None
        equal = _pairs(rows)
        by_chance = len(rows) ** 2 / 2 * prod(_chance_of_a_match(each, equal) for _, each in frame.items())
        if _pairs(groups) >= _TIMES_CHANCE * by_chance:
            return groups.to_numpy()
    return None


def _agreeing(rows: pd.Series, y: pd.Series) -> pd.Series:
    """The numbers of equal rows, parted where their targets differ.

    Equal rows of different classes are no copies at all: kept apart by class, each would teach the wrong one.
    """
    if y.dtype.kind not in "iuf" or y.nunique() <= _MOST_CLASSES:
        return rows.where(y.groupby(rows).transform("nunique") == 1)
    ordered = pd.DataFrame({"row": rows, "y": y.astype(float)}).sort_values(["row", "y"])
    spread = np.diff(y.quantile([0.16, 0.84]))[0] / 2
    return ((ordered["row"].diff() != 0) | (ordered["y"].diff() > _SAME_AMOUNT * spread)).cumsum().sort_index()


def _counts_rows(column: pd.Series) -> bool:
    """A running number tells copies apart, though they are alike in all that matters."""
    return bool(
        column.dtype.kind in "iuf" and float(column.max()) - float(column.min()) == len(column) - 1 and column.is_unique
    )


def _pairs(values: Any) -> float:
    counts = values.value_counts(dropna=False).to_numpy(float)
    return float(counts @ (counts - 1) / 2)


def _chance_of_a_match(column: pd.Series, equal_rows: float) -> float:
    """That two rows have the same cell: as often as rows that are no copies do, or as the possible values allow."""
    seen = (_pairs(column) - equal_rows) / (len(column) * (len(column) - 1) / 2 - equal_rows)
    if column.dtype.kind not in "iuf" or len(values := np.unique(column.dropna().to_numpy(float))) < 2:
        return max(seen, 1 / int(column.nunique(dropna=False)))
    step = np.diff(values).min()
    return max(seen, float(step / (np.ptp(values) + step)))
