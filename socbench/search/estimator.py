"""TradeoffSearchCV: the search and the choice, as a scikit-learn estimator."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf, nan
from numbers import Real
from time import time
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from socbench.calculation.rows import in_pandas
from socbench.counting import calculation_of
from socbench.errors import InputError
from socbench.learners.compiled.loading import loops
from socbench.learners.weights import checked_weights
from socbench.readers import Builder, Features, Outcome, model_reader, read_model
from socbench.search.catalogue import cannot_be_monotone, families_for, parse_candidates
from socbench.search.choice import Limits
from socbench.search.comparison import Comparison
from socbench.search.evaluation import OUT_OF_TIME, Entry, Evaluation
from socbench.search.failures import report_failures, report_left_out
from socbench.search.families import Family, GridFamily
from socbench.search.flash import FlashBudget
from socbench.search.folds import Fold
from socbench.search.inputs import check_reference, check_scored_class, check_target, checked_rows, is_predictor
from socbench.search.monotonic import signs_of
from socbench.search.positive import Positive
from socbench.search.problem import Problem, Survey
from socbench.search.racing import Race
from socbench.search.rare_classes import usable_splits
from socbench.search.readable import is_readable, with_readable
from socbench.search.reference import REFERENCE, ReferenceFamily, with_reference
from socbench.search.refitting import Refitter, SharedFits, fits_ahead
from socbench.search.scoring import stated_task, task_and_metric
from socbench.search.splitting import Split, folds_of, with_fewer_test_rows, without_weightless
from socbench.search.trials import exact_counts
from socbench.search.weights import score_keywords
from socbench.search.workers import Job
from socbench.tables.copies import with_copies

# The rest of a time limit is left for the refit.
_SEARCHING_SHARE = 0.85
# The reference of classes takes up to a million operations. So it should have a cheaper rival even at this share of
# `max_drop`, for a user who then chooses more strictly.
_NEAR_FOR_CLASSES = 0.5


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
        A constant prediction is always a candidate. The default also has the family "reference", a strong model.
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
    reference : estimator, default=None
        Takes the place of the strong model that sets the best score and teaches the cheap ones. A clone of it is
        fitted on `X` untouched, and is stopped at a time limit, like a pair. Without a reader it cannot be chosen.
    max_bytes : int, default=None
        A budget of flash: what a call of `to_c(precision="fixed")`'s prediction adds to an AVR's firmware, and also
        its probabilities if the score is one of them. `results_` then has the column `bytes`.
    readable : bool, default=False
        Choose only a model whose rules fit on a page of 60 lines: a formula, a scorecard or a small tree, with rounded
        numbers. Like a budget, this measures the drop from the best of those.
    monotonic : dict, default=None
        For a column's name or place, 1 or -1: as the column rises, the amount, or the probability of the positive
        class, never falls or never rises, on any row. What cannot promise that is left out.

    Attributes
    ----------
    results_, frontier_ : DataFrame
        Every candidate, and those that beat all cheaper ones. `drop` is in the unit of `max_drop`, and
        `drop_low` to `drop_high` is its paired 95% interval. `over_budget` marks those that break a budget.
        The frontier also has the choice, and those that beat all cheaper ones within the budgets.
    reference_ : Series or None
        The reference's row of `results_`, if it is a candidate.
    readable_ : Series
        The row of the most accurate candidate that is `readable`.
    left_out_ : list of str
        The families that could not promise `monotonic`.
    best_estimator_ : estimator
        The choice, fitted on all the rows.
    best_index_, best_params_, best_score_ :
        Its row in `results_`, its parameters, and its mean score over the folds.
    best_soc_, best_size_ : int
        The count and the size of `best_estimator_` itself.
    best_bytes_ : int or None
        Its flash, under `max_bytes`.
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
        reference: Any = None,
        max_bytes: int | None = None,
        readable: bool = False,
        monotonic: Any = None,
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
        self.reference = reference
        self.max_bytes = max_bytes
        self.readable = readable
        self.monotonic = monotonic

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        *,
        survey: Survey | None = None,
        shared: SharedFits | None = None,
    ) -> Self:
        """Search, choose, and refit the choice on all the rows.

        `sample_weight` counts in every fit and every score. A row of weight 0 takes no part.
        A `survey` of a larger table, such as `X` with its holdout, takes the place of that of `X`.
        `shared` is as for `rebuild`.
        """
        names, pairs = parse_candidates(self.candidates)
        if names:
            # Here, so that no worker compiles them, and before the clock starts.
            loops()
        deadline, limits = self._deadline(), self._limits()
        # The user's reference takes the place of ours, and needs no table.
        names = [name for name in names if name != REFERENCE or self.reference is None]
        X, y, weight = self._take_in(X, y, sample_weight, names, pairs)
        # Pairs take whatever their own pipelines do, which need not be a table.
        survey = (survey or Survey.of(X)) if names or self.monotonic else Survey([], (), {})
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        named, pairs = self._plan(names, pairs, survey, y, seed)
        splits = self._split(X, y, groups, weight, seed, has_pairs=bool(pairs))
        shared, whole = shared or SharedFits(), Fold.of_all(X, y, weight)
        ahead, folds = self._refit_ahead(named, whole, shared), (Fold.of(X, y, split, weight) for split in splits)
        if fits := self._evaluate(self._entries(named, pairs, folds), pairs, deadline, ahead):
            shared.reference, shared.lesson = fits.reference, fits.lesson
        return self._choose_and_refit(whole, limits, deadline, shared)

    def select(
        self,
        X: Any,
        y: Any,
        max_drop: Any = ...,
        min_score: Any = None,
        max_soc: Any = ...,
        max_size: Any = ...,
        max_bytes: Any = ...,
        readable: Any = ...,
        sample_weight: Any = None,
    ) -> Self:
        """Choose again from `results_` and refit on these rows, without a new search.

        A limit that is left out stays as in the constructor, and None lifts a budget. `min_score` replaces `max_drop`.
        `max_bytes` can only be lowered or lifted.
        """
        check_is_fitted(self)
        given = {
            "max_drop": max_drop,
            "min_score": min_score,
            "max_soc": max_soc,
            "max_size": max_size,
            "max_bytes": max_bytes,
            "readable": readable,
        }
        limits = replace(self._limits(), **{name: value for name, value in given.items() if value is not ...})
        if limits.max_bytes and limits.max_bytes > (self._flash.max_bytes if self._flash else 0):
            raise InputError(f"The candidates were not measured for max_bytes={limits.max_bytes}. Search with it.")
        X, y = checked_rows(self, X, y, reset=False, as_table=bool(self._encoder.kinds))
        check_target(y, self.task_)
        return self._choose_and_refit(self._all_rows(X, y, sample_weight), limits, self._deadline(), SharedFits())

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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The search's own metric, with scikit-learn's sign."""
        check_is_fitted(self)
        y = column_or_1d(y)
        weights = score_keywords(checked_weights(sample_weight, len(y)))
        return float(self.metric_.scorer(self.best_estimator_, X, y, **weights))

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

    @property
    def reference_(self) -> pd.Series | None:
        rows = self.results_[self.results_["family"] == REFERENCE]
        return rows.iloc[0] if len(rows) else None

    @property
    def readable_(self) -> pd.Series:
        return self.choice(Limits(readable=True))

    def drops_from(self, index: int) -> pd.DataFrame:
        """`drop`, `drop_low` and `drop_high` as in `results_`, but from the candidate in that row."""
        return self._comparison.drop_from(self.results_, index)

    def choice(self, limits: Limits) -> pd.Series:
        """The row of `results_` that these limits would choose."""
        return self._comparison.choice(self.results_, limits)

    def rebuild(self, index: int, X: Any, y: Any, sample_weight: Any = None, shared: SharedFits | None = None) -> Any:
        """Fit the candidate in that row of `results_`. The search's own choice stays as it is.

        Calls on the same rows that are given one `shared` fit the reference and make its lesson only once.
        """
        return self._refit(index, self._all_rows(X, y, sample_weight), shared or SharedFits(), inf)

    def _refit(self, index: int, rows: Fold, shared: SharedFits, deadline: float) -> Any:
        """An estimator of the user's that is still not fitted well after the `deadline` raises TimeoutError."""
        return self._refitter.model(self._sources[index], self.results_.loc[index, "params"], rows, shared, deadline)

    def _all_rows(self, X: Any, y: Any, sample_weight: Any) -> Fold:
        if self._is_weighted and sample_weight is None:
            raise InputError("The search had sample_weight, so a refit needs it too.")
        return Fold.of_all(X, y, checked_weights(sample_weight, len(y)))

    def _limits(self) -> Limits:
        return Limits(self.max_drop, None, self.max_soc, self.max_size, self.confidence, self.max_bytes, self.readable)

    def _deadline(self) -> float:
        if self.time_limit is None:
            return inf
        if not (isinstance(self.time_limit, Real) and self.time_limit > 0):
            raise InputError(f"time_limit must be a positive number of seconds, not {self.time_limit!r}.")
        return time() + _SEARCHING_SHARE * self.time_limit

    def _take_in(
        self, X: Any, y: Any, sample_weight: Any, names: list[str], pairs: list[GridFamily]
    ) -> tuple[Any, Any, Any]:
        """Check the rows, and settle what is predicted and how it is scored."""
        X, labels = checked_rows(self, X, y, reset=True, as_table=bool(names))
        weight, self._is_weighted = checked_weights(sample_weight, len(labels)), sample_weight is not None
        if self.reference is not None:
            check_reference(self.reference, stated_task(self.task, None, _estimators(pairs)), self.scoring, labels)
        estimators = _estimators(pairs, self.reference)
        # A Series can say by its type that it holds classes.
        self.task_, self.metric_ = task_and_metric(
            y if isinstance(y, pd.Series) else labels, self.task, self.scoring, estimators, self.positive, weight
        )
        self.scoring_ = self.metric_.name
        check_target(labels if weight is None else labels[weight > 0], self.task_)
        self._positive = Positive.of(labels, self.task_, self.positive, self.threshold)
        check_scored_class(labels, self.metric_, self._positive)
        self._flash = FlashBudget(self.max_bytes, self.metric_.needs_probabilities) if self.max_bytes else None
        return X, labels, weight

    def _split(self, X: Any, y: Any, groups: Any, weight: Any, seed: int, has_pairs: bool) -> list[Split]:
        # With a number of folds, pairs get exactly those of GridSearchCV.
        if self.cv is None or (isinstance(self.cv, int) and not has_pairs):
            groups = with_copies(groups, in_pandas(X), y)
        splits = folds_of(self.cv, X, y, self.task_, groups, seed)
        splits = splits if weight is None else without_weightless(splits, weight)
        if self.task_ == "classification":
            splits = usable_splits(splits, y, self.metric_, warn=self.cv is not None)
        overlap = float(np.mean([len(test) / len(train) for train, test in splits]))
        self._comparison = Comparison(self.metric_, self.task_, overlap)
        return splits if has_pairs else [with_fewer_test_rows(split, seed) for split in splits]

    def _plan(
        self, names: list[str], pairs: list[GridFamily], survey: Survey, y: Any, seed: int
    ) -> tuple[list[Family], list[GridFamily]]:
        """The named families with the reference, and the pairs that take part."""
        signs = {} if self.monotonic is None else signs_of(self.monotonic, survey.kinds)
        # A date's weekday would go up and down with it.
        survey = survey.without_parts_of(signs)
        self._encoder = survey.encoder()
        problem = Problem.of(survey, y, self.task_, self.metric_, seed, self._positive).with_signs(signs)
        fitting = self._flash.numbers(self.task_) if self._flash else inf
        problem = replace(problem, is_asked_for=self.candidates is not None, max_size=self.max_size, fitting=fitting)
        problem = replace(problem, only_readable=self.readable)
        named = families_for([name for name in names if name != REFERENCE], problem)
        self.left_out_ = [*cannot_be_monotone(names, problem), *(pair.name for pair in pairs)] if signs else []
        if self.left_out_ and self.candidates is not None:
            report_left_out(self.left_out_, is_any_left=len(named) > 1)
        is_listed = (REFERENCE in names and not signs) or self.reference is not None
        reference = replace(ReferenceFamily.for_problem(problem, self.reference, is_listed), can_be_chosen=not signs)
        return with_reference(named, reference), [] if signs else pairs

    def _entries(self, named: list[Family], pairs: list[GridFamily], folds: Iterable[Fold]) -> list[Entry]:
        # Only the user's own estimators keep a copy of the raw rows for each fold.
        raw = list(folds) if pairs or self.reference is not None else []
        encoded = [fold.encoded(self._encoder) for fold in raw or folds] if self._encoder.kinds else raw
        # A fit that has to be stopped would take the others of its job with it.
        pairs = [replace(pair, shares_first_steps=not self.time_limit, positive=self._positive) for pair in pairs]
        entries = [(each, raw if isinstance(each, ReferenceFamily) and each.is_users else encoded) for each in named]
        return [*entries, *((pair, raw) for pair in pairs)]

    def _refit_ahead(self, named: list[Family], whole: Fold, shared: SharedFits) -> Job | None:
        """Most choices are taught. After the search, their teacher would be fitted with all cores but one idle."""
        is_worth_it = any(each.is_taught for each in named) and effective_n_jobs(self.n_jobs) > 1
        if not is_worth_it or self.time_limit or self.reference is not None:
            return None
        [reference] = (each for each in named if isinstance(each, ReferenceFamily))
        shared.encoded = whole.encoded(self._encoder)
        return partial(fits_ahead, reference, shared.encoded)

    def _evaluate(
        self, entries: list[Entry], pairs: list[GridFamily], deadline: float, beside: Job | None
    ) -> SharedFits | None:
        """Gives the result of the job that ran `beside`."""
        race = Race(self._comparison.comparable, self.max_soc or inf, self.max_size or inf, self.max_bytes or inf)
        own = [*pairs, *(each for each, _ in entries if isinstance(each, ReferenceFamily) and each.is_users)]
        counter = partial(with_readable, self._flash.counts if self._flash else exact_counts)
        stoppable = (own, self.metric_.scorer, counter) if own and self.time_limit else None
        evaluation = Evaluation(entries, self.metric_.scorer, counter, race, self._has_only_the_reference, beside)
        results, sources = evaluation.run(self.n_jobs, deadline, self.verbose, stoppable).table(), evaluation.sources()
        report_failures(results, [each.batch.may_be_dropped for each in sources], evaluation.reference_failure())
        self._sources, self._refitter = sources, Refitter(self._encoder, evaluation.teacher())
        self.results_, self.timed_out_ = results, bool((results["reason"] == OUT_OF_TIME).any())
        return evaluation.fits_ahead

    def _has_only_the_reference(self, results: pd.DataFrame) -> bool:
        """Whether nothing cheaper comes near it, whatever the budgets."""
        share = _NEAR_FOR_CLASSES if self.task_ == "classification" else 1
        limits = Limits(share * self.max_drop, confidence=self.confidence)
        if not ((results["family"] == REFERENCE) & (results["status"] == "ok")).any():
            return False
        comparison = self._comparison
        return comparison.is_out_of_reach(results, limits) or comparison.choice(results, limits)["family"] == REFERENCE

    def _choose_and_refit(self, whole: Fold, limits: Limits, deadline: float, shared: SharedFits) -> Self:
        self._comparison.refit_counts = counts = {}
        while True:
            index = int(self.choice(limits).name)
            try:
                model = self._refit(index, whole, shared, deadline)
            except TimeoutError:
                self.results_.loc[index, ["score", "status", "reason"]] = nan, "dropped", f"{OUT_OF_TIME} in its refit"
                self.timed_out_ = True
                continue
            calculation = calculation_of(model, count_only=True)
            own = counts[index] = {"soc": calculation.count().total(), "size": calculation.size()}
            own |= self._flash.bytes_of(model, own["size"], whole.X) if self._flash and limits.max_bytes else {}
            own["readable"] = is_readable(model, own["size"])
            self.results_.loc[index, "readable"] &= bool(own["readable"])
            if limits.affords(own):
                break
        if self._sources[index].is_encoded:
            calculation = calculation_of(model)
            model[0].used_ = calculation.columns_read_by(calculation.all_steps)
        row, self.limits_ = self.results_.loc[index], limits
        self.best_estimator_ = model
        self.best_soc_, self.best_size_, self.best_bytes_ = own["soc"], own["size"], own.get("bytes")
        self.best_index_, self.best_params_, self.best_score_ = index, row["params"], float(row["score"])
        self.results_, self.frontier_ = self._comparison.marked(self.results_, limits, index)
        if caution := self._caution():
            warnings.warn(caution, stacklevel=3)
        return self

    def _caution(self) -> str:
        """Where the choice is not what the limits promise."""
        reference, chosen = self.reference_, self.results_.loc[self.best_index_]
        if self.timed_out_ and set(self.results_.query("status == 'ok'")["family"]) == {"constant"}:
            return f"Only the constant finished within time_limit={self.time_limit}."
        if self.reference is not None and reference is not None and reference["status"] == "dropped":
            return f"The reference did not finish within time_limit={self.time_limit}. The drop is measured without it."
        if self._comparison.is_out_of_reach(self.results_, self.limits_):
            is_relative = self.metric_.is_relative(self.results_["score"])
            gap = f"{100 * chosen['drop']:.1f}{'%' if is_relative else ' points'}"
            lacks = "promise monotone effects" if self.monotonic else "be counted"
            surely = f" at confidence={self.limits_.confidence}" if self.limits_.confidence else ""
            return (
                f"The reference cannot {lacks}, and nothing that can is within max_drop={self.limits_.max_drop} "
                f"of it{surely}. Chose the most accurate, {chosen['id']}, which is {gap} behind."
            )
        return ""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "results_")

    def __sklearn_tags__(self) -> Any:
        tags, task = super().__sklearn_tags__(), getattr(self, "task_", None)
        # Bad arguments are for `fit` to report.
        with suppress(InputError):
            estimators = _estimators(parse_candidates(self.candidates)[1], self.reference)
            task = task or stated_task(self.task, self.scoring, estimators)
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        if task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif task == "regression":
            # `score` is the search's metric, which by default is no R².
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags


def _estimators(pairs: list[GridFamily], reference: Any = None) -> list[Any]:
    return [pair.estimator for pair in pairs] + ([reference] if is_predictor(reference) else [])


@model_reader.register
def _read(search: TradeoffSearchCV, build: Builder, features: Features) -> Outcome:
    outcome = read_model(search.best_estimator_, build, features)
    # Without a threshold, a pair has not been told whose probability to show.
    return replace(outcome, positive=search._positive.place) if search._positive else outcome
