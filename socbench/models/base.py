"""What the models that are trained to be cheap share: one fit gives a whole path of sizes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from socbench.errors import InputError
from socbench.models.gram import Floats, Ints
from socbench.models.target import LOSSES, Target


class Fitted(Protocol):
    def scores(self, X: Floats) -> Floats:
        """A row for each output, and a column for each sample."""


@dataclass(frozen=True)
class Rows:
    """Training rows. `n_codes` is 0 for a column of numbers."""

    X: Floats
    n_codes: Ints
    has_empty: Any
    target: Target
    random: np.random.RandomState


Path = Iterator[tuple[int, Fitted]]


def ladder(largest: int, ratio: float = 1.3, smallest: int = 1) -> list[int]:
    """Whole numbers that grow by about `ratio`. They depend on no data, so every fold has the same ones."""
    steps = [smallest]
    while (following := max(steps[-1] + 1, round(steps[-1] * ratio))) < largest:
        steps.append(following)
    return steps + [largest] * (largest > smallest)


@dataclass(eq=False, repr=False, kw_only=True)
class PathModel(BaseEstimator, ABC):
    """A regressor, or with `loss="log_loss"` a classifier. It takes empty cells.

    Parameters
    ----------
    size : int
        Where on the path to stop. Each subclass says what it counts.
    loss : {"absolute_error", "squared_error", "log_loss"}
    categorical : sequence of int
        The columns that hold category codes 0, 1, 2 and so on.
    log_target : bool
        Predict the exp of the score. The target must be positive.
    balanced : bool
        Give every class the same weight.
    threshold, positive : float or None, and 0 or 1
        Of two classes, predict `classes_[positive]` from this probability on.
    max_rows : int
        Train on a random sample of this many rows, if there are more.
    """

    size: int = 8
    loss: str = "squared_error"
    categorical: Sequence[int] = ()
    log_target: bool = False
    balanced: bool = False
    threshold: float | None = None
    positive: int = 1
    max_rows: int = 100_000
    random_state: Any = 0

    # Whether the scores are the classes' shares, and not their log-odds.
    gives_shares: ClassVar[bool] = False
    only_grows: ClassVar[bool] = True

    @abstractmethod
    def _grow(self, rows: Rows) -> Path:
        """Each size on the way to `self.size`, with its model. A size's model must not depend on `self.size`."""

    def fit(self, X: Any, y: Any) -> Self:
        for _, fitted in self._grow(self._rows(X, y)):
            self.fitted_ = fitted
        return self

    def path(self, X: Any, y: Any) -> Iterator[Self]:
        """The models of each size up to this one's, each as `fit` would give it."""
        template = copy(self)
        for size, fitted in template._grow(template._rows(X, y)):
            model = copy(template)
            model.size, model.fitted_ = size, fitted
            yield model

    def _rows(self, X: Any, y: Any) -> Rows:
        if self.loss not in LOSSES or self.size < 1:
            raise InputError(f"loss must be one of {LOSSES} and size at least 1, not {self.loss!r} and {self.size}.")
        X, y = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=self.loss != "log_loss"
        )
        self.n_codes_ = np.zeros(X.shape[1], dtype=np.intp)
        self.n_codes_[list(self.categorical)] = self._checked_codes(X).max(axis=0) + 1
        has_empty, random = np.isnan(X).any(axis=0), check_random_state(self.random_state)
        self.offset_, self.scale_ = 0.0, 1.0
        kept = np.arange(len(y))
        if self.loss == "log_loss":
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
            if self.balanced and len(self.classes_) == 2 and not self.gives_shares:
                # This undoes the weights in the probability. The threshold moves by as much.
                self.offset_ = float(logit(y.mean()))
        if len(y) > self.max_rows:
            kept = random.permutation(len(y))
            if self.balanced and self.loss == "log_loss":
                # Each class in turn, so that a rare one keeps all its rows.
                turn = np.empty(len(y))
                turn[np.argsort(y[kept], kind="stable")] = np.concatenate([np.arange(n) for n in np.bincount(y)])
                kept = kept[np.argsort(turn, kind="stable")]
            kept = np.sort(kept[: self.max_rows])
        target = self._class_target(y[kept]) if self.loss == "log_loss" else self._number_target(y[kept].astype(float))
        return Rows(X[kept], self.n_codes_, has_empty, target, random)

    def _checked_codes(self, X: Floats) -> Floats:
        codes = X[:, list(self.categorical)]
        if not ((codes >= 0) & (codes % 1 == 0)).all():
            raise InputError("A categorical column must hold the codes 0, 1, 2 and so on.")
        return codes

    def _class_target(self, labels: Ints) -> Target:
        n = len(self.classes_)
        if n < 2:
            raise InputError("A classifier needs two classes, and y has only one class.")
        weight = compute_sample_weight("balanced" if self.balanced else None, labels)
        return Target(self.loss, (labels == np.arange(n == 2, n)[:, None]).astype(float), weight)

    def _number_target(self, y: Floats) -> Target:
        if self.log_target and y.min() <= 0:
            raise InputError(f"log_target needs a positive target, and it holds {y.min()}.")
        y = np.log(y) if self.log_target else y
        self.offset_ = float(np.median(y) if self.loss == "absolute_error" else y.mean())
        self.scale_ = float(y.std()) or 1.0
        return Target(self.loss, (y[None] - self.offset_) / self.scale_, np.ones(len(y)), self.log_target * self.scale_)

    @property
    def share_total(self) -> float:
        return float(getattr(self.fitted_, "total", 1.0))

    @property
    def score_limit(self) -> float:
        """Of two classes, the second is predicted where the score is above this."""
        if self.threshold is None:
            return self.share_total / 2 if self.gives_shares else self.offset_
        cutoff = self.threshold if self.positive else 1 - self.threshold
        limit = cutoff * self.share_total if self.gives_shares else float(logit(cutoff))
        # The positive class wins at the threshold itself, however the score was rounded.
        return limit + (-1e-9 if self.positive else 1e-9)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "fitted_")
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        if self.categorical and (self._checked_codes(X) >= self.n_codes_[list(self.categorical)]).any():
            raise InputError("A categorical column holds a code that was not seen in training.")
        batches = [self.fitted_.scores(X[start : start + 8192]) for start in range(0, len(X), 8192)]
        return np.concatenate(batches, axis=1) * self.scale_ + self.offset_

    def predict(self, X: Any) -> Any:
        scores = self._scores(X)
        if self.loss != "log_loss":
            return np.exp(np.minimum(scores[0], 709)) if self.log_target else scores[0]
        return self.classes_.take(scores.argmax(axis=0) if len(scores) > 1 else scores[0] > self.score_limit)

    @available_if(lambda self: self.loss == "log_loss")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        scores = self._scores(X)
        shares = scores / self.share_total if self.gives_shares else Target.probabilities(scores)
        return shares.T if len(shares) > 1 else np.column_stack([1 - shares[0], shares[0]])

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
