"""The splits of one or many trees, as arrays over all their nodes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints
from socbench.calculation.formulas import Formulas


@dataclass(frozen=True, eq=False)
class Nodes:
    """Each tree's nodes lie together, from its root on, and children come after their parent.

    A row goes left if its value in `slot` is at most `threshold`; or, where `set_index` is not -1,
    if its code is in that one of `sets`. Where `sum_index` is not -1, that formula of `sums` is added
    to the value first; nothing in such a sum is ever empty. A leaf's children are -1.
    """

    roots: Ints
    left: Ints
    right: Ints
    slot: Ints
    threshold: Floats
    empty_left: Bools | None = None  # the route of an empty cell, in trees that have one
    set_index: Ints | None = None
    sets: list[Ints] | None = None
    sum_index: Ints | None = None
    sums: Formulas | None = None  # the terms after the first, without a bias

    def __len__(self) -> int:
        return len(self.left)

    @cached_property
    def is_leaf(self) -> Bools:
        return self.left < 0

    @cached_property
    def splits(self) -> Ints:
        return np.flatnonzero(~self.is_leaf)

    @cached_property
    def set_splits(self) -> Ints:
        return self._splits_with(self.set_index)

    @cached_property
    def sum_splits(self) -> Ints:
        return self._splits_with(self.sum_index)

    @cached_property
    def is_plain(self) -> Bools:
        """The splits that compare one value with a threshold."""
        is_plain = ~self.is_leaf
        is_plain[self.set_splits] = is_plain[self.sum_splits] = False
        return is_plain

    def _splits_with(self, index: Ints | None) -> Ints:
        return ints([]) if index is None else self.splits[index.take(self.splits) >= 0]

    @cached_property
    def tested(self) -> Ints:
        """Each `slot` that a split has."""
        return np.flatnonzero(np.bincount(self.slot.take(self.splits)))

    @cached_property
    def reads(self) -> Ints:
        return self.tested if self.sums is None else np.union1d(self.tested, self.sums.reads)

    @property
    def summed_numbers(self) -> Ints:
        """The values that sums calculate with."""
        return ints([]) if self.sums is None else np.concatenate([self.slot[self.sum_splits], self.sums.inputs])

    @cached_property
    def depth(self) -> Ints:
        depth = np.zeros(len(self), dtype=np.intp)
        level, number = self.roots, 0
        while len(level := level[~self.is_leaf.take(level)]):
            # Interleaved, which keeps the level in order and so the memory access too.
            level, number = np.stack([self.left.take(level), self.right.take(level)], axis=1).ravel(), number + 1
            depth[level] = number
        return depth

    @cached_property
    def terms_above(self) -> Ints:
        """Two columns: the products, and the tables, that the sums on the way to each node add to their first terms."""
        if self.sums is None or self.sum_index is None:
            return np.broadcast_to(np.intp(0), (len(self), 2))
        own, above = np.zeros((2, len(self), 2), dtype=np.intp)
        own[self.sum_splits] = self.sums.n_terms[self.sum_index[self.sum_splits]]
        level = self.roots
        while len(level := level[~self.is_leaf.take(level)]):
            left, right = self.left.take(level), self.right.take(level)
            above[left] = above[right] = above.take(level, axis=0) + own.take(level, axis=0)
            level = np.concatenate([left, right])
        return ints(above)

    @cached_property
    def nodes_in_subtree(self) -> Ints:
        n_nodes = np.ones(len(self), dtype=np.intp)
        for node in self.splits[::-1].tolist():
            n_nodes[node] += n_nodes[self.left[node]] + n_nodes[self.right[node]]
        return n_nodes

    @cached_property
    def nodes_per_tree(self) -> Ints:
        return np.diff(self.roots, append=len(self))

    def members(self, node: int) -> Ints | None:
        """The codes that go left, if the node splits on a set."""
        if self.set_index is None or self.sets is None or self.set_index[node] < 0:
            return None
        return self.sets[int(self.set_index[node])]

    def sum_of(self, node: int) -> int | None:
        """The number of its formula, if the node splits on a sum."""
        return None if self.sum_index is None or self.sum_index[node] < 0 else int(self.sum_index[node])

    def size(self) -> int:
        size = len(self.splits) - len(self.set_splits)
        if self.set_index is not None and self.sets:
            size += ints(list(map(len, self.sets)))[self.set_index[self.set_splits]].sum()
        if self.sum_index is not None and self.sums is not None:
            size += self.sums.sizes()[self.sum_index[self.sum_splits]].sum()
        return int(size)

    def with_tests(self, slot: Ints, threshold: Floats) -> "Nodes":
        """The same trees with other tests. What is known of their shape is kept, which matters in a large forest."""
        other = replace(self, slot=slot, threshold=threshold)
        vars(other).update(is_leaf=self.is_leaf, splits=self.splits)
        return other

    def subset(self, kept: Bools) -> "Nodes":
        """Only these nodes. One that loses its children becomes a leaf."""
        place = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        left = place[self.left[kept]]
        sum_index, sums = self._sums_of(kept, left >= 0)
        return Nodes(
            roots=place[self.roots[kept[self.roots]]],
            left=left,
            right=place[self.right[kept]],
            slot=self.slot[kept],
            threshold=self.threshold[kept],
            empty_left=None if self.empty_left is None else self.empty_left[kept],
            set_index=None if self.set_index is None else self.set_index[kept],
            sets=self.sets,
            sum_index=sum_index,
            sums=sums,
        )

    def _sums_of(self, kept: Bools, still_splits: Bools) -> tuple[Ints | None, Formulas | None]:
        """Without the sums that are no longer tested, so that their inputs are no longer read."""
        if self.sum_index is None or self.sums is None:
            return None, None
        index = np.where(still_splits, self.sum_index[kept], -1)
        used = np.bincount(index + 1, minlength=len(self.sums) + 1)[1:] > 0
        if not used.any():
            return None, None
        return np.append(np.cumsum(used) - 1, -1)[index], self.sums.select(used)
