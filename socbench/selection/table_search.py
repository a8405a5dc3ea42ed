"""The whole job on a user's table: set a holdout aside, search the rest, and score the choice."""

import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from socbench.calculation.calculation import Calculation
from socbench.calculation.rows import Surprise, take_rows
from socbench.counting import calculation_of
from socbench.errors import InputError
from socbench.learners.wild import wild_cells
from socbench.search.choice import Limits
from socbench.search.estimator import TradeoffSearchCV
from socbench.search.positive import Positive
from socbench.search.problem import Survey
from socbench.search.rare_classes import RareClassError, RareClassWarning
from socbench.search.readable import is_readable
from socbench.search.refitting import SharedFits
from socbench.search.scoring import Metric, task_and_metric
from socbench.search.splitting import Split, forward_folds, shuffled_folds
from socbench.selection.holdout import HoldoutScore, holdout_scores
from socbench.tables.copies import with_copies
from socbench.tables.screening import giveaways
from socbench.tables.spellings import tidy
from socbench.tables.training_table import TrainingTable

HOLDOUT_SHARE = 0.2
# Beside the reference, a model is called cheap from this many times fewer operations on.
_CHEAP = 10
# A drop that is suggested is a whole number of tenths of a percent, and at most a thousandfold error.
_DROP_STEPS, _MOST_DROP = 1000, 1000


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
    calculation: Calculation
    models: dict[str, Scored]  # chosen, reference if it finished, most_accurate, readable and constant
    choices: list[pd.Series]  # for each drop from 0 to 15 percent
    holdout: pd.DataFrame  # actual, predicted and weight, by the file's row numbers
    giveaways: list[str]
    has_copies: bool
    surprises: list[Surprise]  # in the holdout
    wild: dict[str, pd.Series]  # each column's wild cells

    @property
    def beats_constant(self) -> bool:
        return any(each.holdout.beats(self.models["constant"].holdout) for each in self.models.values())

    def cheap_alternative(self) -> tuple[float, pd.Series] | None:
        """The least `max_drop` that chooses a model far cheaper than the reference, and that model."""
        search, most = self.search, self.models["reference"].row["soc"] / _CHEAP

        def choice_at(step: int) -> pd.Series:
            return search.choice(replace(search.limits_, max_drop=step / _DROP_STEPS))

        steps = range(_DROP_STEPS * _MOST_DROP)
        step = bisect_left(steps, True, key=lambda step: choice_at(step)["soc"] <= most)
        return (step / _DROP_STEPS, choice_at(step)) if step in steps else None


def search_table(
    table: TrainingTable,
    seed: int = 0,
    task: str | None = None,
    scoring: str | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    **options: Any,
) -> Selection:
    """The arguments are those of `TradeoffSearchCV`, but `positive` is text, as the user typed it."""
    label = None if positive is None else _class_written(positive, table.y)
    task, metric = task_and_metric(table.y, task, scoring, positive=label, weight=table.weight)
    _check_classes(table, task, metric, label, threshold)
    ordering = table.ordering
    groups = with_copies(ordering.groups, table.X, table.y) if ordering.joins_copies else ordering.groups
    with _with_notes(InputError, table):
        rest, held, folds = _holdout_and_folds(table, groups, task, seed)
    X, y, survey = table.X.iloc[rest], table.y.iloc[rest], Survey.of(table.X, table.only_by_parts)
    weight, held_weight = (None if table.weight is None else table.weight.to_numpy()[own] for own in (rest, held))
    search = TradeoffSearchCV(
        task=task,
        scoring=metric,
        cv=folds,
        random_state=seed,
        positive=label,
        threshold=threshold,
        monotonic=table.monotonic or None,
        **options,
    )
    shared = SharedFits()
    # The summary says how many folds were used.
    with _with_notes(RareClassError, table), warnings.catch_warnings(action="ignore", category=RareClassWarning):
        search.fit(X, y, sample_weight=weight, survey=survey, shared=shared)

    # Encoded here, since a model's own `predict` would refuse a holdout whose categories are mostly new.
    encoder, y_held = search.best_estimator_[0], table.y.iloc[held]
    X_held = take_rows(table.X.iloc[held], encoder.columns_, range(X.shape[1]), named=True)
    held_groups = None if groups is None else np.asarray(groups)[held]
    scores = partial(
        holdout_scores,
        X=encoder.with_parts(X_held.table),
        y=y_held,
        groups=held_groups,
        metric=metric,
        weight=held_weight,
    )
    calculation = calculation_of(search)
    columns = [replace(each, form=table.forms.get(each.name, each.form)) for each in calculation.columns]
    calculation = replace(calculation, columns=columns, target=str(table.y.name))
    used = {columns[slot].name for slot in calculation.columns_read_by(calculation.steps)}
    holdout = pd.DataFrame({"actual": y_held, "predicted": calculation.predict_encoded(X_held.table)})
    return Selection(
        table,
        search,
        calculation,
        _scored(search, partial(search.rebuild, X=X, y=y, sample_weight=weight, shared=shared), scores),
        [search.choice(replace(search.limits_, max_drop=percent / 100)) for percent in range(16)],
        holdout.assign(weight=1.0 if held_weight is None else held_weight),
        giveaways(table.X.drop(columns=list(table.only_by_parts)), table.y, task == "regression"),
        groups is not ordering.groups,
        [each for each in X_held.surprises if each.column.name in used],
        _wild(table, task, survey),
    )


