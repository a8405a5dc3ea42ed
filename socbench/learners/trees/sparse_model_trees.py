"""Model trees whose leaves use only a few columns: one tree at each depth, or a few boosted ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.basis import INDICATOR, Basis, make_basis
from socbench.learners.gram import Floats
from socbench.learners.linear.sparse_linear import refit
from socbench.learners.target import Target, lowering_share
from socbench.learners.trees.ensemble import Ensemble, Tree, with_effects
from socbench.learners.trees.growth import Grower
from socbench.learners.trees.pruning import ModelTree, cut, flatten

_MOST_FEATURES, _SMOOTHING, _LEARNING_RATE = 200, 8.0, 0.8
# From the scores so far, and the part of them that the new tree need not give again.
_Growers = Callable[[Floats, Floats], Grower]
_Steps = Iterator[tuple[int, list[ModelTree]]]


@dataclass(eq=False, repr=False, kw_only=True)
class SparseModelTrees(PathModel):
    """A tree of at most this `depth`, with linear leaves on `terms` columns, for a regression or two classes.

    A categorical column splits on sets, and is a table in a leaf. A leaf has at least `min_leaf` rows.
    The other parameters are those of `PathModel`.
    """

    depth: int = 4
    terms: int = 4
    max_rows: int = 50_000
    min_leaf: int = 8

    path_parameter: ClassVar[str] = "depth"

    def _grow(self, rows: Rows) -> Path:
        target = rows.target
        if target.width > 1:
            raise ValueError("Only binary classification is supported.")
        pilot, effects = _pilot(rows)
        as_numbers = replace(rows, X=with_effects(rows.X, effects), n_codes=0 * rows.n_codes)
        basis, x = make_basis(as_numbers, "tamed", _MOST_FEATURES)
        X = x.T if len(x) else np.zeros((len(rows.X), 1))

        def grower(scores: Floats, offset: Floats) -> Grower:
            target.adapt(scores, softness=0.7)
            [direction], [curvature] = target.newton(scores)
            working = (scores - offset)[0] + np.clip(direction / curvature, -8, 8)
            weight = curvature / curvature.mean()
            return Grower(
                X, working, weight, min_leaf_weight=self.min_leaf, alpha=5, max_bins=16, max_regressors=self.terms
            )

        for place, trees in self._steps(grower, X, target, pilot):
            yield place, _ensemble(trees, basis, effects)

    def _steps(self, grower: _Growers, X: Floats, target: Target, pilot: Floats) -> _Steps:
        root, best, lowest = grower(pilot, 0 * pilot).grow(self.depth), [], np.inf
        for depth in range(1, self.depth + 1):
            tree = flatten(cut(root, depth, True), _SMOOTHING, False)
            tree, scores = _lowering(tree, X, target, 0 * pilot, target.start(), 1.0)
            if (loss := target.losses(scores).sum()) < lowest:
                best, lowest = [tree], loss
            yield depth, best


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedModelTrees(SparseModelTrees):
    """So many boosted `trees` of that kind, each with its own columns."""

    trees: int = 4

    path_parameter: ClassVar[str] = "trees"

    def _steps(self, grower: _Growers, X: Floats, target: Target, pilot: Floats) -> _Steps:
        trees: list[ModelTree] = []
        scores, start = 0 * pilot, target.start()
        for n_trees in ladder(self.trees, 1.3):
            while len(trees) < n_trees:
                root = grower(scores if trees else pilot, scores).grow(self.depth)
                tree = flatten(cut(root, self.depth, False), _SMOOTHING, False)
                constant, rate = (0 * start, _LEARNING_RATE) if trees else (start, 1.0)
                tree, scores = _lowering(tree, X, target, scores, constant, rate)
                trees.append(tree)
            yield n_trees, trees


def _lowering(
    tree: ModelTree, X: Floats, target: Target, scores: Floats, constant: Floats, rate: float
) -> tuple[ModelTree, Floats]:
    """The tree, shrunk towards the constant by `rate` and then until it beats it, and the scores with it added."""
    scores, move = scores + constant, rate * (tree.predict(X) - constant)
    share = lowering_share(lambda share: float(target.losses(scores + share * move).sum()))
    intercept = constant + share * rate * (tree.intercept - constant)
    return replace(tree, intercept=intercept, coef=share * rate * tree.coef), scores + share * move


def _pilot(rows: Rows) -> tuple[Floats, dict[int, Floats]]:
    """A linear model's scores, and its table for each categorical column.

    A category's entry there is its effect with the other columns held still, which its mean is not.
    """
    basis, x = make_basis(rows, "tamed", _MOST_FEATURES)
    x = np.vstack([np.ones(x.shape[1]), x])
    weights = refit(x, np.append(rows.target.start(), np.zeros(len(basis))), rows.target)
    effects = {column: np.zeros(rows.n_codes[column]) for column in np.flatnonzero(rows.n_codes).tolist()}
    for place in np.flatnonzero(basis.kind == INDICATOR):
        effects[basis.source[place]][int(basis.high[place])] = weights[1 + place]
    # Centred, so that none is taken for a skewed positive column.
    return weights[None] @ x, {column: table - table.mean() for column, table in effects.items()}


def _ensemble(trees: list[ModelTree], basis: Basis, effects: dict[int, Floats]) -> Ensemble:
    own = [
        Tree(
            tree.children_left,
            tree.children_right,
            tree.feature,
            tree.threshold,
            np.zeros(len(tree.feature), dtype=bool),
            tree.intercept[:, None],
            int(tree.depth.max()),
            slopes=tree.coef[:, : len(basis)],
        )
        for tree in trees
    ]
    return Ensemble(own, effects=effects, basis=basis)
