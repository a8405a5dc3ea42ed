"""One tree, cut at each depth."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.compiled.records import Grown, Plan
from socbench.learners.target import Target, as_scores
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine, Tree, leaves_of
from socbench.learners.trees.monotone import in_order
from socbench.learners.weights import weighted_medians

# Each leaf of one tree holds this many more rows, shared out as all the rows are, so that no share is 0.
_IMAGINED_ROWS = 0.5
# For the absolute error, splits are judged on a target without this share of extremes at each end.
_EXTREMES = 0.02


@dataclass(eq=False, repr=False, kw_only=True)
class PrunedTree(PathModel):
    """A tree of at most this `depth`, with splits on sets of categories and at least `min_leaf` rows in a leaf.

    For the absolute error, a leaf holds its rows' median. The other parameters are those of `PathModel`.
    """

    depth: int = 5
    min_leaf: int = 5

    path_parameter: ClassVar[str] = "depth"
    counts_rows: ClassVar[bool] = True
    can_be_monotone: ClassVar[bool] = True

    def _grow(self, rows: Rows) -> Path:
        engine, target, is_class = Engine(rows), rows.target, self.loss == "log_loss"
        y = target.by_class if is_class else target.y
        y = y.clip(*np.quantile(y, [_EXTREMES, 1 - _EXTREMES])) if self.loss == "absolute_error" else y
        # A cut's direction is judged by the last output, which entropy does not keep in its place.
        by_entropy = is_class and not any(self.monotonic)
        plan = Plan(
            2 * self.depth, len(rows.X), self.min_leaf * target.one_row, by_entropy=by_entropy, doubts_sets=True
        )
        grown = engine.grow(y, target.weight, plan)
        for depth in ladder(self.depth, 1.15):
            part = engine.pruned(grown, 2 * depth, price=0)
            values = log_odds(part, target) if is_class else part.mean
            if self.loss == "absolute_error":
                values = weighted_medians(leaves_of(part), target.y[0], target.weight, len(part.left))[:, None]
            yield depth, ensemble_of(engine, [Tree(part, in_order(part, values, rows.signs))])


def log_odds(grown: Grown, target: Target, imagined_rows: float = _IMAGINED_ROWS) -> Floats:
    """The scores of a tree that has grown on the classes' shares."""
    counts = grown.mean * grown.weight[:, None] + imagined_rows * target.shares
    return as_scores(np.log(counts.T / counts.sum(axis=1))).T
