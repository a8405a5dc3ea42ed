"""A fitted network with few weights. Without a hidden layer it is a linear model."""

from dataclasses import dataclass, replace

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.basis import Basis
from socbench.learners.rounding import MOST_NUMBERS, Shorten


@dataclass(frozen=True, eq=False)
class Network:
    """A layer has a row for each rectified unit. The outputs are sums of the features and of the last hidden layer."""

    basis: Basis
    weights: list[Floats]
    biases: list[Floats]

    def scores(self, X: Floats) -> Floats:
        return self.forward(self.basis.features(X))[-1]

    def is_short(self) -> bool:
        return len(self.weights) == 1 and int(np.count_nonzero(self.weights[0])) <= MOST_NUMBERS

    def in_raw_units(self, factor: float, shift: Floats) -> "Network":
        weights = factor * self.weights[0] / self.basis.scale
        return Network(self.basis.unscaled(), [weights], [factor * self.biases[0] + shift - weights @ self.basis.mean])

    def with_short_cuts(self, shorten: Shorten) -> "Network":
        return replace(self, basis=self.basis.with_short_cuts(shorten))

    def with_short_weights(self, X: Floats, allowance: float) -> "Network":
        weights, biases = self.basis.short_lines(self.weights[0], self.biases[0], X, allowance)
        return Network(self.basis, [weights], [biases])

    def forward(self, features: Floats) -> list[Floats]:
        """The features, each hidden layer's values, and the scores."""
        values = [features]
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            sums = weights @ values[-1]
            sums += bias[:, None]
            values.append(np.maximum(sums, 0, out=sums))
        scores = self.weights[-1][:, : len(features)] @ features + self.biases[-1][:, None]
        if len(values) > 1:
            scores += self.weights[-1][:, len(features) :] @ values[-1]
        return [*values, scores]
