"""What the suite trains: the paper's data sets and families, and those that plugins add."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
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
# Five folds of two.
_FEWEST_ROWS = 10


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
    # A grid may hold estimators, such as a pipeline's steps.
    points = [
        {key: seeded(value) if isinstance(value, BaseEstimator) else value for key, value in point.items()}
        for point in ParameterGrid(grid or {})
    ]
    for point in points:
        clone(estimator).set_params(**clone(point, safe=False))
    return GridFamily(name, seeded(estimator), points)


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
    if X.columns.has_duplicates:
        raise InputError(f"two columns are named {X.columns[X.columns.duplicated()][0]!r}.")
    X = pd.DataFrame({column: _numbers_or_text(cells) for column, cells in X.items()})
    task: Any = inferred_task(y if isinstance(y, pd.Series) else target)
    if task == "regression" and (complete := X.notna().all(axis=1).sum()) < _FEWEST_ROWS:
        raise InputError(
            f"the paper's protocol drops incomplete rows, which leaves {complete} of {len(X):,}. "
            f"The column with the fewest cells is {X.count().idxmin()!r}."
        )
    if task == "classification":
        if (counts := target.value_counts()).min() == 1:
            raise InputError(f"the class {counts.index.tolist()[-1]!r} has one row, too few for a holdout.")
        # scikit-learn would take such classes for amounts.
        if target.dtype.kind == "f" and (target % 1 != 0).any():
            target = target.astype(str)
    return Dataset(name, task, X.assign(**{_TARGET: target}).copy, _TARGET)


def _numbers_or_text(cells: pd.Series) -> pd.Series:
    """With NaN for an empty cell, whatever type held the column."""
    if cells.dtype.kind in "mM":
        raise InputError(f"the paper's protocols have no step for dates. Turn {cells.name!r} into numbers.")
    if cells.dtype.kind not in "biuf":
        return cells.astype(object).map(str).where(cells.notna(), np.nan).astype(object)
    numbers = pd.Series(cells.to_numpy(float, na_value=np.nan))
    if np.isinf(numbers).any():
        raise InputError(f"the column {cells.name!r} is infinite in row {np.isinf(numbers).argmax() + 1}.")
    return numbers
