"""What the `soc_benchmark` fixture does."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, check_consistent_length

from socbench.plugin.gate import Gate
from socbench.search.evaluation import evaluate
from socbench.search.families import GridFamily
from socbench.search.folds import Fold
from socbench.search.scoring import Metric, default_scoring, inferred_task, stated_task
from socbench.search.splitting import N_FOLDS, folds_of
from socbench.tables.copies import with_copies
from socbench.tracking.cases import Case, digest

_SEED = 0


class ModelBenchmark:
    def __init__(self, gate: Gate, benchmark: Any) -> None:
        self.gate, self.benchmark = gate, benchmark

    def __call__(
        self,
        model: Any,
        X: Any,
        y: Any,
        scoring: Any = None,
        cv: Any = None,
        max_soc: int | None = None,
        *,
        groups: Any = None,
        name: str = "",
        score_tolerance: float | None = None,
        soc_tolerance: float | None = None,
    ) -> Case:
        """The result has `score` and `soc`. A `FrozenEstimator` is scored as it is, on all the rows."""
        __tracebackhide__ = True
        check_consistent_length(X, y)
        y = np.ravel(y) if np.shape(y)[1:] == (1,) else np.asarray(y)
        task = stated_task(None, scoring, [model]) or inferred_task(y)
        metric = Metric.of(scoring or default_scoring(task, y))
        if isinstance(model, FrozenEstimator):
            folds, about_folds = [Fold(X, y, X, y)], "none"
        else:
            joined = with_copies(groups, X, y) if cv is None else groups
            splits = folds_of(_seeded_splitter(cv), X, y, task, joined, _SEED)
            folds = [Fold(_safe_indexing(X, a), y[a], _safe_indexing(X, b), y[b]) for a, b in splits]
            about_folds = _describe_folds(cv, splits) + ", grouped" * (groups is not None)
            if joined is not groups:
                about_folds += ", copies together"
        family = GridFamily.of("model", _seeded(model), {})
        results = evaluate([(family, folds)], metric.scorer)
        row = results.iloc[0]
        if row["status"] != "ok":
            pytest.fail(row["reason"], pytrace=False)
        # pytest-benchmark can time one thing in a test.
        if not self.gate.keys:
            self.benchmark.extra_info.update(score=float(row["score"]), soc=int(row["soc"]), size=int(row["size"]))
            self.benchmark.pedantic(family.rebuild({}, folds[0]).predict, (folds[0].X_test,), rounds=5)
        if max_soc is not None and row["soc"] > max_soc:
            pytest.fail(f"The count is {row['soc']}, over max_soc={max_soc}.", pytrace=False)
        return self.gate(
            name=name,
            score_tolerance=score_tolerance,
            soc_tolerance=soc_tolerance,
            score=float(row["score"]),
            soc=int(row["soc"]),
            size=int(row["size"]),
            relative=bool(metric.is_relative(results["score"])),
            scoring=metric.definition,
            folds=about_folds,
            model=_stable_repr(model),
            rows=describe_rows(X, y),
            seconds=round(float(row["fit_time"]), 5),
        )


def _seeded(model: Any) -> Any:
    """A model without a seed of its own gets one, or its figures would change from run to run."""
    unseeded = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
    return clone(model).set_params(**dict.fromkeys(unseeded, _SEED)) if unseeded else model


def _seeded_splitter(cv: Any) -> Any:
    if getattr(cv, "random_state", _SEED) is None and getattr(cv, "shuffle", True):
        cv = clone(cv, safe=False)
        cv.random_state = _SEED
    return cv


def _describe_folds(cv: Any, splits: Any) -> str:
    """How the folds are made. That stays the same when rows are added, which the folds themselves do not."""
    if cv is None:
        return f"{N_FOLDS} shuffled"
    if isinstance(cv, int) or hasattr(cv, "split"):
        return _stable_repr(cv)
    rows = (np.asarray(side, dtype="<i8").tobytes() for split in splits for side in split)
    return f"{len(splits)} given, {digest(*rows)}"


def _stable_repr(thing: Any) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(thing).split()))


def describe_rows(X: Any, y: Any) -> str:
    table = pd.DataFrame(X.tocsr().data if issparse(X) else X)
    hashes = (pd.util.hash_pandas_object(each, index=False).to_numpy().tobytes() for each in (table, pd.DataFrame(y)))
    return f"{len(y)} rows, {digest(*hashes)}"
