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
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import ClassifierTags, RegressorTags, _safe_indexing, check_random_state, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from socbench.calculation.rows import in_pandas
from socbench.counting import calculation_of
from socbench.errors import InputError, NoCandidateError
from socbench.readers import model_reader
from socbench.readers.wrappers import read_search
from socbench.search.catalogue import Problem, families_for, parse_candidates
from socbench.search.choice import Limits, by_cost, choose, drops, frontier_with
from socbench.search.evaluation import OUT_OF_TIME, evaluate
from socbench.search.folds import Fold
from socbench.search.racing import Race
from socbench.search.rare_classes import usable_splits
from socbench.search.scoring import Metric, default_scoring, inferred_task, stated_task
from socbench.search.splitting import folds_of
from socbench.search.trials import refit
from socbench.search.workers import workers
from socbench.tables.copies import with_copies
from socbench.tables.encoding import Contents, TableEncoder, as_frame, contents_of

MOST_CLASSES = 1000
# The rest of a time limit is left for the refit.
_SEARCHING_SHARE = 0.85
# Even past the limit, a refit gets this many times as long as a fold's fits took, and at least these seconds.
_REFIT_PATIENCE, _LEAST_REFIT_SECONDS = 4, 2
# More test rows in a fold would change no choice, and scoring would take longer than fitting.
_MOST_TEST_ROWS = 40_000
# An SVM learns from a small sample, and so cannot win on a large table.
_MOST_KERNEL_ROWS = 20_000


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

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search, choose, and refit the choice on all the rows."""
        deadline, limits = self._deadline(), self._limits()
        names, pairs = parse_candidates(self.candidates)
        X, y = self._checked(X, y, reset=True, as_table=bool(names))
        self._contents = self._contents_of(X) if names else None
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        # With a number of folds, pairs get exactly those of GridSearchCV.
        if self.cv is None or (isinstance(self.cv, int) and not pairs):
            groups = with_copies(groups, X, y)
        splits = folds_of(self.cv, X, y, self.task_, groups, seed)
        if self.task_ == "classification":
            splits = usable_splits(splits, y, self._metric, warn=self.cv is not None)
        self._overlap = float(np.mean([len(test) / len(train) for train, test in splits]))

        if not pairs:
            splits = [(train, _sample(test, _MOST_TEST_ROWS, seed)) for train, test in splits]
        if self.candidates is None and len(y) > _MOST_KERNEL_ROWS:
            names.remove("svm")
        if self.time_limit:
            # A fit that has to be stopped would take the others of its job with it.
            pairs = [replace(pair, shares_first_steps=False) for pair in pairs]

        named = families_for(names, self._problem(X, y, seed))
        prepared = [self._fold(X, y, split, bool(names)) for split in splits]
        raw = [self._fold(X, y, split, False) for split in splits] if names and pairs else prepared
        entries = [(family, prepared) for family in named] + [(family, raw) for family in pairs]
        results = evaluate(
            entries,
            self._metric.scorer,
            self.n_jobs,
            race=Race(self._comparable, self.max_soc or inf, self.max_size or inf),
            deadline=deadline,
            verbose=self.verbose,
            stoppable=(pairs, self._metric.scorer) if pairs and self.time_limit else None,
        )
        parts = [(part, folds is prepared and bool(names)) for family, folds in entries for part in family.parts()]
        self._parts = [parts[number] for number in results.pop("part")]
        _report_failures(results, [part.may_be_dropped for part, _ in self._parts])
        self.results_ = results
        return self._refit(X, y, limits, deadline)

    def select(
        self, X: Any, y: Any, max_drop: Any = ..., min_score: Any = None, max_soc: Any = ..., max_size: Any = ...
    ) -> Self:
        """Choose again from `results_` and refit on these rows, without a new search.

        A limit that is left out stays as in the constructor, and None lifts a budget. `min_score` replaces `max_drop`.
        """
        check_is_fitted(self)
        given = {"max_drop": max_drop, "min_score": min_score, "max_soc": max_soc, "max_size": max_size}
        limits = replace(self._limits(), **{name: value for name, value in given.items() if value is not ...})
        return self._refit(
            *self._checked(X, y, reset=False, as_table=self._contents is not None), limits, self._deadline()
        )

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
        return float(self._metric.scorer(self.best_estimator_, X, column_or_1d(y)))

    def plot(self, ax: Any = None) -> Any:
        """Draw score against count, with the frontier and the choice. Returns matplotlib's axes."""
        from matplotlib import pyplot

        from socbench.search.plot import draw_search

        check_is_fitted(self)
        ax = ax or pyplot.subplots(layout="constrained")[1]
        draw_search(ax, self.results_, self.best_index_, self._metric.unit)
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        return ax

    @property
    def classes_(self) -> Any:
        return self.best_estimator_.classes_

    def choice(self, limits: Limits) -> pd.Series:
        """The row of `results_` that these limits would choose."""
        # A score that is asked for is a plain mean.
        rows = self._compared() if limits.min_score is None else self.results_
        rows = rows.drop(index=self._outgrown(limits))
        return self.results_.loc[choose(rows, limits, relative=self._is_relative, overlap=self._overlap).name]

    def _outgrown(self, limits: Limits) -> list[int]:
        """The candidates whose refit broke one of these budgets."""
        return [index for index, counts in self._refit_counts.items() if not limits.affords(*counts)]

    def _comparable(self, scores: Any) -> Any:
        return self._metric.comparable(scores, self.task_)

    def _compared(self) -> pd.DataFrame:
        """The candidates that finished, with the scores by which they are compared."""
        rows = self.results_[self.results_["status"] == "ok"]
        scores = np.array(list(rows["fold_scores"]))
        if rows.empty or np.array_equal(comparable := self._comparable(scores), scores):
            return rows
        return rows.assign(score=comparable.mean(axis=1), fold_scores=comparable.tolist())

    def _limits(self) -> Limits:
        return Limits(self.max_drop, None, self.max_soc, self.max_size, self.confidence)

    def _deadline(self) -> float:
        if self.time_limit is None:
            return inf
        if not (isinstance(self.time_limit, Real) and self.time_limit > 0):
            raise InputError(f"time_limit must be a positive number of seconds, not {self.time_limit!r}.")
        return time() + _SEARCHING_SHARE * self.time_limit

    def _stated_task(self) -> str | None:
        return stated_task(self.task, self.scoring, [pair.estimator for pair in parse_candidates(self.candidates)[1]])

    def _checked(self, X: Any, y: Any, reset: bool, as_table: bool) -> tuple[Any, Any]:
        if y is None:
            raise InputError("TradeoffSearchCV requires y to be passed, but the target y is None.")
        if as_table and not isinstance(X := in_pandas(X), pd.DataFrame):
            X = as_frame(X).infer_objects().to_numpy()
        validate_data(self, X, skip_check_array=True, reset=reset)
        labels = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
        X, labels = indexable(X, pd.Series(labels).infer_objects().to_numpy() if labels.dtype == object else labels)
        if (wrong := pd.isna(labels) | (np.isinf(labels) if labels.dtype.kind == "f" else False)).any():
            raise InputError(
                f"The target is NaN, empty or infinite in {wrong.sum()} rows, first in row {wrong.argmax() + 1}."
            )
        if not len(labels):
            raise InputError("There are no rows.")
        if reset:
            self.task_ = self._stated_task() or inferred_task(y if isinstance(y, pd.Series) else labels)
            self._metric = Metric.of(self.scoring or default_scoring(self.task_, labels))
            self.scoring_ = self._metric.name
        _check_target(labels, self.task_)
        return X, labels

    def _contents_of(self, X: Any) -> list[Contents]:
        return contents_of(X)

    def _problem(self, X: Any, y: Any, seed: int) -> Problem:
        return Problem.of(X, y, self.task_, self._metric, self._contents or [], seed)

    def _fold(self, X: Any, y: Any, split: tuple[Any, Any], prepare: bool) -> Fold:
        train, test = split
        if not prepare:
            return Fold.of(X, y, split)
        encoder = TableEncoder(self._contents).fit(_safe_indexing(X, train))
        # The whole table at once, so that an error names the user's own row.
        table = encoder.take(X).table
        return Fold(table[train], y[train], table[test], y[test], encoder)

    def _refit(self, X: Any, y: Any, limits: Limits, deadline: float) -> Self:
        self._is_relative = self._metric.is_relative(by_cost(self.results_, "soc")["score"])
        self._refit_counts: dict[int, tuple[int, int]] = {}
        while True:
            index = int(self.choice(limits).name)
            try:
                model = self.rebuild(index, X, y, deadline)
            except TimeoutError:
                self.results_.loc[index, ["score", "status", "reason"]] = nan, "dropped", f"{OUT_OF_TIME} in its refit"
                continue
            calculation = calculation_of(model, count_only=True)
            soc, size = self._refit_counts[index] = calculation.count().total(), calculation.size()
            if limits.affords(soc, size):
                break
        if self._parts[index][1]:
            whole = calculation_of(model)
            model[0].used_ = whole.columns_read_by(whole.all_steps)
        row = self.results_.loc[index]
        self.best_estimator_, self.best_soc_, self.best_size_ = model, soc, size
        self.best_index_, self.best_params_, self.best_score_ = index, row["params"], float(row["score"])
        self._report(limits)
        return self

    def _report(self, limits: Limits) -> None:
        results, compared = self.results_, self._compared()
        best = compared.loc[self.choice(Limits()).name]
        is_within = limits.affords(results["soc"], results["size"]).fillna(True).astype(bool)
        over_budget = ~is_within | results.index.isin(self._outgrown(limits))
        self.results_ = results.assign(
            **drops(compared, best, self._is_relative, self._overlap, 0.975), over_budget=over_budget
        )
        self.frontier_ = self.results_.loc[frontier_with(compared, "soc", over_budget, self.best_index_).index]
        others = results[results["family"] != "constant"]
        if (others["status"] != "ok").all() and others["reason"].str.startswith(OUT_OF_TIME).any():
            warnings.warn(f"Only the constant finished within time_limit={self.time_limit}.", stacklevel=4)

    def rebuild(self, index: int, X: Any, y: Any, deadline: float = inf) -> Any:
        """Fit the candidate in that row of `results_`. The search's own choice stays as it is.

        A pair that is still not fitted well after the `deadline` raises TimeoutError.
        """
        part, is_prepared = self._parts[index]
        fold = Fold(X, np.asarray(y))
        if is_prepared:
            encoder = TableEncoder(self._contents)
            fold = Fold(encoder.fit(X).take(X).table, fold.y, preparation=encoder)
        is_limited = deadline < inf and not part.may_be_dropped and part.name != "constant"
        # The time of a shared fit is booked on one of the candidates that share it.
        seconds = self.results_.loc[[other is part for other, _ in self._parts], "fit_time"].sum()
        with workers(1, part if is_limited else None) as run:
            deadline = max(deadline, time() + max(_REFIT_PATIENCE * seconds, _LEAST_REFIT_SECONDS))
            [model] = run([partial(refit, part, self.results_.loc[index, "params"], fold)], deadline)
        return fold.from_raw_columns(model)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "results_")

    def __sklearn_tags__(self) -> Any:
        tags, task = super().__sklearn_tags__(), getattr(self, "task_", None)
        # Bad arguments are for `fit` to report.
        with suppress(InputError):
            task = task or self._stated_task()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        if task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif task == "regression":
            # `score` is the search's metric, which by default is no R².
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags


