"""Boosted trees with linear leaves that learn from a teacher. They come closer to it than one tree can."""

from dataclasses import dataclass
from math import ceil
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.base import Path, Rows, ladder
from socbench.learners.compiled.records import Grown
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine
from socbench.learners.trees.sparse_model_trees import first_weights
from socbench.learners.trees.student import LEAST_GAIN, RIDGE, TreeStudent, as_amounts, line_plan

# A tree takes its shape from so many rows for each number that it may store, and its lines from all the rows.
_SHAPING_ROWS = 30
# Cuts are judged by lines on so many terms, and in a node of n rows on √n times so many.
_JUDGED_TERMS, _SAMPLE = 4, 8
# From one number of trees on the path to the next. Under this share of them, one deep tree is better.
_RATIO, _FEWEST = 1.4, 0.5
# A node of a wide table tries about so many random columns.
_MOST_COLUMNS = 12


@dataclass(eq=False, repr=False, kw_only=True)
class DistilledBoosting(TreeStudent):
    """So many `trees` with lines on up to `terms` columns, for a regression or two classes.

    The path is planned for `most` trees, which share the `numbers`. Each takes at most `budget` operations. At each
    place all the leaves are fitted again. The other parameters are those of `TreeStudent` and `PathModel`.
    """

    trees: int = 4
    most: int = 4
    budget: int = 31
    terms: int = 5

    path_parameter: ClassVar[str] = "trees"

    @property
    def is_held(self) -> bool:
        return True

    def _grow_trees(self, rows: Rows, numbers: float) -> Path:
        engine, unexplained, weight = Engine(rows, "plain"), as_amounts(rows.target), first_weights(rows.target)
        n_rows, numbers = len(weight), numbers / self.most
        plan = line_plan(self.terms, self.budget - 1, numbers, n_rows)
        plan = plan._replace(judged_terms=_JUDGED_TERMS, sample=_SAMPLE, column_share=_MOST_COLUMNS / rows.X.shape[1])
        # The more trees, the less each should do.
        rate, n_shaping = self.most**-0.5, int(np.clip(_SHAPING_ROWS * numbers, n_rows / 4, n_rows))
        shapes: list[tuple[Grown, Ints, Floats]] = []
        for n_trees in ladder(self.trees, _RATIO, smallest=min(ceil(_FEWEST * self.most), self.trees)):
            while len(shapes) < n_trees:
                shaping = (len(shapes) * n_shaping + np.arange(n_shaping)) % n_rows
                grown = engine.grow(unexplained[None], weight, plan._replace(seed=rows.random.randint(2**31)), shaping)
                part = engine.pruned(grown, plan.budget, LEAST_GAIN * grown.errors[0, 0], numbers)
                leaves = engine.binning.leaves(engine.cells.bins, part)
                [answers] = rate * engine.answers(engine.with_lines(part, leaves, unexplained, weight, RIDGE), leaves)
                shapes.append((part, leaves, answers))
                unexplained = unexplained - answers
            trees, rest = [], unexplained.copy()
            for part, leaves, answers in shapes:
                rest += answers
                trees.append(engine.with_lines(part, leaves, rest, weight, RIDGE))
                rest -= engine.answers(trees[-1], leaves)[0]
            yield n_trees, ensemble_of(engine, trees)
