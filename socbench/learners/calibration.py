"""The last step of every fit: hold the model's scores against the real training rows."""

from collections.abc import Callable

import numpy as np

from socbench.calculation.arrays import Floats

# A class's mean probability may be this far from its share, as a log of their ratio. Less is a sample's noise.
_CLOSE_ENOUGH, _MOST_ROUNDS = 0.02, 30
# What is kept of a model that does worse than the constant.
_KEPT_SHARES = (0.5, 0.25, 0.1, 0.02, 0.0)


def matching_shift(probabilities: Floats, weight: Floats, shares: Floats) -> Floats:
    """What to add to each class's log-odds, so that its mean probability is its share.

    This is iterative scaling, each round of which lowers the log loss.
    """
    factors = np.ones(len(shares))
    for _ in range(_MOST_ROUNDS):
        means = factors * (probabilities @ (weight / (factors @ probabilities))) / weight.sum()
        if np.abs(np.log(shares / means)).max() < _CLOSE_ENOUGH:
            break
        factors *= shares / means
    return np.log(factors)


def kept_share(scores: Floats, constant: Floats, loss: Callable[[Floats], float]) -> float:
    """How much of the scores' distance from the constant to keep: all, unless that loses to the constant."""

    def loss_at(share: float) -> float:
        return loss(constant[:, None] + share * (scores - constant[:, None]))

    return 1.0 if loss_at(1) <= loss_at(0) else min(_KEPT_SHARES, key=loss_at)
