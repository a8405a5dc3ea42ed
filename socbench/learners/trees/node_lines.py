"""A ridge line in every node of a grown tree, for the squared or the absolute error."""

from functools import partial
from typing import NamedTuple

import numpy as np

from socbench.calculation.arrays import Bools, Floats, floats
from socbench.learners.compiled.loading import loops
from socbench.learners.compiled.records import FEWEST_SPARE_ROWS, Grown
from socbench.learners.trees.regressors import ROUNDING, SIGNIFICANCE, Regressors

# What the square of a typical standardised slope may be. It is above 1 only where columns nearly cancel.
_SLOPE_VARIANCES = 4.0 ** np.arange(12)
# The absolute error is reached by reweighting so many times. More rounds gained nothing.
_ROUNDS = 3
# Within this share of its mean, the absolute error is rounded off to a square, so that no row's weight is endless.
_NEAR = 0.2


class NodeLines(NamedTuple):
    """Arrays over the nodes."""

    lines: Floats  # the intercept, then a slope for each regressor
    errors: Floats  # squared or absolute, summed over the rows
    parameters: Floats  # the trace of the hat matrix: a shrunk slope counts as less than one


def fit_nodes(regressors: Regressors, weight: Floats, grown: Grown, alpha: float, is_absolute: bool) -> NodeLines:
    """Each penalty follows the node's noise, as a prior on the slopes would: an exact line stays exact."""
    n_nodes, q, negligible = len(grown.left), len(regressors.columns), ROUNDING * grown.weight[0]
    # Deeper splits reorder a node's rows. Sorted, they give the same last digits as in a shallower tree.
    rows = np.concatenate([np.sort(grown.order[start:end]) for start, end in zip(grown.start, grown.end, strict=True)])
    ends = np.cumsum(n_rows := grown.end - grown.start)
    grams_around = partial(loops().node_grams, regressors.x, regressors.y, weight, rows, ends - n_rows, ends)
    grams, _ = grams_around(np.zeros((n_nodes, q + 1)), np.full(n_nodes, np.inf))
    varies, noise = grams.diagonal(axis1=1, axis2=2)[:, :q] > negligible, _noise(grown)
    alpha /= _slope_variance(grams[0], noise[0] + negligible)
    penalty = alpha * noise + negligible
    lines, penalised = _ridge(grams, varies, penalty)
    shrinkage = penalty[:, None] * np.linalg.inv(penalised).diagonal(axis1=1, axis2=2)
    slopes = lines[:, 1:]
    errors = (grams[:, q, q] - (slopes * (grams[:, :q, q] + penalty[:, None] * slopes)).sum(axis=1)).clip(0)
    typical = np.sqrt(errors / grown.weight)
    for _ in range(_ROUNDS if is_absolute else 0):
        near = _NEAR * typical + ROUNDING
        grams, errors = grams_around(lines, near)
        typical = errors / grown.weight
        # The same prior, for noise of Laplace's distribution and in the units of these weights.
        lines, _ = _ridge(grams, varies, alpha * near * typical + negligible)
    return NodeLines(lines, errors, 1 + (varies * (1 - shrinkage)).sum(axis=1))


def _ridge(grams: Floats, varies: Bools, penalty: Floats) -> tuple[Floats, Floats]:
    """The lines, and the matrices that were solved. A column that does not vary gets a slope of exactly 0."""
    q = varies.shape[1]
    penalised = grams[:, :q, :q] * (varies[:, None] & varies[:, :, None]) + penalty[:, None, None] * np.eye(q)
    slopes = np.linalg.solve(penalised, (grams[:, :q, q] * varies)[..., None])[..., 0]
    intercepts = grams[:, -1, q] - (slopes * grams[:, -1, :q]).sum(axis=1)
    return np.column_stack([intercepts, slopes]), penalised


def _noise(grown: Grown) -> Floats:
    """The variance around each node's least-squares line. With too few rows, it is the parent's."""
    spare_rows = grown.weight - 1 - (grown.terms >= 0).sum(axis=1)
    noise = grown.errors[:, -1] / spare_rows.clip(FEWEST_SPARE_ROWS)
    parents, splits = np.zeros_like(grown.left), np.flatnonzero(grown.left >= 0)
    parents[grown.left[splits]] = parents[grown.left[splits] + 1] = splits
    for node in np.flatnonzero(spare_rows <= FEWEST_SPARE_ROWS):
        noise[node] = noise[parents[node]] if node else 1.0
    return floats(noise)


def _slope_variance(gram: Floats, noise: float) -> float:
    """1, unless the rows are clearly likelier under a wider prior on the slopes, as the channels of a spectrum are."""
    spreads, directions = np.linalg.eigh(gram[:-2, :-2])
    spreads, pulls, penalties = spreads.clip(0), gram[:-2, -2] @ directions, noise / _SLOPE_VARIANCES[:, None]
    # Twice the log of the marginal likelihood, less a constant.
    evidence = (pulls**2 / (spreads + penalties) / noise - np.log1p(spreads / penalties)).sum(axis=1)
    evidence[0] += SIGNIFICANCE
    return float(_SLOPE_VARIANCES[evidence.argmax()])
