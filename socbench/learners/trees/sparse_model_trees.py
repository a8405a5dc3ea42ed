"""One model tree at each depth, whose leaves each choose a few columns."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.base import Path, PathModel, Rows
from socbench.learners.compiled.records import Plan
from socbench.learners.target import Target, lowering_share
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine, Tree, leaves_of

# A stored number must remove this many rows' worth of the noise, or it is taken for chance.
_SIGNIFICANCE = 4.0
RIDGE = 5.0
# Cuts are judged by lines on this many terms. One was clearly worse, and more gained nothing.
JUDGED_TERMS = 2
_REFITS, _LONGEST_STEP = 4, 8


@dataclass(eq=False, repr=False, kw_only=True)
class SparseModelTrees(PathModel):
    """A tree of at most this `depth`, with linear leaves on `terms` columns, for a regression or two classes.

    A categorical column splits on sets, and is a table in a leaf. A leaf has at least `min_leaf` rows.
    The other parameters are those of `PathModel`.
    """

    depth: int = 4
    terms: int = 4
    min_leaf: int = 10

    path_parameter: ClassVar[str] = "depth"

    def _grow(self, rows: Rows) -> Path:
        target = rows.target
        if target.width > 1:
            raise ValueError("Only binary classification is supported.")
        engine = Engine(rows, "tamed")
        # Leaves with one term each need different ones, which their parent must both know.
        terms = max(self.terms, JUDGED_TERMS)
        plan = Plan(2 * self.depth, len(rows.X), self.min_leaf, terms=terms, judged_terms=JUDGED_TERMS, ridge=RIDGE)
        grown = engine.grow(target.y, first_weights(target), plan)
        for depth in range(1, self.depth + 1):
            # The deeper nodes are out of reach, and every other one may take all its terms.
            within = grown._replace(cost=np.where(grown.cost > 2 * depth, 2 * self.terms + 2, 0))
            part = engine.pruned(within, 2 * self.terms, price=0)
            noise = part.errors[part.left < 0, -1].sum() / len(rows.X)
            part = engine.pruned(within, 2 * self.terms, price=_SIGNIFICANCE * noise)
            yield depth, ensemble_of(engine, [fitted_lines(engine, Tree(part, part.mean), target)])


def first_weights(target: Target) -> Floats:
    """Before any score is known. They average 1, so that a row counts as one."""
    weight = target.given_weight * np.exp(target.log_scale * target.y[0])
    return np.asarray(weight / weight.mean())


def working_response(target: Target, scores: Floats) -> tuple[Floats, Floats]:
    """Newton's step from each row's score, and its weight: what a tree has to fit by least squares."""
    target.adapt(scores, softness=0.5)
    [direction], [curvature] = target.newton(scores)
    return np.clip(direction / curvature, -_LONGEST_STEP, _LONGEST_STEP), curvature


def fitted_lines(engine: Engine, tree: Tree, target: Target, refits: int = _REFITS) -> Tree:
    """The leaves' lines under the target's own loss, by reweighted least squares."""
    grown, leaves = tree.grown, leaves_of(tree.grown)
    lines = np.zeros((len(grown.left), grown.terms.shape[1] + 1))
    lines[:, 0] = target.start()
    scores = np.full((1, len(leaves)), lines[0, 0])
    for refit in range(refits):
        step, weight = working_response(target, scores)
        if not refit and target.loss != "log_loss":
            step, weight = target.y[0] - scores[0], first_weights(target)
        new = engine.with_lines(grown, leaves, scores[0] + step, weight / weight.mean(), RIDGE)
        move = engine.answers(new, leaves) - scores
        share = lowering_share(lambda share: float(target.losses(scores + share * move).sum()))  # noqa: B023
        scores += share * move
        lines += share * (new.lines - lines)
    return Tree(grown, lines[:, :1], lines[:, 1:])
