"""The splits of one or many trees, as arrays over all their nodes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Nodes:
    """Each tree's nodes lie together, from its root on, and children come after their parent.

    A row goes left if its value in `slot` is at most `threshold`; or, where `set_index` is not -1,
    if its code is in that one of `sets`. A leaf's children are -1.
    """

    roots: Ints
    left: Ints
    right: Ints
    slot: Ints
    threshold: Floats
    empty_left: Bools | None = None  # the route of an empty cell, in trees that have one
    set_index: Ints | None = None
    sets: list[Ints] | None = None

    def __len__(self) -> int:
        return len(self.left)

    @cached_property
    def is_leaf(self) -> Bools:
        return self.left < 0

    @cached_property
    def splits(self) -> Ints:
        return np.flatnonzero(~self.is_leaf)

    @cached_property
    def reads(self) -> Ints:
        return np.flatnonzero(np.bincount(self.slot.take(self.splits)))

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

    def size(self) -> int:
        if self.set_index is None or not self.sets:
            return len(self.splits)
        # The last entry serves the index -1, a threshold.
        return int(np.array([*map(len, self.sets), 1])[self.set_index[self.splits]].sum())

    def with_tests(self, slot: Ints, threshold: Floats) -> "Nodes":
        """The same trees with other tests. What is known of their shape is kept, which matters in a large forest."""
        other = replace(self, slot=slot, threshold=threshold)
        vars(other).update(is_leaf=self.is_leaf, splits=self.splits)
        return other

    def subset(self, kept: Bools) -> "Nodes":
        """Only these nodes. One that loses its children becomes a leaf."""
        place = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return replace(
            self,
            roots=place[self.roots[kept[self.roots]]],
            left=place[self.left[kept]],
            right=place[self.right[kept]],
            slot=self.slot[kept],
            threshold=self.threshold[kept],
            empty_left=None if self.empty_left is None else self.empty_left[kept],
            set_index=None if self.set_index is None else self.set_index[kept],
        )
