"""Row weights: what may be given, and the centres of weighted rows."""

from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.errors import InputError


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weight = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers.") from None
    if weight.shape != (n_rows,):
        raise InputError(f"sample_weight needs one number for each of {n_rows:,} rows, not the shape {weight.shape}.")
    if (wrong := ~np.isfinite(weight) | (weight < 0)).any():
        row = int(wrong.argmax())
        raise InputError(f"sample_weight is {weight[row]} in row {row + 1}. A weight must be finite, and at least 0.")
    if not weight.any():
        raise InputError("Every sample_weight is zero.")
    return weight


def relative_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Those above 0 average 1, so that a row counts as one whatever the unit of the weights."""
    if (weight := checked_weights(sample_weight, n_rows)) is None:
        return np.ones(n_rows)
    weight = weight / weight.max()
    return np.asarray(weight / weight[weight > 0].mean())


def weighted_medians(groups: Ints, y: Floats, weight: Floats, n_groups: int) -> Floats:
    order = np.lexsort((y, groups))
    reached, totals = weight[order].cumsum(), np.bincount(groups, weight, n_groups)
    middle = totals.cumsum() - totals / 2
    lower, upper = (y[order].take(np.searchsorted(reached, middle, side), mode="clip") for side in ("left", "right"))
    return np.asarray((lower + upper) / 2)


def centre_of(y: Floats, weight: Floats, is_median: bool) -> float:
    if is_median:
        return float(weighted_medians(np.zeros(len(y), dtype=np.intp), y, weight, 1)[0])
    return float(np.average(y, weights=weight))
