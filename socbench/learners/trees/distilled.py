"""Deep trees that learn from a teacher, on many more rows than the table has."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.compiled.records import Grown, Plan
from socbench.learners.target import Target
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine, Tree, leaves_of
from socbench.learners.trees.pruned_tree import log_odds
from socbench.learners.trees.sparse_model_trees import first_weights

# A stored number must remove this share of the root's error, so that a simple function gets a small tree.
LEAST_GAIN = 1e-7
# Shares are raised to this power, which turns the splits to where the likeliest class changes.
_SHARPNESS = 3
# Beyond these log-odds the class is settled, and a line should spend nothing on them.
_SETTLED = 3
# A rare class starts out there, so the bound is also at least this far beyond the constant's log-odds.
_BEYOND_CONSTANT = 2
# Cuts are judged by lines on at most this many terms. Each further one gained a little, and takes longer.
_JUDGED_TERMS = 6
# A leaf holds at least this many of the lesson's rows for each number in it.
_ROWS_FOR_A_NUMBER = 3
# A node of n rows is judged on √n times so many.
_SAMPLE = 12
_RIDGE = 1.0
# A leaf's shares are mixed with this much of a row of all the classes, so that none is 0.
_IMAGINED_ROWS = 0.1


def sharpened(shares: Floats) -> Floats:
    raised = shares * shares ** (_SHARPNESS - 1)
    return np.asarray(raised / raised.sum(axis=0))


def _as_amounts(target: Target) -> Floats:
    """What lines are fitted to: the teacher's amounts, or its log-odds."""
    if target.loss != "log_loss":
        return np.asarray(target.y[0])
    [start], share = target.start(), target.y[0].clip(1e-9, 1 - 1e-9)
    bounds = min(-_SETTLED, start - _BEYOND_CONSTANT), max(_SETTLED, start + _BEYOND_CONSTANT)
    return np.asarray(np.log(share / (1 - share)).clip(*bounds))


def _line_plan(terms: int, budget: int, numbers: float, n_rows: int) -> Plan:
    """With more leaves than there are numbers for, so that pruning has a choice."""
    n_leaves = int(min(numbers / (2 + terms / 2), n_rows))
    least = _ROWS_FOR_A_NUMBER * (terms + 1)
    return Plan(
        budget, n_leaves, least, terms=terms, judged_terms=min(terms, _JUDGED_TERMS), ridge=_RIDGE, sample=_SAMPLE
    )


@dataclass(eq=False, repr=False, kw_only=True)
class DistilledTree(PathModel):
    """The part of one deep tree that is closest to the teacher within a `budget` of operations for splits and leaf.

    The tree is grown for the budget `most`. With `terms`, a leaf is a line on up to so many columns, for a regression
    or two classes. Without, it holds the classes' shares, and a split may be on a sum of `sum_terms` columns; if only
    the likeliest class matters (`decides`), no split is spent on the rest. The other parameters are those of `PathModel`.
    """

    budget: int = 21
    most: int = 45
    terms: int = 0
    sum_terms: int = 0
    sum_price: float = 0.5
    decides: bool = True
    taught: bool = True
    numbers: float = 20_000

    path_parameter: ClassVar[str] = "budget"

    @property
    def counts_rows(self) -> bool:  # type: ignore[override]
        return not self.terms

    def _grow(self, rows: Rows) -> Path:
        target, weight = rows.target, first_weights(rows.target)
        if self.terms and target.width > 1:
            raise ValueError("Only binary classification is supported by leaves with terms.")
        engine = Engine(rows, "plain" if self.terms or self.sum_terms else None)
        has_lines = bool(self.terms) or self.loss != "log_loss"
        if has_lines:
            y = _as_amounts(target)
            grown = engine.grow(y[None], weight, _line_plan(self.terms, self.most, self.numbers, len(y)))
        else:
            grown = self._grown_on_shares(engine, target, weight)
        odd = [2 * half + 1 for half in ladder(self.most // 2, 1.1)]
        for budget in [*(each for each in odd if each < self.budget), self.budget]:
            # Reading the leaf takes one operation. Of many classes, a leaf stores only the likeliest.
            part = engine.pruned(grown, budget - 1, LEAST_GAIN * grown.errors[0, 0], self.numbers)
            if has_lines:
                tree = engine.with_lines(part, leaves_of(part), y, weight, _RIDGE)
            else:
                tree = Tree(part, log_odds(part, target, _IMAGINED_ROWS))
            yield budget, ensemble_of(engine, [tree])

    def _grown_on_shares(self, engine: Engine, target: Target, weight: Floats) -> Grown:
        shares = target.by_class
        n_leaves = int(min(self.numbers / (2 + 1.5 * self.sum_terms), len(weight)))
        plan = Plan(self.most, n_leaves, _ROWS_FOR_A_NUMBER, by_entropy=True, sample=_SAMPLE)
        plan = plan._replace(sum_terms=self.sum_terms, sum_price=self.sum_price)
        if not self.decides:
            return engine.grow(shares, weight, plan)
        grown = engine.grow(sharpened(shares), weight, plan)
        running = np.zeros((len(shares), len(weight) + 1))
        np.cumsum((shares * weight).take(grown.order, axis=1), axis=1, out=running[:, 1:])
        sums = (running[:, grown.end] - running[:, grown.start]).T.clip(0)
        # The rows that the likeliest class is expected to get wrong.
        mistakes = grown.weight - sums.max(axis=1)
        return grown._replace(mean=sums / sums.sum(axis=1, keepdims=True), errors=mistakes[:, None])


@dataclass(eq=False, repr=False, kw_only=True)
class DistilledTrees(PathModel):
    """So many boosted `trees` with lines on up to `terms` columns, for a regression or two classes.

    Each takes at most `budget` operations and a `most_trees`-th of the `numbers`, and is shrunk by `learning_rate`.
    At each place all the leaves are fitted again. The other parameters are those of `PathModel`.
    """

    trees: int = 4
    most_trees: int = 4
    budget: int = 31
    terms: int = 4
    learning_rate: float = 0.5
    taught: bool = True
    numbers: float = 20_000

    path_parameter: ClassVar[str] = "trees"

    def _grow(self, rows: Rows) -> Path:
        if rows.target.width > 1:
            raise ValueError("Only binary classification is supported.")
        engine, left, weight = Engine(rows, "plain"), _as_amounts(rows.target).copy(), first_weights(rows.target)
        numbers = self.numbers / self.most_trees
        plan = _line_plan(self.terms, self.budget - 1, numbers, len(left))
        plan = plan._replace(judged_terms=min(plan.judged_terms, 4), sample=8)
        shapes: list[tuple[Grown, Ints]] = []
        answers: list[Floats] = []
        for n_trees in ladder(self.trees, 1.4):
            while len(shapes) < n_trees:
                grown = engine.grow(left[None], weight, plan._replace(seed=rows.random.randint(2**31)))
                part = engine.pruned(grown, plan.budget, LEAST_GAIN * grown.errors[0, 0], numbers)
                shapes.append((part, leaves := leaves_of(part)))
                answers.append(
                    self.learning_rate
                    * engine.answers(engine.with_lines(part, leaves, left, weight, _RIDGE), leaves)[0]
                )
                left -= answers[-1]
            trees, unexplained = [], left.copy()
            for (part, leaves), own in zip(shapes, answers, strict=True):
                unexplained += own
                trees.append(engine.with_lines(part, leaves, unexplained, weight, _RIDGE))
                unexplained -= engine.answers(trees[-1], leaves)[0]
            yield n_trees, ensemble_of(engine, trees)
