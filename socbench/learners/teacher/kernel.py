"""Kernel ridge regression that learns its own distance, as a Gaussian process does."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import get_lapack_funcs, lapack

from socbench.calculation.arrays import Floats
from socbench.learners.basis import Basis
from socbench.learners.compiled.loading import loops
from socbench.learners.compiled.records import KERNEL_POWER

# The machine learns from at most so many rows, since its time grows with their cube.
MOST_CENTRES = 4000
# The distance is learnt in so many steps, at this first rate. Each step sees the rows nearest to a few random ones:
# random rows lie so far apart that the fine structure would pass for noise.
_STEPS, _RATE, _ANCHORS, _ROWS_AT_AN_ANCHOR = 40, 0.42, 2, 135
# One scale for all directions needs fewer.
_EVEN_STEPS = 12
# The pull of each direction's log scale towards the others'.
_PRIOR = 0.5
# The logs of the roundness and of the noise: where they start, and their bounds.
_FIRST, _LOWEST, _HIGHEST = (-2.0, -3.0), (-7.0, -11.0), (2.0, 3.0)
# With at least this much noise, single precision solves the system well.
NOISY = 0.003
# A row counts for at least this share of the mean weight, so that its noise stays within single precision.
_LIGHTEST = 1e-6
# Few enough kernels that they stay in the processor's cache.
_KERNELS_AT_ONCE = 100_000


class Distance(NamedTuple):
    """√(|projection @ (x − centre)|² + roundness). The rounder, the nearer the kernel is to a Gaussian one."""

    projection: Floats
    roundness: float
    noise: float  # as a share of the signal's variance


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """`bias` plus the `weights` times the kernels of the distances to the centres, which are projected already."""

    basis: Basis
    distance: Distance
    centres: Floats
    weights: Floats
    bias: Floats
    precision: str = "f8"

    def scores(self, X: Floats) -> Floats:
        points = _as_points((self.distance.projection @ self.basis.features(X)).T).astype(self.precision)
        centres = _as_centres(self.centres, self.distance.roundness).T.astype(self.precision, order="C")
        weights, together = self.weights.T.astype(self.precision), _rows_at_once(self.centres)
        parts = [
            _kernels(points[first : first + together] @ centres, self.distance.roundness) @ weights
            for first in range(0, len(points), together)
        ]
        return np.asarray(np.vstack(parts) + self.bias).T


def _rows_at_once(centres: Floats) -> int:
    return max(_KERNELS_AT_ONCE // len(centres), 32)


def _as_points(points: Floats) -> Floats:
    return np.column_stack([points, (points**2).sum(axis=1), np.ones(len(points))])


def _as_centres(centres: Floats, roundness: float) -> Floats:
    """So that one product with `_as_points` gives the squared distance."""
    return np.column_stack([-2 * centres, np.ones(len(centres)), (centres**2).sum(axis=1) + roundness])


def _kernels(squares: Any, roundness: float) -> Any:
    loops().to_kernel(squares.reshape(-1), squares.dtype.type(roundness))
    return squares


def _at_own_centre(roundness: float) -> float:
    return float((1 + np.sqrt(roundness) / KERNEL_POWER) ** -KERNEL_POWER)


def learn_distance(x: Floats, y: Floats, directions: Floats, random: np.random.RandomState, is_even: bool) -> Distance:
    """A scale for each of the `directions`, or an even one for all, by Adam on the marginal likelihood."""
    n_steps = _EVEN_STEPS if is_even else _STEPS
    z, y = (directions @ x[:, :MOST_CENTRES]).T, (y - y.mean(axis=1, keepdims=True)).T
    # At first, two random rows are about 1 apart.
    logs = np.append(np.full(z.shape[1], -0.5 * np.log(max(z.var(axis=0).sum(), 1)) - 0.5), _FIRST)
    mean, square, pace = np.zeros(len(logs)), np.zeros(len(logs)), np.append(np.ones(z.shape[1]), [2, 2])
    for step in range(n_steps):
        points, rows = z * np.exp(logs[:-2]), np.arange(len(z))
        if len(z) > _ANCHORS * _ROWS_AT_AN_ANCHOR:
            squares = _as_centres(points[random.randint(len(z), size=_ANCHORS)], 0) @ _as_points(points).T
            rows = np.unique(squares.argpartition(_ROWS_AT_AN_ANCHOR, axis=1)[:, :_ROWS_AT_AN_ANCHOR])
        gradient = _likelihood_gradient(points[rows], y[rows], *np.exp(logs[-2:]))
        gradient[:-2] -= _PRIOR * (logs[:-2] - logs[:-2].mean())
        if is_even:
            gradient[:-2] = gradient[:-2].mean()
        mean, square = 0.6 * mean + 0.4 * gradient, 0.9 * square + 0.1 * gradient**2
        logs += _RATE * (1 - step / n_steps) * np.sqrt(1 - 0.9 ** (step + 1)) * pace * mean / np.sqrt(square + 1e-12)
        logs[-2:] = logs[-2:].clip(_LOWEST, _HIGHEST)
    return Distance(np.exp(logs[:-2, None]) * directions, *np.exp(logs[-2:]).tolist())


def _likelihood_gradient(points: Floats, y: Floats, roundness: float, noise: float) -> Floats:
    """By the logs of the scales, the roundness and the noise, with the signal's variance at its best."""
    squares = np.maximum(_as_points(points) @ _as_centres(points, roundness).T, roundness)
    distances, kernels = np.sqrt(squares), _kernels(squares, roundness) / _at_own_centre(roundness)
    inverse = lapack.dpotri(lapack.dpotrf(kernels + noise * np.eye(len(y)))[0])[0]
    inverse += np.triu(inverse, 1).T
    solved = inverse @ y
    by_kernel = solved @ solved.T * (len(y) / max((solved * y).sum(), 1e-12)) - inverse
    by_square = -by_kernel * kernels / (2 * distances * (1 + distances / KERNEL_POWER))
    by_scale = 4 * (by_square.sum(axis=1) @ points**2 - (points * (by_square @ points)).sum(axis=0))
    root = np.sqrt(roundness)
    by_roundness = by_square.sum() * roundness + (by_kernel * kernels).sum() * root / (2 + 2 * root / KERNEL_POWER)
    return np.append(by_scale, [by_roundness, np.trace(by_kernel) * noise])


def kernel_machine(basis: Basis, x: Floats, y: Floats, weight: Floats, distance: Distance) -> KernelMachine:
    """On the first rows, if there are many. A row of twice the weight has half the noise."""
    centres, bias = (distance.projection @ x[:, :MOST_CENTRES]).T, np.average(y, axis=1, weights=weight)
    aim, precision = y[:, :MOST_CENTRES].T - bias, "f4" if distance.noise >= NOISY else "f8"
    points, others = _as_points(centres), _as_centres(centres, distance.roundness).T
    kernels, together = np.empty((len(centres), len(centres)), precision), _rows_at_once(centres)
    for first in range(0, len(centres), together):
        kernels[first : first + together] = points[first : first + together] @ others
    _kernels(kernels, distance.roundness)
    noise = distance.noise / (weight[:MOST_CENTRES] / weight.mean()).clip(_LIGHTEST)
    kernels.flat[:: len(kernels) + 1] += (noise * _at_own_centre(distance.roundness)).astype(precision)
    _, weights, has_failed = get_lapack_funcs("posv", (kernels,))(kernels.T, aim, overwrite_a=True)
    # Then it is the constant, to which the blend gives no weight.
    return KernelMachine(basis, distance, centres, weights.T.astype(float) * (not has_failed), bias)
