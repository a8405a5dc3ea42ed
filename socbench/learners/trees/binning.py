"""Each cell's bin: a byte, which is all that a split on one column looks at."""

from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.compiled.loading import loops
from socbench.learners.compiled.records import GAP, Bytes, Grown, plain

# Enough rows to place the edges.
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Binning:
    """A number's bin is how many of its column's `edges` it exceeds. A category's is its code."""

    edges: Floats  # a row for each column, filled up with infinity
    n_codes: Ints

    @classmethod
    def of(cls, X: Floats, n_codes: Ints, max_bins: int = GAP, weight: Floats | None = None) -> "Binning":
        """A row of `weight` 3 counts as three rows."""
        edges = np.full((X.shape[1], GAP), np.inf)
        for own, x, n in zip(edges, np.sort(_sample(X, weight).T), n_codes, strict=True):
            found = np.arange(min(n, GAP) - 1) + 0.5 if n else _edges(x[~np.isnan(x)], max_bins)
            own[: len(found)] = found
        return cls(edges, n_codes)

    def bins(self, X: Floats) -> Bytes:
        """A row for each column."""
        bins: Bytes = loops().find_bins(plain(X), self.edges)
        return bins

    def leaves(self, bins: Bytes, grown: Grown) -> Ints:
        """Each row's leaf in a tree that splits on single columns."""
        leaves: Ints = loops().find_leaves(bins, self.n_codes, grown.left, grown.column, grown.cut, grown.goes_left)
        return leaves


def _sample(X: Floats, weight: Floats | None) -> Floats:
    """One row from each of some equal stretches of the weight. Few rows without weights are all taken."""
    if weight is None and len(X) <= _SAMPLE_ROWS:
        return X
    reached = np.arange(1.0, len(X) + 1) if weight is None else weight.cumsum()
    n = min(max(round(reached[-1]), 1), _SAMPLE_ROWS)
    # At a random place in each, or a column that repeats with the stretches would seem constant.
    places = (np.arange(n) + np.random.default_rng(0).random(n)) * (reached[-1] / n)
    return np.asarray(X.take(np.searchsorted(reached, places), axis=0, mode="clip"))


def _edges(ascending: Floats, max_bins: int) -> Floats:
    """Halfway between neighbours. Bins hold about as many rows each, and equal values share one."""
    rises = np.flatnonzero(ascending[1:] > ascending[:-1])
    if len(rises) >= max_bins:
        wanted = np.arange(1, max_bins) * len(ascending) // max_bins - 1
        # On both sides of a common value, which so gets a bin of its own.
        after = np.searchsorted(rises, wanted).clip(max=len(rises) - 1)
        before = np.maximum(after - 1, 0)
        rises = np.unique(np.where(rises[after] - wanted <= wanted - rises[before], rises[after], rises[before]))
    return halfway(ascending[rises], ascending[rises + 1])


def halfway(below: Floats, above: Floats) -> Floats:
    """Always under `above`, even if the two are neighbouring floats."""
    middle = below / 2 + above / 2
    return np.where(middle < above, middle, below)
