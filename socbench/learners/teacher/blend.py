"""Several strong models, added up with the weights that suit rows which they have not seen."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import minimize

from socbench.calculation.arrays import Floats
from socbench.learners.base import Fitted
from socbench.learners.target import Target

# The pull of the weights towards equal ones, in log-likelihood. It matters where few rows are checked.
_PULL = 3.0
# A model with less than this share of the weight is not worth its time.
_LEAST_SHARE = 0.1
# Log-odds may be stretched by at most this much.
_HEAVIEST = 4


class Link(NamedTuple):
    """The `function` of `factor × score + shift`. An exponent is held at or below `highest`."""

    factor: float = 1.0
    shift: float = 0.0
    function: Literal["exp", "log"] | None = None
    highest: float = np.inf

    def of(self, scores: Floats) -> Floats:
        scores = self.factor * scores + self.shift
        if self.function == "exp":
            return np.exp(np.minimum(scores, self.highest))
        return np.log(scores) if self.function else scores


NO_LINK = Link()


@dataclass(frozen=True, eq=False)
class Blend:
    """`weights` has a row for each output, and a column for each linked score of each model."""

    models: list[tuple[Fitted, Link]]
    weights: Floats
    bias: Floats

    def scores(self, X: Floats) -> Floats:
        return self.weights @ np.vstack([link.of(model.scores(X)) for model, link in self.models]) + self.bias[:, None]


def blend_weights(scores: Floats, target: Target) -> Floats:
    """A weight for each model, whose scores lie along the first axis. For amounts they add up to 1."""
    target.adapt(scores.mean(axis=0), softness=0.1)
    weights = _best_weights(scores, target)
    is_kept = weights >= _LEAST_SHARE * weights.sum()
    weights[~is_kept], weights[is_kept] = 0, _best_weights(scores[is_kept], target)
    return weights


def _best_weights(scores: Floats, target: Target) -> Floats:
    equal, n_rows = np.full(len(scores), 1 / len(scores)), scores.shape[-1]

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        blended, away = np.tensordot(weights, scores, 1), weights - equal
        gradient = 2 * _PULL * away - np.tensordot(scores, target.newton(blended)[0], 2)
        return (target.losses(blended).sum() + _PULL * away @ away) / n_rows, gradient / n_rows

    adds_up = [] if target.loss == "log_loss" else [{"type": "eq", "fun": lambda weights: weights.sum() - 1}]
    bounds = [(0, _HEAVIEST)] * len(scores)
    found = minimize(loss_and_gradient, equal, jac=True, bounds=bounds, constraints=adds_up, method="SLSQP")
    return np.asarray(found.x if found.success and found.x.any() else equal)
