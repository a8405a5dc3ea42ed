"""Keep the smallest of many values, as nearest neighbours and a weighted median do."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints, near_the_lowest
from socbench.calculation.steps import Step, Tally
from socbench.calculation.values import Values


@dataclass(frozen=True, eq=False)
class Smallest(Step):
    """The smallest `inputs` in ascending order, then their entries in each column of `table`, which has a row for each.

    Of two equal values the earlier comes first. Each is put among those kept so far by halving.
    """

    inputs: Ints
    table: Floats

    @property
    def n_kept(self) -> int:
        return len(self.outputs) // (1 + int(self.table.shape[1]))

    @property
    def reads(self) -> Ints:
        return self.inputs

    def order(self, x: Floats) -> Ints:
        """For each row, the places of the values that it keeps."""
        if self.n_kept == x.shape[1]:
            return np.argsort(x, axis=1, kind="stable")
        rows, places = near_the_lowest(x, self.n_kept)
        ranked = places[np.lexsort((x[rows, places], rows))]
        return ints(ranked[np.searchsorted(rows, np.arange(len(x)))[:, None] + np.arange(self.n_kept)])

    def run(self, values: Values) -> Floats:
        order = self.order(x := values.take(self.inputs))
        return np.hstack([np.take_along_axis(x, order, axis=1), *(column[order] for column in self.table.T)])

    def count(self) -> Tally:
        k = self.n_kept
        levels = sum(kept.bit_length() for kept in range(k)) + (len(self.inputs) - k) * k.bit_length()
        return Counter(compare=levels, branch=levels, read=len(self.outputs) - k)

    def size(self) -> int:
        return self.table.size
