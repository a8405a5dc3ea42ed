"""A few boosted trees, whose leaves are fitted again together."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.gram import Floats, Ints
from socbench.learners.target import STEP_SHARES, Target
from socbench.learners.trees.ensemble import Ensemble, Tree
from socbench.learners.trees.histogram_tree import BinnedRows

# A tree of a wide table chooses among a random few columns.
_MOST_COLUMNS, _FEWEST_ROWS, _SKETCH = 40, 3, 3


@dataclass(eq=False, repr=False, kw_only=True)
class RefittedBoosting(PathModel):
    """So many `trees` of `depth` levels, with splits on sets of categories and one vector leaf for many classes.

    Each new tree is shrunk by `learning_rate`. At each place, all the leaves are fitted again `sweeps` times.
    The other parameters are those of `PathModel`.
    """

    trees: int = 8
    depth: int = 3
    learning_rate: float = 0.5
    sweeps: int = 1
    max_rows: int = 50_000

    path_parameter: ClassVar[str] = "trees"

    def _grow(self, rows: Rows) -> Path:
        binned, target, base = BinnedRows(rows), rows.target, rows.target.start()
        scores = np.repeat(base[:, None], len(rows.X), axis=1)
        trees: list[Tree] = []
        leaves: list[Ints] = []
        for n_trees in ladder(self.trees, 1.3):
            while len(trees) < n_trees:
                target.adapt(scores)
                direction, curvature = target.newton(scores)
                penalty, least = self._penalty(curvature), _FEWEST_ROWS * float(curvature.mean())
                columns = np.sort(rows.random.permutation(rows.X.shape[1])[:_MOST_COLUMNS])
                tree, at = binned.grow(_sketch(direction), curvature.mean(axis=0), self.depth, penalty, least, columns)
                step = self.learning_rate * _leaf_steps(direction, curvature, at, tree.values.T, penalty)
                step = _lowering(step, target, scores, at, tree.values.T, penalty)
                scores += step.take(at, axis=1)
                trees.append(replace(tree, values=step.T))
                leaves.append(at)
            for number in list(range(n_trees)) * self.sweeps:
                direction, curvature = target.newton(scores)
                # The more trees share the work, the less each leaf should do.
                penalty = self._penalty(curvature) * n_trees**0.5
                step = _leaf_steps(direction, curvature, leaves[number], trees[number].values.T, penalty)
                step = _lowering(step, target, scores, leaves[number], trees[number].values.T, penalty)
                scores += step.take(leaves[number], axis=1)
                trees[number] = replace(trees[number], values=trees[number].values + step.T)
            yield n_trees, Ensemble(trees[:], base)

    def _penalty(self, curvature: Floats) -> float:
        """As if a leaf held a few more rows that pull it to zero."""
        return 5 * (0.1 if self.loss == "log_loss" else float(curvature.mean()))


def _sketch(direction: Floats) -> Floats:
    """Of many classes, the few mixtures that vary most. They are enough to choose the splits."""
    if len(direction) <= _SKETCH:
        return direction
    return np.asarray(np.linalg.eigh(direction @ direction.T)[1][:, : -_SKETCH - 1 : -1].T @ direction)


def _leaf_steps(direction: Floats, curvature: Floats, at: Ints, values: Floats, penalty: float) -> Floats:
    n = values.shape[1]
    pull, weight = (np.array([np.bincount(at, row, n) for row in each]) for each in (direction, curvature))
    return np.asarray(np.clip((pull - penalty * values) / (weight + penalty), -3, 3))


def _lowering(step: Floats, target: Target, scores: Floats, at: Ints, values: Floats, penalty: float) -> Floats:
    """Of each leaf's step, the largest share that lowers the leaf's loss."""
    if target.loss != "log_loss":
        # The step minimises a parabola that is nowhere below the loss, and so cannot overshoot.
        return step

    def losses_at(share: float) -> Floats:
        moved = np.bincount(at, target.losses(scores + share * step.take(at, axis=1)), values.shape[1])
        return np.asarray(moved + penalty * ((values + share * step) ** 2).sum(axis=0) / 2)

    before, shares = losses_at(0), np.zeros(values.shape[1])
    for share in STEP_SHARES:
        shares[(shares == 0) & (losses_at(share) <= before * (1 + 1e-12))] = share
        if shares.all():
            break
    return shares * step
