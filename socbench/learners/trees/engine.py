"""The one way in which trees are grown, pruned and given their leaves."""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats, ints
from socbench.learners.base import Rows
from socbench.learners.basis import Basis, make_basis
from socbench.learners.compiled.loading import loops
from socbench.learners.compiled.records import GAP, REMOVED, SPLIT, Cells, Grown, Plan, Scratch, plain
from socbench.learners.trees.binning import Binning
from socbench.learners.trees.effects import category_effects
from socbench.learners.trees.ensemble import with_effects

# Sums and linear leaves choose among at most this many features, those most related to the target.
MOST_FEATURES = 100
# A split tells apart at most this many of a node's classes, or is judged on so many outputs.
MOST_OUTPUTS = 12


class Tree(NamedTuple):
    """A tree with its leaves: for each node the outputs, and the slopes on its `terms`."""

    grown: Grown
    values: Floats
    slopes: Floats | None = None

    @property
    def lines(self) -> Floats:
        return self.values if self.slopes is None else np.hstack([self.values, self.slopes])


class Grower:
    """Grows any number of trees on the same cells."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self._scratch: dict[int, Scratch] = {}

    def grow(self, y: Floats, weight: Floats, plan: Plan, rows: Ints | None = None) -> Grown:
        """On all the rows, or only these. Where nodes are sampled, they must be in random order.

        `y` has a row for each output, and the weights are positive.
        """
        n_rows, n_features = self.cells.x.shape
        plan = _typed(plan, n_features, n_rows)
        n = 2 * plan.leaves - 1
        tree = Grown(
            order=np.arange(n_rows) if rows is None else rows.copy(),
            start=np.zeros(n, dtype=np.intp),
            end=np.zeros(n, dtype=np.intp),
            left=np.full(n, -1),
            cost=np.zeros(n, dtype=np.intp),
            weight=np.zeros(n),
            mean=np.zeros((n, len(y))),
            terms=np.full((n, plan.terms), -1),
            errors=np.zeros((n, plan.terms + 1)),
            column=np.zeros(n, dtype=np.intp),
            cut=np.zeros(n, dtype=np.intp),
            goes_left=np.zeros((n, (GAP + 1) // 8), dtype=np.uint8),
            sum_terms=np.full((n, plan.sum_terms), -1),
            sum_weights=np.zeros((n, plan.sum_terms)),
            sum_limit=np.zeros(n),
        )
        n_nodes = loops().grow(self.cells, plain(y.T), plain(weight), plan, tree, self._room(plan, len(y)))
        return tree.of_nodes(slice(n_nodes))

    def _room(self, plan: Plan, n_outputs: int) -> Scratch:
        n, side = len(self.cells.x), plan.judged_terms + 1
        width = side * (side + 3) // 2 if plan.judged_terms else 1 + min(n_outputs, MOST_OUTPUTS)
        if width not in self._scratch:
            self._scratch[width] = Scratch(
                stats=np.empty((n, width)),
                keys=np.empty(n, dtype=np.uint8),
                histogram=np.zeros((GAP + 1, width)),
                filled=np.empty(GAP + 1, dtype=np.intp),
                sides=np.empty((3, width)),
                square=np.empty((width, width + 1)),
                spare=np.empty(n + n_outputs, dtype=np.intp),
            )
        return self._scratch[width]


class Engine(Grower):
    """The rows, binned once for any number of trees. With a `style` of basis, also features for sums and lines."""

    def __init__(self, rows: Rows, style: str | None = None) -> None:
        self.binning = Binning.of(rows.X, rows.n_codes)
        self.basis: Basis | None = None
        self.effects: dict[int, Floats] = {}
        x, self.term_sizes = np.zeros((len(rows.X), 0)), np.zeros(0)
        if style:
            self.effects = category_effects(rows)
            as_numbers = replace(rows, X=with_effects(rows.X, self.effects), n_codes=0 * rows.n_codes)
            self.basis, features = make_basis(as_numbers, style, MOST_FEATURES)
            x, self.term_sizes = np.ascontiguousarray(features.T), np.maximum(rows.n_codes[self.basis.source], 1.0)
        super().__init__(Cells(self.binning.bins(rows.X), rows.n_codes > 0, x, rows.signs))

    def without_rows(self) -> "Engine":
        """A copy that can only emit trees, for a model to keep."""
        lean = copy(self)
        lean.cells, lean._scratch = (
            self.cells._replace(bins=self.cells.bins[:, :0].copy(), x=self.cells.x[:0].copy()),
            {},
        )
        return lean

    def pruned(
        self, grown: Grown, budget: int, price: float, most_numbers: float = np.inf, leaf_size: Any = 1.0
    ) -> Grown:
        """The part with the least `errors` plus `price` for each stored number. A leaf's terms are in the budget."""
        sizes = np.append(self.term_sizes, 0)
        leaf_sizes = np.column_stack([np.broadcast_to(leaf_size, len(grown.left)), sizes[grown.terms]]).cumsum(axis=1)
        split_sizes = np.where(grown.column < 0, sizes[grown.sum_terms].sum(axis=1), 1.0)
        if (on_sets := np.flatnonzero((grown.column >= 0) & self.cells.is_category[grown.column])).size:
            n_left = self.codes_going_left(grown, on_sets).sum(axis=1)
            split_sizes[on_sets] = np.minimum(n_left, self.binning.n_codes[grown.column[on_sets]] - n_left)
        price = max(float(price), 1e-12 * grown.errors[0, 0], 1e-100)
        fates = loops().prune(
            grown.left, grown.cost, grown.errors, leaf_sizes, split_sizes, budget, most_numbers, price
        )
        kept = np.flatnonzero(fates != REMOVED)
        part, fates = grown.of_nodes(kept), fates[kept]
        terms = np.where(np.arange(part.terms.shape[1]) < fates[:, None], part.terms, -1)
        return part._replace(left=np.where(fates == SPLIT, np.searchsorted(kept, part.left), -1), terms=terms)

    def codes_going_left(self, grown: Grown, nodes: Ints) -> Any:
        """For each of these splits on a categorical column, a truth value for each code."""
        codes = np.arange(self.binning.n_codes.max())
        bits = np.unpackbits(grown.goes_left[nodes], axis=1, bitorder="little")[:, codes.clip(max=GAP - 1)]
        return (bits > 0) & (codes < self.binning.n_codes[grown.column[nodes], None])

    def with_lines(self, grown: Grown, leaves: Ints, y: Floats, weight: Floats, ridge: float) -> Tree:
        """Each leaf gets the line on its terms that fits `y` best."""
        lines = loops().fit_leaves(self.cells.x, leaves, grown.terms, plain(y), plain(weight), ridge)
        return Tree(grown, lines[:, :1], lines[:, 1:])

    def answers(self, tree: Tree, leaves: Ints) -> Floats:
        """For the rows, with a row for each output."""
        if tree.slopes is None:
            return tree.values.T.take(leaves, axis=1)
        return floats(loops().leaf_answers(self.cells.x, leaves, tree.grown.terms, tree.lines))[None]


def leaves_of(grown: Grown) -> Ints:
    """Each row's leaf."""
    return ints(loops().leaves_of_rows(grown.order, grown.start, grown.end, grown.left))


def _typed(plan: Plan, n_features: int, n_rows: int) -> Plan:
    """Within what the rows allow, and with each field in its own type: the loops take no other."""
    terms = min(plan.terms, n_features)
    plan = plan._replace(
        leaves=max(min(plan.leaves, n_rows, 2 ** min(plan.budget // 2, 30)), 1),
        terms=terms,
        judged_terms=min(plan.judged_terms, terms),
        sum_terms=min(plan.sum_terms, n_features),
    )
    return Plan(*(kind(value) for kind, value in zip(Plan.__annotations__.values(), plan, strict=True)))
