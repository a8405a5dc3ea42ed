"""Train a network of which some weights are held at zero, which scikit-learn's solvers cannot do.

Adam on small batches with noisy inputs. In equal time it matched L-BFGS on regressions and beat it on many
classes, and its cost does not grow with the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.basis import Basis
from socbench.learners.compiled.loading import loops
from socbench.learners.compiled.records import BATCH, Links, Samples
from socbench.learners.networks.network import Network
from socbench.learners.sampling import sample_rows
from socbench.learners.target import LOSSES, Target

# Training is undone if it did not lower the loss on a sample of this many rows.
_JUDGING_ROWS = 2048
_JITTER_CELLS = 8192


@dataclass(frozen=True)
class Regimen:
    """`noise` is added to the features, in standard deviations. `alpha` is an L1 penalty."""

    rate: float = 0.03
    decay: float = 0.04
    noise: float = 0.0
    alpha: float = 0.0


class Training:
    """A network, and masks of the weights that it still has."""

    def __init__(self, basis: Basis, x: Floats, target: Target, layers: Sequence[int], random: Any) -> None:
        self.random, widths = random, [len(x), *layers]
        weights = [random.normal(0, 1 / np.sqrt(max(a, 1)), (b, a)) for a, b in pairwise(widths)]
        biases = [random.normal(0, 0.3, len(each)) for each in weights]
        outputs = random.normal(0, 0.1, (target.width, len(x) + (widths[-1] if weights else 0)))
        outputs[:, : len(x)] = 0
        self.network = Network(basis, [*weights, outputs], [*biases, target.start()])
        self.masks: list[Any] = [np.ones(each.shape, dtype=bool) for each in self.network.weights]
        self.sensitivity: list[Floats] = []  # for each layer, its units' squared gradients
        self.use(x, target)

    def use(self, x: Floats, target: Target) -> None:
        """From now on, learn from these rows."""
        self.x, self.target = np.ascontiguousarray(x.T, dtype="f4"), target
        self.judged, self.judged_weight = sample_rows(target.labels, _JUDGING_ROWS, np.random.RandomState(0))

    def judged_values(self) -> list[Floats]:
        return self.network.forward(self.x[self.judged].T.astype(float))

    def train(self, steps: int, regimen: Regimen) -> None:
        before, scores_before = self.network, self.judged_values()[-1]
        self._descend(steps, regimen)
        # One batch's step cannot be judged alone, so they are judged together.
        target = self.target.subset(self.judged)
        target.adapt(scores_before)
        if not (target.losses(self.judged_values()[-1]) - target.losses(scores_before)) @ self.judged_weight < 0:
            self.network = before

    def _descend(self, steps: int, regimen: Regimen) -> None:
        network, target, n_features = self.network, self.target, self.x.shape[1]
        ends = np.cumsum([0, n_features, *map(len, self.masks)])
        inputs = [np.arange(*each) for each in pairwise(ends[:-1])]
        inputs[-1] = np.append(inputs[0], inputs[-1]) if len(inputs) > 1 else inputs[0]
        n_links = np.concatenate([np.zeros(n_features + 1, dtype=np.intp), *(mask.sum(axis=1) for mask in self.masks)])
        source = np.concatenate([own[mask.nonzero()[1]] for own, mask in zip(inputs, self.masks, strict=True)])
        kept = [weights[mask] for weights, mask in zip(network.weights, self.masks, strict=True)]
        theta = np.concatenate([*kept, np.zeros(n_features), *network.biases], dtype="f4")
        weight = target.given_weight / np.exp(target.log_scale * target.y[0]).mean()
        jitter = self.random.uniform(-1, 1, _JITTER_CELLS if regimen.noise else 0) * regimen.noise * 3**0.5
        y, weight, jitter = (np.array(each, dtype="f4", order="C") for each in (target.y.T, weight, jitter))
        samples = Samples(self.x, y, weight, LOSSES.index(target.loss), float(target.log_scale), jitter)
        batches, sensitivity = self.random.randint(len(y), size=(steps, BATCH)).astype(np.intp), np.zeros(ends[-1])
        l1 = regimen.alpha * BATCH / len(y)
        loops().descend(
            Links(n_links.cumsum(), source, theta), samples, batches, regimen.rate, regimen.decay, l1, sensitivity
        )
        weights = [np.zeros(mask.shape) for mask in self.masks]
        for layer, mask, own in zip(weights, self.masks, np.split(theta, np.cumsum([*map(len, kept)])), strict=False):
            layer[mask] = own
        biases = np.split(theta[len(source) :].astype(float), ends[1:-1])[1:]
        self.network = replace(network, weights=weights, biases=biases)
        self.sensitivity = np.split(sensitivity, ends[1:-1])[1:]

    def drop_unused(self) -> None:
        """Take out the units and the features that no weight reads any more."""
        weights, biases, masks = list(self.network.weights), list(self.network.biases), self.masks
        n = self.x.shape[1]
        for layer in range(len(masks) - 2, -1, -1):
            direct = n if layer == len(masks) - 2 else 0
            used = masks[layer + 1][:, direct:].any(axis=0)
            columns = np.append(np.ones(direct, dtype=bool), used)
            weights[layer + 1], masks[layer + 1] = weights[layer + 1][:, columns], masks[layer + 1][:, columns]
            weights[layer], masks[layer], biases[layer] = weights[layer][used], masks[layer][used], biases[layer][used]
        used = masks[0][:, :n].any(axis=0) | masks[-1][:, :n].any(axis=0)
        for layer in {0, len(masks) - 1}:
            columns = np.append(used, np.ones(masks[layer].shape[1] - n, dtype=bool))
            weights[layer], masks[layer] = weights[layer][:, columns], masks[layer][:, columns]
        self.x = self.x if used.all() else np.ascontiguousarray(self.x[:, used])
        self.network = Network(self.network.basis.subset(used), weights, biases)
