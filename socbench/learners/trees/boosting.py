"""A few boosted trees, whose leaves are fitted again together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.compiled.records import Plan
from socbench.learners.target import SOFTNESS, STEP_SHARES, Target
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import MOST_OUTPUTS, Engine, Tree, leaves_of
from socbench.learners.trees.monotone import in_order

# A tree of a wide table chooses among about this many random columns.
_MOST_COLUMNS = 40
# A leaf holds at least this many rows, and is shrunk as if it held a few more that pull it to zero.
_FEWEST_ROWS, _IMAGINED_ROWS = 3, 5
# What a row of two uncertain classes weighs in Newton's method, and the longest step that it may take.
_USUAL_CURVATURE, _LONGEST_STEP = 0.1, 3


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
    can_be_monotone: ClassVar[bool] = True

    def _grow(self, rows: Rows) -> Path:
        engine, target, base = Engine(rows), rows.target, rows.target.start()
        scores = np.repeat(base[:, None], len(rows.X), axis=1)
        plan = Plan(2 * self.depth, 2**self.depth, _FEWEST_ROWS, column_share=_MOST_COLUMNS / rows.X.shape[1])
        trees: list[Tree] = []
        leaves: list[Ints] = []
        for n_trees in ladder(self.trees, 1.3):
            while len(trees) < n_trees:
                seeded = plan._replace(seed=rows.random.randint(2**31))
                tree, at, penalty = newton_tree(engine, target, scores, seeded, SOFTNESS)
                step = _lowering(self.learning_rate * tree.values.T, target, scores, at, 0 * tree.values.T, penalty)
                step = in_order(tree.grown, step.T, rows.signs).T
                scores += step.take(at, axis=1)
                trees.append(tree._replace(values=step.T))
                leaves.append(at)
            for number in list(range(n_trees)) * self.sweeps:
                direction, curvature = target.newton(scores)
                # The more trees share the work, the less each leaf should do.
                penalty, values = _penalty(target, curvature) * n_trees**0.5, trees[number].values.T
                step = _leaf_steps(direction, curvature, leaves[number], values, penalty)
                step = _lowering(step, target, scores, leaves[number], values, penalty)
                moved = (values + step).T
                if rows.signs.any():
                    moved = in_order(trees[number].grown, moved, rows.signs)
                    step = moved.T - values
                scores += step.take(leaves[number], axis=1)
                trees[number] = trees[number]._replace(values=moved)
            yield n_trees, ensemble_of(engine, trees, base)


def newton_tree(
    engine: Engine, target: Target, scores: Floats, plan: Plan, softness: float
) -> tuple[Tree, Ints, float]:
    """The tree whose leaves are Newton's steps from these scores, each row's leaf, and the penalty on a leaf."""
    target.adapt(scores, softness)
    direction, curvature = target.newton(scores)
    weight, penalty = curvature.mean(axis=0), _penalty(target, curvature)
    plan = plan._replace(penalty=penalty, min_weight=plan.min_weight * weight.mean())
    grown = engine.grow(_sketch(direction) / weight, weight, plan)
    at = leaves_of(grown)
    return (
        Tree(grown, _leaf_steps(direction, curvature, at, np.zeros((target.width, len(grown.left))), penalty).T),
        at,
        penalty,
    )


def _penalty(target: Target, curvature: Floats) -> float:
    return _IMAGINED_ROWS * (_USUAL_CURVATURE if target.loss == "log_loss" else float(curvature.mean()))


def _sketch(direction: Floats) -> Floats:
    """Of very many classes, the mixtures that vary most. They are enough to choose the splits."""
    if len(direction) <= MOST_OUTPUTS:
        return direction
    return np.asarray(np.linalg.eigh(direction @ direction.T)[1][:, : -MOST_OUTPUTS - 1 : -1].T @ direction)


def _leaf_steps(direction: Floats, curvature: Floats, at: Ints, values: Floats, penalty: float) -> Floats:
    n = values.shape[1]
    pull, weight = (np.array([np.bincount(at, row, n) for row in each]) for each in (direction, curvature))
    return np.asarray(np.clip((pull - penalty * values) / (weight + penalty), -_LONGEST_STEP, _LONGEST_STEP))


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
