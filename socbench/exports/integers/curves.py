"""A function of one value as a table of straight pieces."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.exports.integers.grids import NARROW, WIDE, Whole, filling, hull, round_down, slots_of, spread
from socbench.exports.integers.steps import Curve
from socbench.exports.integers.workings import Workings

# A piece strays from the function by at most this share of the function's range.
_TOLERANCE = 2**-13
# The answer of a model with a log of its target also strays by at most this share of itself, and some steps.
_RELATIVE_TOLERANCE, _FEWEST_STEPS = 5e-4, 64
# Values share a table if it covers at most this many times the range of each.
_ALIKE = 4

Function = Callable[[Floats], Floats]


def whole_curves(
    workings: Workings, values: Sequence[Whole], function: Function, is_wide: bool = False, share: bool = False
) -> list[Whole]:
    low, high = hull(values)
    if share or all(high - low <= _ALIKE * (each.ends[1] - each.ends[0]) for each in values):
        return _curve(workings, workings.on_one_grid(values), function, is_wide)
    return [_curve(workings, [each], function, is_wide)[0] for each in workings.ready(values)]


@np.errstate(all="ignore")
def _curve(workings: Workings, values: Sequence[Whole], function: Function, is_wide: bool) -> list[Whole]:
    first, last = min(each.low for each in values), max(each.high for each in values)
    steps = np.arange(min(first, last - 1), last + 1)
    heights = function(values[0].real(steps))
    # The log of 0 is taken half a step on.
    heights = np.where(heights == -np.inf, function(values[0].real(steps + 0.5)), heights)
    # What is undefined, as a log is, is so at the low end.
    is_defined = ~np.isnan(heights)
    steps, heights = steps[is_defined], heights[is_defined]
    if len(steps) < 2:
        steps, heights = ints([last, last + 1]), np.resize(np.append(heights, 0.0)[:1], 2)
    low, high = np.clip([heights.min(), heights.max()], -1e300, 1e300).tolist()
    # A narrow rise is multiplied by up to 16 bits.
    per, zero = (round_down(filling(WIDE, max(-low, high))), 0.0) if is_wide else spread(low, high, NARROW // 2)
    heights = np.clip(heights, low, high) * per + zero
    allowed = _TOLERANCE * (high - low) * per
    allowed = np.minimum(allowed, _RELATIVE_TOLERANCE * abs(heights) + _FEWEST_STEPS) if is_wide else allowed
    knots = _knots(heights, np.maximum(allowed, 1.0))
    whole = ints(np.rint(heights[knots]))
    may_be_empty = [each.may_be_empty or each.low < steps[0] for each in values]
    results = workings.new(per, zero, whole.min(), whole.max(), may_be_empty, WIDE if is_wide else 0)
    workings.steps.append(Curve(slots_of(results), slots_of(values), ints(steps[knots]), whole, is_wide))
    return results


def _knots(heights: Floats, allowed: Floats) -> Ints:
    """Pieces are split where they stray most, until none strays more than is allowed."""
    knots, everywhere = [0, len(heights) - 1], np.arange(len(heights))
    while True:
        strays = abs(np.interp(everywhere, knots, heights[knots]) - heights) / allowed
        worst = [start + int(strays[start:stop].argmax()) for start, stop in pairwise(knots)]
        if not (more := [place for place in worst if strays[place] > 1]):
            return ints(knots)
        knots = sorted(knots + more)
