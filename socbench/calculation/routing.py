"""Find the leaves of many rows at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints
from socbench.calculation.nodes import Nodes
from socbench.calculation.split_sums import SplitSums
from socbench.calculation.values import Values

# Rows times trees in one pass: enough to hide Python's overhead, few enough to stay in the cache.
_BATCH = 16_384
# Testing every split on a whole column beats following each row, while a tree is this small.
_SMALL_TREE, _MANY_ROWS = 128, 4000


class Router:
    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        own = np.arange(len(nodes))
        # A leaf is its own child, so that rows which arrive early stay put.
        self.children = np.where(nodes.is_leaf, own, [nodes.left, nodes.right]).T.ravel()
        self.column = np.searchsorted(nodes.reads, np.where(nodes.is_leaf, 0, nodes.slot))
        self.depths = np.maximum.reduceat(nodes.depth, nodes.roots)
        # Without a route of its own, NaN fails the test "at most", as it does in the exports.
        self.empty_left = np.zeros(len(nodes), dtype=bool) if nodes.empty_left is None else nodes.empty_left
        self.set_index = nodes.set_index if nodes.sets else None
        self.outside = outside_of(nodes.sets or [])
        self.sums = None if nodes.sums is None else SplitSums(nodes.sums, nodes.reads)
        if self.sums is not None:
            self.empty_left = self.empty_left.copy()
            self.empty_left[nodes.sum_splits] = False

    def leaves(self, values: Values) -> Iterator[Ints]:
        """For each tree in turn, the leaf of each row."""
        nodes, table = self.nodes, values.take(self.nodes.reads)
        # Terms that overflow can make a sum NaN too.
        has_empty = self.sums is not None or bool(np.isnan(table.min(initial=0)))
        if self.sums is not None:
            table = np.column_stack([table, np.zeros(len(table))])
        if len(table) >= _MANY_ROWS and nodes.nodes_per_tree.max() <= _SMALL_TREE:
            columns = np.ascontiguousarray(table.T)
            for root in nodes.roots.tolist():
                offsets = np.broadcast_to(self._test_every_split(columns, root, root, has_empty), len(table))
                yield np.add(offsets, root, dtype=np.intp)
            return
        table, together = np.ascontiguousarray(table), max(_BATCH // len(table), 1)
        for first in range(0, len(nodes.roots), together):
            trees = slice(first, first + together)
            yield from self._follow_rows(table, nodes.roots[trees], self.depths[trees].max(), has_empty)

    def _test_every_split(self, columns: Floats, node: int, root: int, has_empty: bool) -> Any:
        """Each row's leaf as a byte, counted from the root. Bytes wrap round, so the difference is safe."""
        nodes = self.nodes
        if nodes.is_leaf[node]:
            return np.array([node - root], dtype=np.uint8)
        left, right = (
            self._test_every_split(columns, each[node], root, has_empty) for each in (nodes.left, nodes.right)
        )
        x = columns[self.column[node]]
        if self.sums is not None and (formula := nodes.sum_of(node)) is not None:
            x = self.sums.one_for_all(x, formula, columns)
        if self.set_index is not None and self.set_index[node] >= 0:
            goes_right = self.outside[self.set_index[node]].take(x.astype(np.intp), mode="clip")
        elif has_empty and not self.empty_left[node]:
            goes_right = ~(x <= nodes.threshold[node])
        else:
            goes_right = x > nodes.threshold[node]
        return left + goes_right.view(np.uint8) * (right - left)

    def _follow_rows(self, table: Floats, roots: Ints, depth: int, has_empty: bool) -> Ints:
        at = found = np.repeat(roots, len(table))
        row_start = np.tile(np.arange(len(table)) * table.shape[1], len(roots))
        moving, cells = np.arange(len(at)), table.ravel()
        for level in range(1, depth + 1):
            x = cells.take(self.column.take(at, mode="wrap") + row_start, mode="wrap")
            if self.sums is not None and self.nodes.sum_index is not None:
                formulas = self.nodes.sum_index.take(at)
                if len(own := np.flatnonzero(formulas >= 0)):
                    x[own] = self.sums.each_its_own(x.take(own), formulas.take(own), cells, row_start.take(own))
            at = self.children.take(at + at + self._goes_right(x, at, has_empty), mode="wrap")
            if level % 4 == 0 and 4 * (arrived := self.nodes.is_leaf.take(at)).sum() > len(at):
                found[moving] = at
                going = np.flatnonzero(~arrived)
                at, row_start, moving = at.take(going), row_start.take(going), moving.take(going)
        found[moving] = at
        return found.reshape(len(roots), len(table))

    def _goes_right(self, x: Floats, at: Ints, has_empty: bool) -> Bools:
        goes_right = x > self.nodes.threshold.take(at, mode="wrap")
        if has_empty:
            goes_right |= np.isnan(x) & ~self.empty_left.take(at)
        if self.set_index is not None:
            which = self.set_index.take(at)
            on_sets = np.flatnonzero(which >= 0)
            codes = np.minimum(x.take(on_sets), self.outside.shape[1] - 1).astype(np.intp)
            goes_right[on_sets] = self.outside.take(which.take(on_sets) * self.outside.shape[1] + codes, mode="clip")
        return goes_right


def outside_of(sets: list[Ints]) -> Bools:
    """A row for each set, of the codes that it lacks. The last entry stands for all the higher codes."""
    members = np.concatenate([ints([]), *sets])
    outside = np.ones((len(sets), 2 + members.max(initial=0)), dtype=bool)
    outside[np.repeat(np.arange(len(sets)), ints(list(map(len, sets)))), members] = False
    return outside
