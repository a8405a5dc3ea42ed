"""Take many rows to their bins, and through a tree, as a teacher has to."""

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints
from socbench.learners.compiled.jit import inner
from socbench.learners.compiled.records import GAP, Bytes

# Rows that go down a tree side by side. The processor overlaps their steps, and they stay in its cache.
_TOGETHER = 2048
# While a node's number fits in a byte, testing every split on whole columns beats following each row.
_SMALL_TREE = 256


@inner
def _follow_rows(bins: Bytes, first: int, left: Ints, column: Ints, goes_left: Bytes, at: Ints) -> None:
    moving = np.arange(len(at))
    n_moving = len(at)
    while n_moving:
        n_still = 0
        for place in range(n_moving):
            i = np.uint64(moving[place])
            node = np.uint64(at[i])
            key = bins[np.uint64(column[node]), np.uint64(first) + i]
            at[i] = left[node] + 1 - ((goes_left[node, np.uint64(key >> 3)] >> (key & 7)) & 1)
            moving[np.uint64(n_still)] = i
            n_still += left[np.uint64(at[i])] >= 0
        n_moving = n_still


@inner
def _test_every_split(keys: Bytes, is_category: bool, cut: int, bits: Bytes, node: int, left: int, at: Bytes) -> None:
    own, child = np.uint8(node), np.uint8(left)
    if is_category:
        for i in range(len(at)):
            if at[i] == own:
                at[i] = left + 1 - ((bits[keys[i] >> 3] >> (keys[i] & 7)) & 1)
        return
    # Bytes wrap round, so adding 1 brings the gaps to the front.
    shift = np.uint8(bits[GAP >> 3] >> 7)
    last = np.uint8(cut + shift)
    for i in range(len(at)):
        at[i] = np.uint8(child + (np.uint8(keys[i] + shift) > last)) if at[i] == own else at[i]


def add_tree(
    bins: Bytes,
    is_category: Bools,
    left: Ints,
    column: Ints,
    cut: Ints,
    goes_left: Bytes,
    values: Floats,
    scores: Floats,
) -> None:
    """For a tree that splits on single columns. `scores` has a row for each sample."""
    for first in range(0, len(scores), _TOGETHER):
        n = min(_TOGETHER, len(scores) - first)
        at, small = np.zeros(n, dtype=np.intp), np.zeros(n, dtype=np.uint8)
        if len(left) > _SMALL_TREE:
            _follow_rows(bins, first, left, column, goes_left, at)
        else:
            for node in range(len(left)):
                if left[node] >= 0:
                    keys = bins[column[node], first : first + n]
                    _test_every_split(
                        keys, is_category[column[node]], cut[node], goes_left[node], node, left[node], small
                    )
            for i in range(n):
                at[i] = small[i]
        if scores.shape[1] == 1:
            for i in range(n):
                scores[np.uint64(first + i), 0] += values[np.uint64(at[i]), 0]
        else:
            for i in range(n):
                for k in range(scores.shape[1]):
                    scores[np.uint64(first + i), k] += values[np.uint64(at[i]), k]


def find_bins(X: Floats, edges: Floats) -> Bytes:
    bins = np.empty((X.shape[1], len(X)), dtype=np.uint8)
    for i in range(len(X)):
        for column in range(X.shape[1]):
            cell, key = X[i, column], np.uint64(0)
            for level in range(8):
                step = np.uint64(128 >> level)
                key += step * np.uint64(cell > edges[column, key + step - np.uint64(1)])
            bins[column, i] = key if cell == cell else GAP
    return bins
