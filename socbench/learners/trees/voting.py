"""Deep trees that vote."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.compiled.records import Plan
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine, Tree, leaves_of
from socbench.learners.trees.student import LEAST_ERROR, LEAST_GAIN, sharpened

# This much of a forest's probability is the classes' overall shares, so that none is 0.
_DOUBT = 0.01
# Making up for the earlier trees inflates a class whose share is below this, and so is done less.
_RARE = 0.1
# A node tries this share of the columns, but on a wide table only so many times the root of their number.
_COLUMN_SHARE, _ROOTS = 0.5, 3
# A taught leaf votes for at most so many classes, and for none with less than this share of the winner's vote.
_ENTRIES, _LEAST_VOTE = 2, 0.03
# A taught node of n rows is judged on √n times so many, and a leaf holds at least so many.
_SAMPLE, _LESSON_ROWS = 5, 5
# Untaught, a sum has only random cuts to beat, and a tree is short for want of rows. So a sum's price is low.
_SUM_PRICE = 0.4
# Sums are slow to find, so such a tree's nodes are sampled too. Real rows are noisier than a lesson's, and need more.
_SAMPLE_FOR_SUMS = 10


@dataclass(eq=False, repr=False, kw_only=True)
class VotingTrees(PathModel):
    """So many randomised `trees`, each of which splits its vote among the classes. The mean is the probability.

    A path costs at most as much as `depth` splits on single columns. The first tree's leaves hold their shares of
    the rows. Each later one gives more weight to the rows that those before it got wrong, and its leaves make up for
    what they fell short by.

    The trees may split on sums of `sum_terms` columns. If they are taught, `most` of them share the `numbers`. The
    other parameters are those of `PathModel`.
    """

    loss: str = "log_loss"
    trees: int = 8
    depth: int = 12
    sum_terms: int = 0
    most: int = 8
    max_rows: int = 20_000

    path_parameter: ClassVar[str] = "trees"
    gives_shares: ClassVar[bool] = True

    def _grow(self, rows: Rows) -> Path:
        if self.loss != "log_loss":
            raise ValueError(f"VotingTrees is a classifier: its loss is 'log_loss', not {self.loss!r}.")
        engine, target, n_rows = Engine(rows, "plain" if self.sum_terms else None), rows.target, len(rows.X)
        # The class weights shape the trees, and the leaves' shares go without them.
        weights = target.shares / self.shares_ if self.taught else np.ones(len(self.shares_))
        truth = target.by_class / weights[:, None]
        truth /= truth.sum(axis=0)
        aim = sharpened(target.by_class) if self.taught else truth
        numbers, entries = self.numbers / self.most - len(truth), min(_ENTRIES, target.width)
        plan = self._plan(rows, numbers / (entries + max(self.sum_terms / 2, 1)))
        trees: list[Tree] = []
        # For each class and row, how far the sum of the trees so far is below the truth.
        shortfall, base, weight = np.zeros_like(truth), np.zeros(len(truth)), target.weight
        made_up = min(self.shares_.min() / _RARE, 1.0) ** 2
        for n_trees in ladder(self.trees, 1.3):
            while len(trees) < n_trees:
                grown = engine.grow(aim, weight, plan._replace(seed=rows.random.randint(2**31)))
                if self.taught:
                    grown = engine.pruned(grown, plan.budget, LEAST_GAIN * grown.errors[0, 0], numbers, entries)
                leaves, wanted = leaves_of(grown), (truth + made_up * shortfall) * rows.real_weight
                sums = np.array([np.bincount(leaves, each, len(grown.left)) for each in wanted]).clip(0)
                shares = sums / np.maximum(sums.sum(axis=0), 1e-300)
                shortfall += truth - shares.take(leaves, axis=1)
                if self.taught and target.width > 1:
                    dropped = np.where(_is_voted_for(shares * weights[:, None]), 0, shares)
                    shares, base = (
                        shares - dropped,
                        base + (1 - _DOUBT) * dropped @ np.bincount(leaves, minlength=len(grown.left)) / n_rows,
                    )
                trees.append(Tree(grown, (1 - _DOUBT) * shares[-target.width :].T))
                base += _DOUBT * self.shares_
                # Breiman's arcing, but milder, since the leaves correct mistakes too.
                missed = np.abs(shortfall).sum(axis=0)
                weight = target.weight * (1 + missed * (3 / len(trees) if self.taught else 0.5))
                weight = weight * rows.random.exponential(size=n_rows) / weight.mean() if self.taught else weight
            # What every leaf would hold is added once, so that most of its shares stay 0 and cost nothing.
            yield n_trees, ensemble_of(engine, trees, base[-target.width :].copy(), n_trees)

    def _plan(self, rows: Rows, n_leaves: float) -> Plan:
        share = min(_COLUMN_SHARE, _ROOTS / np.sqrt(rows.X.shape[1]))
        leaves = int(min(n_leaves, len(rows.X)))
        plan = Plan(2 * self.depth, leaves, by_entropy=True, column_share=share, sum_terms=self.sum_terms)
        if self.taught:
            return plan._replace(min_weight=_LESSON_ROWS, sample=_SAMPLE, least_error=LEAST_ERROR)
        sample = _SAMPLE_FOR_SUMS if self.sum_terms else np.inf
        return plan._replace(min_weight=rows.target.one_row, sample=sample, random_cuts=True, sum_price=_SUM_PRICE)


def _is_voted_for(votes: Floats) -> Floats:
    ranks = (-votes).argsort(axis=0, kind="stable").argsort(axis=0)
    return np.asarray((ranks < _ENTRIES) & (votes >= _LEAST_VOTE * votes.max(axis=0)))
