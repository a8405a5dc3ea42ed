"""A narrow network that is trained, pruned and trained again, down to a few weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.basis import make_basis
from socbench.learners.gram import Ints
from socbench.learners.networks.training import Training

_MOST_FEATURES, _JUDGING_ROWS = 400, 2048
_RATIO, _LONGEST_LADDER = 1.3, 100_000


@dataclass(eq=False, repr=False, kw_only=True)
class PrunedNetwork(PathModel):
    """A network with at most so many `weights`, where a categorical column's table counts as one.

    It starts with the hidden `layers`, "relu" or "sigmoid", and with direct links from the columns to the outputs.
    After `steps` batches its path runs downwards. Training adds `noise` standard deviations to the inputs, and
    an L1 penalty of `alpha`. The other parameters are those of `PathModel`.
    """

    weights: int = 40
    layers: Sequence[int] = (8,)
    activation: str = "relu"
    noise: float = 0.03
    alpha: float = 1.0
    steps: int = 600
    max_rows: int = 50_000

    path_parameter: ClassVar[str] = "weights"

    def _grow(self, rows: Rows) -> Path:
        basis, x = make_basis(rows, "tamed", _MOST_FEATURES)
        training = Training(basis, x, rows, self.layers, self.activation, self.noise, self.alpha)
        training.train(self.steps)
        # From the table's own shape, so that every fold starts at the same place.
        widths = [min(rows.X.shape[1], _MOST_FEATURES), *self.layers, rows.target.width]
        direct_links = widths[0] * widths[-1] if self.layers else 0
        most = sum(a * b for a, b in pairwise(widths)) + direct_links
        rungs = ladder(_LONGEST_LADDER, _RATIO, smallest=2)
        for n_weights in [*(each for each in rungs[::-1] if self.weights < each < most * _RATIO), self.weights]:
            if _prune(training, n_weights):
                training.train(self.steps // 8, vigour=0.6)
            yield n_weights, training.result()


def _input_groups(training: Training) -> list[Ints]:
    """For each layer, where each run of inputs that costs one weight starts."""
    basis, last = training.network.basis, len(training.masks) - 1
    starts = np.flatnonzero(np.diff(basis.group, prepend=-1))
    inputs = [np.arange(mask.shape[1]) for mask in training.masks]
    return [np.append(starts, own[len(basis) :]) if layer in (0, last) else own for layer, own in enumerate(inputs)]


def _prune(training: Training, n_weights: int) -> bool:
    """Keep the `n_weights` whose loss would hurt most. Says whether any went."""
    network, masks, starts = training.network, training.masks, _input_groups(training)
    if sum(mask[:, own].sum() for mask, own in zip(masks, starts, strict=True)) <= n_weights:
        return False
    inputs, deltas = training.backward(*training.sample(_JUDGING_ROWS))
    harm = [
        np.add.reduceat(weights**2 * values.var(axis=1) * (delta**2).mean(axis=1)[:, None], own, axis=1)
        for weights, values, delta, own in zip(network.weights, inputs, deltas, starts, strict=True)
    ]
    least = np.sort(np.concatenate([each.ravel() for each in harm]))[-n_weights - 1]
    for layer, (weights, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        masks[layer] &= np.repeat(harm[layer] > least, np.diff(starts[layer], append=weights.shape[1]), axis=1)
        if layer:
            # A unit that has lost all its inputs is a constant.
            masks[layer][:, weights.shape[1] - len(masks[layer - 1]) :] &= masks[layer - 1].any(axis=1)
        # What a removed weight gave on average moves into the bias.
        bias += (weights * ~masks[layer]) @ inputs[layer].mean(axis=1)
        weights *= masks[layer]
    training.drop_unused()
    return True
