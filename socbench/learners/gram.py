"""Weighted least squares from Gram matrices of the columns [1, x, y].

A Gram matrix is a sum over rows. So the matrices of bins add up to those of any split,
and a child's is its parent's less its sibling's.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

# Few enough rows that their products stay in the processor's cache.
_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class LinearFit:
    """A ridge regression, with the offset first in `weights`."""

    weights: Floats
    squared_error: float
    parameters: float  # the trace of the hat matrix: a shrunk slope counts as less than one


def bin_column(values: Floats, weight: Floats, max_bins: int) -> Ints:
    """Number each value's bin. Bins hold about equal weight, and equal values share one."""
    distinct, position = np.unique(values, return_inverse=True)
    if len(distinct) <= max_bins:
        return position
    mass = np.bincount(position, weight)
    # By each value's middle, so that a value shared by many rows gets a bin of its own.
    middle = np.cumsum(mass) - mass / 2
    bins: Ints = np.minimum(middle * max_bins // mass.sum(), max_bins - 1).astype(np.intp)
    return bins[position]


@cache
def _packing(n: int) -> tuple[Ints, Ints, Ints]:
    """The row and the column of each packed entry, and each matrix entry's place among them."""
    first, second = np.triu_indices(n)
    position = np.empty((n, n), dtype=np.intp)
    position[first, second] = position[second, first] = np.arange(len(first))
    return first, second, position


def binned_grams(basis: Floats, bins: Ints, n_bins: int) -> Floats:
    """Sum the rows' outer products for each column and bin, as packed upper triangles."""
    first, second, _ = _packing(basis.shape[1])
    n_columns = bins.shape[1]
    sums = np.zeros((n_columns * n_bins, len(first)))
    for start in range(0, len(basis), _CHUNK_ROWS):
        chunk = basis[start : start + _CHUNK_ROWS]
        slots = (bins[start : start + _CHUNK_ROWS] + np.arange(n_columns) * n_bins).ravel()
        membership = csc_array(
            (np.ones(len(slots)), slots, np.arange(len(chunk) + 1) * n_columns), shape=(len(sums), len(chunk))
        )
        sums += membership @ (chunk.take(first, axis=1) * chunk.take(second, axis=1))
    return sums.reshape(n_columns, n_bins, -1)


def penalised_errors(packed: Floats, diagonal: Floats) -> Floats:
    """The ridge objective of each packed Gram matrix, with `diagonal` added to it.

    With y as the last column, that is the square of the Cholesky factor's last entry.
    """
    grams = packed.take(_packing(len(diagonal))[2], axis=-1)
    grams += np.diag(diagonal)
    return np.asarray(np.linalg.cholesky(grams)[..., -1, -1] ** 2)


def fit_ridge(gram: Floats, penalty: float, negligible: float) -> LinearFit:
    """Regress y on x. A column whose sum of squares is `negligible` gets a slope of exactly 0."""
    means = gram[0, 1:] / gram[0, 0]
    centred = gram[1:, 1:] - gram[0, 1:, None] * means
    varying = np.flatnonzero(centred.diagonal()[:-1] > negligible)
    xx, xy = centred.take(varying, 0).take(varying, 1), centred[varying, -1]
    solved = np.linalg.solve(xx + penalty * np.eye(len(varying)), np.concatenate([xy[:, None], xx], axis=1))
    slopes = solved[:, 0]
    weights = np.zeros(len(gram) - 1)
    weights[1 + varying] = slopes
    weights[0] = means[-1] - slopes @ means[varying]
    squared_error = centred[-1, -1] - 2 * slopes @ xy + slopes @ xx @ slopes
    return LinearFit(weights, max(float(squared_error), 0.0), 1 + float(solved[:, 1:].trace()))


def forward_select(columns: Floats, target: Floats, limit: int, negligible: float) -> Ints:
    """Take up to `limit` centred columns, each time the one that lowers the squared error most."""
    spread = np.einsum("ij,ij->j", columns, columns)
    alignment = target @ columns
    directions = np.zeros((0, columns.shape[1]))
    chosen: list[int] = []
    while len(chosen) < limit and (usable := spread > negligible).any():
        gain = np.where(usable, alignment**2 / np.maximum(spread, negligible), -1.0)
        best = int(np.argmax(gain >= gain.max() - negligible))
        length = np.sqrt(spread[best])
        direction = (columns[:, best] @ columns - directions[:, best] @ directions) / length
        alignment = alignment - direction * alignment[best] / length
        spread = spread - direction**2
        directions = np.vstack([directions, direction])
        chosen.append(best)
    return np.array(sorted(chosen), dtype=np.intp)
