"""Fitted trees whose leaves are added up."""

from dataclasses import dataclass, replace

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values
from socbench.learners.basis import Basis
from socbench.learners.digits import on_grid
from socbench.learners.rounding import MOST_LEAVES, Shorten


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The `trees` read the columns, and after them the features of the `basis`.

    The basis sees each column of `effects` as that table's entry. `total` is what the classes' scores add up to,
    where they are shares.
    """

    trees: Trees
    basis: Basis | None = None
    effects: dict[int, Floats] | None = None
    total: float = 1.0

    def scores(self, X: Floats) -> Floats:
        if self.basis is not None:
            X = np.hstack([X, self.basis.features(with_effects(X, self.effects or {})).T])
        return self.trees.run(Values(X)).T

    def is_short(self) -> bool:
        """One small tree on single columns. A category in a leaf would be a whole table of products."""
        trees = self.trees
        has_tables = self.basis is not None and np.isin(self.basis.source, list(self.effects or ())).any()
        is_plain = trees.is_one_tree and trees.nodes.sums is None and not has_tables
        return is_plain and trees.nodes.is_leaf.sum() <= MOST_LEAVES

    def in_raw_units(self, factor: float, shift: Floats) -> "Ensemble":
        trees = self.trees.rescaled(np.full(len(shift), factor), shift)
        if self.basis is None or trees.slopes is None:
            return replace(self, trees=trees)
        weights = trees.slopes.weights / self.basis.scale
        values = trees.values - (weights @ self.basis.mean)[:, None]
        return replace(self, trees=_with_lines(trees, weights, values), basis=self.basis.unscaled())

    def with_short_cuts(self, shorten: Shorten) -> "Ensemble":
        nodes, thresholds = self.trees.nodes, self.trees.nodes.threshold.copy()
        is_cut = nodes.is_plain & np.isfinite(thresholds)
        thresholds[is_cut] = shorten(nodes.slot[is_cut], thresholds[is_cut])
        trees = replace(self.trees, nodes=nodes.with_tests(nodes.slot, thresholds))
        return replace(self, trees=trees, basis=None if self.basis is None else self.basis.with_short_cuts(shorten))

    def with_short_weights(self, X: Floats, allowance: float) -> "Ensemble":
        trees = self.trees
        if self.basis is None or trees.slopes is None:
            return replace(self, trees=replace(trees, values=on_grid(trees.values, allowance)))
        weights, values = self.basis.short_lines(trees.slopes.weights, trees.values[:, 0], X, allowance)
        return replace(self, trees=_with_lines(trees, weights, values[:, None]))


def _with_lines(trees: Trees, weights: Floats, values: Floats) -> Trees:
    assert trees.slopes
    return replace(trees, values=values, slopes=replace(trees.slopes, weights=weights))


def with_effects(X: Floats, effects: dict[int, Floats]) -> Floats:
    X = X.copy() if effects else X
    for column, table in effects.items():
        X[:, column] = table[X[:, column].astype(np.intp)]
    return X
