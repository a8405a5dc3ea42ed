"""Weighted sums: the layers of a network, a kernel's distances, and a tree's linear leaves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints
from socbench.calculation.values import Values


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

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def has_weight(self) -> Bools:
        return np.ones(self.weights.shape, dtype=bool) if self.dense or self.squared else self.weights != 0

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
        totals = self._distances(x) if self.squared else x @ self.weights.T
        for slot, table in zip(self.coded.tolist(), self.tables, strict=True):
            totals += table.T.take(values.column(slot).astype(np.intp), axis=0)
        if self.bias is not None:
            totals += self.bias
        return totals

    def run_one_each(self, values: Values, numbers: Ints) -> Floats:
        """For each row, only its own formula, and that without the bias."""
        totals: Floats = np.einsum("ij,ij->i", values.take(self.inputs), self.weights.take(numbers, axis=0))
        for slot, table in zip(self.coded.tolist(), self.tables, strict=True):
            totals += table[numbers, values.column(slot).astype(np.intp)]
        return totals

    def _distances(self, x: Floats) -> Floats:
        # Centred, or the expansion of the square would cancel on columns far from zero.
        middle = self.weights.mean(axis=0)
        x, centres = x - middle, self.weights - middle
        totals: Floats = x @ (-2 * centres.T)
        totals += np.einsum("ij,ij->i", x, x)[:, None]
        totals += np.einsum("ij,ij->i", centres, centres)
        return totals
