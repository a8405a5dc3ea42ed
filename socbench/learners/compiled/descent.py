"""Adam on a network of rectified units that is a list of its weights, so that a removed weight costs no time."""

from typing import Any

import numpy as np

from socbench.calculation.arrays import Ints
from socbench.learners.compiled.jit import inner
from socbench.learners.compiled.records import BATCH, Links, Samples

# In the order of `LOSSES`.
ABSOLUTE, SQUARED, LOG_LOSS = range(3)
# The absolute error's corner is rounded over this share of the mean error.
_SOFTNESS = 0.3


@inner
def _forward(links: Links, values: Any, n_features: int, first_output: int) -> None:
    first, source, theta = links
    for unit in range(n_features, len(values)):
        own, link = values[unit], first[unit]
        for i in range(BATCH):
            own[i] = theta[len(source) + unit]
        # Four at a time, which saves three quarters of the writing.
        while link + 4 <= first[unit + 1]:
            a, b, c, d = (
                values[source[link]],
                values[source[link + 1]],
                values[source[link + 2]],
                values[source[link + 3]],
            )
            wa, wb, wc, wd = theta[link], theta[link + 1], theta[link + 2], theta[link + 3]
            for i in range(BATCH):
                own[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
            link += 4
        for rest in range(link, first[unit + 1]):
            a, wa = values[source[rest]], theta[rest]
            for i in range(BATCH):
                own[i] += wa * a[i]
        for i in range(BATCH if unit < first_output else 0):
            own[i] = max(own[i], np.float32(0))


@inner
def _score_gradients(samples: Samples, rows: Ints, scores: Any, deltas: Any, noise: float) -> float:
    """The loss is in units of the `noise`. Gives this batch's own."""
    y, errors, highest = samples.y, 0.0, np.float32(0)
    for i in range(BATCH):
        row, weight = rows[i], samples.weight[rows[i]]
        if samples.loss == LOG_LOSS:
            highest = max(scores[0, i], np.float32(0)) if len(scores) == 1 else scores[0, i]
            for k in range(1, len(scores)):
                highest = max(highest, scores[k, i])
            total = np.exp(-highest) if len(scores) == 1 else np.float32(0)
            for k in range(len(scores)):
                deltas[k, i] = np.exp(max(scores[k, i] - highest, np.float32(-20)))
                total += deltas[k, i]
            for k in range(len(scores)):
                deltas[k, i] = weight * (deltas[k, i] / total - y[row, k])
            continue
        if samples.log_scale:
            weight *= np.exp(np.float32(samples.log_scale) * min(scores[0, i], y[row, 0] + np.float32(1)))
        residual = scores[0, i] - y[row, 0]
        if samples.loss == ABSOLUTE:
            deltas[0, i] = weight * residual / (noise * np.sqrt(residual**2 + (_SOFTNESS * noise) ** 2))
            errors += abs(residual)
        else:
            deltas[0, i] = weight * residual / noise**2
            errors += residual**2
    return float(errors / BATCH if samples.loss == ABSOLUTE else np.sqrt(errors / BATCH))


@inner
def _backward(links: Links, values: Any, deltas: Any, n_features: int, first_output: int, gradient: Any) -> None:
    first, source, theta = links
    for unit in range(n_features, first_output):
        for i in range(BATCH):
            deltas[unit, i] = 0
    for unit in range(len(values) - 1, n_features - 1, -1):
        own, total = deltas[unit], np.float32(0)
        for i in range(BATCH if unit < first_output else 0):
            own[i] = own[i] if values[unit, i] > 0 else np.float32(0)
        for i in range(BATCH):
            total += own[i]
        gradient[len(source) + unit] = total
        for link in range(first[unit], first[unit + 1]):
            below, total, weight = np.uint64(source[link]), np.float32(0), theta[link]
            for i in range(BATCH):
                total += own[i] * values[below, i]
            gradient[link] = total
            if below >= n_features:
                for i in range(BATCH):
                    deltas[below, i] += weight * own[i]


def descend(
    links: Links, samples: Samples, batches: Ints, rate: float, decay: float, l1: float, sensitivity: Any
) -> None:
    """A step for each of the `batches` of rows, at a `rate` that falls to 0.

    `sensitivity` gets each unit's mean squared gradient, from the last steps.
    """
    theta, n_links, n_features = links.theta, len(links.source), samples.x.shape[1]
    n_units, first_output, noise = len(sensitivity), len(sensitivity) - samples.y.shape[1], 1.0
    values, deltas = np.zeros((n_units, BATCH), dtype=np.float32), np.zeros((n_units, BATCH), dtype=np.float32)
    moments = np.zeros((3, len(theta)), dtype=np.float32)
    gradient, mean, square, tiny = moments[0], moments[1], moments[2], np.float32(1e-9)
    for step in range(len(batches)):
        rows = batches[step]
        for i in range(BATCH):
            cells = samples.x[rows[i]]
            for j in range(n_features):
                values[j, i] = cells[j]
        for j in range(n_features if len(samples.jitter) else 0):
            jitter = samples.jitter[(rows[0] + (step * n_features + j) * 7919) % (len(samples.jitter) - BATCH) :]
            for i in range(BATCH):
                values[j, i] += jitter[i]
        _forward(links, values, n_features, first_output)
        measured = _score_gradients(samples, rows, values[first_output:], deltas[first_output:], noise)
        noise = max(noise + max(0.05, 1 / (step + 1)) * (measured - noise), 1e-4)
        _backward(links, values, deltas, n_features, first_output, gradient)
        own_rate = rate * (1 - step / len(batches))
        size, kept = np.float32(own_rate * np.sqrt(1 - 0.99 ** (step + 1))), np.float32(1 - own_rate * decay)
        for link in range(n_links):
            gradient[link] += np.float32(l1) if theta[link] > 0 else np.float32(-l1)
            theta[link] *= kept
        for k in range(len(theta)):
            # The tiny terms keep single precision clear of denormal numbers, which are very slow.
            mean[k] += np.float32(0.1) * (gradient[k] + tiny - mean[k])
            square[k] += np.float32(0.01) * (gradient[k] * gradient[k] + tiny - square[k])
            theta[k] -= size * mean[k] / np.sqrt(square[k])
        for unit in range(n_features, n_units if step + 16 >= len(batches) else 0):
            for i in range(BATCH):
                sensitivity[unit] += deltas[unit, i] ** 2
