"""Fitted trees whose leaves are added up."""

from dataclasses import dataclass, replace

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values
from socbench.learners.basis import INDICATOR, Basis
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
        """One small tree that splits on single columns."""
        nodes = self.trees.nodes
        return self.trees.is_one_tree and nodes.sums is None and nodes.is_leaf.sum() <= MOST_LEAVES

    def in_raw_units(self, factor: float, shift: Floats) -> "Ensemble":
        trees = self.trees.rescaled(np.full(len(shift), factor), shift)
        if self.basis is None or trees.slopes is None:
            return replace(self, trees=trees)
        weights = trees.slopes.weights / self.basis.scale
        values = trees.values - (weights @ self.basis.mean)[:, None]
        # A slope times a category's effect would have the digits of both, so each entry becomes a weight of its own.
        basis, places, factors = _with_entries(self.basis.unscaled(), self.effects or {})
        return Ensemble(_with_lines(trees, weights[:, places] * factors, values), basis)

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
    inputs = trees.slopes.inputs[0] + np.arange(weights.shape[1])
    return replace(trees, values=values, slopes=replace(trees.slopes, inputs=inputs, weights=weights))


def _with_entries(basis: Basis, effects: dict[int, Floats]) -> tuple[Basis, Ints, Floats]:
    """With an indicator for each code in place of a category's feature. Also each one's old place, and its value."""
    values = [np.ones(1)] * len(basis)
    for place, column in enumerate(basis.source.tolist()):
        if column in effects:
            [values[place]] = basis.subset([place]).features(np.tile(effects[column][:, None], column + 1))
    places = np.repeat(np.arange(len(basis)), list(map(len, values)))
    codes, spread = np.concatenate([np.arange(len(each)) for each in values]), basis.subset(places)
    is_entry = np.isin(spread.source, list(effects))
    low, high = np.where(is_entry, [codes - 1, codes], [spread.low, spread.high])
    spread = replace(spread, kind=np.where(is_entry, INDICATOR, spread.kind), low=low, high=high)
    return spread, places, np.concatenate(values)


def with_effects(X: Floats, effects: dict[int, Floats]) -> Floats:
    X = X.copy() if effects else X
    for column, table in effects.items():
        X[:, column] = table[X[:, column].astype(np.intp)]
    return X
