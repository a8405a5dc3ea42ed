"""A column's fine bins, from which a scorecard's are merged."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints
from socbench.calculation.steps import bin_codes
from socbench.learners.digits import short_cuts

# A column of numbers has at most so many, besides those that stand apart.
MOST_FINE_BINS = 40
# An edge may move this share of the rows to the next bin, if that makes it a shorter number.
_MOVED_BY_ROUNDING = 0.006
# At each end of a column, at most so many values are special codes. Each has at least so many rows, and that share.
_MOST_CODES, _CODE_ROWS, _CODE_SHARE = 4, 5, 0.002
# Together they are at most this share of the cells, and they leave at least so many ordinary values.
_MOST_CODED, _FEWEST_VALUES = 0.75, 4
# A code lies beyond the ordinary values by this many times their range. Less is enough for one like 99, 998 or 77.
_LEAP, _SHORT_LEAP, _LIKE_99 = 3, 0.25, re.compile(r"([789])\1*\d?")


@dataclass(frozen=True, eq=False)
class FineBins:
    """A category's fine bin is its code. A number's is how many `edges` it exceeds, and an empty cell's comes last."""

    column: int
    edges: Floats | None  # None for categories
    is_apart: Bools  # a special code or the empty cell, which is never merged
    has_empty: bool = False
    setup: int = 0  # the operations that it takes to get a category's code

    @classmethod
    def of_categories(cls, column: int, n_codes: int, setup: int) -> "FineBins":
        return cls(column, None, np.zeros(n_codes, dtype=bool), setup=setup)

    @classmethod
    def of_numbers(cls, column: int, x: Floats, has_empty: bool, finds_codes: bool) -> "FineBins":
        cells = np.sort(x[~np.isnan(x)])
        low = high = np.zeros(0)
        if finds_codes:
            # In turn, since codes at one end would hide the leap at the other.
            high = -_special_codes(-cells[::-1], is_low_end=False)[::-1]
            low = _special_codes(cells[~np.isin(cells, high)], is_low_end=True)
        ordinary = cells[~np.isin(cells, [*low, *high])]
        edges = _edges(ordinary)
        # The edge lies just under a high code, so that a large new value is not taken for it.
        under_high = np.maximum(high - 1, ordinary.max(initial=-np.inf))
        is_apart = np.repeat([True, False, True], [len(low), len(edges) + 1, len(high) + has_empty])
        return cls(column, np.concatenate([low, edges, under_high]), is_apart, has_empty)

    def __len__(self) -> int:
        return len(self.is_apart)

    def of(self, X: Floats) -> Ints:
        x = X[:, self.column]
        if self.edges is None:
            return ints(x)
        if not self.has_empty and np.isnan(x).any():
            raise ValueError(f"Column {self.column} holds NaN, and did not in training.")
        return ints(bin_codes(x, self.edges, self.has_empty))

    def runs_of(self, values: Any) -> Ints:
        """Each fine bin's place among the runs of neighbours with equal values. One that stands apart is a run."""
        begins_a_run = (values[1:] != values[:-1]) | self.is_apart[1:] | self.is_apart[:-1]
        return ints(np.append(0, begins_a_run.cumsum()))


def _edges(ascending: Floats) -> Floats:
    values = np.unique(ascending)
    if len(values) <= MOST_FINE_BINS:
        return short_cuts(values[:-1], ascending, 0)
    cuts = ascending[np.arange(1, MOST_FINE_BINS) * len(ascending) // MOST_FINE_BINS]
    return np.unique(short_cuts(cuts[cuts < values[-1]], ascending, _MOVED_BY_ROUNDING))


def _special_codes(ascending: Floats, is_low_end: bool) -> Floats:
    """The lowest values, if they are frequent whole numbers that are no part of the column's scale, as -9 is."""
    values, counts = np.unique(ascending, return_counts=True)
    is_like_a_code = (values % 1 == 0) & (counts >= max(_CODE_ROWS, _CODE_SHARE * len(ascending)))
    for n in range(min(_MOST_CODES, len(values) - _FEWEST_VALUES), 0, -1):
        last, first = values[n - 1], values[n]
        leap = _SHORT_LEAP if _LIKE_99.fullmatch(f"{abs(last):.0f}") else _LEAP
        is_beyond_a_leap = first - last > max(leap * (values[-1] - first), 1) and last != 0
        # A run up to -1, as of temperatures, is a part of the scale.
        is_the_only_negative = is_low_end and last < 0 <= first and (n == 1 or last < -1)
        may_be_codes = is_like_a_code[:n].all() and counts[:n].sum() <= _MOST_CODED * len(ascending)
        if may_be_codes and (is_beyond_a_leap or is_the_only_negative):
            return np.asarray(values[:n])
    return np.zeros(0)
