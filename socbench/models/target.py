"""A target and its loss, in the form that every cheap model is trained on."""

from typing import Any

import numpy as np
from scipy.special import expit

from socbench.models.gram import Floats, Ints

LOSSES = ("absolute_error", "squared_error", "log_loss")


class Target:
    """`y` and all scores have a row for each output and a column for each sample.

    A regression target is standardised; its loss is in units of the noise, which `adapt` measures.
    So the loss is a negative log-likelihood for every task, and one penalty suits them all.
    """

    def __init__(self, loss: str, y: Floats, weight: Floats, log_scale: float = 0.0) -> None:
        self.loss, self.y, self.log_scale = loss, y, log_scale
        self.given_weight = self.weight = weight
        self.noise, self.softness = 1.0, 0.3

    @property
    def width(self) -> int:
        return len(self.y)

    @property
    def labels(self) -> Ints:
        return np.asarray(self.y.argmax(axis=0) if self.width > 1 else self.y[0], dtype=np.intp)

    def single_precision(self) -> "Target":
        return Target(self.loss, self.y.astype("f4"), self.given_weight.astype("f4"), self.log_scale)

    def start(self) -> Floats:
        """The best constant scores."""
        if self.loss != "log_loss":
            return np.zeros(1)
        shares = (self.y @ self.weight + 0.5) / (self.weight.sum() + 1)
        return np.asarray(np.log(shares / (1 - shares) if self.width == 1 else shares))

    def adapt(self, scores: Floats, softness: float = 0.3) -> None:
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

    def gradient(self, scores: Floats) -> Floats:
        if self.loss == "log_loss":
            return (self.probabilities(scores) - self.y) * self.weight
        return -self.newton(scores)[0]

    def subset(self, samples: Any) -> "Target":
        part = Target(self.loss, self.y[:, samples], self.given_weight[samples], self.log_scale)
        part.weight, part.noise, part.softness = self.weight[samples], self.noise, self.softness
        return part

    @staticmethod
    def probabilities(scores: Floats) -> Floats:
        if len(scores) == 1:
            return np.asarray(expit(scores))
        # The floor keeps single precision clear of denormal numbers, which are very slow.
        raised = np.exp(np.maximum(scores - scores.max(axis=0), -40))
        raised /= raised.sum(axis=0)
        return np.asarray(raised)
