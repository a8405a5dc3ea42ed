"""Row weights: what the user may give, and how an estimator and a scorer are told of them."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline

from socbench.calculation.arrays import Floats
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


def fit_keywords(estimator: Any, weight: Floats | None) -> dict[str, Floats]:
    """For its `fit`. A pipeline's weights go to its last step, unless the user routes them."""
    if weight is None:
        return {}
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        step, last = estimator.steps[-1]
        return {f"{step}__{key}": weight for key in fit_keywords(last, weight)}
    return {"sample_weight": weight}


def score_keywords(weight: Floats | None) -> dict[str, Floats]:
    """Without weights, a scorer need not know of them."""
    return {} if weight is None else {"sample_weight": weight}
