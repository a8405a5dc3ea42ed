"""One worker's job: the candidates of one part of a family, on one fold."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import isfinite, nan
from time import perf_counter, time
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from socbench.errors import UnsupportedModelError
from socbench.formulas import paper_soc
from socbench.models.base import PathModel
from socbench.search.families import Family, Params
from socbench.search.folds import Fold
from socbench.search.racing import Race
from socbench.search.scoring import Scorer


@dataclass
class Trial:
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


def try_part(
    family: Family, fold: Fold, scorer: Scorer, wanted: set[str] | None, race: Race | None, deadline: float
) -> dict[str, Trial]:
    """The trials by candidate: of all, or only of the `wanted`."""
    trials: dict[str, Trial] = {}
    if time() > deadline:
        return trials
    with one_thread(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        started = perf_counter()
        for params, model in family.candidates(fold):
            name = candidate_id(family.name, params)
            if wanted is None or name in wanted:
                trial = trials[name] = Trial(params, fit_time=perf_counter() - started)
                trial.converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
                try:
                    _measure(trial, model, fold, scorer)
                except Exception as error:
                    trial.failure = f"{type(error).__name__}: {error}"
                if race and family.only_grows and race.is_far_over_budget(trial.soc or 0, trial.size or 0):
                    break
                caught.clear()
                started = perf_counter()
            if time() > deadline or (wanted is not None and len(trials) == len(wanted)):
                break
    return trials


def _measure(trial: Trial, model: Any, fold: Fold, scorer: Scorer) -> None:
    if isinstance(model, Exception):
        raise model
    started = perf_counter()
    trial.score = float(scorer(model, fold.X_test, fold.y_test))
    trial.score_time = perf_counter() - started
    if not isfinite(trial.score):
        raise ValueError(f"the score is {trial.score}")
    if not isinstance(model, PathModel):
        with suppress(UnsupportedModelError):
            trial.paper_soc = paper_soc(model)
    calculation = fold.counted(model)
    trial.soc, trial.size = calculation.count().total(), calculation.size()


@cache
def _thread_pools() -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, which is longer than many fits.
    return ThreadpoolController()


def one_thread() -> Any:
    """BLAS's threads change the order of sums, and so would make a fit depend on `n_jobs`."""
    return _thread_pools().limit(limits=1, user_api="blas")
