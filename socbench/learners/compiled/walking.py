"""Take many rows to their bins, and through a tree, as a teacher has to."""

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.compiled.jit import allocating, inner
from socbench.learners.compiled.records import GAP, Bytes

# Rows that go down a tree side by side. The processor overlaps their steps, and they stay in its cache.
_TOGETHER = 2048
# While a node's number fits in a byte, testing every split on whole columns beats following each row.
_SMALL_TREE = 256


@allocating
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
def _find_sides(keys: Bytes, n_codes: int, cut: int, bits: Bytes, goes_right: Bytes) -> None:
    """Only by comparing bytes, of which the processor does dozens at once."""
    # Bytes wrap round, so adding 1 brings the gaps to the front.
    shift = np.uint8(bits[GAP >> 3] >> 7)
    last = np.uint8(cut + shift)
    for i in range(len(keys)):
        goes_right[i] = (np.uint8(keys[i] + shift) > last) | (n_codes > 0)
    for code in range(min(n_codes, GAP)):
        if (bits[code >> 3] >> (code & 7)) & 1:
            for i in range(len(keys)):
                goes_right[i] &= keys[i] != np.uint8(code)


def find_leaves(bins: Bytes, n_codes: Ints, left: Ints, column: Ints, cut: Ints, goes_left: Bytes) -> Ints:
    """For a tree that splits on single columns."""
    leaves = np.zeros(bins.shape[1], dtype=np.intp)
    for first in range(0, len(leaves), _TOGETHER):
        at = leaves[first : first + _TOGETHER]
        if len(left) > _SMALL_TREE:
            _follow_rows(bins, first, left, column, goes_left, at)
            continue
        small, goes_right = np.zeros(len(at), dtype=np.uint8), np.empty(len(at), dtype=np.uint8)
        for node in range(len(left)):
            if left[node] >= 0:
                keys = bins[column[node]][first : first + len(at)]
                _find_sides(keys, n_codes[column[node]], cut[node], goes_left[node], goes_right)
                own, step = np.uint8(node), np.uint8(left[node] - node)
                for i in range(len(at)):
                    small[i] += np.uint8(-np.int8(small[i] == own)) & np.uint8(step + goes_right[i])
        for i in range(len(at)):
            at[i] = small[i]
    return leaves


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
