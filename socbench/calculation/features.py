"""What a model's input is while it is being read: a value, with work that may yet be folded away."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from socbench.calculation.arrays import LARGEST, Floats, Ints, floats

# (x − subtract) / divide × multiply + add, in that order, which is how the scalers round.
Scaling = tuple[float, float, float, float]
_NO_SCALING: Scaling = (0.0, 1.0, 1.0, 0.0)


class Number(NamedTuple):
    """`factor × value + offset`, where an empty value is first replaced by `fill`."""

    slot: int
    factor: float = 1.0
    offset: float = 0.0
    scalings: tuple[Scaling, ...] = ()
    fill: Any = None

    def scaled(self, scaling: Scaling) -> "Number":
        subtract, divide, multiply, add = scaling
        offset = (self.offset - subtract) / divide * multiply + add
        return Number(self.slot, self.factor / divide * multiply, offset, (*self.scalings, scaling), self.fill)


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
        subtract, divide, multiply, add = scaling
        return self.mapped(lambda x: (x - subtract) / divide * multiply + add)

    def spelled_out(self) -> Floats:
        values = np.full(self.n_codes, self.rest)
        values[self.codes] = self.values
        return values


Feature = Number | Lookup


def before_single_precision(limits: Floats) -> Floats:
    """The largest double that is at most each limit once it is rounded to single precision."""
    with np.errstate(over="ignore", invalid="ignore"):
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
    padded = floats([[*chain, *[_NO_SCALING] * (longest - len(chain))] for chain in chains])
    stages = padded.transpose(1, 2, 0).take(which, axis=2)
    top = np.float64(LARGEST).view(np.int64)
    low, high = np.full(len(limits), -top), np.full(len(limits), top + 1)
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        x = _double(middle)
        with np.errstate(over="ignore"):
            for subtract, divide, multiply, add in stages:
                x = (x - subtract) / divide * multiply + add
        low, high = np.where(x <= limits, middle, low), np.where(x <= limits, high, middle)
    return _double(low)


def _double(rank: Any) -> Floats:
    """Doubles of one sign are in the same order as their bits."""
    return floats(np.copysign(np.abs(rank).view(np.float64), rank))
