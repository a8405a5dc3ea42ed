"""One deep tree that learns from a teacher, on many more rows than the table has."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.base import Path, Rows, ladder
from socbench.learners.compiled.records import Grown, Plan
from socbench.learners.target import Target
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine, Tree, leaves_of
from socbench.learners.trees.pruned_tree import log_odds
from socbench.learners.trees.sparse_model_trees import first_weights
from socbench.learners.trees.student import (
    LEAST_ERROR,
    LEAST_GAIN,
    RIDGE,
    ROWS_FOR_A_NUMBER,
    TreeStudent,
    as_amounts,
    line_plan,
    sharpened,
)

# Cuts are judged by lines on at most this many terms. Each further one gained a little, and takes longer.
_JUDGED_TERMS = 6
# A node of n rows is judged on √n times so many: by lines, and by shares, which is quicker.
_SAMPLE_FOR_LINES, _SAMPLE_FOR_SHARES = 12, 24
# A leaf's shares are mixed with this much of a row of all the classes, so that none is 0.
_IMAGINED_ROWS = 0.1
# From one budget on the path to the next.
_RATIO = 1.1
# From this budget on, leaves are so small that a line can be steep, and far off for a row that is unlike its own.
_HELD_FROM = 33


@dataclass(eq=False, repr=False, kw_only=True)
class DistilledTree(TreeStudent):
    """The part of one deep tree that is closest to the teacher within a `budget` of operations for splits and leaf.

    The tree is grown for the budget `most`. With `terms`, a leaf is a line on up to so many columns, for a regression
    or two classes. Without, it holds the classes' shares, and a split may be on a sum of `sum_terms` columns, which
    near the root is the rarer the higher its `sum_price`. If only the likeliest class matters (`decides`), no split is
    spent on anything else. The other parameters are those of `TreeStudent` and `PathModel`.
    """

    budget: int = 21
    most: int = 45
    terms: int = 0
    sum_terms: int = 0
    sum_price: float = 1.0
    decides: bool = True

    path_parameter: ClassVar[str] = "budget"

    @property
    def is_held(self) -> bool:
        return self.terms > 0 and self.budget >= _HELD_FROM

    def _grow_trees(self, rows: Rows, numbers: float) -> Path:
        target, weight = rows.target, first_weights(rows.target)
        engine = Engine(rows, "plain" if self.terms or self.sum_terms else None)
        if has_lines := bool(self.terms) or self.loss != "log_loss":
            y, plan = as_amounts(target), line_plan(self.terms, self.most, numbers, len(weight))
            grown = engine.grow(y[None], weight, plan._replace(judged_terms=_JUDGED_TERMS, sample=_SAMPLE_FOR_LINES))
        else:
            grown = self._grown_on_shares(engine, target, weight, numbers)
        odd = [2 * half + 1 for half in ladder(self.most // 2, _RATIO)]
        for budget in [*(each for each in odd if each < self.budget), self.budget]:
            # Reading the leaf takes one operation. Of many classes, a leaf stores only the likeliest.
            part = engine.pruned(grown, budget - 1, LEAST_GAIN * grown.errors[0, 0], numbers)
            if has_lines:
                tree = engine.with_lines(part, leaves_of(part), y, weight, RIDGE)
            else:
                tree = Tree(part, log_odds(part, target, _IMAGINED_ROWS))
            yield budget, ensemble_of(engine, [tree])

    def _grown_on_shares(self, engine: Engine, target: Target, weight: Floats, numbers: float) -> Grown:
        shares = target.by_class
        n_leaves = int(min(numbers / (2 + 1.5 * self.sum_terms), len(weight)))
        plan = Plan(self.most, n_leaves, ROWS_FOR_A_NUMBER, by_entropy=True, sample=_SAMPLE_FOR_SHARES)
        plan = plan._replace(sum_terms=self.sum_terms, sum_price=self.sum_price)
        if not self.decides:
            return engine.grow(shares, weight, plan)
        grown = engine.grow(sharpened(shares), weight, plan._replace(least_error=LEAST_ERROR))
        running = np.zeros((len(shares), len(weight) + 1))
        np.cumsum((shares * weight).take(grown.order, axis=1), axis=1, out=running[:, 1:])
        sums = (running[:, grown.end] - running[:, grown.start]).T.clip(0)
        # The rows that the likeliest class is expected to get wrong.
        mistakes = grown.weight - sums.max(axis=1)
        return grown._replace(mean=sums / sums.sum(axis=1, keepdims=True), errors=mistakes[:, None])
