"""Scores on rows that took no part in the choice, with intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from socbench.calculation.arrays import Floats
from socbench.search.scoring import Metric
from socbench.search.weights import score_keywords

_RESAMPLES, _RESAMPLED_ROWS = 400, 4_000_000


@dataclass(frozen=True)
class HoldoutScore:
    """A score and its 95% interval, which are NaN where the holdout cannot give them."""

    score: float
    low: float
    high: float
    resampled: Any

    def beats(self, other: "HoldoutScore") -> bool:
        """By more than noise, on the same resamples."""
        return bool(pd.Series(self.resampled - other.resampled).quantile(0.025) > 0)


class _Replay(BaseEstimator):
    """A model's stored answers, by row number, so that any scorer can be resampled without predicting again."""

    def __init__(self, model: Any, X: Any) -> None:
        self.tags = get_tags(model)
        if hasattr(model, "classes_"):
            self.classes_ = model.classes_
        for name in ("predict", "predict_proba", "decision_function"):
            if hasattr(model, name):
                setattr(self, name, self._replaying(name, getattr(model, name)(X)))

    @staticmethod
    def _replaying(name: str, answers: Any) -> Any:
        def replay(rows: Any) -> Any:
            return answers[rows]

        replay.__name__ = name
        return replay

    def __sklearn_tags__(self) -> Any:
        return self.tags


def holdout_scores(
    models: Mapping[Any, Any], X: Any, y: Any, groups: Any, metric: Metric, weight: Floats | None = None
) -> dict[Any, HoldoutScore]:
    """By the bootstrap, over whole groups where there are any."""
    y, random = np.asarray(y), np.random.default_rng(0)
    members = list(pd.Series(y).groupby(np.asarray(groups)).indices.values()) if groups is not None else None
    replays = {name: _Replay(model, X) for name, model in models.items()}

    def resample() -> Any:
        if members is None:
            return random.integers(len(y), size=len(y))
        return np.concatenate([members[group] for group in random.integers(len(members), size=len(members))])

    def scores(rows: Any) -> list[float]:
        weights = score_keywords(None if weight is None else weight[rows])
        try:
            return [metric.scorer(replay, rows, y[rows], **weights) for replay in replays.values()]
        except ValueError:  # such as an area under the curve of rows that have one class
            return [np.nan] * len(replays)

    resampled = pd.DataFrame(
        [scores(resample()) for _ in range(int(np.clip(_RESAMPLED_ROWS / len(y), 50, _RESAMPLES)))]
    )
    results = {}
    for name, score, (_, own) in zip(models, scores(np.arange(len(y))), resampled.items(), strict=True):
        low, high = own.quantile([0.025, 0.975])
        if metric.is_accuracy and ((members is None and weight is None) or low == high):
            # Resampling would call a perfect score certain.
            n = _effective_number(np.ones(len(y)) if weight is None else weight, members)
            low, high = binomtest(round(score * n), n).proportion_ci(method="wilson")
        results[name] = HoldoutScore(float(score), float(low), float(high), own.to_numpy())
    return results


def _effective_number(weight: Floats, members: list[Any] | None) -> int:
    """Of the rows or their groups: as many equal ones would say as much (Kish)."""
    if members is not None:
        weight = np.array([weight[own].mean() for own in members])
    return round(float(weight.sum() ** 2 / (weight @ weight)))
