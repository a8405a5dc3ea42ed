"""How an estimator and a scorer are told of the rows' weights."""

from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline

from socbench.calculation.arrays import Floats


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
