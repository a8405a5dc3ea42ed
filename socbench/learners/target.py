"""A target and its loss, in the form that every cheap model is trained on."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from socbench.calculation.arrays import Floats, Ints

LOSSES = ("absolute_error", "squared_error", "log_loss")
# A class without a row counts as this many, so that its probability is never 0.
_ABSENT_ROWS = 0.5
# Usually the absolute error's corner is rounded over this share of the noise.
SOFTNESS = 0.3
# The shares of a step that are tried in turn.
STEP_SHARES = tuple(0.5**halvings for halvings in range(12))


def with_classes(y: Any, further: Sequence[Any]) -> tuple[Any, Ints]:
    """The sorted classes of `y` and the further ones, and each row's place among them."""
    classes = np.union1d(y, further) if len(further) else np.unique(y)
    return classes, np.searchsorted(classes, y)


def class_shares(labels: Ints, n_classes: int, weight: Floats) -> Floats:
    """The weights average 1."""
    return _as_shares(np.bincount(labels, weight, n_classes))


def _as_shares(counts: Any) -> Floats:
    counts = np.where(counts > 0, counts, _ABSENT_ROWS)
    return np.asarray(counts / counts.sum())


def as_scores(logs: Floats) -> Floats:
    """From a log for each class, along the first axis, to the scores. Two classes have one: the log-odds."""
    return np.diff(logs, axis=0) if len(logs) == 2 else logs


def lowering_share(loss_at: Callable[[float], float]) -> float:
    """The largest share of a step that lowers the loss, or 0. Far from the optimum, Newton's step overshoots."""
    before = loss_at(0)
    return next((share for share in STEP_SHARES if loss_at(share) < before), 0.0)


class Target:
    """`y` and all scores have a row for each output and a column for each sample.

    A regression target is standardised; its loss is in units of the noise, which `adapt` measures.
    So the loss is a negative log-likelihood for every task, and one penalty suits them all.
    """

    def __init__(self, loss: str, y: Floats, weight: Floats, log_scale: float = 0.0) -> None:
        self.loss, self.y, self.log_scale = loss, y, log_scale
        self.given_weight = self.weight = weight
        self.noise, self.softness = 1.0, SOFTNESS

    @property
    def width(self) -> int:
        return len(self.y)

    @classmethod
    def of_classes(cls, labels: Ints, n_classes: int, weight: Floats) -> "Target":
        return cls("log_loss", (labels == np.arange(n_classes == 2, n_classes)[:, None]).astype(float), weight)

    @property
    def labels(self) -> Ints:
        """Each row's likeliest class. A regression has only the class 0."""
        is_binary = self.loss == "log_loss" and self.width == 1
        return np.asarray(self.y[0] > 0.5 if is_binary else self.y.argmax(axis=0), dtype=np.intp)

    @property
    def shares(self) -> Floats:
        """Each class's share of the weight."""
        return _as_shares(self.by_class @ self.weight)

    @property
    def one_row(self) -> float:
        """What counts as one row in a leaf: the mean weight in the class whose rows are lightest."""
        labels = self.labels
        return float((np.bincount(labels, self.weight)[labels] / np.bincount(labels)[labels]).min())

    @property
    def by_class(self) -> Floats:
        """A row for each class, also of two. A teacher's answers lie between 0 and 1."""
        return self.y if self.width > 1 else np.vstack([1 - self.y, self.y])

    def start(self) -> Floats:
        """The best constant scores."""
        return as_scores(np.log(self.shares)) if self.loss == "log_loss" else np.zeros(1)

    def adapt(self, scores: Floats, softness: float = SOFTNESS) -> None:
        """Measure the noise around these scores. The absolute error's corner is rounded over `softness` of it."""
        if self.loss == "log_loss":
            return
        if self.log_scale:
            # An error in the log costs in proportion to the prediction.
            size = np.exp(self.log_scale * (np.clip(scores[0], self.y.min(), self.y.max()) - self.y.max()))
            self.weight = self.given_weight * size / size.mean()
        power = 1 if self.loss == "absolute_error" else 2
        spread = np.abs(scores[0] - self.y[0]) ** power @ self.weight / self.weight.sum()
        self.noise, self.softness = max(float(spread) ** (1 / power), 1e-5), softness

    def losses(self, scores: Floats) -> Floats:
        """Each row's weighted loss, which is what `newton` descends."""
        if self.loss == "log_loss":
            if self.width == 1:
                return np.asarray((np.logaddexp(0, scores[0]) - scores[0] * self.y[0]) * self.weight)
            lowered = scores - scores.max(axis=0)
            return np.asarray((np.log(_raised(lowered).sum(axis=0)) - (lowered * self.y).sum(axis=0)) * self.weight)
        squares = ((self.y[0] - scores[0]) / self.noise) ** 2
        each = np.sqrt(squares + self.softness**2) if self.loss == "absolute_error" else squares / 2
        return np.asarray(each * self.weight)

    def newton(self, scores: Floats) -> tuple[Floats, Floats]:
        """The direction in which each score should move, and its curvature; their ratio is Newton's step."""
        if self.loss == "log_loss":
            p = self.probabilities(scores)
            return (self.y - p) * self.weight, np.maximum(p * (1 - p), 1e-6) * self.weight
        residual = self.y - scores
        spread: Any = self.noise
        if self.loss == "absolute_error":
            spread = np.sqrt(residual**2 + (self.softness * self.noise) ** 2)
        curvature = self.weight[None] / (self.noise * spread)
        return residual * curvature, curvature

    def subset(self, samples: Any) -> "Target":
        part = Target(self.loss, self.y[:, samples], self.given_weight[samples], self.log_scale)
        part.weight, part.noise, part.softness = self.weight[samples], self.noise, self.softness
        return part

    @staticmethod
    def probabilities(scores: Floats) -> Floats:
        if len(scores) == 1:
            return np.asarray(expit(scores))
        raised = _raised(scores - scores.max(axis=0))
        raised /= raised.sum(axis=0)
        return np.asarray(raised)

    @staticmethod
    def class_probabilities(scores: Floats) -> Floats:
        """A row for each class, also of two."""
        return Target.probabilities(np.vstack([0 * scores, scores]) if len(scores) == 1 else scores)


def _raised(lowered: Floats) -> Floats:
    # The floor keeps a probability above 0, and single precision clear of denormal numbers, which are very slow.
    return np.exp(np.maximum(lowered, -40))
