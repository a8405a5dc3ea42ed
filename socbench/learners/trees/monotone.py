"""Leaves that keep a tree monotone for every possible row."""

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.compiled.records import GAP, Grown


def in_order(grown: Grown, values: Floats, signs: Ints) -> Floats:
    """The nodes' `values`, moved until no leaf on the low side of a split with a sign is above one on its high side.

    Two rows that differ only in that column part at such a split or not at all, so their answers are in order.
    """
    if not signs.any():
        return values
    splits = np.flatnonzero(grown.left >= 0).tolist()
    left, weight, mean = grown.left.tolist(), grown.weight.tolist(), values[:, 0].tolist()
    lowest, highest = mean.copy(), mean.copy()
    for node in reversed(splits):
        a, b = left[node], left[node] + 1
        mean[node] = (mean[a] * weight[a] + mean[b] * weight[b]) / (weight[a] + weight[b])
        lowest[node], highest[node] = min(lowest[a], lowest[b]), max(highest[a], highest[b])
    floor, ceiling = [-np.inf] * len(left), [np.inf] * len(left)
    # The last cut parts only the empty cells from the numbers.
    directions = np.where(grown.cut < GAP - 1, signs[grown.column], 0).tolist()
    for node in splits:
        a, b = left[node], left[node] + 1
        floor[a] = floor[b] = floor[node]
        ceiling[a] = ceiling[b] = ceiling[node]
        if directions[node]:
            below, above = (a, b) if directions[node] > 0 else (b, a)
            # Between these two, a border moves no leaf that is in order already.
            first, last = sorted([highest[below], lowest[above]])
            border = min(max((mean[a] + mean[b]) / 2, first), last)
            ceiling[below] = floor[above] = min(max(border, floor[node]), ceiling[node])
    return np.asarray(np.clip(values[:, 0], floor, ceiling))[:, None]
