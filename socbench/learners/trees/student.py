"""What the trees that learn from a teacher share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.base import Path, PathModel, Rows
from socbench.learners.compiled.records import Plan
from socbench.learners.target import Target
from socbench.learners.trees.directions import Projected, with_directions

# A stored number must remove this share of the root's error, so that a simple function gets a small tree.
LEAST_GAIN = 1e-9
# A node with less squared error than this in its sharpened shares holds hardly a row of another class.
LEAST_ERROR = 0.3
# Shares are raised to this power, which turns the splits to where the likeliest class changes.
_SHARPNESS = 3
# Beyond these log-odds the class is settled, and a line should spend nothing on them.
_SETTLED = 3
# A rare class starts out there, so the bound is also at least this far beyond the constant's log-odds.
_BEYOND_CONSTANT = 2
# A leaf holds at least this many of the lesson's rows for each number in it.
ROWS_FOR_A_NUMBER = 3
# On a leaf's slopes, as a multiple of its residual variance. A teacher's answers hold little noise.
RIDGE = 1.0


@dataclass(eq=False, repr=False, kw_only=True)
class TreeStudent(PathModel):
    """With `directions`, the trees see so many long sums and a few of the columns. The sums' count comes on top."""

    directions: int = 0
    taught: bool = True
    numbers: float = 20_000

    @abstractmethod
    def _grow_trees(self, rows: Rows, numbers: float) -> Path:
        """As `_grow`, with at most so many stored numbers."""

    def _grow(self, rows: Rows) -> Path:
        if not self.directions:
            yield from self._grow_trees(rows, self.numbers)
            return
        rows, columns, directions = with_directions(rows, self.directions)
        stored = directions.weights[0].size + len(directions.weights[0])
        for place, trees in self._grow_trees(rows, max(self.numbers - stored, 1)):
            yield place, Projected(trees, columns, directions)


def sharpened(shares: Floats) -> Floats:
    raised = shares * shares ** (_SHARPNESS - 1)
    return np.asarray(raised / raised.sum(axis=0))


def only_output(target: Target) -> Floats:
    """The teacher's amounts, or its probability of the second class."""
    if target.width > 1:
        raise ValueError("Only binary classification is supported by leaves with terms.")
    return np.asarray(target.y[0])


def as_amounts(target: Target) -> Floats:
    """What lines are fitted to: the teacher's amounts, or its log-odds."""
    taught = only_output(target)
    if target.loss != "log_loss":
        return taught
    [start], share = target.start(), taught.clip(1e-9, 1 - 1e-9)
    bounds = min(-_SETTLED, start - _BEYOND_CONSTANT), max(_SETTLED, start + _BEYOND_CONSTANT)
    return np.asarray(np.log(share / (1 - share)).clip(*bounds))


def line_plan(terms: int, budget: int, numbers: float, n_rows: int) -> Plan:
    """With more leaves than there are numbers for, so that pruning has a choice."""
    n_leaves = int(min(numbers / (2 + terms / 2), n_rows))
    return Plan(budget, n_leaves, ROWS_FOR_A_NUMBER * (terms + 1), terms=terms, ridge=RIDGE)
