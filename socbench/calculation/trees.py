"""One tree, or the sum of many, with constant, vector or linear leaves."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.nodes import Nodes
from socbench.calculation.routing import Router
from socbench.calculation.steps import Step, Sums, Tally
from socbench.calculation.values import Values


@dataclass(frozen=True, eq=False)
class Trees(Step):
    """Each tree adds its leaf's row of `values` to the outputs, starting at the tree's `first` one.

    The sums start from `base`; without one, from the first tree's leaf. A linear leaf adds its
    `slopes` (formula `node × width + k` for entry k), and is then held within its `bounds`. If one of
    its values is empty, it gives its `fallback`.
    """

    nodes: Nodes
    values: Floats
    first: Ints
    base: Floats | None = None
    slopes: Formulas | None = None
    bounds: Floats | None = None
    dense: bool = False  # a vector's zeros are added too
    fallback: Floats | None = None

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def is_one_tree(self) -> bool:
        return len(self.first) == 1 and self.base is None

    @property
    def reads(self) -> Ints:
        return self.nodes.reads if self.slopes is None else np.union1d(self.nodes.reads, self.slopes.reads)

    @property
    def calculates_with(self) -> Ints:
        """The numbers in sums and in linear leaves."""
        summed = self.nodes.summed_numbers
        return summed if self.slopes is None else np.concatenate([summed, self.slopes.inputs])

    @cached_property
    def terms(self) -> tuple[Ints, Ints]:
        """The number of products, and of table entries, in each entry of each node."""
        if self.slopes is None:
            none = np.broadcast_to(np.intp(0), self.values.shape)
            return none, none
        weights, tables = self.slopes.n_terms.T
        return weights.reshape(self.values.shape), tables.reshape(self.values.shape)

    @cached_property
    def has_fallback(self) -> Bools:
        if self.fallback is None:
            return np.broadcast_to(False, len(self.nodes))
        return np.asarray(self.terms[0][:, 0] > 0)

    @cached_property
    def has_entry(self) -> Bools:
        """What a leaf has to add: one number always, and of a vector what is not zero."""
        if self.dense or self.width == 1:
            return np.broadcast_to(True, self.values.shape)
        filled: Bools = self.values != 0
        return filled if self.slopes is None else filled | (np.add(*self.terms) > 0)

    def path_tally(self, leaves: Ints) -> Tally:
        """The operations of reaching and working out these leaves, at most one from each tree."""
        tests = int(self.nodes.depth[leaves].sum() + self.has_fallback[leaves].sum())
        in_leaves = [each[leaves].sum() for each in self.terms]
        products, entries = (self.nodes.terms_above[leaves].sum(axis=0) + in_leaves).tolist()
        added = leaves if self.base is not None else leaves[leaves >= self.nodes.nodes_per_tree[0]]
        return Counter(
            compare=tests + (0 if self.bounds is None else 2 * len(leaves)),
            branch=tests,
            read=len(leaves) + entries,
            multiply=products,
            add=products + entries + int(self.has_entry[added].sum()),
        )

    def count(self) -> Tally:
        nodes = self.nodes
        cost = 2 * nodes.depth
        if nodes.sums is not None:
            cost += 2 * np.add(*nodes.terms_above.T)
        if self.slopes is not None:
            cost += 2 * np.add(*self.terms).sum(axis=1) + 2 * self.has_fallback
        if self.width > 1 and self.base is not None:
            cost += self.has_entry.sum(axis=1)
        # The node's number rides in the low digits, which makes the maximum name its leaf.
        cost *= len(nodes)
        cost += np.arange(len(nodes))
        cost *= nodes.is_leaf
        return self.path_tally(np.maximum.reduceat(cost, nodes.roots) % len(nodes))

    def size(self) -> int:
        leaves = self.nodes.is_leaf
        return int(
            self.nodes.size()
            + np.count_nonzero(self.has_entry[leaves])
            + (0 if self.base is None else np.count_nonzero(self.base))
            + (0 if self.slopes is None else self.slopes.size())
            + (0 if self.bounds is None else 2 * np.count_nonzero(leaves))
            + (0 if self.fallback is None else np.count_nonzero(self.has_fallback))
        )

    @cached_property
    def router(self) -> Router:
        return Router(self.nodes)

    @np.errstate(all="ignore")
    def run(self, values: Values) -> Floats:
        totals: Floats = np.zeros(
            (values.n_rows, len(self.outputs)), values.dtype, order="F" if self.width == 1 else "C"
        )
        if self.base is not None:
            totals += self.base
        for first, leaves in zip(self.first.tolist(), self.router.leaves(values), strict=True):
            totals[:, first : first + self.width] += self.in_leaves(values, leaves)
        return totals

    def in_leaves(self, values: Values, leaves: Ints) -> Floats:
        """What each row's leaf of one tree gives."""
        found = self.values.take(leaves, axis=0)
        if self.slopes is not None:
            for entry in range(self.width):
                found[:, entry] += self.slopes.run_one_each(values, leaves * self.width + entry)
        if self.fallback is not None:
            found = np.where(np.isnan(found), self.fallback[leaves, None], found)
        if self.bounds is not None:
            found = np.clip(found, self.bounds[leaves, :1], self.bounds[leaves, 1:])
        return found

    def rescaled(self, factor: Floats, offset: Floats) -> "Trees":
        """The trees whose sums are `factor × sum + offset`."""
        entries = np.repeat(self.first, self.nodes.nodes_per_tree)[:, None] + np.arange(self.width)
        stretch, shift = factor[entries], np.zeros(self.values.shape)
        if self.base is None:
            shift[: self.nodes.nodes_per_tree[0]] = offset
        return replace(
            self,
            values=self.values * stretch + shift,
            base=None if self.base is None else self.base * factor + offset,
            slopes=self.slopes and replace(self.slopes.rescaled(stretch.ravel(), shift.ravel()), bias=None),
            bounds=None if self.bounds is None else np.sort(self.bounds * stretch + shift, axis=1),
            fallback=None if self.fallback is None else self.fallback * stretch[:, 0] + shift[:, 0],
        )

    def simplified(self) -> "Trees":
        """Without splits whose two leaves agree, and with trees that never split moved into the base."""
        nodes, values = self.nodes, self.values
        kept, is_constant = np.ones(len(nodes), dtype=bool), nodes.is_leaf.copy()
        if self.slopes is not None:
            is_constant &= ~np.add(*self.terms).any(axis=1) & (self.bounds is None)
        waiting, left, right = nodes.splits, nodes.left.take(nodes.splits), nodes.right.take(nodes.splits)
        while True:
            ready = np.flatnonzero(is_constant.take(left) & is_constant.take(right))
            agreed = ready[(values.take(left[ready], axis=0) == values.take(right[ready], axis=0)).all(axis=1)]
            if not len(agreed):
                break
            values = values.copy() if values is self.values else values
            values[waiting[agreed]] = values[left[agreed]]
            is_constant[waiting[agreed]] = True
            for side in (left[agreed], right[agreed]):
                kept[side] = is_constant[side] = False
        base, first, idle = self.base, self.first, is_constant[nodes.roots]
        if base is not None and idle.any() and not idle.all():
            base = base.copy()
            np.add.at(base, first[idle, None] + np.arange(self.width), values[nodes.roots[idle]])
            kept[nodes.roots[idle]], first = False, first[~idle]
        if kept.all():
            return self
        return replace(
            self,
            nodes=nodes.subset(kept),
            values=values[kept],
            first=first,
            base=base,
            slopes=self.slopes and self.slopes.select(np.repeat(kept, self.width)),
            bounds=None if self.bounds is None else self.bounds[kept],
            fallback=None if self.fallback is None else self.fallback[kept],
        )


def number_inputs(step: Step) -> Ints:
    """What a step reads as numbers, and not as codes."""
    if isinstance(step, Sums):
        return step.formulas.inputs
    if not isinstance(step, Trees):
        return step.reads
    nodes = step.nodes
    compared = nodes.tested
    if nodes.set_index is not None:
        compared = np.flatnonzero(np.bincount(nodes.slot[~nodes.is_leaf & (nodes.set_index < 0)]))
    return np.concatenate([compared, step.calculates_with])
