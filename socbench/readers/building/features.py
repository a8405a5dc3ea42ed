"""What a model's input is while it is being read: a value, with work that may yet be folded away."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from socbench.calculation.arrays import LARGEST, Bools, Floats, Ints, floats
from socbench.errors import UnsupportedModelError

# (x − subtract) / divide × multiply + add, in that order, which is how the scalers round.
Scaling = tuple[float, float, float, float]
NO_SCALING: Scaling = (0.0, 1.0, 1.0, 0.0)


def _scale(x: Any, scaling: Any) -> Any:
    subtract, divide, multiply, add = scaling
    return (x - subtract) / divide * multiply + add


class Number(NamedTuple):
    """`factor × value + offset`, where an empty value is first replaced by `fill`."""

    slot: int
    factor: float = 1.0
    offset: float = 0.0
    scalings: tuple[Scaling, ...] = ()
    fill: Any = None
    # Of a fill that followed a scaler: what an empty value has become. `fill` undoes the scaling only roughly.
    scaled_fill: float | None = None
    dtype: Any = None  # the type that the pipeline held it in, where that is known to be narrower than a double

    @classmethod
    def constant(cls, slot: int, value: float) -> "Number":
        return cls(slot, fill=0.0).scaled((0.0, 1.0, 0.0, value))

    @property
    def is_always_empty(self) -> bool:
        """A scaler that saw only empty cells turns every value into NaN."""
        return math.isnan(self.offset)

    def scaled(self, scaling: Scaling) -> "Number":
        _, divide, multiply, _ = scaling
        factor, offset = self.factor / divide * multiply, _scale(self.offset, scaling)
        filled = None if self.scaled_fill is None else _scale(self.scaled_fill, scaling)
        return Number(self.slot, factor, offset, (*self.scalings, scaling), self.fill, filled)

    def filled_among(self, limits: Floats) -> "Number":
        """With a `fill` that falls on the same side of each limit as `scaled_fill`. A median is often a limit too."""
        if self.scaled_fill is None or self.factor <= 0:
            return self
        is_below = limits < self.scaled_fill
        nearest = floats([limits[is_below].max(initial=-np.inf), limits[~is_below].min(initial=np.inf)])
        low, high = before_scaling([self], np.zeros(2, dtype=np.intp), nearest).tolist()
        if low == high:
            raise UnsupportedModelError("An imputer's value lies between two thresholds that no raw value parts.")
        return self._replace(fill=min(max(self.fill, math.nextafter(low, math.inf)), high))


class Lookup(NamedTuple):
    """A function of a code: `values` at `codes`, and `rest` elsewhere. That keeps one-hot columns small."""

    slot: int
    n_codes: int
    codes: Ints
    values: Floats
    rest: float

    @classmethod
    def of(cls, slot: int, values: Floats) -> "Lookup":
        return cls(slot, len(values), np.arange(len(values)), values, float(values[0]))

    def mapped(self, function: Callable[[Any], Any]) -> "Lookup":
        return Lookup(self.slot, self.n_codes, self.codes, floats(function(self.values)), float(function(self.rest)))

    def scaled(self, scaling: Scaling) -> "Lookup":
        return self.mapped(lambda x: _scale(x, scaling))

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.spelled_out()).any())

    def spelled_out(self) -> Floats:
        values = np.full(self.n_codes, self.rest)
        values[self.codes] = self.values
        return values


Feature = Number | Lookup
Features = list[Feature]


def indicators(groups: Lookup, wanted: Any) -> Features:
    """For each wanted number, the feature that is 1 where `groups` has it."""
    values = groups.spelled_out()
    order = np.argsort(values)
    starts, ends = (np.searchsorted(values[order], wanted, side).tolist() for side in ("left", "right"))
    ones = np.ones(len(values))
    return [Lookup(groups.slot, len(values), order[i:j], ones[i:j], 0.0) for i, j in zip(starts, ends, strict=True)]


def before_single_precision(limits: Floats) -> Floats:
    """The largest double that is at most each limit once it is rounded to single precision."""
    with np.errstate(all="ignore"):
        below = limits.astype(np.float32)
        below = np.where(below > limits, np.nextafter(below, np.float32(-np.inf)), below)
        halfway = below.astype(np.float64) / 2 + np.nextafter(below, np.float32(np.inf)).astype(np.float64) / 2
        return np.where(halfway.astype(np.float32) > limits, np.nextafter(halfway, -np.inf), halfway)


def before_scaling(features: Sequence[Feature], which: Ints, limits: Floats) -> Floats:
    """The largest raw value that `features[which]` scales to at most each limit.

    Undoing the scaling by arithmetic would round, and send some rows down another branch. So this
    halves the range of all doubles, running the scalers' own arithmetic each time.
    """
    chains = [each.scalings if isinstance(each, Number) else () for each in features]
    longest = max(map(len, chains), default=0)
    if not longest:
        return np.clip(limits, -LARGEST, LARGEST)
    padded = floats([[*chain, *[NO_SCALING] * (longest - len(chain))] for chain in chains])
    stages = list(padded.transpose(1, 2, 0).take(which, axis=2))
    return largest_where(lambda x: reduce(_scale, stages, x) <= limits, len(limits))


@np.errstate(all="ignore")
def largest_where(test: Callable[[Floats], Bools], n: int) -> Floats:
    """For each of n tests that pass up to some point, the largest double that passes; or else the lowest of all."""
    top = np.float64(LARGEST).view(np.int64)
    low, high = np.full(n, -top), np.full(n, top + 1)
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        passes = test(_double(middle))
        low, high = np.where(passes, middle, low), np.where(passes, high, middle)
    return _double(low)


def _double(rank: Any) -> Floats:
    """Doubles of one sign are in the same order as their bits."""
    return floats(np.copysign(np.abs(rank).view(np.float64), rank))
