"""Train each pair of a data set and a family once, however many tests read it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from math import nan
from typing import Any

import pandas as pd

from socbench.errors import UnsupportedModelError
from socbench.paper.grids import FAMILY_NAMES, paper_families
from socbench.paper.lineup import Lineup
from socbench.paper.protocols import Prepared, leak_free_protocol, paper_protocol
from socbench.paper.table1 import paper_soc
from socbench.search.choice import frontier, most_accurate
from socbench.search.evaluation import evaluate
from socbench.search.families import Family, Params
from socbench.search.folds import Fold
from socbench.search.scoring import Metric
from socbench.search.trials import exact_counts, refit
from socbench.selection.holdout import holdout_scores

METRICS = {"regression": Metric.of("neg_mean_absolute_error"), "classification": Metric.of("accuracy")}
# The columns that the paper says it dropped from its own sets. The VIF filter picks those of any other.
_COLLINEAR = {"servo": [], "auto_mpg": ["horsepower", "displacement"], "forest_fires": []}
_HOLDOUT = ["holdout_score", "holdout_low", "holdout_high"]


def _counts(model: Any, fold: Fold, by_table1: bool) -> dict[str, int]:
    """A model without a reader has none, and a forest, say, none by Table 1."""
    counts = {}
    with suppress(UnsupportedModelError):
        counts = exact_counts(model, fold)
        if by_table1:
            counts["paper_soc"] = paper_soc(model)
    return counts


def results_of(family: Family, folds: list[Fold], metric: Metric, n_jobs: int | None) -> pd.DataFrame:
    """The results table, whose `count` is Table 1's for the paper's own families that it prices, and else exact.

    Table 1 ignores classes, zero weights and all but a pipeline's last step, so it would rank added ones unevenly.
    """
    is_the_papers = family.name in FAMILY_NAMES["regression" if metric.is_error else "classification"]
    results = evaluate([(family, folds)], metric.scorer, n_jobs, counter=partial(_counts, by_table1=is_the_papers))
    if "paper_soc" not in results:
        results["paper_soc"] = pd.Series(dtype="Int64")
    return results.assign(count=results["paper_soc"].fillna(results["soc"]))


@dataclass
class Pair:
    """One family on one prepared data set."""

    family: Family
    data: Prepared
    metric: Metric
    n_jobs: int | None

    @cached_property
    def results(self) -> pd.DataFrame:
        """With a holdout, each row that could be chosen is scored on it too."""
        results = results_of(self.family, self.data.folds, self.metric, self.n_jobs)
        results[_HOLDOUT] = nan
        whole = self.data.whole
        if whole.X_test is not None and (results["status"] == "ok").any():
            rows = results.loc[list({*frontier(results, "count").index, most_accurate(results, "count").name})]
            models = {row["id"]: self.fit(row["params"]) for _, row in rows.iterrows()}
            scores = holdout_scores(models, whole.X_test, whole.y_test, None, self.metric).values()
            results.loc[rows.index, _HOLDOUT] = [(each.score, each.low, each.high) for each in scores]
        return results

    @property
    def is_trained(self) -> bool:
        return "results" in vars(self)

    @property
    def is_counted(self) -> bool:
        return bool(pd.notna(self.best["count"]))

    @cached_property
    def best(self) -> pd.Series:
        return most_accurate(self.results, "count")

    @cached_property
    def model(self) -> Any:
        """The most accurate candidate, fitted on all the rows of the folds."""
        return self.fit(self.best["params"])

    def fit(self, params: Params) -> Any:
        return refit(self.family, params, self.data.whole)


class Study:
    """One data set under one protocol."""

    def __init__(self, lineup: Lineup, name: str, protocol: str, n_jobs: int | None = None) -> None:
        dataset = lineup.datasets[name]
        self.X, self.y = dataset.load()
        self.metric = METRICS[dataset.task]
        if protocol == "paper":
            self.data = paper_protocol(self.X, self.y, dataset.task, _COLLINEAR.get(name))
        else:
            self.data = leak_free_protocol(self.X, self.y, dataset.task)
        families = paper_families(dataset.task, self.data.whole.X) | lineup.added_families[dataset.task]
        self.pairs = {key: Pair(family, self.data, self.metric, n_jobs) for key, family in families.items()}
