"""A narrow network that is trained, pruned and trained again, down to a few weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Ints
from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.basis import make_basis
from socbench.learners.networks.training import Regimen, Training

MOST_FEATURES = 400
_RATIO, _LONGEST_LADDER = 1.2, 100_000
# After each pruning, training goes on for this share of the first steps, at this share of the first rate.
_FURTHER_STEPS, _FURTHER_RATE = 0.15, 0.6


@dataclass(eq=False, repr=False, kw_only=True)
class PrunedNetwork(PathModel):
    """A network with at most so many `weights`, where a categorical column's table counts as one.

    It starts with the hidden `layers` of rectified units, and with direct links from the columns to the outputs.
    After `steps` batches its path runs downwards. Training adds `noise` standard deviations to the inputs, and
    an L1 penalty of `alpha`. The other parameters are those of `PathModel`.
    """

    weights: int = 40
    layers: Sequence[int] = (8,)
    noise: float = 0.03
    alpha: float = 1.0
    steps: int = 600

    path_parameter: ClassVar[str] = "weights"

    def _grow(self, rows: Rows) -> Path:
        basis, x = make_basis(rows, "tamed", MOST_FEATURES)
        training, regimen = (
            Training(basis, x, rows.target, self.layers, rows.random),
            Regimen(noise=self.noise, alpha=self.alpha),
        )
        training.train(self.steps, regimen)
        # From the table's own shape, so that every fold starts at the same place.
        widths = [min(rows.X.shape[1], MOST_FEATURES), *self.layers, rows.target.width]
        direct_links = widths[0] * widths[-1] if self.layers else 0
        most = sum(a * b for a, b in pairwise(widths)) + direct_links
        rungs = ladder(_LONGEST_LADDER, _RATIO, smallest=2)
        for n_weights in [*(each for each in rungs[::-1] if self.weights < each < most * _RATIO), self.weights]:
            if _prune(training, n_weights, self.numbers):
                training.train(
                    int(_FURTHER_STEPS * self.steps) + 1, replace(regimen, rate=_FURTHER_RATE * regimen.rate)
                )
            yield n_weights, training.network


def _input_groups(training: Training) -> list[Ints]:
    """For each layer, where each run of inputs that costs one weight starts."""
    basis, last = training.network.basis, len(training.masks) - 1
    starts = np.flatnonzero(np.diff(basis.group, prepend=-1))
    inputs = [np.arange(mask.shape[1]) for mask in training.masks]
    return [np.append(starts, own[len(basis) :]) if layer in (0, last) else own for layer, own in enumerate(inputs)]


def _prune(training: Training, n_weights: int, n_numbers: float) -> bool:
    """Keep the `n_weights` whose loss would hurt most, if their tables allow. Says whether any went."""
    network, masks, starts = training.network, training.masks, _input_groups(training)
    sizes = np.concatenate(
        [np.add.reduceat(mask, own, axis=1, dtype=np.intp).ravel() for mask, own in zip(masks, starts, strict=True)]
    )
    n_numbers -= sum(map(len, masks))
    if np.count_nonzero(sizes) <= n_weights and sizes.sum() <= n_numbers:
        return False
    *inputs, _ = training.judged_values()
    inputs[-1] = np.vstack([inputs[0], inputs[-1]]) if len(inputs) > 1 else inputs[0]
    # A class that is never mistaken has no gradient, and would lose all its weights.
    *hidden, outputs = training.sensitivity
    sensitivities = [*hidden, outputs + outputs.mean()] if len(outputs) > 1 else training.sensitivity
    harm = [
        np.add.reduceat(weights**2 * values.var(axis=1) * sensitivity[:, None], own, axis=1)
        for weights, values, sensitivity, own in zip(network.weights, inputs, sensitivities, starts, strict=True)
    ]
    harms = np.concatenate([each.ravel() for each in harm])
    order = harms.argsort()[::-1]
    least = harms[order[min(n_weights, int(np.searchsorted(sizes[order].cumsum(), n_numbers, "right")))]]
    kept, biases = [], []
    for layer, (weights, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        masks[layer] &= np.repeat(harm[layer] > least, np.diff(starts[layer], append=weights.shape[1]), axis=1)
        if layer:
            # A unit that has lost all its inputs is a constant.
            masks[layer][:, weights.shape[1] - len(masks[layer - 1]) :] &= masks[layer - 1].any(axis=1)
        # What a removed weight gave on average moves into the bias.
        biases.append(bias + (weights * ~masks[layer]) @ inputs[layer].mean(axis=1))
        kept.append(weights * masks[layer])
    training.network = replace(network, weights=kept, biases=biases)
    training.drop_unused()
    return True
