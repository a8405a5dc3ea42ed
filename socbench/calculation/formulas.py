"""Weighted sums: the layers of a network, a kernel's distances, and a tree's linear leaves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints, near_the_lowest
from socbench.calculation.values import Values

# Of the squares in a distance: far more than the rounding of their sum.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Formulas:
    """Formula j is `bias[j] + Σ weights[j, i] × inputs[i] + Σ tables[t][j, code of coded[t]]`."""

    inputs: Ints
    weights: Floats
    coded: Ints
    tables: list[Floats]
    bias: Floats | None = None
    dense: bool = False  # zeros are calculated too
    squared: bool = False  # each term is (input − weight)², in place of their product
    absolute: bool = False  # each term is |input − weight|
    # So many of each row's lowest distances are added up term by term, as in the exports. Ties then fall alike.
    exact: int = 0

    @classmethod
    def of_nothing(cls, n: int) -> "Formulas":
        return cls(ints([]), np.zeros((n, 0)), ints([]), [])

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def are_distances(self) -> bool:
        return self.squared or self.absolute

    @cached_property
    def has_weight(self) -> Bools:
        return np.ones(self.weights.shape, dtype=bool) if self.dense or self.are_distances else self.weights != 0

    @cached_property
    def has_table(self) -> Bools:
        filled = [table.any(axis=1) | self.dense for table in self.tables]
        return np.array(filled, dtype=bool).reshape(len(filled), len(self)).T

    @cached_property
    def has_bias(self) -> Bools:
        return np.zeros(len(self), dtype=bool) if self.bias is None else (self.bias != 0) | self.dense

    @cached_property
    def n_terms(self) -> Ints:
        """Two columns: each formula's number of products, and of tables."""
        return np.column_stack([self.has_weight.sum(axis=1), self.has_table.sum(axis=1)])

    @property
    def reads(self) -> Ints:
        return np.concatenate([self.inputs, self.coded])

    def intercept(self, number: int) -> float | None:
        return float(self.bias[number]) if self.bias is not None and self.has_bias[number] else None

    def products(self, number: int) -> list[tuple[int, float]]:
        """Each input that one formula uses, with its weight."""
        used = self.has_weight[number]
        return list(zip(self.inputs[used].tolist(), self.weights[number, used].tolist(), strict=True))

    def lookups(self, number: int) -> list[tuple[int, Floats]]:
        """Each code that one formula uses, with its table."""
        return [(int(self.coded[t]), self.tables[t][number]) for t in np.flatnonzero(self.has_table[number])]

    def sizes(self) -> Ints:
        """The numbers that each formula stores."""
        entries = self.has_table @ ints([table.shape[1] for table in self.tables])
        return ints(self.n_terms[:, 0] + self.has_bias + entries)

    def size(self) -> int:
        return int(self.sizes().sum())

    def select(self, kept: Bools | slice) -> "Formulas":
        """Those formulas, without the inputs that they do not use."""
        inputs, coded = self.has_weight[kept].any(axis=0), self.has_table[kept].any(axis=0)
        is_every_one = kept == slice(None) if isinstance(kept, slice) else kept.all()
        if is_every_one and inputs.all() and coded.all():
            return self
        return replace(
            self,
            inputs=self.inputs[inputs],
            weights=self.weights[kept].compress(inputs, axis=1),
            coded=self.coded[coded],
            tables=[table[kept] for table, used in zip(self.tables, np.ravel(coded), strict=True) if used],
            bias=None if self.bias is None else self.bias[kept],
        )

    def taken(self, numbers: Ints) -> "Formulas":
        """Those formulas in that order, and as often."""
        bias = None if self.bias is None else self.bias[numbers]
        return replace(self, weights=self.weights[numbers], tables=[each[numbers] for each in self.tables], bias=bias)

    def rescaled(self, factor: Floats, offset: Floats) -> "Formulas":
        return replace(
            self,
            weights=self.weights * factor[:, None],
            tables=[table * factor[:, None] for table in self.tables],
            bias=offset if self.bias is None else self.bias * factor + offset,
        )

    def mixed(self, mixing: Floats, bias: Floats | None) -> "Formulas":
        """The formulas `mixing @ self + bias`."""
        inherited = np.zeros(len(mixing)) if self.bias is None else mixing @ self.bias
        return replace(
            self,
            weights=mixing @ self.weights,
            tables=[mixing @ table for table in self.tables],
            bias=inherited if bias is None else inherited + bias,
        )

    @np.errstate(all="ignore")
    def run(self, values: Values) -> Floats:
        """Every formula, for every row."""
        x = values.take(self.inputs)
        margin: Floats | float = 0.0
        if self.squared:
            totals, margin = self._squared_distances(x)
        elif self.absolute:
            totals = self._term_by_term(x[:, None], self.weights)
        else:
            totals = x @ self.weights.T
        for slot, table in zip(self.coded.tolist(), self.tables, strict=True):
            totals += table.T.take(values.column(slot).astype(np.intp), axis=0)
        if self.bias is not None:
            totals += self.bias
        if self.exact and self.squared:
            rows, numbers = near_the_lowest(totals, self.exact, margin)
            again = self._term_by_term(x[rows], self.weights[numbers])
            for slot, table in zip(self.coded.tolist(), self.tables, strict=True):
                again += table[numbers, values.column(slot)[rows].astype(np.intp)]
            totals[rows, numbers] = again
        return totals

    def run_one_each(self, values: Values, numbers: Ints) -> Floats:
        """For each row, only its own formula, and that without the bias."""
        x, weights = values.take(self.inputs), self.weights.take(numbers, axis=0)
        totals: Floats = np.einsum("ij,ij->i", x, weights)
        if (is_lost := np.isnan(totals)).any():
            # An empty value matters only to a formula that uses it.
            totals[is_lost] = np.where(weights[is_lost] != 0, x[is_lost] * weights[is_lost], 0).sum(axis=1)
        for slot, table in zip(self.coded.tolist(), self.tables, strict=True):
            totals += table[numbers, values.column(slot).astype(np.intp)]
        return totals

    def _term_by_term(self, x: Floats, centres: Floats) -> Floats:
        totals = np.zeros(np.broadcast_shapes(x.shape, centres.shape)[:-1])
        term = np.empty_like(totals)
        for place in range(x.shape[-1]):
            np.subtract(x[..., place], np.ascontiguousarray(centres[..., place]), out=term)
            totals += np.square(term, out=term) if self.squared else np.abs(term, out=term)
        return totals

    @cached_property
    def _expanded(self) -> tuple[Floats, Floats]:
        """The centres' middle, and what gives the squared distances in one product with (x, |x|², 1)."""
        # Centred, or the expansion of the square would cancel on columns far from zero.
        middle = self.weights.mean(axis=0)
        centres = self.weights - middle
        return middle, np.vstack([-2 * centres.T, np.ones(len(self)), np.einsum("ij,ij->i", centres, centres)])

    def _squared_distances(self, x: Floats) -> tuple[Floats, Floats]:
        """And for each row, how far rounding can have moved them."""
        middle, expanded = self._expanded
        x = x - middle
        squares = np.einsum("ij,ij->i", x, x)
        largest = expanded[-1].max() + sum(table.max() for table in self.tables)
        return np.column_stack([x, squares, np.ones(len(x))]) @ expanded, _ROUNDING * (squares + largest)
