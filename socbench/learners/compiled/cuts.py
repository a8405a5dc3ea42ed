"""The best cut of one column, from a histogram of its bins."""

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.compiled.jit import any_int, inner
from socbench.learners.compiled.lines import explained
from socbench.learners.compiled.records import GAP, Bytes, Plan, Scratch

# What the samples' `stats` hold after their weight: outputs, shares of classes, or the products for a line on this
# number of terms.
OUTPUTS, SHARES = 0, -1
_LEFT, _RIGHT, _BOTH = range(3)
# In a sampled node whose cuts are dear to judge, about so many are tried first, then ever nearer ones beside the best.
_FIRST_CUTS = 12


@inner
def _fill_histogram(scratch: Scratch, n: int, width: int) -> int:
    """Lists the filled bins but the gaps' in ascending order, and says how many there are."""
    stats, keys, histogram, filled = scratch.stats, scratch.keys, scratch.histogram, scratch.filled
    if width == 2:
        for i in range(n):
            key, first, second = keys[i], stats[i, 0], stats[i, 1]
            histogram[key, 0] += first
            histogram[key, 1] += second
    else:
        for i in range(n):
            key = keys[i]
            for s in range(width):
                histogram[key, s] += stats[i, s]
    low, high, n_filled = GAP, 0, 0
    for i in range(n):
        low, high = min(low, keys[i]), max(high, keys[i])
    for key in range(low, min(high + 1, GAP)):
        filled[n_filled] = key
        n_filled += histogram[key, 0] > 0
    return n_filled


@inner
def _sort_categories(scratch: Scratch, n_filled: int, width: int, kind: int) -> None:
    """By the mean of the output in which they differ most, so that a cut makes a good set."""
    histogram, filled = scratch.histogram, scratch.filled
    output, highest = width - 1, -1.0
    for s in range(1, width if kind <= 0 else 0):
        weight, total, squares = 0.0, 0.0, 0.0
        for place in range(n_filled):
            own, value = histogram[filled[place], 0], histogram[filled[place], s]
            weight, total, squares = weight + own, total + value, squares + value * value / own
        if squares - total * total / weight > highest:
            output, highest = s, squares - total * total / weight
    if kind > 0:
        output = kind + 1
    for place in range(1, n_filled):
        key, to = filled[place], place
        mean = histogram[key, output] / histogram[key, 0]
        while to and histogram[filled[to - 1], output] > mean * histogram[filled[to - 1], 0]:
            filled[to], to = filled[to - 1], to - 1
        filled[to] = key


@inner
def _merit(sides: Floats, side: int, width: int, kind: int, penalty: float, square: Floats) -> float:
    """How much of the error one side's own fit removes."""
    weight, total = sides[side, 0], 0.0
    if kind == OUTPUTS:
        for s in range(1, width):
            total += sides[side, s] ** 2
        return float(total / (weight + penalty))
    if kind == SHARES:
        for s in range(1, width):
            if sides[side, s] > 1e-6 * weight:
                total += sides[side, s] * np.log(sides[side, s] / weight)
        return total
    s = 0
    for j in range(kind + 1):
        for k in range(j, kind + 2):
            square[j, k], s = sides[side, s], s + 1
    return explained(square, kind + 1, penalty)


@inner
def _rise(sides: Floats, width: int) -> float:
    """Of the last output's mean, from the left side to the right."""
    return float(sides[_RIGHT, width - 1] / sides[_RIGHT, 0] - sides[_LEFT, width - 1] / sides[_LEFT, 0])


@inner
def best_cut(
    scratch: Scratch, n: int, width: int, kind: int, is_category: bool, sign: int, plan: Plan, penalty: float
) -> tuple[float, int, int, bool]:
    """Of the first n `keys`: the gain, how many of the `filled` bins go left, of how many, and whether gaps do."""
    histogram, filled, sides, square = scratch.histogram, scratch.filled, scratch.sides, scratch.square
    n_filled = _fill_histogram(scratch, n, width)
    if is_category:
        _sort_categories(scratch, n_filled, width, kind)
    for place in range(1, n_filled):
        key, before = filled[place], filled[place - 1]
        for s in range(width):
            histogram[key, s] += histogram[before, s]
    has_gaps = histogram[GAP, 0] > 0
    highest, n_left, gaps_go_left = 0.0, 0, False
    if n_filled + has_gaps > 1:
        for s in range(width):
            sides[_BOTH, s] = histogram[filled[n_filled - 1], s] + histogram[GAP, s]
        unsplit = _merit(sides, any_int(_BOTH), width, kind, penalty, square)
        is_exact = plan.sample == np.inf or (kind == OUTPUTS and width == 2)
        stride = 1 if is_exact else 1 + n_filled // _FIRST_CUTS
        low, high = (n_filled - 1) % stride, n_filled
        while True:
            for place in range(low, high, stride):
                if not 0 <= place < n_filled or place == n_left - 1:
                    continue
                key = filled[place]
                for with_gaps in range(1 + has_gaps):
                    for s in range(width):
                        sides[_LEFT, s] = histogram[key, s] + with_gaps * histogram[GAP, s]
                        sides[_RIGHT, s] = sides[_BOTH, s] - sides[_LEFT, s]
                    if min(sides[_LEFT, 0], sides[_RIGHT, 0]) < plan.min_weight * (1 - 1e-9):
                        continue
                    # The last cut parts only the gaps from the numbers, and a gap is neither high nor low.
                    if sign and place < n_filled - 1 and sign * _rise(sides, width) < 0:
                        continue
                    gain = -unsplit
                    for side in range(2):
                        gain += _merit(sides, side, width, kind, penalty, square)
                    if gain > highest:
                        is_heavier = sides[_LEFT, 0] > sides[_RIGHT, 0]
                        highest, n_left, gaps_go_left = gain, place + 1, with_gaps > 0 if has_gaps else is_heavier
            if stride == 1 or not n_left:
                break
            stride = (stride + 1) // 2
            low, high = n_left - 1 - stride, n_left + stride
    filled[n_filled] = GAP
    for place in range(n_filled + 1):
        for s in range(width):
            histogram[filled[place], s] = 0.0
    return highest, n_left, n_filled, gaps_go_left


@inner
def set_bit(bits: Bytes, node: int, key: int, value: bool) -> None:
    mask = 1 << (key & 7)
    bits[node, key >> 3] = bits[node, key >> 3] | mask if value else bits[node, key >> 3] & ~mask
