"""TradeoffSearchCV: the search and the choice, as a scikit-learn estimator."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf, nan
from numbers import Real
from time import time
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from socbench.counting import calculation_of
from socbench.errors import InputError
from socbench.readers import Builder, Features, Outcome, model_reader, read_model
from socbench.search.catalogue import families_for, parse_candidates
from socbench.search.choice import Limits
from socbench.search.comparison import Comparison
from socbench.search.evaluation import OUT_OF_TIME, Entry, Evaluation
from socbench.search.failures import report_failures
from socbench.search.families import Family, GridFamily
from socbench.search.folds import Fold
from socbench.search.inputs import check_scored_class, check_target, checked_rows
from socbench.search.positive import Positive
from socbench.search.problem import Problem, Survey
from socbench.search.racing import Race
from socbench.search.rare_classes import usable_splits
from socbench.search.scoring import stated_task, task_and_metric
from socbench.search.splitting import Split, folds_of, with_fewer_test_rows
from socbench.search.trials import refit
from socbench.search.workers import workers
from socbench.tables.copies import with_copies

# The rest of a time limit is left for the refit.
_SEARCHING_SHARE = 0.85
# Even past the limit, a refit gets this many times as long as a fold's fits took, and at least these seconds.
_REFIT_PATIENCE, _LEAST_REFIT_SECONDS = 4, 2


def _choice_has(method: str) -> Any:
    def check(search: "TradeoffSearchCV") -> bool:
        if hasattr(search, "best_estimator_"):
            return hasattr(search.best_estimator_, method)
        return method == "predict_proba" and search.__sklearn_tags__().estimator_type != "regressor"

    return available_if(check)


class TradeoffSearchCV(BaseEstimator):
    """Find the model with the fewest operations among those that score nearly as well as the best.

    Parameters
    ----------
    candidates : list, default=None
        Family names, `(estimator, param_grid)` pairs, or both; by default every named family that suits the
        task. Named families take raw tables, with text and empty cells. A pair gets `X` untouched.
        A constant prediction is always a candidate.
    max_drop : float, default=0.02
        How far below the best the choice may score: a share of an error, or points of a score up to 1.
        A fold in which every candidate's error is huge, as with one wild target, counts as a typical fold.
    max_soc, max_size : int, default=None
        Budgets of operations and of stored numbers. The drop is measured from the best within them.
    confidence : float, default=None
        Hold a paired upper bound of the drop at this level to `max_drop`, in place of its mean.
    task : {"regression", "classification"}, default=None
        By default the estimators or the scorer decide. Failing that, a numeric target with fractions, with
        over 10 values, or with four or more consecutive ones that have one clear peak, is a regression.
    scoring : str or callable, default=None
        By default MAE, or RMSE where most rows hold one value; accuracy, or balanced accuracy where one class
        has over 80% of the rows.
    cv : int, splitter or iterable, default=None
        By default five shuffled folds, which are stratified for classes and keep `groups` and copies together.
        A fold that cannot be trained or scored for lack of a rare class is left out.
    time_limit : float, default=None
        Seconds after which the best so far is chosen. Pairs are then fitted in other processes, so that they
        can be stopped. The time that those take to start comes on top.
    n_jobs : int, default=None
    random_state : int or RandomState, default=None
    verbose : int, default=0
        1 always shows a progress bar. 0 shows it for a long search in a terminal.
    positive : class label, default=None
        Of two classes, the one that a score such as "f1" is about, and whose probability a worksheet shows.
    threshold : float, default=None
        Every candidate predicts `positive` from this probability on, and is scored that way.

    Attributes
    ----------
    results_, frontier_ : DataFrame
        Every candidate, and those that beat all cheaper ones. `drop` is in the unit of `max_drop`, and
        `drop_low` to `drop_high` is its paired 95% interval. `over_budget` marks those that break a budget.
        The frontier also has the choice, and those that beat all cheaper ones within the budgets.
    best_estimator_ : estimator
        The choice, fitted on all the rows.
    best_index_, best_params_, best_score_ :
        Its row in `results_`, its parameters, and its mean score over the folds.
    best_soc_, best_size_ : int
        The count and the size of `best_estimator_` itself.
    task_, scoring_ : str
    metric_, limits_ :
        The scorer with its sign and unit, and the limits that the choice met.
    timed_out_ : bool
        Whether `time_limit` stopped any candidate.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> TradeoffSearchCV(["tree"], max_soc=5, random_state=0).fit(X, y).best_soc_
    5
    """

    def __init__(
        self,
        candidates: Any = None,
        max_drop: float = 0.02,
        max_soc: int | None = None,
        max_size: int | None = None,
        confidence: float | None = None,
        task: str | None = None,
        scoring: Any = None,
        cv: Any = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        positive: Any = None,
        threshold: float | None = None,
    ) -> None:
        self.candidates = candidates
        self.max_drop = max_drop
        self.max_soc = max_soc
        self.max_size = max_size
        self.confidence = confidence
        self.task = task
        self.scoring = scoring
        self.cv = cv
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.positive = positive
        self.threshold = threshold

    def fit(self, X: Any, y: Any, groups: Any = None, *, survey: Survey | None = None) -> Self:
        """Search, choose, and refit the choice on all the rows.

        A `survey` of a larger table, such as `X` with its holdout, takes the place of that of `X`.
        """
        deadline, limits = self._deadline(), self._limits()
        names, pairs = parse_candidates(self.candidates)
        X, y = self._take_in(X, y, names, pairs)
        # Pairs take whatever their own pipelines do, which need not be a table.
        survey = (survey or Survey.of(X)) if names else Survey([], (), {})
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        splits = self._split(X, y, groups, seed, has_pairs=bool(pairs))
        named = self._plan(names, survey, y, seed)
        self._evaluate(self._entries(named, pairs, X, y, splits), pairs, deadline)
        return self._choose_and_refit(X, y, limits, deadline)

    def select(
        self, X: Any, y: Any, max_drop: Any = ..., min_score: Any = None, max_soc: Any = ..., max_size: Any = ...
    ) -> Self:
        """Choose again from `results_` and refit on these rows, without a new search.

        A limit that is left out stays as in the constructor, and None lifts a budget. `min_score` replaces `max_drop`.
        """
        check_is_fitted(self)
        given = {"max_drop": max_drop, "min_score": min_score, "max_soc": max_soc, "max_size": max_size}
        limits = replace(self._limits(), **{name: value for name, value in given.items() if value is not ...})
        X, y = checked_rows(self, X, y, reset=False, as_table=bool(self._kinds))
        check_target(y, self.task_)
        return self._choose_and_refit(X, y, limits, self._deadline())

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    @_choice_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.best_estimator_.predict_proba(X)

    @_choice_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self.best_estimator_.decision_function(X)

    def score(self, X: Any, y: Any) -> float:
        """The search's own metric, with scikit-learn's sign."""
        check_is_fitted(self)
        return float(self.metric_.scorer(self.best_estimator_, X, column_or_1d(y)))

    def plot(self, ax: Any = None) -> Any:
        """Draw score against count, with the frontier and the choice. Returns matplotlib's axes."""
        from matplotlib import pyplot

        from socbench.search.plot import draw_search

        check_is_fitted(self)
        ax = ax or pyplot.subplots(layout="constrained")[1]
        draw_search(ax, self.results_, self.best_index_, self.metric_.unit)
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        return ax

    @property
    def classes_(self) -> Any:
        return self.best_estimator_.classes_

    def choice(self, limits: Limits) -> pd.Series:
        """The row of `results_` that these limits would choose."""
        return self._comparison.choice(self.results_, limits)

    def rebuild(self, index: int, X: Any, y: Any, deadline: float = inf) -> Any:
        """Fit the candidate in that row of `results_`. The search's own choice stays as it is.

        A pair that is still not fitted well after the `deadline` raises TimeoutError.
        """
        batch, fold = self._batches[index], Fold(X, np.asarray(y))
        if self._is_encoded[index]:
            fold = fold.encoded(self._kinds)
        is_limited = deadline < inf and not batch.may_be_dropped and batch.name != "constant"
        # The time of a shared fit is booked on one of the candidates that share it.
        seconds = self.results_.loc[[other is batch for other in self._batches], "fit_time"].sum()
        with workers(1, batch if is_limited else None) as run:
            deadline = max(deadline, time() + max(_REFIT_PATIENCE * seconds, _LEAST_REFIT_SECONDS))
            [model] = run([partial(refit, batch, self.results_.loc[index, "params"], fold)], deadline)
        return fold.from_raw_columns(model)

    def _limits(self) -> Limits:
        return Limits(self.max_drop, None, self.max_soc, self.max_size, self.confidence)

    def _deadline(self) -> float:
        if self.time_limit is None:
            return inf
        if not (isinstance(self.time_limit, Real) and self.time_limit > 0):
            raise InputError(f"time_limit must be a positive number of seconds, not {self.time_limit!r}.")
        return time() + _SEARCHING_SHARE * self.time_limit

    def _take_in(self, X: Any, y: Any, names: list[str], pairs: list[GridFamily]) -> tuple[Any, Any]:
        """Check the rows, and settle what is predicted and how it is scored."""
        X, labels = checked_rows(self, X, y, reset=True, as_table=bool(names))
        # A Series can say by its type that it holds classes.
        self.task_, self.metric_ = task_and_metric(
            y if isinstance(y, pd.Series) else labels, self.task, self.scoring, _estimators(pairs), self.positive
        )
        self.scoring_ = self.metric_.name
        check_target(labels, self.task_)
        self._positive = Positive.of(labels, self.task_, self.positive, self.threshold)
        check_scored_class(labels, self.metric_, self._positive)
        return X, labels

    def _split(self, X: Any, y: Any, groups: Any, seed: int, has_pairs: bool) -> list[Split]:
        # With a number of folds, pairs get exactly those of GridSearchCV.
        if self.cv is None or (isinstance(self.cv, int) and not has_pairs):
            groups = with_copies(groups, X, y)
        splits = folds_of(self.cv, X, y, self.task_, groups, seed)
        if self.task_ == "classification":
            splits = usable_splits(splits, y, self.metric_, warn=self.cv is not None)
        overlap = float(np.mean([len(test) / len(train) for train, test in splits]))
        self._comparison = Comparison(self.metric_, self.task_, overlap)
        return splits if has_pairs else [with_fewer_test_rows(split, seed) for split in splits]

    def _plan(self, names: list[str], survey: Survey, y: Any, seed: int) -> list[Family]:
        self._kinds = survey.kinds
        problem = Problem.of(survey, y, self.task_, self.metric_, seed, self._positive)
        return families_for(names, replace(problem, is_asked_for=self.candidates is not None))

    def _entries(self, named: list[Family], pairs: list[GridFamily], X: Any, y: Any, splits: Any) -> list[Entry]:
        raw = [Fold.of(X, y, split) for split in splits] if pairs else []
        encoded = [Fold.of(X, y, split).encoded(self._kinds) for split in splits] if self._kinds else raw
        # A fit that has to be stopped would take the others of its job with it.
        pairs = [replace(pair, shares_first_steps=not self.time_limit, positive=self._positive) for pair in pairs]
        return [*((family, encoded) for family in named), *((pair, raw) for pair in pairs)]

    def _evaluate(self, entries: list[Entry], pairs: list[GridFamily], deadline: float) -> None:
        race = Race(self._comparison.comparable, self.max_soc or inf, self.max_size or inf)
        stoppable = (pairs, self.metric_.scorer) if pairs and self.time_limit else None
        evaluation = Evaluation(entries, self.metric_.scorer, race=race)
        results, sources = evaluation.run(self.n_jobs, deadline, self.verbose, stoppable).table(), evaluation.sources()
        report_failures(results, [batch.may_be_dropped for batch, _ in sources])
        self._batches = [batch for batch, _ in sources]
        self._is_encoded = [folds[0].preparation is not None for _, folds in sources]
        self.results_, self.timed_out_ = results, bool((results["reason"] == OUT_OF_TIME).any())

    def _choose_and_refit(self, X: Any, y: Any, limits: Limits, deadline: float) -> Self:
        self._comparison.refit_counts = counts = {}
        while True:
            index = int(self.choice(limits).name)
            try:
                model = self.rebuild(index, X, y, deadline)
            except TimeoutError:
                self.results_.loc[index, ["score", "status", "reason"]] = nan, "dropped", f"{OUT_OF_TIME} in its refit"
                self.timed_out_ = True
                continue
            calculation = calculation_of(model, count_only=True)
            counts[index] = calculation.count().total(), calculation.size()
            if limits.affords(*counts[index]):
                break
        if self._is_encoded[index]:
            whole = calculation_of(model)
            model[0].used_ = whole.columns_read_by(whole.all_steps)
        row, self.limits_ = self.results_.loc[index], limits
        self.best_estimator_, (self.best_soc_, self.best_size_) = model, counts[index]
        self.best_index_, self.best_params_, self.best_score_ = index, row["params"], float(row["score"])
        self.results_, self.frontier_ = self._comparison.marked(self.results_, limits, index)
        if self.timed_out_ and set(self.results_.query("status == 'ok'")["family"]) == {"constant"}:
            warnings.warn(f"Only the constant finished within time_limit={self.time_limit}.", stacklevel=3)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "results_")

    def __sklearn_tags__(self) -> Any:
        tags, task = super().__sklearn_tags__(), getattr(self, "task_", None)
        # Bad arguments are for `fit` to report.
        with suppress(InputError):
            task = task or stated_task(self.task, self.scoring, _estimators(parse_candidates(self.candidates)[1]))
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        if task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif task == "regression":
            # `score` is the search's metric, which by default is no R².
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags


def _estimators(pairs: list[GridFamily]) -> list[Any]:
    return [pair.estimator for pair in pairs]


@model_reader.register
def _read(search: TradeoffSearchCV, build: Builder, features: Features) -> Outcome:
    outcome = read_model(search.best_estimator_, build, features)
    # Without a threshold, a pair has not been told whose probability to show.
    return replace(outcome, positive=search._positive.place) if search._positive else outcome
