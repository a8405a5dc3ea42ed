"""Train a network of which some weights are held at zero, which scikit-learn's solvers cannot do.

Adam on small batches with noisy inputs. In equal time it matched L-BFGS on regressions and beat it on many
classes, and its cost does not grow with the rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from socbench.learners.base import Rows
from socbench.learners.basis import Basis
from socbench.learners.gram import Floats
from socbench.learners.networks.network import Network
from socbench.learners.sampling import sample_rows
from socbench.learners.target import Target

_BATCH, _BATCHES_AT_ONCE = 128, 32
# Training is undone if it did not lower the loss on a sample of this many rows.
_JUDGING_ROWS = 2048
# A sigmoid's slope is a quarter, so its weights start larger, move faster and decay less.
_SPREAD_RATE_DECAY = {"relu": (1.0, 0.04, 0.04), "sigmoid": (2.0, 0.1, 0.005)}


class Training:
    """A network in single precision, and masks of the weights that it still has."""

    def __init__(
        self, basis: Basis, x: Floats, rows: Rows, layers: Sequence[int], activation: str, noise: float, alpha: float
    ) -> None:
        self.x, self.target, self.random, self.alpha = (
            x.astype("f4"),
            rows.target.single_precision(),
            rows.random,
            alpha,
        )
        spread, self.rate, self.decay = _SPREAD_RATE_DECAY[activation]
        widths = [len(x), *layers]
        weights = [self.random.normal(0, spread / np.sqrt(max(a, 1)), (b, a)) for a, b in pairwise(widths)]
        biases = [self.random.normal(0, 0.3 * spread, len(each)) for each in weights]
        n_last_units = widths[-1] if weights else 0
        outputs = self.random.normal(0, 0.1, (self.target.width, len(x) + n_last_units))
        outputs[:, : len(x)] = 0
        self.network = _as_type(Network(basis, [*weights, outputs], [*biases, self.target.start()], activation), "f4")
        self.masks: list[Any] = [np.ones(each.shape, dtype=bool) for each in self.network.weights]
        # Drawn once: the rows that it meets change every time.
        self.jitter = (self.random.uniform(-1, 1, (len(x), _BATCH * _BATCHES_AT_ONCE)) * noise * 3**0.5).astype("f4")
        self.judged, self.judged_weight = sample_rows(rows.target.labels, _JUDGING_ROWS, np.random.RandomState(0))

    def result(self) -> Network:
        return _as_type(self.network, "f8")

    def sample(self, n: int) -> tuple[Floats, Target]:
        rows = self.random.randint(self.x.shape[1], size=n)
        x, target = self.x.take(rows, axis=1) + self.jitter[: len(self.x), :n], self.target.subset(rows)
        if target.loss != "log_loss":
            target.adapt(self.network.forward(x)[-1])
        return x, target

    def backward(self, x: Floats, target: Target) -> tuple[list[Floats], list[Floats]]:
        """Each layer's inputs, and the loss's gradient by each layer's sums."""
        network = self.network
        *values, scores = network.forward(x)
        deltas, above = [target.gradient(scores)], network.weights[-1][:, len(x) :]
        for weights, hidden in zip(network.weights[-2::-1], values[:0:-1], strict=True):
            delta = np.dot(above.T, deltas[0])
            delta *= hidden > 0 if network.activation == "relu" else hidden - hidden * hidden
            deltas.insert(0, delta)
            above = weights
        return [*values[:-1], np.concatenate([x, values[-1]]) if len(values) > 1 else x], deltas

    def train(self, steps: int, vigour: float = 1.0) -> None:
        theta, gradient, slopes = self._flattened()
        n_layers, n_weights = len(self.masks), sum(mask.size for mask in self.masks)
        free = np.ones_like(theta)
        free[:n_weights] = np.concatenate([mask.ravel() for mask in self.masks])
        weights, mean, square = theta[:n_weights], np.zeros_like(theta), np.zeros_like(theta)
        before, scores_before = theta.copy(), self._judged_scores()
        for step in range(steps):
            if not (start := step % _BATCHES_AT_ONCE * _BATCH):
                x, target = self.sample(min(_BATCHES_AT_ONCE, steps - step) * _BATCH)
            batch = slice(start, start + _BATCH)
            for layer, (inputs, delta) in enumerate(
                zip(*self.backward(x[:, batch], target.subset(batch)), strict=True)
            ):
                np.matmul(delta, inputs.T, out=slopes[layer])
                delta.sum(axis=1, out=slopes[n_layers + layer])
            gradient[:n_weights] += np.sign(weights) * (self.alpha * _BATCH / self.x.shape[1])
            # The small terms keep single precision clear of denormal numbers, which are very slow.
            mean += 0.1 * (gradient + 1e-9 - mean)
            square += 0.01 * (gradient * gradient + 1e-9 - square)
            rate = vigour * self.rate * (1 - step / steps)
            theta -= mean / np.sqrt(square) * free * (rate * (1 - 0.99 ** (step + 1)) ** 0.5)
            weights *= 1 - rate * self.decay
        # One batch's step cannot be judged alone, so they are judged together.
        target = self.target.subset(self.judged)
        target.adapt(scores_before)
        if not (target.losses(self._judged_scores()) - target.losses(scores_before)) @ self.judged_weight < 0:
            theta[:] = before

    def _judged_scores(self) -> Floats:
        return self.network.forward(self.x.take(self.judged, axis=1))[-1]

    def _flattened(self) -> tuple[Floats, Floats, list[Floats]]:
        """Make the layers views of one vector. Gives it, one for its gradient, and the same views of that."""
        parts, n_layers = [*self.network.weights, *self.network.biases], len(self.masks)
        theta = np.concatenate([each.ravel() for each in parts])
        gradient, ends = np.zeros_like(theta), np.cumsum([each.size for each in parts])
        views, slopes = (
            [piece.reshape(each.shape) for piece, each in zip(np.split(flat, ends[:-1]), parts, strict=True)]
            for flat in (theta, gradient)
        )
        self.network = replace(self.network, weights=views[:n_layers], biases=views[n_layers:])
        return theta, gradient, slopes

    def drop_unused(self) -> None:
        """Take out the units and the features that no weight reads any more."""
        weights, biases, masks, n = list(self.network.weights), list(self.network.biases), self.masks, len(self.x)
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
        self.x = self.x[used]
        self.network = Network(self.network.basis.subset(used), weights, biases, self.network.activation)


def _as_type(network: Network, dtype: str) -> Network:
    weights, biases = ([each.astype(dtype) for each in part] for part in (network.weights, network.biases))
    return replace(network, weights=weights, biases=biases)
