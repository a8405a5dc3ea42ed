"""What the suite trains: the paper's data sets and families, and those that plugins add."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import ParameterGrid

from socbench.data.datasets import DATASETS, Dataset, Task
from socbench.errors import InputError
from socbench.paper.grids import FAMILY_NAMES
from socbench.search.families import GridFamily
from socbench.search.scoring import inferred_task
from socbench.search.seeding import seeded

# A name becomes part of a test's id and of a file's name.
_NAME = re.compile(r"[^\W_][\w .+-]*")
# The tables have rows of their own by these names.
_RESERVED = ("all", "other", "search")
_TARGET = "the target"


@dataclass
class Lineup:
    datasets: dict[str, Dataset] = field(default_factory=lambda: dict(DATASETS))
    added_families: dict[Task, dict[str, GridFamily]] = field(default_factory=lambda: {t: {} for t in FAMILY_NAMES})
    # Who added each: by the data set's name, and by the task and the family's name.
    _plugins: dict[str | tuple[Task, str], str] = field(default_factory=dict)

    def families(self, name: str) -> list[str]:
        task = self.datasets[name].task
        return [*FAMILY_NAMES[task], *self.added_families[task]]

    def pairs(self) -> list[tuple[str, str]]:
        return [(name, family) for name in self.datasets for family in self.families(name)]

    def plugins(self, name: str, family: str = "") -> list[str]:
        """Those without which this data set, or this pair, would not be in the suite."""
        keys = (name, (self.datasets[name].task, family))
        return sorted({self._plugins[key] for key in keys if key in self._plugins})

    def add_datasets(self, plugin: str, loaders: Any) -> None:
        """Each is loaded at once, since its target decides which families it is paired with."""
        for name, load in _entries(plugin, loaders, taken=list(self.datasets)):
            try:
                self.datasets[name], self._plugins[name] = _dataset(name, load), plugin
            except Exception as error:
                raise InputError(f"The data set {name!r} of {plugin} cannot be used: {_cause(error)}") from error

    def add_estimators(self, plugin: str, task: Task, estimators: Any) -> None:
        """An estimator for the other task is passed over, so a plugin need not look at the task."""
        taken = [*FAMILY_NAMES[task], *self.added_families[task], *_RESERVED]
        is_for_the_other_task = is_classifier if task == "regression" else is_regressor
        for name, pair in _entries(plugin, estimators, taken):
            try:
                family = _family(name, pair)
            except Exception as error:
                raise InputError(f"The estimator {name!r} of {plugin} cannot be used: {_cause(error)}") from error
            if not is_for_the_other_task(family.estimator):
                self.added_families[task][name], self._plugins[task, name] = family, plugin


def _entries(plugin: str, given: Any, taken: list[str]) -> Iterator[tuple[str, Any]]:
    if not isinstance(given, Mapping):
        raise InputError(f"A hook of {plugin} must return a dict by name, not a {type(given).__name__}.")
    for name, value in given.items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(f"{plugin} adds {name!r}. A name starts with a letter or digit, and may hold _ . + - too.")
        if name.lower() in map(str.lower, taken):
            raise InputError(f"{plugin} adds {name!r}, a name that the suite has already. Choose another.")
        yield name, value


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _family(name: str, pair: Any) -> GridFamily:
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise InputError("give it as (estimator, grid). The grid may be {}.")
    estimator, grid = pair
    for point in ParameterGrid(grid):
        clone(estimator).set_params(**point)
    return GridFamily.of(name, seeded(estimator), grid or {})


def _dataset(name: str, load: Any) -> Dataset:
    if not (callable(load) and isinstance(loaded := load(), tuple | list) and len(loaded) == 2):
        raise InputError("give it as a function that returns X and y.")
    X, y = loaded
    if hasattr(X, "toarray"):
        X = X.toarray()
    if len(X) != len(y) or np.size(y) != len(y):
        raise InputError(f"X has {len(X):,} rows and y has the shape {np.shape(y)}. Each row needs one target.")
    # By position: X and y need not share an index.
    X = pd.DataFrame(X, columns=getattr(X, "columns", None)).reset_index(drop=True).rename(columns=str).infer_objects()
    target = pd.Series(np.ravel(y)).infer_objects()
    if (empty := target.isna()).any():
        raise InputError(f"y is empty in {empty.sum():,} rows, first in row {empty.argmax() + 1}.")
    if dates := list(X.select_dtypes(["datetime", "datetimetz", "timedelta"])):
        raise InputError(f"the paper's protocols have no step for dates. Turn {dates[0]!r} into numbers.")
    task: Any = inferred_task(y if isinstance(y, pd.Series) else target)
    return Dataset(name, task, X.assign(**{_TARGET: target}).copy, _TARGET)
