"""A fitted network with few weights. Without a hidden layer it is a linear model."""

from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.basis import Basis


@dataclass(frozen=True, eq=False)
class Network:
    """A layer has a row for each rectified unit. The outputs are sums of the features and of the last hidden layer."""

    basis: Basis
    weights: list[Floats]
    biases: list[Floats]

    def scores(self, X: Floats) -> Floats:
        return self.forward(self.basis.features(X))[-1]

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