model_reader.register(TradeoffSearchCV, read_search)


def _report_failures(results: pd.DataFrame, is_named: list[bool]) -> None:
    """Raise if nothing but the constant is left, and else warn of the user's own candidates that failed."""
    is_failed, is_constant = results["status"] == "failed", results["family"] == "constant"
    others = results if is_constant.all() else results[~is_constant]
    if is_failed[others.index].all():
        raise NoCandidateError(f"Every candidate failed. {_commonest_failure(others)}")
    if is_failed.any() and not (results["status"] == "ok").any():
        raise NoCandidateError(f"No candidate finished. {_commonest_failure(results[is_failed])}")
    if len(own := results[is_failed & ~is_constant & ~np.array(is_named)]):
        causes = [_commonest_failure(rows) for _, rows in own.groupby("family", sort=False)]
        lines = [f"{len(own):,} of your candidates failed, and `results_` has their reasons.", *causes]
        warnings.warn("\n".join(lines), FitFailedWarning, stacklevel=3)


def _commonest_failure(failed: pd.DataFrame) -> str:
    same = max((rows for _, rows in failed.groupby("reason", sort=False)), key=len)
    more = f" and {len(same) - 1:,} more" if len(same) > 1 else ""
    return f"{same['id'].iloc[0]}{more} raised {same['reason'].iloc[0]}"


def _sample(rows: Any, most: int, seed: int) -> Any:
    return rows if len(rows) <= most else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _check_target(y: Any, task: str) -> None:
    if task == "regression":
        if y.dtype.kind not in "biuf":
            raise InputError(f"A regression needs a target of numbers, and it holds {y[0]!r}.")
        return
    if y.dtype.kind == "f" and (y % 1 != 0).any():
        raise InputError(f"Unknown label type: continuous. Classes cannot be fractions such as {y[y % 1 != 0][0]}.")
    n_classes = len(pd.unique(y))
    if n_classes == 1:
        raise InputError(f"The target has only one class, {y[:1].tolist()[0]!r}.")
    if n_classes > MOST_CLASSES:
        raise InputError(f"The target has {n_classes:,} classes, and the limit is {MOST_CLASSES:,}.")
