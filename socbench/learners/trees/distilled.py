"""A deep model tree that learns from a dearer teacher, on many more rows than the table has."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from socbench.learners.base import Path, PathModel, Rows
from socbench.learners.basis import make_basis
from socbench.learners.gram import Floats
from socbench.learners.mixtures import mixtures, neighbours
from socbench.learners.networks.pruned_network import PrunedNetwork
from socbench.learners.target import Target
from socbench.learners.trees.boosting import RefittedBoosting
from socbench.learners.trees.sparse_model_trees import SparseModelTrees

# Each student's terms in a leaf.
_STUDENTS = (3, 6)
_ROWS_IN_A_LEAF, _JUDGING_ROWS = 20, 1000
# Beyond these log-odds the class is settled, and a student should spend nothing on them.
_SETTLED = 3
# A rare class starts out there, so the bound is also at least this far beyond the constant's log-odds.
_BEYOND_CONSTANT = 2


@dataclass(eq=False, repr=False, kw_only=True)
class DistilledTree(PathModel):
    """A model tree whose splits and leaf take at most `budget` operations, for a regression or two classes.

    The teacher, a network and boosted trees, trains on the same rows and then labels `n_rows` mixtures of
    neighbouring ones. Of the trees within the budget, the one closest to it on further mixtures is taken.
    The other parameters are those of `PathModel`.
    """

    budget: int = 21
    n_rows: int = 10_000
    max_rows: int = 20_000

    path_parameter: ClassVar[str] = "budget"

    def _grow(self, rows: Rows) -> Path:
        if rows.target.width > 1:
            raise ValueError("Only binary classification is supported.")
        near = neighbours(make_basis(rows, "tamed")[1], rows.random)
        starts = rows.random.randint(len(near), size=_JUDGING_ROWS + self.n_rows)
        X = np.vstack([mixtures(rows.X, near, starts, rows.n_codes, rows.random), rows.X])
        (judging, X), (judged, taught) = (
            np.split(X, [_JUDGING_ROWS]),
            np.split(self._teach(rows, X), [_JUDGING_ROWS], axis=1),
        )
        lesson = replace(rows, X=X, target=Target("squared_error", taught, np.ones(len(X))))
        deepest = max(int(np.log2(len(X) / _ROWS_IN_A_LEAF)) - 1, 1)
        students = []
        for n_terms in _STUDENTS[: np.searchsorted(_STUDENTS, X.shape[1]) + 1]:
            leaf = 2 * min(n_terms, X.shape[1]) + 1
            depth = min(deepest, max((self.budget - leaf) // 2, 1))
            for levels, tree in SparseModelTrees(depth=depth, terms=n_terms, min_leaf=_ROWS_IN_A_LEAF)._grow(lesson):
                students.append((float(np.abs(tree.scores(judging) - judged).mean()), 2 * levels + leaf, tree))
        cheapest = min(cost for _, cost, _ in students)
        for budget in [*range(9, self.budget, 2), self.budget]:
            affordable = [student for student in students if student[1] <= max(budget, cheapest)]
            yield budget, min(affordable, key=lambda student: student[:2])[2]

    def _teach(self, rows: Rows, X: Floats) -> Floats:
        is_small = len(rows.X) < 1000
        network = PrunedNetwork(weights=10**6, layers=(32,), steps=400 if is_small else 1000)
        trees = RefittedBoosting(trees=20 if is_small else 40, depth=4, learning_rate=0.3, sweeps=0)
        first, second = (list(teacher._grow(rows))[-1][1].scores(X) for teacher in (network, trees))
        scores = 0.7 * first + 0.3 * second
        if self.loss != "log_loss":
            return scores
        [start] = rows.target.start()
        return scores.clip(min(-_SETTLED, start - _BEYOND_CONSTANT), max(_SETTLED, start + _BEYOND_CONSTANT))
