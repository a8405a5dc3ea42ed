"""Train each pair of a data set and a family once, however many tests read it."""

from dataclasses import dataclass
from functools import cached_property
from math import nan, sqrt
from typing import Any

import numpy as np
import pandas as pd

from socbench.data.datasets import DATASETS, Dataset
from socbench.paper.grids import FAMILY_NAMES, paper_families
from socbench.paper.protocols import Prepared, leak_free_protocol, paper_protocol
from socbench.search.choice import frontier, most_accurate
from socbench.search.evaluation import evaluate
from socbench.search.families import Family, Params
from socbench.search.scoring import Metric
from socbench.search.trials import refit

PROTOCOLS = ("paper", "leak_free")
PAIRS = [(name, family) for name, dataset in DATASETS.items() for family in FAMILY_NAMES[dataset.task]]
METRICS = {"regression": "neg_mean_absolute_error", "classification": "accuracy"}
_COLLINEAR = {"auto_mpg": ["horsepower", "displacement"]}


@dataclass
class Pair:
    """One family on one prepared data set."""

    family: Family
    data: Prepared
    metric: str
    n_jobs: int | None

    @cached_property
    def results(self) -> pd.DataFrame:
        """The results table. With a holdout, each row that could be chosen is scored on it too."""
        results = evaluate([(self.family, self.data.folds)], Metric.of(self.metric).scorer, self.n_jobs)
        # Table 1 has no formula for a forest or a constant.
        results["count"] = results["paper_soc"].fillna(results["soc"])
        results[["holdout_score", "holdout_error"]] = nan
        if self.data.whole.X_test is not None:
            for label in {*frontier(results, "count").index, most_accurate(results, "count").name}:
                scored = self._score_holdout(results.loc[label, "params"])
                results.loc[label, ["holdout_score", "holdout_error"]] = scored
        return results

    @cached_property
    def best(self) -> pd.Series:
        return most_accurate(self.results, "count")

    @cached_property
    def model(self) -> Any:
        """The most accurate candidate, fitted on all the rows of the folds."""
        return self.fit(self.best["params"])

    def fit(self, params: Params) -> Any:
        return refit(self.family, params, self.data.whole)

    def _score_holdout(self, params: Params) -> tuple[float, float]:
        """The score, which is a mean over rows, and its standard error."""
        predicted, actual = self.fit(params).predict(self.data.whole.X_test), self.data.whole.y_test
        if self.metric == "accuracy":
            right, n = int((predicted == actual).sum()), len(actual)
            # Agresti and Coull's two extra hits and misses, or a perfect score would claim to be certain.
            return right / n, sqrt((right + 2) * (n - right + 2) / (n + 4) ** 3)
        errors = np.abs(predicted - actual)
        return -float(errors.mean()), float(errors.std(ddof=1) / sqrt(len(errors)))


class Study:
    """One data set under one protocol."""

    def __init__(self, name: str, dataset: Dataset, protocol: str, n_jobs: int | None = None) -> None:
        self.name, self.protocol, self.metric = name, protocol, METRICS[dataset.task]
        X, y = dataset.load()
        if protocol == "paper":
            self.data = paper_protocol(X, y, dataset.task, _COLLINEAR.get(name, []))
        else:
            self.data = leak_free_protocol(X, y, dataset.task)
        families = paper_families(dataset.task, self.data.whole.X)
        self.pairs = {key: Pair(family, self.data, self.metric, n_jobs) for key, family in families.items()}
