"""Grow a tree with a linear model in every node."""

from dataclasses import dataclass

import numpy as np

from socbench.learners.gram import (
    Floats,
    Ints,
    bin_column,
    binned_grams,
    fit_ridge,
    forward_select,
    penalised_errors,
)

# Sums of squares below this share of the total are rounding error, and decide nothing.
_ROUNDING = 1e-10
# A node with fewer rows than this beyond its parameters cannot measure its noise, and takes its parent's.
_FEWEST_SPARE_ROWS = 4.5


@dataclass(frozen=True)
class Split:
    """Rows whose `feature` is at most `threshold` go left."""

    feature: int
    threshold: float
    left: "Node"
    right: "Node"


@dataclass(frozen=True)
class Node:
    """A linear model in the data's own units, with what pruning, smoothing and clipping need."""

    line: Floats  # the intercept, then a slope for each column
    weight: float
    squared_error: float
    parameters: float
    target_range: tuple[float, float]
    split: Split | None


def _standardise(values: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    # Measured from the first row, so that a constant column comes out as exactly zero.
    shifted = values - values[0]
    shift = weight @ shifted / weight.sum()
    shifted -= shift
    scale = np.sqrt(weight @ shifted**2 / weight.sum())
    scale = np.where(scale > 0, scale, 1.0)
    shifted /= scale
    return shifted, values[0] + shift, scale


class Grower:
    """The binned and standardised training rows of one fit."""

    def __init__(
        self,
        X: Floats,
        y: Floats,
        weight: Floats,
        *,
        min_leaf_weight: float,
        alpha: float,
        max_bins: int,
        max_regressors: int | None,
    ) -> None:
        self.X, self.y = X, y
        self.min_leaf_weight, self.alpha = min_leaf_weight, alpha
        self.negligible = _ROUNDING * float(weight.sum())
        self.bins = np.column_stack([bin_column(column, weight, max_bins) for column in X.T])
        self.n_bins = int(self.bins.max()) + 1

        table, self.mean, self.scale = _standardise(np.column_stack([X, y]), weight)
        root_weight = np.sqrt(weight)
        table *= root_weight[:, None]
        self.regressors = np.arange(X.shape[1])
        if max_regressors is not None and X.shape[1] > max_regressors:
            self.regressors = forward_select(table[:, :-1], table[:, -1], max_regressors, self.negligible)
        self.basis = np.column_stack([root_weight, table.take(self.regressors, axis=1), table[:, -1]])

    def grow(self, max_depth: int) -> Node:
        rows = np.arange(len(self.y))
        return self._grow(rows, self._sums(rows) if max_depth else None, max_depth, parent_noise=1.0)

    def _sums(self, rows: Ints) -> Floats:
        return binned_grams(self.basis.take(rows, axis=0), self.bins.take(rows, axis=0), self.n_bins)

    def _penalty(self, noise: float) -> float:
        # In proportion to the noise, as a prior on the slopes would be: an exact line stays exact.
        return self.alpha * noise + self.negligible

    def _grow(self, rows: Ints, sums: Floats | None, depth_left: int, parent_noise: float) -> Node:
        basis = self.basis.take(rows, axis=0)
        gram = basis.T @ basis
        weight = float(gram[0, 0])
        plain = fit_ridge(gram, self.negligible, self.negligible)
        spare_rows = weight - plain.parameters
        noise = plain.squared_error / spare_rows if spare_rows > _FEWEST_SPARE_ROWS else parent_noise
        fit = fit_ridge(gram, self._penalty(noise), self.negligible)
        split = None
        if sums is not None and fit.squared_error > self.negligible:
            split = self._split(rows, sums, depth_left, noise)
        targets = self.y[rows]
        return Node(
            line=self._in_original_units(fit.weights),
            weight=weight,
            squared_error=fit.squared_error,
            parameters=fit.parameters,
            target_range=(float(targets.min()), float(targets.max())),
            split=split,
        )

    def _split(self, rows: Ints, sums: Floats, depth_left: int, noise: float) -> Split | None:
        best = self._best_cut(sums, noise)
        if best is None:
            return None
        feature, last_bin = best
        goes_left = self.bins[rows, feature] <= last_bin
        sides = [rows[goes_left], rows[~goes_left]]
        child_sums: list[Floats | None] = [None, None]
        if depth_left > 1:
            smaller = int(len(sides[1]) < len(sides[0]))
            child_sums[smaller] = counted = self._sums(sides[smaller])
            child_sums[1 - smaller] = sums - counted
        left, right = (self._grow(sides[side], child_sums[side], depth_left - 1, noise) for side in (0, 1))
        below, above = self.X[sides[0], feature].max(), self.X[sides[1], feature].min()
        middle = below / 2 + above / 2
        return Split(feature, float(middle if middle < above else below), left, right)

    def _best_cut(self, sums: Floats, noise: float) -> tuple[int, int] | None:
        """The column and last left bin of the split whose two lines fit best."""
        running = sums.cumsum(axis=1)
        total = running[0, -1]
        lighter_side = np.minimum(running[..., 0], total[0] - running[..., 0])
        allowed = (lighter_side >= self.min_leaf_weight - self.negligible) & (sums[..., 0] > self.negligible)
        if not allowed.any():
            return None
        left = running[allowed]
        sides = np.stack([left, total - left])
        no_penalty = np.full(self.basis.shape[1], self.negligible)
        spare_rows = total[0] - 2 * (len(self.regressors) + 1)
        while True:
            diagonal = no_penalty.copy()
            diagonal[1:-1] = self._penalty(noise)
            errors = penalised_errors(sides, diagonal).sum(axis=0)
            # Where a split explains most of the noise, that penalty was too high and may favour a wrong cut.
            unexplained = penalised_errors(sides[:, errors.argmin()], no_penalty).sum()
            if spare_rows <= _FEWEST_SPARE_ROWS or unexplained / spare_rows >= noise / 4:
                break
            noise = unexplained / spare_rows
        # The first of the tied cuts, so that the order of summation cannot change the tree.
        feature, last_bin = np.argwhere(allowed)[np.argmax(errors <= errors.min() + self.negligible)]
        return int(feature), int(last_bin)

    def _in_original_units(self, weights: Floats) -> Floats:
        slopes = np.zeros(self.X.shape[1])
        slopes[self.regressors] = weights[1:] * self.scale[-1] / self.scale[self.regressors]
        intercept = self.mean[-1] + weights[0] * self.scale[-1] - slopes @ self.mean[:-1]
        return np.concatenate([[intercept], slopes])
