"""Turn a grown model tree into the one that predicts: cut, prune and smooth it as M5 does."""

from dataclasses import dataclass
from math import inf

import numpy as np

from socbench.calculation.arrays import Bools, Floats, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.nodes import Nodes
from socbench.calculation.trees import Trees
from socbench.learners.compiled.loading import loops
from socbench.learners.compiled.records import SPLIT

# The search for a leaf's price starts at this share of the root's error.
_LOWEST_PRICE = 1e-9


@dataclass(frozen=True, eq=False)
class Unpruned:
    """What is known of each node. Its line and its range are in the data's own units."""

    nodes: Nodes
    lines: Floats  # the intercept, then a slope for each column
    target_range: Floats
    weight: Floats
    errors: Floats  # the sum of the rows' distances from the line, each to this `power`
    power: int
    parameters: Floats

    def finished(self, max_depth: int, max_leaves: int | None, prune: bool, smoothing: float, clip: bool) -> Trees:
        """Each line is blended with its ancestors'.

        M5 passes a prediction p up from a node of n rows as (n p + k q) / (n + k), where q is the
        parent's. That is linear in the lines, so it is done once here and costs nothing per row.
        """
        splits, left = self._splits(max_depth, prune), self.nodes.left
        if max_leaves is not None and splits.sum() >= max_leaves:
            splits = self._best_of(splits, max_leaves)
        kept, lines = np.arange(len(left)) == 0, self.lines.copy()
        # How much of each node's blend is its own line.
        share, level = np.ones(len(left)), ints([0])
        while len(level := level[splits[level]]):
            parents, level = np.concatenate([level, level]), np.concatenate([left[level], left[level] + 1])
            kept[level] = True
            if smoothing:
                share[level] = share[parents] * self.weight[level] / (self.weight[level] + smoothing)
                lines[level] = lines[parents] + share[level, None] * (self.lines[level] - self.lines[parents])
        lines[splits] = 0
        lines = lines[kept]
        slopes = Formulas(np.arange(lines.shape[1] - 1), lines[:, 1:].copy(), ints([]), [])
        bounds = self.target_range[kept] if clip else None
        return Trees(ints([0]), self.nodes.subset(kept), lines[:, :1], ints([0]), slopes=slopes, bounds=bounds)

    def _splits(self, max_depth: int, prune: bool) -> Bools:
        """Stop at `max_depth`, and with `prune` wherever a node's own line promises no more error."""
        splits = ~self.nodes.is_leaf & (self.nodes.depth < max_depth)
        left, weight, errors, parameters = (
            each.tolist() for each in (self.nodes.left, self.weight, self.errors, self.parameters)
        )
        for node in np.flatnonzero(splits & prune)[::-1].tolist():
            child = left[node]
            subtree = errors[child] + errors[child + 1], parameters[child] + parameters[child + 1] + 1
            as_leaf = self._expected_error(weight[node], errors[node], parameters[node])
            if as_leaf <= self._expected_error(weight[node], *subtree):
                splits[node] = False
            else:
                errors[node], parameters[node] = subtree
        return splits

    def _best_of(self, splits: Bools, max_leaves: int) -> Bools:
        """Those that remove the most error. To the engine's pruning, a leaf stores one number and all else is free."""
        n, left = len(splits), np.where(splits, self.nodes.left, -1)
        costs, sizes = np.zeros_like(left), (np.ones((n, 1)), np.zeros(n))
        price = _LOWEST_PRICE * self.errors[0]
        return np.asarray(
            loops().prune(left, costs, self.errors[:, None].copy(), *sizes, 0, max_leaves, price) == SPLIT
        )

    def _expected_error(self, weight: float, error: float, parameters: float) -> float:
        """M5's guess at the error on new rows: the training error times (n + v) / (n - v)."""
        if weight <= parameters:
            return inf
        return float((error / weight) ** (1 / self.power) * (weight + parameters) / (weight - parameters))
