"""A user's model, cross-validated: its figures, how much chance moves its score, and what a constant scores."""

import re
from functools import cached_property
from math import sqrt
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_consistent_length

from socbench.calculation.calculation import Calculation
from socbench.counting import calculation_of
from socbench.errors import InputError
from socbench.plugin.saved_model import SavedModel, as_estimator
from socbench.search.evaluation import evaluate
from socbench.search.families import GridFamily
from socbench.search.folds import Fold
from socbench.search.scoring import task_and_metric
from socbench.search.seeding import SEED, seeded, seeded_splitter
from socbench.search.splitting import N_FOLDS, Split, folds_of
from socbench.search.trials import Counter, exact_counts
from socbench.tables.copies import with_copies
from socbench.tracking.cases import digest

# The noise is that of ten more validations, each without a twentieth of the rows; a score may fall three standard
# deviations below them. With five, or with two deviations, false alarms were about four times as common.
_REPEATS, _LEFT_OUT, _DEVIATIONS = 10, 0.05, 3
# A history repeats the text each night. scikit-learn's own limit, 700, hides the middle of an ordinary pipeline.
_LONGEST_TEXT = 3000


class Validation:
    def __init__(self, model: Any, X: Any, y: Any, scoring: Any = None, cv: Any = None, groups: Any = None) -> None:
        if isinstance(model, str | PathLike):
            raise InputError(f"soc_benchmark takes a model. For a file, give socbench.load({str(model)!r}).")
        check_consistent_length(X, y)
        self.X, self.y = X, np.ravel(y) if np.shape(y)[1:] == (1,) else np.asarray(y)
        if not hasattr(model, "fit"):
            # A bare booster cannot be fitted again, so it is scored as a saved model is.
            model = calculation_of(model)
        self.model = as_estimator(model, self.y) if isinstance(model, Calculation) else model
        self.is_fitted = isinstance(self.model, FrozenEstimator | SavedModel)
        self.task, self.metric = task_and_metric(np.ravel(self.y), None, scoring, [self.model], _positive(model))
        self.cv, self.groups = cv, groups
        self.joined_groups = with_copies(groups, X, self.y) if cv is None and not self.is_fitted else groups
        self.splits = self._splits(seeded_splitter(cv), SEED)
        self.family = GridFamily.of("model", seeded(self.model), {})
        self.first_fit: tuple[Any, Any] | None = None  # a fold's model, and its test rows
        self.results = self._evaluate(self.family, self._folds, self._count)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The fields of its `Case`."""
        row, rows = self.results.iloc[0], describe_rows(self.X, self.y)
        return {
            "score": float(row["score"]),
            "soc": int(row["soc"]),
            "size": int(row["size"]),
            "relative": bool(self.metric.is_relative(self.results["score"])),
            "scoring": self.metric.definition,
            "folds": self._describe_folds(),
            "model": stable_repr(self.model),
            "rows": rows if self.joined_groups is self.groups else f"{rows}, copies together",
            "seconds": round(float(row["fit_time"]), 5),
        }

    @property
    def failure(self) -> str:
        return str(self.results["reason"].iloc[0])

    def noise(self) -> float:
        """How far the score can fall by chance, in the units of its tolerance."""
        scores = pd.Series([self._repeated(seed) for seed in range(SEED + 1, SEED + 1 + _REPEATS)])
        if scores.count() < _REPEATS / 2:
            raise InputError("The score's noise cannot be measured: without a few of the rows, most folds have none.")
        score = self.figures["score"]
        # The score that is pinned may itself be a lucky one.
        fall = max(score - scores.mean(), 0) + _DEVIATIONS * scores.std()
        if self.figures["relative"]:
            fall = fall / abs(score) if score else 0
        return float(f"{fall:.3g}")

    def constant(self) -> tuple[float, float] | None:
        """The best score of a constant answer, and the standard error of the model's lead over it."""
        if self.task == "regression":
            family = GridFamily.of("", DummyRegressor(), {"strategy": ["mean", "median"]})
        else:
            # Scores such as F1 are best with the rarer class.
            rarest = pd.Series(np.ravel(self.y)).value_counts().index[-1:].to_numpy()
            family = GridFamily.of("", DummyClassifier(constant=rarest), {"strategy": ["prior", "constant"]})
        results = self._evaluate(family, self._folds)
        # A user's own scorer may need more of a model than a constant has.
        if results["score"].isna().all():
            return None
        best = results.loc[results["score"].idxmax()]
        leads = np.subtract(self.results["fold_scores"].iloc[0], best["fold_scores"])
        return float(best["score"]), float(leads.std(ddof=1) / sqrt(len(leads))) if len(leads) > 1 else 0.0

    @cached_property
    def _folds(self) -> list[Fold]:
        if self.is_fitted:
            return [Fold(self.X, self.y, self.X, self.y)]
        return [Fold.of(self.X, self.y, split) for split in self.splits]

    def _splits(self, cv: Any, seed: int) -> list[Split]:
        if self.is_fitted:
            return [(np.arange(len(self.y)),) * 2]
        return folds_of(cv, self.X, self.y, self.task, self.joined_groups, seed)

    def _repeated(self, seed: int) -> float:
        """The score with other seeds, other folds where they are drawn at random, and a few rows fewer."""
        are_given = not (self.cv is None or isinstance(self.cv, int) or hasattr(self.cv, "split"))
        splits = self.splits if are_given else self._splits(seeded_splitter(self.cv, seed), seed)
        is_kept = np.random.default_rng(seed).random(len(self.y)) >= _LEFT_OUT
        rows = np.arange(len(self.y))
        splits = [(rows[train][is_kept[train]], rows[test][is_kept[test]]) for train, test in splits]
        if not (folds := [Fold.of(self.X, self.y, split) for split in splits if len(split[1])]):
            return np.nan
        return float(self._evaluate(GridFamily.of("", seeded(self.model, seed), {}), folds)["score"].iloc[0])

    def _evaluate(self, family: GridFamily, folds: list[Fold], counter: Counter = lambda *_: {}) -> pd.DataFrame:
        return evaluate([(family, folds)], self.metric.scorer, counter=counter)

    def _count(self, model: Any, fold: Fold) -> dict[str, int]:
        self.first_fit = self.first_fit or (model, fold.X_test)
        if isinstance(model, SavedModel):
            return {"soc": model.calculation.count().total(), "size": model.calculation.size()}
        return exact_counts(model, fold)

    def _describe_folds(self) -> str:
        """How the folds are made. That stays the same when rows are added, which the folds themselves do not."""
        if self.is_fitted:
            return "none"
        if self.cv is None:
            words = [f"{N_FOLDS} shuffled"]
        elif isinstance(self.cv, int) or hasattr(self.cv, "split"):
            words = [stable_repr(self.cv)]
        else:
            rows = (np.asarray(side, dtype="<i8").tobytes() for split in self.splits for side in split)
            words = [f"{len(self.splits)} given, {digest(*rows)}"]
        if self.groups is not None:
            words.append("grouped")
        return ", ".join(words)


def _positive(model: Any) -> Any:
    """The class that a loaded model of two classes was chosen for, where a score such as F1 would take another."""
    if not (isinstance(model, Calculation) and model.probability and len(model.decision.classes) == 2):
        return None
    label = model.decision.classes[model.probability.positive]
    return None if label == 1 else label


def stable_repr(thing: Any) -> str:
    with config_context(print_changed_only=True):
        is_shortened = type(thing).__repr__ is BaseEstimator.__repr__
        text = thing.__repr__(N_CHAR_MAX=_LONGEST_TEXT) if is_shortened else repr(thing)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(text.split()))


def describe_rows(X: Any, y: Any) -> str:
    table = pd.DataFrame(X.tocsr().data if issparse(X) else X)
    hashes = (pd.util.hash_pandas_object(each, index=False).to_numpy().tobytes() for each in (table, pd.DataFrame(y)))
    return f"{len(y)} rows, {digest(*hashes)}"
