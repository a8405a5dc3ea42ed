"""The features of a linear model's rows, without the zeros of the columns that have many categories."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from socbench.calculation.arrays import Bools, Floats, Ints
from socbench.learners.basis import Basis

# Up to so many features, a group's products are quicker with its zeros than without.
_MOST_DENSE = 30


@dataclass(frozen=True, eq=False)
class Design:
    """A row for each feature, in `sparse` or else in `dense`, and a column for each sample."""

    is_sparse: Bools
    dense: Floats
    sparse: Any  # None without such a feature: scipy's calls take longer than a small table's fit

    def __len__(self) -> int:
        return len(self.is_sparse)

    def subset(self, kept: Ints) -> "Design":
        places = np.where(self.is_sparse, self.is_sparse.cumsum(), (~self.is_sparse).cumsum())[kept] - 1
        is_sparse = self.is_sparse[kept]
        sparse = self.sparse[places[is_sparse]] if is_sparse.any() else None
        return Design(is_sparse, self.dense[places[~is_sparse]], sparse)

    def _parts(self) -> list[tuple[Bools, Any]]:
        parts = [(~self.is_sparse, self.dense), (self.is_sparse, self.sparse)]
        return [(own, part) for own, part in parts if own.any()]

    def scores(self, weights: Floats) -> Floats:
        """As one row."""
        return np.asarray(sum(weights[own] @ part for own, part in self._parts()))[None]

    def totals(self, weight: Floats, power: int = 1) -> Floats:
        """Of each feature to that power, over the weighted samples."""
        totals = np.empty(len(self))
        for own, part in self._parts():
            totals[own] = (part if power == 1 else part**power) @ weight
        return totals

    def products(self, other: "Design", weight: Floats) -> Floats:
        """Of each feature with each of the other's, over the weighted samples."""
        products = np.empty((len(self), len(other)))
        for own, part in self._parts():
            weighted = part * weight
            for theirs, their_part in other._parts():
                block = weighted @ their_part.T
                products[np.ix_(own, theirs)] = block if isinstance(block, np.ndarray) else block.toarray()
        return products


def design_of(basis: Basis, x: Floats) -> tuple[Basis, Design]:
    """A feature of ones, and then those of `x`. The sparse ones are no longer centred, as the new basis says."""
    is_sparse = np.bincount(basis.group)[basis.group] > _MOST_DENSE
    # A centred indicator is positive where it holds.
    sparse = csr_array((x > 0)[is_sparse] / basis.scale[is_sparse, None]) if is_sparse.any() else None
    dense = np.vstack([np.ones(x.shape[1]), x[~is_sparse]])
    return replace(basis, mean=np.where(is_sparse, 0, basis.mean)), Design(np.append(False, is_sparse), dense, sparse)
