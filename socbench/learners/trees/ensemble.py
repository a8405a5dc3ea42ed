"""Fitted trees whose leaves are added up, and the numbers that stand for categories in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from socbench.learners.base import Rows
from socbench.learners.basis import Basis
from socbench.learners.gram import Floats, Ints
from socbench.learners.networks.network import Network


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays over the nodes. A leaf's children are -1. `left_codes` holds the splits on sets of categories."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    empty_left: Any
    values: Floats  # a row for each node
    depth: int
    left_codes: dict[int, Ints] = field(default_factory=dict)
    slopes: Floats | None = None  # of linear leaves, a row for each node


@dataclass(frozen=True, eq=False)
class Ensemble:
    """`base` plus each tree's leaf. The trees see each column of `effects` as that table's entry.

    With a `basis`, they see its features in place of the columns. The scores of `directions` are further
    columns. `total` is what the classes'
    scores add up to, where they are shares.
    """

    trees: Sequence[Tree]
    base: Floats | None = None
    effects: dict[int, Floats] = field(default_factory=dict)
    basis: Basis | None = None
    directions: Network | None = None
    total: float = 1.0

    def joined(self, name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in self.trees])

    @cached_property
    def roots(self) -> Ints:
        return np.cumsum([0, *(len(tree.left) for tree in self.trees[:-1])])

    @property
    def left_codes(self) -> dict[int, Ints]:
        pairs = zip(self.roots.tolist(), self.trees, strict=True)
        return {root + node: codes for root, tree in pairs for node, codes in tree.left_codes.items()}

    def scores(self, X: Floats) -> Floats:
        further = [] if self.directions is None else [self.directions.scores(X).T]
        X = np.hstack([with_effects(X, self.effects), *further])
        X = X if self.basis is None else self.basis.features(X).T
        totals = np.zeros((len(X), self.trees[0].values.shape[1])) + (0 if self.base is None else self.base)
        for tree, leaves in zip(self.trees, self._leaves(X) - self.roots[:, None], strict=True):
            totals += tree.values.take(leaves, axis=0)
            if tree.slopes is not None:
                totals[:, 0] += np.einsum("ij,ij->i", X, tree.slopes.take(leaves, axis=0))
        return totals.T

    def _leaves(self, X: Floats) -> Ints:
        left, threshold, empty_right = self.joined("left"), self.joined("threshold"), ~self.joined("empty_left")
        shift = np.repeat(self.roots, np.diff(self.roots, append=len(left)))
        children = np.where(left < 0, np.arange(len(left)), shift + np.array([left, self.joined("right")])).T.ravel()
        feature, cells = np.maximum(self.joined("feature"), 0), X.ravel()
        at, row_starts = np.repeat(self.roots, len(X)).reshape(-1, len(X)), np.arange(len(X)) * X.shape[1]
        sets, has_empty = self.left_codes, np.isnan(cells.sum())
        set_of = np.zeros(len(left), dtype=np.intp)
        set_of[list(sets)] = np.arange(1, len(sets) + 1)
        outside = np.ones((len(sets) + 1, 2 + max((codes.max() for codes in sets.values()), default=0)), dtype=bool)
        for row, codes in zip(outside[1:], sets.values(), strict=True):
            row[codes] = False
        for _ in range(max(tree.depth for tree in self.trees)):
            x = cells.take(feature.take(at) + row_starts)
            goes_right = x > threshold.take(at)
            if has_empty:
                goes_right |= np.isnan(x) & empty_right.take(at)
            if sets:
                on_set = set_of.take(at) > 0
                goes_right[on_set] = outside[
                    set_of[at[on_set]], np.minimum(x[on_set], outside.shape[1] - 1).astype(np.intp)
                ]
            at = children.take(at + at + goes_right)
        return at


def with_effects(X: Floats, effects: dict[int, Floats]) -> Floats:
    X = X.copy() if effects else X
    for column, table in effects.items():
        X[:, column] = table[X[:, column].astype(np.intp)]
    return X


def mean_effects(rows: Rows) -> dict[int, Floats]:
    """For each categorical column, an order of its categories in which a threshold makes a good set."""
    target, effects = rows.target, {}
    y = target.y - (target.y @ target.weight / target.weight.sum())[:, None]
    for column in np.flatnonzero(rows.n_codes).tolist():
        codes, n = rows.X[:, column].astype(np.intp), rows.n_codes[column]
        mass = np.bincount(codes, target.weight, n) + 2
        means = np.array([np.bincount(codes, each * target.weight, n) for each in y]) / mass
        # Of many classes, the direction in which the categories differ most.
        effects[column] = np.linalg.svd(means * np.sqrt(mass), full_matrices=False)[0][:, 0] @ means
    return effects
