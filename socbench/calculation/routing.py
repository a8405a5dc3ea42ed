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
# In a larger tree it does so on the first levels, given more rows. The next level's 32 splits would gain nothing.
_TOP_LEVELS, _ROWS_FOR_A_TOP = 5, 8000


class Router:
    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        own = np.arange(len(nodes))
        # A leaf is its own child, so that rows which arrive early stay put.
        self.children = np.where(nodes.is_leaf, own, [nodes.left, nodes.right]).T.ravel()
        self.column = np.searchsorted(nodes.reads, np.where(nodes.is_leaf, 0, nodes.slot))
        self.depths = np.maximum.reduceat(nodes.depth, nodes.roots)
        self.is_small = nodes.nodes_per_tree <= _SMALL_TREE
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
        if len(table) >= (_MANY_ROWS if self.is_small.all() else _ROWS_FOR_A_TOP):
            yield from self._tree_by_tree(table, has_empty)
            return
        table, together = np.ascontiguousarray(table), _BATCH // len(table)
        for first in range(0, len(nodes.roots), together):
            trees = slice(first, first + together)
            starts = np.repeat(nodes.roots[trees], len(table))
            yield from self._follow_rows(table, starts, self.depths[trees].max(), has_empty).reshape(-1, len(table))

    def _tree_by_tree(self, table: Floats, has_empty: bool) -> Iterator[Ints]:
        nodes, columns = self.nodes, np.ascontiguousarray(table.T)
        table = table if self.is_small.all() else np.ascontiguousarray(table)
        levels = np.where(self.is_small, self.depths, _TOP_LEVELS)
        for root, tested, depth in zip(nodes.roots.tolist(), levels.tolist(), self.depths.tolist(), strict=True):
            ends: list[int] = []
            places = self._test_every_split(columns, root, tested, ends, has_empty)
            at = ints(ends).take(np.broadcast_to(places, len(table)), mode="wrap")
            yield at if tested == depth else self._follow_rows(table, at, depth - tested, has_empty)

    def _test_every_split(self, columns: Floats, node: int, levels: int, ends: list[int], has_empty: bool) -> Any:
        """Where each row is so many levels further down: a byte, which is that node's place in `ends`."""
        nodes = self.nodes
        if not levels or nodes.is_leaf[node]:
            ends.append(node)
            return np.uint8(len(ends) - 1)
        left = self._test_every_split(columns, nodes.left[node], levels - 1, ends, has_empty)
        right = self._test_every_split(columns, nodes.right[node], levels - 1, ends, has_empty)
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

    def _follow_rows(self, table: Floats, starts: Ints, depth: int, has_empty: bool) -> Ints:
        """`starts` has a node for each row, for one tree after another."""
        at = found = starts
        row_start = np.tile(np.arange(len(table)) * table.shape[1], len(starts) // len(table))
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
        return found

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
