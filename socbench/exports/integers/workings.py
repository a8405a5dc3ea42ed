"""The growing list of steps in whole numbers, and the changes of scale between them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.steps import Step
from socbench.errors import UnsupportedModelError
from socbench.exports.integers.cells import made_up_rows
from socbench.exports.integers.grids import (
    FINE,
    NARROW,
    WIDE,
    Whole,
    filling,
    hull,
    round_down,
    slots_of,
    spread,
    steps_between,
)
from socbench.exports.integers.steps import Rescale
from socbench.exports.probes import Probe, keeping_sides

# Where a value is kept: among the given cells, or among the calculated values of 16 or of 32 bits.
Store = Literal["row", "narrow", "wide"]
# Weights have 15 bits. An input with this many times fewer steps than another would leave that one too few of them.
_UNEVEN = 16
_INT32 = 2**31 - 1
_TOO_LARGE = 'The model has values that are too large for precision="fixed". Use "float".'


class Grid(NamedTuple):
    per: float
    zero: float


class Workings:
    """A value's scale is changed only when a step needs that, so that several changes become one."""

    def __init__(self, model: Calculation, cells: Mapping[int, Whole]) -> None:
        self.values = dict(cells)  # by slot, as each was made
        self.stores: list[Store] = ["row"] * len(model.columns)  # by slot
        self.steps: list[Step] = []
        real, whole = made_up_rows(len(model.columns), cells)
        self._real, self._whole = Probe(real, model.all_steps), Probe(whole, self.steps)
        self._rescaled: dict[tuple[Whole, Grid], Whole] = {}

    def store(self, value: Whole) -> Store:
        return self.stores[value.slot]

    def on_made_up_rows(self, value: Whole) -> Floats:
        return np.clip(self._whole.column(value.slot), value.low, value.high)

    def limits(self, slot: int, value: Whole, thresholds: Floats) -> Floats:
        """Of the model's value in that slot, which is kept as this one."""
        if slot == value.slot and self.store(value) == "row":
            return value.limits(thresholds)
        real, whole = self._real.column(slot), self.on_made_up_rows(value)
        return keeping_sides(real, whole, thresholds, value.limits(thresholds), lambda steps: steps - 1)

    def new(self, per: Any, zero: Any, low: Any, high: Any, may_be_empty: Any, reach: float = 0) -> list[Whole]:
        """The outputs of the next step. They are wide if they, or a sum on the way, can `reach` beyond 16 bits."""
        per, zero, low, high, may_be_empty = np.broadcast_arrays(per, zero, low, high, may_be_empty)
        reach = max(reach, -low.min(), high.max())
        if not (reach < 2**30 and np.isfinite([per, zero]).all()):
            raise UnsupportedModelError(_TOO_LARGE)
        store: Store = "narrow" if reach <= NARROW + 1 else "wide"
        slots = range(len(self.stores), len(self.stores) + len(low))
        self.stores += [store] * len(low)
        fields = (per.tolist(), zero.tolist(), ints(low).tolist(), ints(high).tolist(), may_be_empty.tolist())
        values = [Whole(*each) for each in zip(slots, *fields, strict=True)]
        self.values.update(zip(slots, values, strict=True))
        return values

    def ready(self, values: Sequence[Whole], weighted: Collection[int] = ()) -> list[Whole]:
        """Narrow, within their ends, and rising with the real value. Those in the `weighted` places get like spans."""
        grids = [self._narrow_grid(each) for each in values]
        spans = [each.span * abs(grid.per / each.per) for each, grid in zip(values, grids, strict=True)]
        widest = max((spans[place] for place in weighted), default=0)
        for place in weighted:
            if 0 < _UNEVEN * spans[place] < widest:
                grids[place] = self._stretched(values[place], 2 ** int(math.log2(widest / spans[place])))
        return self._rescaled_where_needed(values, grids)

    def on_grids(self, values: Sequence[Whole], grids: Sequence[Grid]) -> list[Whole]:
        """Any value on any grid. A wide one is made narrow first, since its product could overflow."""
        values = list(values)
        wide = [place for place, each in enumerate(values) if self.store(each) == "wide"]
        for place, value in zip(wide, self.ready([values[place] for place in wide]), strict=True):
            values[place] = value
        return self._rescaled_where_needed(values, grids)

    def on_one_grid(self, values: Sequence[Whole], from_zero: bool = False) -> list[Whole]:
        """Narrow, and comparable with each other. With `from_zero`, the step 0 is the real 0."""
        if len({(each.per, each.zero) for each in values}) == 1:
            lows, highs = steps_between(values)
            grid = self._narrow_grid(replace(values[0], low=int(lows.min()), high=int(highs.max())))
            if not (from_zero and grid.zero):
                return self._rescaled_where_needed(values, [grid] * len(values))
        low, high = hull(values)
        grid = Grid(round_down(filling(NARROW - 1, max(-low, high))), 0.0) if from_zero else Grid(*spread(low, high))
        return self.on_grids(values, [grid] * len(values))

    def with_room_for(self, values: Sequence[Whole], constants: Sequence[float]) -> list[Whole]:
        """Each on a grid that has a step for its constant."""
        values, grids = list(values), {}
        for place, (value, constant) in enumerate(zip(values, constants, strict=True)):
            steps, room = value.steps(constant), WIDE if self.store(value) == "wide" else NARROW
            if abs(steps) > room or (value.span < FINE and abs(steps - round(steps)) > value.span / FINE / 2):
                grids[place] = Grid(*spread(min(value.ends[0], constant), max(value.ends[1], constant)))
        moved = self.on_grids([values[place] for place in grids], list(grids.values()))
        for place, value in zip(grids, moved, strict=True):
            values[place] = value
        return values

    def side_by_side(self, values: Sequence[Whole]) -> list[Whole]:
        """Calculated, within their ends, and in one array. They are kept in one store already."""
        is_in_line = (np.diff(slots_of(values)) == 1).all()
        if is_in_line and self.store(values[0]) != "row" and not any(each.is_loose for each in values):
            return list(values)
        return self.rescaled(values, [Grid(each.per, each.zero) for each in values])

    def rescaled(self, values: Sequence[Whole], grids: Sequence[Grid]) -> list[Whole]:
        """One step for values of one store. A wide value's grid may only be halved, again and again."""
        times, plus, bits = ints([_conversion(*each) for each in zip(values, grids, strict=True)]).T
        lows, highs = ints([(each.low, each.high) for each in values]).T
        products = np.array([lows, highs]) * times
        ends = (products + plus) >> bits
        # An offset that would not fit 32 bits is added after the shift.
        then = np.where(np.maximum(abs(plus), abs(products + plus).max(axis=0)) > _INT32, plus >> bits, 0)
        plus -= then << bits
        if max(abs(products).max(), abs(then).max()) > _INT32:
            raise UnsupportedModelError(_TOO_LARGE)
        per, zero = np.array(grids).T
        results = self.new(per, zero, ends.min(axis=0), ends.max(axis=0), [each.may_be_empty for each in values])
        at_least = lows if any(each.can_be_lower for each in values) else None
        at_most = highs if any(each.can_be_higher for each in values) else None
        self.steps.append(Rescale(slots_of(results), slots_of(values), at_least, at_most, times, plus, bits, then))
        return results

    def _narrow_grid(self, value: Whole) -> Grid:
        reach = max(-value.low, value.high)
        # A cell of the row passes unchanged, up to the very end of 16 bits.
        if reach <= NARROW + 1:
            return Grid(abs(value.per), math.copysign(1, value.per) * value.zero)
        middle = (value.low + value.high) // 2 if 2 * value.span < reach else 0
        reach = max(middle - value.low, value.high - middle, 1)
        factor = math.copysign(2.0 ** -max(math.ceil(math.log2(reach / NARROW)), 0), value.per)
        return Grid(value.per * factor, (value.zero - middle) * factor)

    def _stretched(self, value: Whole, factor: int) -> Grid:
        """So many times finer, around its middle."""
        if self.store(value) == "wide":
            return self._narrow_grid(value)
        signed = math.copysign(max(factor // 2, 1), value.per)
        return Grid(value.per * signed, (value.zero - (value.low + value.high) // 2) * signed)

    def _rescaled_where_needed(self, values: Sequence[Whole], grids: Sequence[Grid]) -> list[Whole]:
        pairs = list(zip(values, grids, strict=True))
        needed = [
            (value, grid)
            for value, grid in dict.fromkeys(pairs)
            if (self.store(value) != "narrow" or value.is_loose or grid != (value.per, value.zero))
            and (value, grid) not in self._rescaled
        ]
        for store in ("row", "narrow", "wide"):
            if own := [pair for pair in needed if self.store(pair[0]) == store]:
                self._rescaled.update(zip(own, self.rescaled(*zip(*own, strict=True)), strict=True))
        return [self._rescaled.get(pair, pair[0]) for pair in pairs]


def _conversion(value: Whole, grid: Grid) -> tuple[int, int, int]:
    """The `times`, `plus` and `bits` that come nearest, and whose every result fits 32 bits."""
    # What has one value needs no factor, which could be of any size.
    factor, middle = grid.per / value.per if value.span else 1.0, (value.low + value.high) // 2
    at_middle = value.real(middle) * grid.per + grid.zero
    if abs(math.frexp(factor)[0]) == 0.5 and abs(factor) <= 1:
        bits = min(round(-math.log2(abs(factor))), 30)
    else:
        largest = max(-value.low, value.high) * abs(factor) + abs(at_middle) + 1
        bits = max(int(min(math.log2(NARROW / abs(factor)), math.log2(_INT32 / largest), 30)), 0)
        while bits and round(factor * 2**bits) % 2 == 0 and round(at_middle * 2**bits) % 2 == 0:
            bits -= 1
    times = round(factor * 2**bits)
    plus = round(at_middle * 2**bits - times * middle)
    # Half a step rounds to the nearest, and costs nothing where something is added anyway.
    return times, plus + (2**bits // 2 if plus or abs(times) > 1 else 0), bits


def held_within(value: Whole, low: float = -math.inf, high: float = math.inf) -> Whole:
    """No step is added: the next one that reads the value keeps it within these real ends."""
    first, last = sorted((value.steps(low), value.steps(high)))
    new_low, new_high = (round(min(max(end, first), last)) for end in (value.low, value.high))
    return replace(
        value,
        low=new_low,
        high=new_high,
        can_be_lower=value.can_be_lower or new_low > value.low,
        can_be_higher=value.can_be_higher or new_high < value.high,
    )
