"""One worker's job: the candidates of one batch of a family, on one fold."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from math import isfinite, nan
from time import perf_counter, time
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from socbench.errors import UnsupportedModelError
from socbench.learners.lesson import Lesson
from socbench.search.families import Batch, Family, Params
from socbench.search.folds import Fold
from socbench.search.reference import ReferenceFamily
from socbench.search.scoring import Scorer
from socbench.search.weights import score_keywords

# A fitted model's counts, by their columns in the results table. It leaves out those that the model has not.
Counter = Callable[[Any, Fold], dict[str, int]]


def exact_counts(model: Any, fold: Fold) -> dict[str, int]:
    calculation = fold.counted(model)
    return {"soc": calculation.count().total(), "size": calculation.size()}


@dataclass
class Trial:
    fit_time: float
    score: float = nan
    score_time: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)
    failure: str = ""
    converged: bool = True


@dataclass
class Attempt:
    """What one fold gave. `failure` is that of every candidate that was not `reached`."""

    trials: dict[int, Trial] = field(default_factory=dict)
    reached: set[int] = field(default_factory=set)
    failure: str = ""
    lesson: Lesson | None = None  # of the reference
    seconds: float = 0.0  # that the reference took, with its lesson


def candidate_id(family: str, params: Params) -> str:
    """A label that is the same on every run, such as `dt(criterion='gini', max_depth=3)`."""
    return f"{family}({', '.join(f'{key}={_label(value)}' for key, value in params.items())})"


def _label(value: Any) -> str:
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(_label, value)))}}}"
    text = repr(value.item() if isinstance(value, np.generic) else value)
    text = re.sub(r"<function (?:\S+\.)?(\S+) at 0x\w+>", r"\1", text)
    return re.sub(r"\s*\n\s*", " ", re.sub(r" at 0x\w+", "", text))


def try_batch(
    batch: Batch, fold: Fold, scorer: Scorer, counter: Counter, wanted: set[int] | None, deadline: float
) -> Attempt:
    """Try all the candidates, or only those in the `wanted` places."""
    attempt = Attempt()
    if time() > deadline:
        return attempt
    with _watching_convergence() as caught:
        started = perf_counter()
        try:
            for place, model in batch.candidates(fold):
                attempt.reached.add(place)
                if wanted is None or place in wanted:
                    trial = attempt.trials[place] = Trial(perf_counter() - started, converged=_converged(caught))
                    _measure(trial, model, fold, scorer, counter)
                    caught.clear()
                    started = perf_counter()
                if time() > deadline or (wanted is not None and wanted <= attempt.reached):
                    break
        except Exception as error:
            attempt.failure = _described(error)
    return attempt


def try_reference(
    reference: ReferenceFamily, fold: Fold, encoded: Fold | None, scorer: Scorer, counter: Counter, deadline: float
) -> Attempt:
    """Fit it once, for its trial and, given the students' `encoded` fold, its lesson. The model is not sent back.

    If its trial or its lesson fails, the attempt's `failure` is the cause, for the students.
    """
    attempt, called = Attempt(), time()
    if called > deadline:
        return attempt
    with _watching_convergence() as caught:
        started = perf_counter()
        try:
            model = reference.rebuild({}, fold)
            if reference.is_listed:
                trial = attempt.trials[0] = Trial(perf_counter() - started, converged=_converged(caught))
                _measure(trial, model, fold, scorer, partial(_if_it_can_be_chosen, reference, counter))
                attempt.reached, attempt.failure = {0}, trial.failure
            if encoded and not attempt.failure and time() <= deadline:
                attempt.lesson = reference.lesson(model, fold, encoded)
        except Exception as error:
            attempt.failure = _described(error)
    attempt.seconds = time() - called
    return attempt


def _if_it_can_be_chosen(reference: ReferenceFamily, counter: Counter, model: Any, fold: Fold) -> dict[str, int]:
    try:
        return counter(model, fold) if reference.can_be_chosen else {}
    except UnsupportedModelError:
        if reference.is_users:
            return {}
        raise


@contextmanager
def _watching_convergence() -> Iterator[list[warnings.WarningMessage]]:
    with as_in_any_process(), warnings.catch_warnings(record=True, action="ignore") as caught:
        # The caller's filters could turn a warning into a failure, and would do so in its own process only.
        warnings.simplefilter("always", ConvergenceWarning)
        yield caught


def _converged(caught: list[warnings.WarningMessage]) -> bool:
    return not any(issubclass(each.category, ConvergenceWarning) for each in caught)


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _measure(trial: Trial, model: Any, fold: Fold, scorer: Scorer, counter: Counter) -> None:
    try:
        if isinstance(model, Exception):
            raise model
        started = perf_counter()
        trial.score = float(scorer(model, fold.X_test, fold.y_test, **score_keywords(fold.weight_test)))
        trial.score_time = perf_counter() - started
        if not isfinite(trial.score):
            raise ValueError(f"the score is {trial.score}")
        trial.counts = counter(model, fold)
    except Exception as error:
        trial.failure = _described(error)


@cache
def _thread_pools() -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, which is longer than many fits.
    return ThreadpoolController()


@contextmanager
def as_in_any_process() -> Iterator[None]:
    """BLAS's threads change the order of sums, and `numpy.seterr` what raises. No fit may depend on `n_jobs`."""
    with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="warn", under="ignore"):
        yield


def refit(family: Family, params: Params, fold: Fold) -> Any:
    """Fit one candidate again. The results table already says which ones stop at their iteration limit."""
    with as_in_any_process(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return family.rebuild(params, fold)


def teach(reference: ReferenceFamily, model: Any, fold: Fold, encoded: Fold) -> Lesson:
    """The lesson for a refit. What the reference says of rows that the user never gave is no use to the user."""
    with as_in_any_process(), warnings.catch_warnings(action="ignore"):
        return reference.lesson(model, fold, encoded)
