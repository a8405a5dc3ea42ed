"""Boosted trees with linear leaves that learn from a teacher. They come closer to it than one tree can."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.base import Path, Rows, ladder
from socbench.learners.compiled.records import Grown
from socbench.learners.target import Target
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine
from socbench.learners.trees.sparse_model_trees import first_weights
from socbench.learners.trees.student import LEAST_GAIN, RIDGE, TreeStudent, line_plan, only_output

# A tree takes its shape from so many rows for each number that it may store, and its lines from all the rows.
_SHAPING_ROWS = 30
# Cuts are judged by lines on so many terms, and in a node of n rows on √n times so many.
_JUDGED_TERMS, _SAMPLE = 4, 8
# The more trees, the less each should do: their number to minus this power. Steps on log-odds are short already.
_SHRINKING_AMOUNTS, _SHRINKING_LOG_ODDS = 0.5, 0.25
# From one number of trees on the path to the next.
_RATIO = 1.4
# A node of a wide table tries about so many random columns, or fewer in proportion to the terms that judge a cut.
_MOST_TRIED = 200
# This keeps the step short for a row on which the teacher and the trees are both sure.
_LEAST_CURVATURE = 0.04


@dataclass(eq=False, repr=False, kw_only=True)
class DistilledBoosting(TreeStudent):
    """So many `trees` with lines on up to `terms` columns, for a regression or two classes.

    The path starts at the `fewest` trees, and is planned for `most`, which share the `numbers`. Each takes at most
    `budget` operations. At each place all the leaves are fitted again. The other parameters are those of
    `TreeStudent` and `PathModel`.
    """

    trees: int = 4
    most: int = 4
    fewest: int = 1
    budget: int = 31
    terms: int = 5

    path_parameter: ClassVar[str] = "trees"

    @property
    def is_held(self) -> bool:
        return True

    def _grow_trees(self, rows: Rows, numbers: float) -> Path:
        engine, n_rows, numbers = Engine(rows, "plain" if self.terms else None), len(rows.X), numbers / self.most
        plan = line_plan(self.terms, self.budget - 1, numbers, n_rows)
        column_share = _MOST_TRIED / (1 + min(self.terms, _JUDGED_TERMS)) / rows.X.shape[1]
        plan = plan._replace(judged_terms=_JUDGED_TERMS, sample=_SAMPLE, column_share=column_share)
        rate = self.most ** -(_SHRINKING_LOG_ODDS if self.loss == "log_loss" else _SHRINKING_AMOUNTS)
        n_shaping, steps_from = int(np.clip(_SHAPING_ROWS * numbers, n_rows / 4, n_rows)), _steps(rows.target)
        shapes: list[tuple[Grown, Ints, Floats]] = []
        scores = np.zeros(n_rows)
        for n_trees in ladder(self.trees, _RATIO, smallest=min(self.fewest, self.trees)):
            while len(shapes) < n_trees:
                step, weight = steps_from(scores)
                shaping = (len(shapes) * n_shaping + np.arange(n_shaping)) % n_rows
                grown = engine.grow(step[None], weight, plan._replace(seed=rows.random.randint(2**31)), shaping)
                part = engine.pruned(grown, plan.budget, LEAST_GAIN * grown.errors[0, 0], numbers)
                leaves = engine.binning.leaves(engine.cells.bins, part)
                [answers] = rate * engine.answers(engine.with_lines(part, leaves, step, weight, RIDGE), leaves)
                shapes.append((part, leaves, answers))
                scores = scores + answers
            trees, refitted = [], scores.copy()
            for part, leaves, answers in shapes:
                step, weight = steps_from(refitted)
                trees.append(engine.with_lines(part, leaves, answers + step, weight, RIDGE))
                refitted += engine.answers(trees[-1], leaves)[0] - answers
            yield n_trees, ensemble_of(engine, trees)


def _steps(target: Target) -> Callable[[Floats], tuple[Floats, Floats]]:
    """From the rows' scores to each one's step towards the teacher, and its weight."""
    taught, weight = only_output(target), first_weights(target)
    if target.loss != "log_loss":
        return lambda scores: (taught - scores, weight)
    doubt = taught * (1 - taught) + _LEAST_CURVATURE

    def newton(scores: Floats) -> tuple[Floats, Floats]:
        # Between the curvature here and that at the goal, which is nearly that of the way.
        share = expit(scores)
        curvature = share * (1 - share) + doubt
        return 2 * (taught - share) / curvature, weight * curvature / curvature.mean()

    return newton
