"""The whole job on a user's table: set a holdout aside, search the rest, and score the choice."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from socbench.calculation.calculation import Calculation
from socbench.calculation.rows import Surprise
from socbench.counting import calculation_of
from socbench.errors import InputError
from socbench.learners.wild import wild_cells
from socbench.search.catalogue import Problem
from socbench.search.choice import Limits
from socbench.search.estimator import TradeoffSearchCV
from socbench.search.rare_classes import usable_splits
from socbench.search.scoring import Metric, default_scoring, inferred_task, stated_task
from socbench.search.splitting import Split, forward_folds, shuffled_folds
from socbench.selection.holdout import HoldoutScore, holdout_scores
from socbench.tables.copies import with_copies
from socbench.tables.encoding import Contents, TableEncoder, contents_of
from socbench.tables.screening import giveaways
from socbench.tables.spellings import tidy
from socbench.tables.training_table import TrainingTable

HOLDOUT_SHARE = 0.2
_SCORES_OF_ONE_CLASS = {
    "f1": {},
    "precision": {},
    "recall": {},
    "jaccard": {},
    "average_precision": {"response_method": ("predict_proba", "decision_function")},
}


class _Search(TradeoffSearchCV):
    """Knows the columns' kinds and wild cells from the holdout too, but nothing of its targets."""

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
    has_copies: bool
    surprises: list[Surprise]  # in the holdout
    wild: dict[str, pd.Series]  # each column's wild cells

    @property
    def beats_constant(self) -> bool:
        return any(each.holdout.beats(self.models["constant"].holdout) for each in self.models.values())


def search_table(
    table: TrainingTable, seed: int = 0, positive: str | None = None, threshold: float | None = None, **options: Any
) -> Selection:
    """`options` are those of `TradeoffSearchCV`."""
    task = stated_task(options.pop("task", None), options.get("scoring"), []) or inferred_task(table.y)
    if task == "classification" and table.doubt_as_classes:
        raise InputError(table.doubt_as_classes)
    decision = _decision(table.y, task, positive, threshold)
    options["scoring"] = _scoring(options.get("scoring") or default_scoring(task, table.y), table.y, decision)
    ordering = table.ordering
    groups = with_copies(ordering.groups, table.X, table.y) if ordering.joins_copies else ordering.groups
    metric = Metric.of(options["scoring"])
    rest, held, folds = _holdout_and_folds(table, groups, task, metric, seed)
    X, y = table.X.iloc[rest], table.y.iloc[rest]
    search = _Search(task=task, cv=folds, random_state=seed, **options)
    search.whole, search.decision = table.X, decision
    search.fit(X, y)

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
    # Encoded here, since a model's own `predict` would refuse a holdout whose categories are mostly new.
    X_held, y_held = TableEncoder(contents_of(table.X)).fit(X).take(table.X.iloc[held]), table.y.iloc[held]
    with warnings.catch_warnings(action="ignore"):
        scores = holdout_scores(
            {name: model[-1] for name, model in fitted.items()},
            X_held.table,
            y_held,
            None if groups is None else np.asarray(groups)[held],
            metric,
        )
    counted = {name: calculation_of(model, count_only=True) for name, model in fitted.items()}
    calculation = calculation_of(search)
    columns = [replace(each, form=table.forms.get(each.name, each.form)) for each in calculation.columns]
    calculation = replace(calculation, columns=columns, target=str(table.y.name))
    used = {columns[slot].name for slot in calculation.columns_read_by(calculation.steps)}
    return Selection(
        table,
        search,
        limits,
        calculation,
        {name: Scored(rows[name], counted[name].count().total(), counted[name].size(), scores[name]) for name in rows},
        [search.choice(replace(limits, max_drop=percent / 100)) for percent in range(16)],
        pd.DataFrame({"actual": y_held, "predicted": calculation.predict_encoded(X_held.table)}),
        giveaways(table.X, table.y, task == "regression"),
        groups is not ordering.groups,
        [each for each in X_held.surprises if each.column.name in used],
        _wild(table, task),
    )


def _holdout_and_folds(
    table: TrainingTable, groups: Any, task: str, metric: Metric, seed: int
) -> tuple[Any, Any, list[Split]]:
    """The rows to search, those of the holdout, and the folds within the first."""
    y, times = table.y.to_numpy(), table.ordering.times
    try:
        if times is None:
            rest, held = shuffled_folds(y, task, groups, seed, round(1 / HOLDOUT_SHARE))[0]
        else:
            rest, held = forward_folds(times, groups, 1, HOLDOUT_SHARE)[0]
        if task == "classification" and len(lost := set(y[held].tolist()) - set(y[rest].tolist())) >= len(set(y)) - 1:
            raise InputError(f"The class {min(lost)!r} has rows only in the holdout, so none is left to learn from.")
        groups = None if groups is None else np.asarray(groups)[rest]
        folds = (
            shuffled_folds(y[rest], task, groups, seed) if times is None else forward_folds(times.iloc[rest], groups)
        )
        return rest, held, usable_splits(folds, y[rest], metric, warn=False) if task == "classification" else folds
    except InputError as error:
        # The cause may be a group or a time that the user never asked for.
        raise InputError(" ".join([str(error), *table.ordering.notes])) from error


def _wild(table: TrainingTable, task: str) -> dict[str, pd.Series]:
    columns = [table.y] if task == "regression" else []
    columns += [column for _, column in table.X.items() if column.dtype.kind == "f"]
    return {str(each.name): own for each in columns if len(own := each[wild_cells(each.to_numpy(float))])}


def _decision(y: pd.Series, task: str, positive: str | None, threshold: float | None) -> dict[str, Any]:
    if positive is None and threshold is None:
        return {}
    classes = [str(each) for each in np.unique(y)]
    if task != "classification" or len(classes) != 2:
        raise InputError("--positive and --threshold need a target of two classes.")
    if positive is None or tidy(positive) not in map(tidy, classes):
        raise InputError(f"Give --positive as one of the classes: {classes[0]!r} or {classes[1]!r}.")
    decision: dict[str, Any] = {
        "positive": classes.index(positive) if positive in classes else list(map(tidy, classes)).index(tidy(positive))
    }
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
