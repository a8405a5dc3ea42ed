"""What the models that are trained to be cheap share: one fit gives a whole path of models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.errors import InputError
from socbench.learners.calibration import kept_share, matching_shift
from socbench.learners.digits import on_grid
from socbench.learners.lesson import Lesson
from socbench.learners.rounding import Roundable, rounded
from socbench.learners.sampling import sample_rows
from socbench.learners.target import LOSSES, Target, as_scores, class_shares, with_classes
from socbench.learners.weights import centre_of, relative_weights
from socbench.learners.wild import NO_LIMITS, Limits, tame_range, wild_cells

# A fit is held against a sample of this many training rows, if there are more.
_JUDGING_ROWS = 5000
# A regression leaves out the rows that hold a wild cell, unless they are more than this share.
_MOST_LEFT_OUT = 0.2
# With a log link, no prediction is above this many times the largest target.
HEADROOM = 1.5
# A model that is held answers at most this share of the targets' range beyond it.
_MARGIN = 0.05
# Rounding moves a bound by at most this much in log-odds or a log, and else by this share of the targets' range.
_BOUND_ALLOWANCE = 0.005
# More than the rounding error of a sum of scores.
_ROUNDING = 1e-9


class Fitted(Protocol):
    def scores(self, X: Floats) -> Floats:
        """A row for each output, and a column for each sample."""


@dataclass(frozen=True)
class Rows:
    """Training rows. `n_codes` is 0 for a column of numbers.

    `X` lies within `limits`, which has a low and a high for each column. A model that extrapolates must hold new
    rows there too. `real_weight` is a row's own with a sample's bias undone, and knows nothing of class weights.
    """

    X: Floats
    n_codes: Ints
    has_empty: Any
    limits: Floats
    target: Target
    real_weight: Floats
    random: np.random.RandomState
    signs: Ints  # for each column: 1 if the score must never fall as it rises, -1 if never rise, and else 0
    setups: Ints  # for each column of codes, the operations that it takes to get them

    def subset(self, kept: Any) -> "Rows":
        return replace(self, X=self.X[kept], target=self.target.subset(kept), real_weight=self.real_weight[kept])


Path = Iterator[tuple[int, Fitted]]


def ladder(largest: int, ratio: float = 1.3, smallest: int = 1) -> list[int]:
    """Whole numbers that grow by about `ratio`. They depend on no data, so every fold has the same ones."""
    steps = [smallest]
    while (following := max(steps[-1] + 1, round(steps[-1] * ratio))) < largest:
        steps.append(following)
    return [*steps, largest] if largest > smallest else steps


@dataclass(eq=False, repr=False, kw_only=True)
class PathModel(BaseEstimator, ABC):
    """A regressor, or with `loss="log_loss"` a classifier. It takes empty cells.

    Parameters
    ----------
    loss : {"absolute_error", "squared_error", "log_loss"}
    categorical : sequence of int
        The columns that hold category codes 0, 1, 2 and so on.
    n_codes : sequence of int
        For each column, the codes that it can hold even if no training row does.
    setups : sequence of int
        For each column of codes, the operations that it takes to get them, as for a date's month.
    monotonic : sequence of int
        For each column, 1 or -1 if the amount, or the second class's probability, must rise or fall with it; else 0.
    log_target : bool
        Predict the exp of the score. The target must be positive. No prediction is far above the largest.
    tame : bool
        Keep wild cells from bending the fit.
    limits, target_limits : a (low, high) for each column, and one for the target
        Beyond them a cell is wild. By default they are found in the training rows.
    classes : sequence
        Classes that get a probability even if no training row has them.
    balanced : bool
        Give every class the same weight in the decision. The probabilities stay those of the real rows.
    threshold, positive : float or None, and 0 or 1
        Of two classes, predict `classes_[positive]` from this probability on.
    rounds : bool
        Give a short formula or a small tree the fewest digits that keep its loss. `is_rounded_` says if it was one.
    max_rows : int
        Train on a random sample of this many rows, if there are more.
    taught : bool
        Learn from the `lesson` that `fit` is given, in place of the training rows.
    lesson_rows : int or None
        Take at most so many of the lesson's rows.
    numbers : float
        A taught model prunes itself to so many stored numbers, besides the few that prepare its columns.
    """

    loss: str = "squared_error"
    categorical: Sequence[int] = ()
    n_codes: Sequence[int] = ()
    setups: Sequence[int] = ()
    monotonic: Sequence[int] = ()
    log_target: bool = False
    tame: bool = True
    limits: Sequence[Limits] | None = None
    target_limits: Limits | None = None
    classes: Sequence[Any] = ()
    balanced: bool = False
    threshold: float | None = None
    positive: int = 1
    rounds: bool = False
    max_rows: int = 100_000
    taught: bool = False
    lesson_rows: int | None = None
    numbers: float = np.inf
    random_state: Any = 0

    # The subclass's parameter along which its path runs, such as "depth".
    path_parameter: ClassVar[str] = "size"
    # Whether the scores are the classes' shares, and not their log-odds.
    gives_shares: ClassVar[bool] = False
    # Whether its probabilities are counted from the rows, and so need no correction.
    counts_rows: ClassVar[bool] = False
    # Whether it keeps to `monotonic`, for every possible row.
    can_be_monotone: ClassVar[bool] = False

    @property
    def is_held(self) -> bool:
        """Whether an amount is kept near the range of the targets. A log link has its own limit."""
        return False

    @abstractmethod
    def _grow(self, rows: Rows) -> Path:
        """Each place on the way to `self.place`, with its model, which must not depend on where the path ends."""

    @property
    def place(self) -> int:
        """Where on its path this model stands."""
        return int(getattr(self, self.path_parameter))

    def at(self, place: int) -> Self:
        """A copy that stands there."""
        model = copy(self)
        setattr(model, self.path_parameter, place)
        return model

    def fit(self, X: Any, y: Any, lesson: Lesson | None = None, sample_weight: Any = None) -> Self:
        """Only the ratios of the weights matter."""
        rows, judged = self._rows(X, y, sample_weight)
        for _, fitted in self._grow(self._lesson_rows(rows, lesson) if self.taught else rows):
            self.fitted_ = fitted
        return self._calibrate(*judged)

    def path(self, X: Any, y: Any, lesson: Lesson | None = None, sample_weight: Any = None) -> Iterator[Self]:
        """The models on the way to this one, each as `fit` would give it."""
        template = copy(self)
        rows, judged = template._rows(X, y, sample_weight)
        for place, fitted in template._grow(template._lesson_rows(rows, lesson) if self.taught else rows):
            model = template.at(place)
            model.fitted_ = fitted
            yield model._calibrate(*judged)

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, tuple[Floats, Any, Floats]]:
        """The rows to learn from, and the cells, targets and weights that the result is held against."""
        if self.loss not in LOSSES:
            raise InputError(f"loss must be one of {LOSSES}, not {self.loss!r}.")
        if self.place < 1:
            raise InputError(f"{self.path_parameter} must be at least 1, not {self.place}.")
        X, y = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=self.loss != "log_loss"
        )
        self.n_codes_ = np.zeros(X.shape[1], dtype=np.intp)
        self.n_codes_[list(self.categorical)] = self._checked_codes(X).max(axis=0) + 1
        self.n_codes_ = np.maximum(self.n_codes_, self.n_codes or 0)
        has_empty, random = np.isnan(X).any(axis=0), check_random_state(self.random_state)
        if not (given := relative_weights(sample_weight, len(y))).all():
            X, y, given = (each[given > 0] for each in (X, y, given))
        limits = self._limits(X)
        has_wild = ((limits[:, 0] > X) | (limits[:, 1] < X)).any(axis=1)
        X = X.clip(*limits.T) if has_wild.any() else X
        if self.loss == "log_loss":
            y = labels = self._labels(y, given)
            # No weight could undo an even sample in a leaf that holds one class.
            evenly = self.balanced and not self.gives_shares
            kept, real_weight = sample_rows(labels, self.max_rows, random, evenly)
            real_weight *= given[kept]
            target = self._class_target(labels[kept], given[kept], real_weight)
        else:
            is_tame = self._is_tame(y := y.astype(float))
            if not is_tame.all():
                X, y, given, has_wild = X[is_tame], y[is_tame], given[is_tame], has_wild[is_tame]
            labels = np.zeros(len(y), dtype=np.intp)
            # Even at its limit, a wild cell is far from the truth, and would pull on a slope.
            usable = np.flatnonzero(~has_wild | (has_wild.mean() > _MOST_LEFT_OUT))
            kept = usable[sample_rows(labels[usable], self.max_rows, random)[0]]
            target = self._number_target(y, given, kept)
            real_weight = target.weight
        judged, weight = sample_rows(labels, _JUDGING_ROWS, np.random.RandomState(0))
        signs, setups = (ints(own or np.zeros_like(self.n_codes_)) for own in (self.monotonic, self.setups))
        if signs.any() and not (self.can_be_monotone and target.width == 1):
            raise InputError(f"{type(self).__name__} cannot promise a monotone effect on this target.")
        rows = Rows(X[kept], self.n_codes_, has_empty, limits, target, real_weight, random, signs, setups)
        return rows, (X[judged], y[judged], weight * given[judged])

    def _lesson_rows(self, rows: Rows, lesson: Lesson | None) -> Rows:
        """The lesson, in the units and with the class weights of the real rows."""
        if lesson is None:
            raise InputError(f"A taught {type(self).__name__} needs a lesson: call fit(X, y, lesson).")
        X, answers = lesson.X[: self.lesson_rows].clip(*rows.limits.T), lesson.answers[:, : self.lesson_rows]
        weight = np.ones(len(X)) if lesson.weight is None else relative_weights(lesson.weight[: len(X)], len(X))
        if self.loss == "log_loss":
            # A class that no row has gets only a teacher's guess, which its weight would blow up.
            is_seen = rows.target.by_class.any(axis=1)
            answers = answers * (is_seen * rows.target.shares / self.shares_)[:, None]
            own = answers.sum(axis=0)
            target = Target(self.loss, (answers / own)[int(len(answers) == 2) :], own * weight)
        else:
            # A teacher may answer a little beyond the targets, where a log would fail.
            y = answers if not self.log_target else np.log(answers.clip(self.lowest_amount_ / 2))
            target = Target(self.loss, (y - self.offset_) / self.scale_, weight, rows.target.log_scale)
        return replace(rows, X=X, target=target, real_weight=weight)

    def _limits(self, X: Floats) -> Floats:
        limits = np.tile(NO_LIMITS, (X.shape[1], 1))
        if self.tame:
            limits[:] = [tame_range(x, wild_cells(x)) for x in X.T] if self.limits is None else self.limits
            limits[list(self.categorical)] = NO_LIMITS
        return limits

    def _is_tame(self, y: Floats) -> Any:
        low, high = (self.target_limits or tame_range(y, wild_cells(y))) if self.tame else NO_LIMITS
        return (low <= y) & (y <= high)

    def _checked_codes(self, X: Floats) -> Floats:
        codes = X[:, list(self.categorical)]
        if not ((codes >= 0) & (codes % 1 == 0)).all():
            raise InputError("A categorical column must hold the codes 0, 1, 2 and so on.")
        return codes

    def _labels(self, y: Any, weight: Floats) -> Ints:
        check_classification_targets(y)
        self.classes_, labels = with_classes(y, self.classes)
        if len(self.classes_) < 2:
            raise InputError("A classifier needs two classes, and y has only one class.")
        self.shares_ = class_shares(labels, len(self.classes_), weight)
        self.constant_ = as_scores(np.log(self.shares_))
        return labels

    def _class_target(self, labels: Ints, given: Floats, real_weight: Floats) -> Target:
        totals = np.bincount(labels, given)
        weight = given * (len(labels) / (np.count_nonzero(totals) * totals[labels])) if self.balanced else real_weight
        target = Target.of_classes(labels, len(self.classes_), weight)
        self.scale_, self.offset_ = 1.0, np.zeros(target.width)
        if self.balanced and not self.gives_shares:
            # This undoes the weights in the probabilities. The decision goes without it.
            self.offset_ = self.constant_ - target.start()
        return target

    def _number_target(self, y: Floats, given: Floats, kept: Ints) -> Target:
        if self.log_target and y.min() <= 0:
            raise InputError(f"log_target needs a positive target, and it holds {y.min()}.")
        link: Any = np.log if self.log_target else np.asarray
        is_median, weight = self.loss == "absolute_error", relative_weights(given[kept], len(kept))
        self.constant_ = link([centre_of(y, given, is_median)])
        self.highest_score_ = float(np.log(HEADROOM * y.max())) if self.log_target else np.inf
        self.range_ = float(y.min() - _MARGIN * np.ptp(y)), float(y.max() + _MARGIN * np.ptp(y))
        self.lowest_amount_, y = float(y.min()), link(y[kept])
        self.scale_, self.offset_ = float(y.std()) or 1.0, np.array([centre_of(y, weight, is_median)])
        log_scale = self.scale_ if self.log_target else 0.0
        return Target(self.loss, (y[None] - self.offset_) / self.scale_, weight, log_scale)

    def _calibrate(self, X: Floats, y: Any, weight: Floats) -> Self:
        """Make each class's mean probability its share, and the training loss no higher than the constant's."""
        self.is_rounded_ = False
        if self.gives_shares:
            return self
        scores = self._scaled(self.fitted_.scores(X))
        if self.loss == "log_loss" and not self.counts_rows:
            shift = as_scores(matching_shift(Target.class_probabilities(scores), weight, self.shares_))
            scores, self.offset_ = scores + shift[:, None], self.offset_ + shift
        if (share := kept_share(scores, self.constant_, partial(self._real_loss, y, weight))) < 1:
            self.scale_, self.offset_ = share * self.scale_, self.constant_ + share * (self.offset_ - self.constant_)
        self.even_score_ = float(self.offset_[0])
        if self.rounds and isinstance(self.fitted_, Roundable) and self.fitted_.is_short():
            self._round(self.fitted_, X, partial(self._real_loss, y, weight))
        return self

    def _round(self, fitted: Roundable, X: Floats, loss: Callable[[Floats], float]) -> None:
        """In the units that the user sees. Class weights among many classes keep their own, for the decision."""
        if self.decides_apart:
            fitted = fitted.in_raw_units(1.0, 0 * self.offset_)
        else:
            fitted = fitted.in_raw_units(self.scale_, self.offset_)
            self.scale_, self.offset_ = 1.0, 0 * self.offset_
        self._shorten_bounds()
        constants_loss = loss(np.repeat(self.constant_[:, None], len(X), axis=1))
        self.fitted_ = rounded(fitted, X, lambda scores: loss(self._scaled(scores)), constants_loss)
        self.is_rounded_ = True

    def _shorten_bounds(self) -> None:
        if self.loss == "log_loss":
            self.even_score_ = float(on_grid(self.even_score_, _BOUND_ALLOWANCE))
        elif self.log_target:
            self.highest_score_ = float(on_grid(self.highest_score_ - _BOUND_ALLOWANCE, _BOUND_ALLOWANCE))
        elif self.is_held:
            low, high = on_grid(self.range_, _BOUND_ALLOWANCE * np.ptp(self.range_)).tolist()
            self.range_ = low, high

    def _real_loss(self, y: Any, weight: Floats, scores: Floats) -> float:
        if self.loss == "log_loss":
            return float(Target.of_classes(y, len(self.classes_), weight).losses(scores).sum())
        return float(np.abs(self._amounts(scores) - y) ** (1 if self.loss == "absolute_error" else 2) @ weight)

    def _amounts(self, scores: Floats) -> Floats:
        if self.log_target:
            return np.asarray(np.exp(np.minimum(scores[0], self.highest_score_)))
        return np.asarray(scores[0].clip(*self.range_) if self.is_held else scores[0])

    @property
    def share_total(self) -> float:
        return float(getattr(self.fitted_, "total", 1.0))

    @property
    def score_limit(self) -> float:
        """Of two classes, the second is predicted where the score is above this."""
        if self.threshold is None and self.gives_shares:
            return (float(self.shares_[1]) if self.balanced else 0.5) * self.share_total + _ROUNDING
        if self.threshold is None:
            return self.even_score_ if self.balanced else 0.0
        cutoff = self.threshold if self.positive else 1 - self.threshold
        limit = cutoff * self.share_total if self.gives_shares else float(logit(cutoff))
        # The positive class wins at the threshold itself, however the score was rounded.
        return limit + (-_ROUNDING if self.positive else _ROUNDING)

    @property
    def decides_apart(self) -> bool:
        """Whether class weights make the scores that decide among many classes differ from the probabilities'."""
        return self.balanced and len(self.offset_) > 1

    def _takes_as_it_is(self, X: Any) -> bool:
        """scikit-learn's checks take longer than a cheap model's prediction, and a search makes thousands."""
        if not hasattr(self, "fitted_") or hasattr(self, "feature_names_in_") or type(X) is not np.ndarray:
            return False
        return X.dtype == np.float64 and X.shape[1:] == (self.n_features_in_,) and len(X) > 0 and not np.isinf(X).any()

    def _fitted_scores(self, X: Any) -> Floats:
        if not self._takes_as_it_is(X):
            check_is_fitted(self, "fitted_")
            X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        if self.categorical and (self._checked_codes(X) >= self.n_codes_[list(self.categorical)]).any():
            raise InputError("A categorical column holds a code that was not seen in training.")
        return np.hstack([self.fitted_.scores(X[start : start + 8192]) for start in range(0, len(X), 8192)])

    def _scaled(self, fitted_scores: Floats) -> Floats:
        return np.asarray(fitted_scores * self.scale_ + self.offset_[:, None])

    def predict(self, X: Any) -> Any:
        scores = self._fitted_scores(X)
        if self.loss != "log_loss":
            return self._amounts(self._scaled(scores))
        if not self.decides_apart:
            scores = self._scaled(scores)
        elif self.gives_shares:
            scores = scores / self.shares_[:, None]
        return self.classes_.take(scores.argmax(axis=0) if len(scores) > 1 else scores[0] > self.score_limit)

    @available_if(lambda self: self.loss == "log_loss")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        scores = self._scaled(self._fitted_scores(X))
        if not self.gives_shares:
            return Target.class_probabilities(scores).T
        shares = scores / (scores.sum(axis=0) if len(scores) > 1 else self.share_total)
        return np.asarray(shares.T) if len(shares) > 1 else np.column_stack([1 - shares[0], shares[0]])

    def score(self, X: Any, y: Any) -> float:
        """Accuracy or R², as for scikit-learn's estimators."""
        return float((accuracy_score if self.loss == "log_loss" else r2_score)(y, self.predict(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        if self.loss == "log_loss":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
