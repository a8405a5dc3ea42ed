"""The reference's boosted trees and its extra trees."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.base import Rows
from socbench.learners.compiled.records import Plan
from socbench.learners.trees.boosting import newton_tree
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine, Tree
from socbench.learners.trees.ensemble import Ensemble

# Boosting adds trees of this depth and so many leaves, with so many rows in a leaf, at this rate.
_DEPTH, _LEAVES, _LEAF_ROWS, _RATE = 10, 40, 5, 0.11
# The absolute error's corner is rounded over so many mean errors. At a sharp one, the rows that fit already stall it.
_SOFTNESS = 1.5
# A trial takes steps that are this many times as long. All the rows can then use a tenth more trees besides.
_HASTE, _MORE_TREES = 2, 1.1
# It is checked after every few trees, and ends after so many that lowered the loss by less than this share.
_MOST_TREES, _CHECKED_EVERY, _PATIENCE, _LEAST_GAIN = 220, 4, 16, 0.001
# A node tries this share of the columns, but on a wide table only so many times the root of their number.
_COLUMN_SHARE, _ROOTS = 0.65, 3.5
# A node of n rows is judged on √n times so many.
_SAMPLE = 20
# An extra tree stops at this depth, or when its leaves hold so many outputs.
_DEEPEST, _MOST_OUTPUTS = 30, 16_000


@dataclass(frozen=True, eq=False)
class Forest:
    """`base` plus the constant leaves of trees on single columns. Compiled code gives many rows their scores."""

    engine: Engine
    trees: list[Tree]
    base: Floats

    def as_ensemble(self) -> Ensemble:
        return ensemble_of(self.engine, self.trees, self.base)

    def scores(self, X: Floats) -> Floats:
        bins, scores = self.engine.binning.bins(X), np.tile(self.base, (len(X), 1))
        for tree in self.trees:
            scores += tree.values.take(self.engine.binning.leaves(bins, tree.grown), axis=0, mode="clip")
        return scores.T


def _lean(tree: Tree, factor: float) -> Tree:
    """Without its list of the rows, which would outweigh all the rest."""
    return Tree(tree.grown._replace(order=np.zeros(0, dtype=np.intp)), np.ascontiguousarray(factor * tree.values))


def _column_share(rows: Rows) -> float:
    return float(min(_COLUMN_SHARE, _ROOTS / np.sqrt(rows.X.shape[1])))


def _boosted(engine: Engine, rows: Rows, rate: float) -> Iterator[Tree]:
    target = rows.target.subset(slice(None))
    scores = np.repeat(target.start()[:, None], len(rows.X), axis=1)
    plan = Plan(2 * _DEPTH, _LEAVES, _LEAF_ROWS, column_share=_column_share(rows), sample=_SAMPLE, doubts_sets=True)
    while True:
        tree, leaves, _ = newton_tree(engine, target, scores, plan._replace(seed=rows.random.randint(2**31)), _SOFTNESS)
        tree = _lean(tree, rate)
        scores += engine.answers(tree, leaves)
        yield tree


def boosted_trial(rows: Rows, checked: Rows) -> tuple[Floats, int]:
    """The scores of the `checked` rows where their loss is lowest, and the number of trees for all the rows."""
    engine, target = Engine(rows), checked.target.subset(slice(None))
    bins, scores = engine.binning.bins(checked.X), np.tile(rows.target.start(), (len(checked.X), 1))
    best, n_best = scores.T.copy(), 0
    for n_trees, tree in enumerate(islice(_boosted(engine, rows, _HASTE * _RATE), _MOST_TREES), 1):
        scores += tree.values.take(engine.binning.leaves(bins, tree.grown), axis=0)
        if n_trees % _CHECKED_EVERY:
            continue
        # So sharp a corner that this is the absolute error itself.
        target.adapt(best, softness=0.05)
        if target.losses(scores.T).sum() < (1 - _LEAST_GAIN) * target.losses(best).sum():
            best, n_best = scores.T.copy(), n_trees
        elif n_trees - n_best >= _PATIENCE:
            break
    return best, int(_HASTE * _MORE_TREES * n_best) + 1


def boosted_forest(rows: Rows, n_trees: int) -> Forest:
    """The rows are in random order."""
    engine = Engine(rows)
    return Forest(engine.without_rows(), list(islice(_boosted(engine, rows, _RATE), n_trees)), rows.target.start())


def extra_forest(rows: Rows, n_trees: int) -> Forest:
    """Its scores are the mean target, or each class's share. The rows are in random order."""
    engine, target = Engine(rows), rows.target
    y = np.asfortranarray(target.by_class if target.loss == "log_loss" else target.y)
    n_leaves = _MOST_OUTPUTS // max(len(y), 4)
    plan = Plan(2 * _DEEPEST, n_leaves, target.one_row, column_share=_column_share(rows), random_cuts=True)
    plans = [plan._replace(sample=_SAMPLE, seed=seed) for seed in rows.random.randint(2**31, size=n_trees)]
    grown = (engine.grow(y, target.weight, each) for each in plans)
    trees = [_lean(Tree(each, each.mean), 1 / n_trees) for each in grown]
    return Forest(engine.without_rows(), trees, np.zeros(len(y)))
