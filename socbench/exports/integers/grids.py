"""How a whole number stands for a real one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats, ints

# A narrow value has 16 bits, of which the lowest number is an empty cell. The top one is left for rounding.
EMPTY, NARROW = -32768, 32766
BYTE = 255
# A wide value has 32 bits. Two of them can be subtracted, and a tenth is left for rounding.
WIDE = 0.9 * 2**30
# So many steps are too close together for a constant to suffer from being put on the nearest.
FINE = 4096
# Nearer to a step than this share of its size, a limit is on it but for the rounding of doubles.
_ON_A_STEP = 1e-14
# Nearer than this, a limit is 0 but for its sign. LightGBM writes 1e-35 for it.
_NEXT_TO_ZERO = 1e-30


@dataclass(frozen=True)
class Whole:
    """A value that is kept in `slot` as `real × per + zero`, from `low` to `high`."""

    slot: int
    per: float
    zero: float
    low: int
    high: int
    may_be_empty: bool = False
    # What is kept can lie beyond an end, and then counts as that end.
    can_be_lower: bool = False
    can_be_higher: bool = False

    @property
    def is_loose(self) -> bool:
        return self.can_be_lower or self.can_be_higher

    def steps(self, real: Any) -> Any:
        return real * self.per + self.zero

    def real(self, steps: Any) -> Any:
        return (steps - self.zero) / self.per

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest real value."""
        first, last = self.real(self.low), self.real(self.high)
        return min(first, last), max(first, last)

    @property
    def span(self) -> int:
        return self.high - self.low

    @np.errstate(all="ignore")
    def limits(self, thresholds: Floats) -> Floats:
        """The highest step that is at most each threshold, or one below `low` if there is none."""
        exact = np.clip(self.steps(thresholds), self.low - 1, self.high + 0.5)
        nearest = np.rint(exact)
        is_on = abs(exact - nearest) <= _ON_A_STEP * (abs(exact) + abs(self.zero))
        limits = np.where(is_on, nearest, np.floor(exact))
        limits[is_on] -= is_just_below(thresholds[is_on])
        return floats(np.maximum(limits, self.low - 1))


def is_just_below(thresholds: Floats) -> Any:
    """Whether "at most" such a threshold means "under" the shorter number beside it."""
    distinct, places = np.unique(thresholds, return_inverse=True)
    shorter = floats([0.0 if abs(each) < _NEXT_TO_ZERO else float(f"{each:.14g}") for each in distinct.tolist()])
    return (distinct < shorter)[places]


def round_down(per: float) -> float:
    """To 1, 2 or 5 times a power of ten. A number with few decimals then lies right on a step."""
    exponent = math.floor(math.log10(per))
    options = (float(f"{digit}e{power}") for power in range(exponent - 1, exponent + 2) for digit in (1, 2, 5))
    return max(each for each in options if each <= per)


def exact_per(numbers: Floats) -> float | None:
    """The steps in one unit that make them all whole and small, as labels and votes can be."""
    smallest = abs(numbers[numbers != 0]).min(initial=np.inf)
    for per, room in ((1.0, NARROW), (1 / smallest, BYTE)):
        steps = numbers * per
        if per and abs(steps).max(initial=0) <= room and np.allclose(steps, np.rint(steps), rtol=1e-12, atol=0):
            return float(per)
    return None


def filling(room: float, reach: Any) -> Any:
    """The steps in one unit with which that reach fills the room. What has no reach can take any."""
    return room / np.where(reach > 1e-150, reach, 1.0)


def spread(low: float, high: float, room: float = NARROW, finest: float = math.inf) -> tuple[float, float]:
    """The `per` and the `zero` that put this range within the room on either side of 0."""
    # A range that is a mere rounding error of its values has no steps to tell apart.
    half = max((high - low) / 2, 1e-9 * abs(low))
    per = min(round_down(filling(room - 1, half)), finest)
    # The roundest that will do, since a person may have to apply it.
    zeros = [0.0, *(-round((low + high) / 2 * per, -digits) for digits in range(4, -1, -1))]
    return per, float(next(zero for zero in zeros if max(-low * per - zero, high * per + zero) <= room))


def slots_of(values: Sequence[Whole]) -> Ints:
    return ints([each.slot for each in values])


def steps_between(values: Sequence[Whole]) -> tuple[Floats, Floats]:
    return floats([each.low for each in values]), floats([each.high for each in values])


def hull(values: Sequence[Whole]) -> tuple[float, float]:
    """The lowest and the highest real value of any."""
    return min(each.ends[0] for each in values), max(each.ends[1] for each in values)