def _class_written(text: str, y: pd.Series) -> Any:
    """The class that is written like this, exactly or at least when tidied; else the text."""
    classes = np.unique(y).tolist()
    alike = [each for each in classes if tidy(str(each)) == tidy(text)]
    return next((each for each in classes if str(each) == text), alike[0] if alike else text)


def _check_classes(table: TrainingTable, task: str, metric: Metric, positive: Any, threshold: float | None) -> None:
    """Before the search does, so that an error names the options."""
    if task == "classification" and table.doubt_as_classes:
        raise InputError(table.doubt_as_classes)
    Positive.of(table.y, task, positive, threshold, dashes="--")
    if metric.assumes_class_1 and set(table.y.unique()) != {0, 1}:
        raise InputError(f"The score {metric.name} is about one of two classes. Name it with --positive.")


@contextmanager
def _with_notes(kind: type[InputError], table: TrainingTable) -> Iterator[None]:
    """The cause of such an error may be a group or a time that the user never asked for."""
    try:
        yield
    except kind as error:
        raise InputError(" ".join([str(error), *table.ordering.notes])) from error


def _holdout_and_folds(table: TrainingTable, groups: Any, task: str, seed: int) -> tuple[Any, Any, list[Split]]:
    """The rows to search, those of the holdout, and the folds within the first."""
    y, times = table.y.to_numpy(), table.ordering.times
    if times is None:
        rest, held = shuffled_folds(y, task, groups, seed, round(1 / HOLDOUT_SHARE))[0]
    else:
        rest, held = forward_folds(times, groups, 1, HOLDOUT_SHARE)[0]
    if task == "classification" and len(lost := set(y[held].tolist()) - set(y[rest].tolist())) >= len(set(y)) - 1:
        raise InputError(f"The class {min(lost)!r} has rows only in the holdout, so none is left to learn from.")
    groups = None if groups is None else np.asarray(groups)[rest]
    folds = shuffled_folds(y[rest], task, groups, seed) if times is None else forward_folds(times.iloc[rest], groups)
    return rest, held, folds


def _scored(
    search: TradeoffSearchCV, rebuild: Callable[[int], Any], on_the_holdout: Callable[[Any], dict[Any, HoldoutScore]]
) -> dict[str, Scored]:
    """Each candidate is refitted, counted and scored once, however many roles it has."""
    results, best, reference = search.results_, search.best_index_, search.reference_

    @cache
    def refitted(index: int) -> tuple[Any, int, int]:
        model = search.best_estimator_ if index == best else rebuild(index)
        calculation = calculation_of(model, count_only=True)
        return model, calculation.count().total(), calculation.size()

    def fits_on_a_page(index: int) -> bool:
        model, _, size = refitted(index)
        return is_readable(model, size)

    # On all the rows, a model can outgrow the page that it fitted on in every fold.
    while not fits_on_a_page(readable := search.readable_.name):
        results.loc[readable, "readable"] = False
    roles: dict[str, Any] = {
        "chosen": best,
        **({"reference": reference.name} if reference is not None and reference["status"] == "ok" else {}),
        "most_accurate": search.choice(Limits()).name,
        "readable": readable,
        "constant": results.index[results["family"] == "constant"][0],
    }
    fitted = {index: refitted(index)[0][-1] for index in roles.values()}
    with warnings.catch_warnings(action="ignore"):
        scores = on_the_holdout(fitted)
    return {role: Scored(results.loc[index], *refitted(index)[1:], scores[index]) for role, index in roles.items()}


def _wild(table: TrainingTable, task: str, survey: Survey) -> dict[str, pd.Series]:
    cells = [table.y[wild_cells(table.y.to_numpy(float))]] if task == "regression" else []
    numbers = [place for place in survey.wild if table.X.dtypes.iloc[place].kind == "f"]
    cells += [table.X.iloc[survey.wild[place], place] for place in numbers]
    return {str(each.name): each for each in cells if len(each)}
