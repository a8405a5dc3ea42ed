"""A fitted scorecard."""

from dataclasses import dataclass, replace

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.learners.scorecards.fine_bins import FineBins


@dataclass(frozen=True, eq=False)
class Binned:
    """One column. `bins` has the bin of each of its `codes`, and the other arrays are by bin."""

    codes: FineBins
    bins: Ints
    points: Floats
    rows: Ints
    rates: Floats

    @classmethod
    def of(cls, fine: FineBins, points: Floats, tallies: Floats) -> "Binned":
        """From each fine bin's points, and its rows, weight and weighted target. Like bins become one."""
        if fine.edges is None:
            codes, bins = fine, np.unique(points, return_inverse=True)[1]
            merged = bins
        else:
            merged = fine.runs_of(points)
            is_first = np.diff(merged, prepend=-1) > 0
            edges = fine.edges[is_first[1 : len(fine.edges) + 1]]
            codes = replace(fine, edges=edges, is_apart=fine.is_apart[is_first])
            bins = np.arange(len(codes))
        rows, weight, total = (np.bincount(merged, each) for each in tallies)
        firsts = np.unique(merged, return_index=True)[1]
        return cls(codes, ints(bins), points[firsts], ints(rows), total / np.where(weight > 0, weight, 1))


@dataclass(frozen=True, eq=False)
class Card:
    """The sum of one bin's points for each column. Only a card without columns has a `constant`."""

    columns: list[Binned]
    constant: float = 0.0

    def scores(self, X: Floats) -> Floats:
        start = np.full(len(X), self.constant)
        return sum((each.points[each.bins][each.codes.of(X)] for each in self.columns), start)[None]
