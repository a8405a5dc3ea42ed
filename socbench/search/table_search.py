"""The whole job on a user's table: set a holdout aside, search the rest, and score the choice."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from socbench.calculation.calculation import Calculation
from socbench.counting import calculation_of
from socbench.data.encoding import Contents, contents_of
from socbench.data.screening import giveaways
from socbench.data.table_files import tidy
from socbench.data.training_table import TrainingTable
from socbench.errors import InputError
from socbench.search.catalogue import Problem
from socbench.search.estimator import TradeoffSearchCV
from socbench.search.holdout import HoldoutScore, holdout_scores
from socbench.search.scoring import Metric, default_scoring, inferred_task, stated_task
from socbench.search.selection import Limits
from socbench.search.splitting import Split, forward_folds, shuffled_folds

HOLDOUT_SHARE = 0.2
_SCORES_OF_ONE_CLASS = {
    "f1": {},
    "precision": {},
    "recall": {},
    "jaccard": {},
    "average_precision": {"response_method": ("predict_proba", "decision_function")},
}


class _Search(TradeoffSearchCV):
    """Knows which categories and empty cells the holdout has too, so that the saved model takes every row."""

    whole: pd.DataFrame
    decision: dict[str, Any]

    def _contents_of(self, X: Any) -> list[Contents]:
        return contents_of(self.whole)

    def _problem(self, X: Any, y: Any, seed: int) -> Problem:
        problem = super()._problem(self.whole, y, seed)
        return replace(problem, options=problem.options | self.decision)


@dataclass(frozen=True)
class Scored:
    """A candidate, refitted on the search's rows."""

    row: pd.Series
    soc: int
    size: int
    holdout: HoldoutScore


@dataclass(frozen=True)
class Selection:
    table: TrainingTable
    search: TradeoffSearchCV
    limits: Limits
    calculation: Calculation
    models: dict[str, Scored]  # chosen, most_accurate and constant
    choices: list[pd.Series]  # for each drop from 0 to 15 percent
    holdout: pd.DataFrame  # actual and predicted, by the file's row numbers
    giveaways: list[str]

    @property
    def beats_constant(self) -> bool:
        return any(each.holdout.beats(self.models["constant"].holdout) for each in self.models.values())


def search_table(
    table: TrainingTable, seed: int = 0, positive: str | None = None, threshold: float | None = None, **options: Any
) -> Selection:
    """`options` are those of `TradeoffSearchCV`."""
    task = stated_task(options.pop("task", None), options.get("scoring"), []) or inferred_task(table.y)
    decision = _decision(table.y, task, positive, threshold)
    options["scoring"] = _scoring(options.get("scoring") or default_scoring(task, table.y), table.y, decision)
    rest, held = _holdout(table, task, seed)
    X, y, groups, times = (
        None if each is None else each.iloc[rest] for each in (table.X, table.y, table.groups, table.times)
    )
    search = _Search(
        task=task, cv=None if times is None else forward_folds(times, groups), random_state=seed, **options
    )
    search.whole, search.decision = table.X, decision
    search.fit(X, y, groups)

    limits, results = Limits(search.max_drop, None, search.max_soc, search.max_size, search.confidence), search.results_
    rows = {
        "chosen": results.loc[search.best_index_],
        "most_accurate": search.choice(Limits()),
        "constant": results[results["family"] == "constant"].iloc[0],
    }
    fitted = {
        name: search.best_estimator_ if row.name == search.best_index_ else search.rebuild(row.name, X, y)
        for name, row in rows.items()
    }
    X_held, y_held = table.X.iloc[held], table.y.iloc[held]
    with warnings.catch_warnings(action="ignore"):
        scores = holdout_scores(
            fitted,
            X_held,
            y_held,
            None if table.groups is None else table.groups.iloc[held],
            Metric.of(options["scoring"]),
        )
    counted = {name: calculation_of(model, count_only=True) for name, model in fitted.items()}
    calculation = replace(calculation_of(search), target=str(table.y.name), reading=table.reading)
    return Selection(
        table,
        search,
        limits,
        calculation,
        {name: Scored(rows[name], counted[name].count().total(), counted[name].size(), scores[name]) for name in rows},
        [search.choice(replace(limits, max_drop=percent / 100)) for percent in range(16)],
        pd.DataFrame({"actual": y_held, "predicted": calculation.predict(X_held)}),
        giveaways(table.X, table.y, task == "regression"),
    )


def _holdout(table: TrainingTable, task: str, seed: int) -> Split:
    if table.times is not None:
        return forward_folds(table.times, table.groups, 1, HOLDOUT_SHARE)[0]
    return shuffled_folds(table.y, task, table.groups, seed, round(1 / HOLDOUT_SHARE))[0]


def _decision(y: pd.Series, task: str, positive: str | None, threshold: float | None) -> dict[str, Any]:
    if positive is None and threshold is None:
        return {}
    classes = [str(each) for each in np.unique(y)]
    if task != "classification" or len(classes) != 2:
        raise InputError("--positive and --threshold need a target of two classes.")
    if positive is None or tidy(positive) not in map(tidy, classes):
        raise InputError(f"Give --positive as one of the classes: {classes[0]!r} or {classes[1]!r}.")
    decision: dict[str, Any] = {"positive": list(map(tidy, classes)).index(tidy(positive))}
    if threshold is not None and not 0 < threshold < 1:
        raise InputError(f"--threshold must be a probability between 0 and 1, not {threshold}.")
    # A stated threshold takes the place of class weights, which would move it.
    return decision if threshold is None else decision | {"threshold": threshold, "balanced": False}


def _scoring(name: str, y: pd.Series, decision: dict[str, Any]) -> Any:
    if name not in _SCORES_OF_ONE_CLASS or (not decision and set(y.unique()) == {0, 1}):
        return name
    if not decision:
        raise InputError(f"The score {name} is about one of two classes. Name it with --positive.")
    return metrics.make_scorer(
        getattr(metrics, f"{name}_score"), pos_label=np.unique(y)[decision["positive"]], **_SCORES_OF_ONE_CLASS[name]
    )
