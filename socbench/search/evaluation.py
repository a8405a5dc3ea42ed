"""Fit, score and count every candidate on every fold: the results table."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import isfinite, nan
from statistics import fmean, median_high
from time import perf_counter
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from socbench.errors import UnsupportedModelError
from socbench.formulas import paper_soc
from socbench.search.families import Family, Params
from socbench.search.folds import Fold

Scorer = Callable[[Any, Any, Any], float]
COUNTS = ("paper_soc", "soc", "size")


@dataclass
class Trial:
    """One candidate on one fold."""

    params: Params
    fit_time: float
    score: float = nan
    score_time: float = 0.0
    paper_soc: int | None = None
    soc: int | None = None
    size: int | None = None
    failure: str = ""
    converged: bool = True


def candidate_id(family: str, params: Params) -> str:
    """A name that is the same on every run, such as `dt(criterion='gini', max_depth=3)`."""
    return f"{family}({', '.join(f'{key}={params[key]!r}' for key in sorted(params))})"


def evaluate(family: Family, folds: Sequence[Fold], scorer: Scorer, n_jobs: int | None = None) -> pd.DataFrame:
    """A row for each candidate. Its score is the mean over the folds, and its count the median."""
    jobs = (delayed(_try_part)(part, fold, scorer) for part in family.parts() for fold in folds)
    by_id: dict[str, list[Trial]] = {}
    for trials in Parallel(n_jobs)(jobs):
        for trial in trials:
            by_id.setdefault(candidate_id(family.name, trial.params), []).append(trial)
    rows = [{"id": name, "family": family.name, **_summarise(trials)} for name, trials in by_id.items()]
    return pd.DataFrame(rows).astype(dict.fromkeys(COUNTS, "Int64"))


def _try_part(family: Family, fold: Fold, scorer: Scorer) -> list[Trial]:
    trials = []
    with one_thread(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        started = perf_counter()
        for params, model in family.candidates(fold):
            trial = Trial(params, fit_time=perf_counter() - started)
            trial.converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
            try:
                _measure(trial, model, fold, scorer)
            except Exception as error:
                trial.failure = f"{type(error).__name__}: {error}"
            trials.append(trial)
            caught.clear()
            started = perf_counter()
    return trials


def _measure(trial: Trial, model: Any, fold: Fold, scorer: Scorer) -> None:
    if isinstance(model, Exception):
        raise model
    started = perf_counter()
    trial.score = float(scorer(model, fold.X_test, fold.y_test))
    trial.score_time = perf_counter() - started
    if not isfinite(trial.score):
        raise ValueError(f"the score is {trial.score}")
    with suppress(UnsupportedModelError):
        trial.paper_soc = paper_soc(model)
    calculation = fold.counted(model)
    trial.soc, trial.size = calculation.count().total(), calculation.size()


def _summarise(trials: Sequence[Trial]) -> dict[str, Any]:
    failure = next((trial.failure for trial in trials if trial.failure), "")
    scores = [trial.score for trial in trials]
    return {
        "params": trials[0].params,
        "score": nan if failure else fmean(scores),
        **{name: _median(getattr(trial, name) for trial in trials) for name in COUNTS},
        "status": "failed" if failure else "ok",
        "reason": failure,
        "converged": all(trial.converged for trial in trials),
        "fold_scores": scores,
        "fit_time": fmean(trial.fit_time for trial in trials),
        "score_time": fmean(trial.score_time for trial in trials),
    }


def _median(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return median_high(known) if known else None


@cache
def _thread_pools() -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, which is longer than many fits.
    return ThreadpoolController()


def one_thread() -> Any:
    """Threads change the order of sums, and so would make a fit depend on `n_jobs`."""
    return _thread_pools().limit(limits=1)
