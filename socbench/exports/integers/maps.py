"""Each of the calculation's functions, on whole numbers. Many only change what a number stands for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from socbench.calculation.arrays import floats, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.steps import FUNCTIONS, Map
from socbench.errors import UnsupportedModelError
from socbench.exports.integers.curves import whole_curves
from socbench.exports.integers.grids import NARROW, Whole, filling, hull, round_down, slots_of, steps_between
from socbench.exports.integers.sums import whole_sums
from socbench.exports.integers.workings import Grid, Workings, held_within

# Beyond these, a function changes by less than a step of its result.
FLAT_BEYOND = {"sigmoid": 12.0, "tanh": 6.0}
# So far under its highest input, the power of e is less than a narrow step, and than a wide one.
_EXP_DEPTHS = {False: 12.0, True: 21.0}
# The worst case of a sum can be so high that its power of e would leave real rows no step. So an answer stops at 150
# times the highest on the made-up rows.
_EXP_HEADROOM = 5.0


def whole_map(
    workings: Workings, function: str, values: Sequence[Whole], constants: Sequence[float], is_amount: bool = False
) -> list[Whole]:
    """An amount that is the model's answer gets all the precision there is."""
    pairs = list(zip(values, constants, strict=True))
    match function:
        case "plus" | "minus":
            sign = 1 if function == "plus" else -1
            return [replace(x, zero=x.zero - sign * c * x.per) for x, c in pairs]
        case "divided_by":
            return [replace(x, per=x.per * c) for x, c in pairs]
        case "times":
            return [replace(x, per=x.per / c) if c else _zero(x) for x, c in pairs]
        case "at_least" | "relu":
            roomy = workings.with_room_for(values, [c if c > x.ends[0] else x.ends[0] for x, c in pairs])
            return [held_within(x, low=c) for x, c in zip(roomy, constants, strict=True)]
        case "at_most":
            roomy = workings.with_room_for(values, [c if c < x.ends[1] else x.ends[1] for x, c in pairs])
            return [held_within(x, high=c) for x, c in zip(roomy, constants, strict=True)]
        case "power" if constants[0] >= 1:
            results = list(values)
            for _ in range(int(constants[0]) - 1):
                results = _products(workings, results, values)
            return results
        case "fill":
            return _replacing(workings, "fill", values, constants, [x.may_be_empty for x in values])
        case "empty_at" | "empty_within":
            # The only width that a model has here is LightGBM's 1e-35.
            marks = constants if function == "empty_at" else [0.0] * len(values)
            is_met = [x.low - 0.5 <= x.steps(c) <= x.high + 0.5 for x, c in zip(values, marks, strict=True)]
            return _replacing(workings, "empty_at", values, marks, is_met)
    is_wide = is_amount and function in ("exp", "expm1")
    if function in FLAT_BEYOND:
        values = [within(x, -FLAT_BEYOND[function], FLAT_BEYOND[function]) for x in values]
    elif function in ("exp", "expm1"):
        if is_wide:
            values = [within(x, -np.inf, _highest(workings, x) + _EXP_HEADROOM) for x in values]
        values = [within(x, x.ends[1] - _EXP_DEPTHS[is_wide], np.inf) for x in values]
    exponent = floats(constants[:1])
    return whole_curves(
        workings, values, lambda x: FUNCTIONS[function].run(x, exponent), is_wide, share=function in FLAT_BEYOND
    )


def within(value: Whole, low: float, high: float) -> Whole:
    """Where a function is flat beyond these ends. The steps that reach them are kept, however coarse they are."""
    step, (first, last) = 1 / abs(value.per), value.ends
    return held_within(value, min(low - step, last), max(high + step, first))


def _highest(workings: Workings, value: Whole) -> float:
    return float(np.nanmax(np.append(value.real(workings.on_made_up_rows(value)), value.ends[0])))


def _zero(value: Whole) -> Whole:
    return replace(value, per=1.0, zero=0.0, low=0, high=0, can_be_lower=True, can_be_higher=True)


def _replacing(
    workings: Workings, function: str, values: Sequence[Whole], constants: Sequence[float], is_needed: Sequence[bool]
) -> list[Whole]:
    """An empty value by a constant, or the other way round."""
    results, places = list(values), np.flatnonzero(is_needed).tolist()
    if not places:
        return results
    constants, own = [constants[place] for place in places], [values[place] for place in places]
    wide = [each for each in own if workings.store(each) == "wide"]
    own = workings.ready(workings.with_room_for(workings.ready(own) if wide else own, constants))
    steps = np.rint([x.steps(c) for x, c in zip(own, constants, strict=True)])
    low, high = steps_between(own)
    per, zero = [x.per for x in own], [x.zero for x in own]
    replaced = workings.new(per, zero, np.minimum(low, steps), np.maximum(high, steps), function != "fill")
    workings.steps.append(Map(slots_of(replaced), function, slots_of(own), steps))
    for place, value in zip(places, replaced, strict=True):
        results[place] = value
    return results


def whole_pairs(workings: Workings, function: str, first: Sequence[Whole], second: Sequence[Whole]) -> list[Whole]:
    """A function of two values."""
    if function == "divided_by":
        raise UnsupportedModelError(
            "The model divides one value by another, as a Normalizer, a weight by distance or a mean of probabilities "
            'does. That has no bounds to scale from, so precision="fixed" cannot hold it. Use "float".'
        )
    if function == "times":
        return _products(workings, first, second)
    if function == "at_least":
        excess = whole_pairs(workings, "minus", second, first)
        return whole_pairs(workings, "plus", first, whole_map(workings, "relu", excess, [0.0] * len(excess)))
    held = dict(enumerate([*first, *second]))
    weights = np.hstack([np.eye(len(first)), np.eye(len(first)) * (1 if function == "plus" else -1)])
    return whole_sums(workings, Formulas(ints(list(held)), weights, ints([]), []), held, are_answers=False)


def _products(workings: Workings, first: Sequence[Whole], second: Sequence[Whole]) -> list[Whole]:
    distinct = list(dict.fromkeys([*first, *second]))
    # A tenth is left, as in any wide value.
    grids = [Grid(round_down(filling(0.9 * NARROW, max(map(abs, hull([x]))))), 0.0) for x in distinct]
    from_zero = dict(zip(distinct, workings.on_grids(distinct, grids), strict=True))
    first, second = ([from_zero[x] for x in each] for each in (first, second))
    corners = [a * b for a in steps_between(first) for b in steps_between(second)]
    pairs = list(zip(first, second, strict=True))
    per, may_be_empty = [a.per * b.per for a, b in pairs], [a.may_be_empty or b.may_be_empty for a, b in pairs]
    results = workings.new(per, 0.0, np.min(corners, axis=0), np.max(corners, axis=0), may_be_empty)
    workings.steps.append(Map(slots_of(results), "times", slots_of(first), floats([]), slots_of(second)))
    return results
