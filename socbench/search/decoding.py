"""Encoded rows, turned back into rows that a user's own estimator takes."""

from typing import Any

import numpy as np
import pandas as pd

from socbench.calculation.arrays import Floats, Ints
from socbench.tables.encoding import as_frame


def decoded(rows: Floats, X: Any, X_encoded: Floats, random: np.random.Generator) -> Any:
    """The `rows` as a table of the kind of `X`, with its columns and their types.

    Fractions stay as they are. Any other cell is copied from a row of `X` whose encoded value is the nearest,
    since an estimator may refuse a whole number, a date or a category that it has not seen.
    """
    frame, columns = as_frame(X), []
    for (_, cells), known, wanted in zip(frame.items(), X_encoded.T, rows.T, strict=True):
        column = cells.iloc[_nearest(known, wanted, random)].reset_index(drop=True)
        if pd.api.types.infer_dtype(cells) == "floating" and (known % 1 > 0).any():
            column = column.where(np.isnan(wanted), pd.Series(wanted).astype(cells.dtype))
        columns.append(column)
    table = pd.concat(columns, axis=1).set_axis(frame.columns, axis=1)
    if isinstance(X, np.ndarray):
        return table.to_numpy(X.dtype)
    return table if isinstance(X, pd.DataFrame) else type(X)(table).cast(X.schema)


def nearest_known(known: Floats, wanted: Floats) -> Floats:
    """The values that `decoded` shows in place of the wanted ones."""
    return known[_nearest(known, wanted, np.random.default_rng(0))]


def _nearest(known: Floats, wanted: Floats, random: np.random.Generator) -> Ints:
    """For each wanted value a row with the nearest, drawn at random: the rare categories share one code."""
    order = known.argsort(kind="stable")
    values, starts, counts = np.unique(known[order], return_index=True, return_counts=True)
    filled = values[~np.isnan(values)]
    # NaN is sorted last.
    places = np.where(np.isnan(wanted), len(values) - 1, np.searchsorted(filled[:-1] / 2 + filled[1:] / 2, wanted))
    return np.asarray(order[starts[places] + random.integers(counts[places])])
