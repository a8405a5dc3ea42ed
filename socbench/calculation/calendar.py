"""The weekday, the month and the hour of a date, by plain arithmetic on its days since 1970-01-01 in UTC."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats

# Each with the kind that it is counted as. A quotient is rounded down, so a remainder is never negative.
_ARITHMETIC: dict[str, tuple[Callable[[Floats, float], Floats], str]] = {
    "floor": (lambda x, _: np.floor(x), "round"),
    "plus": (np.add, "add"),
    "times": (np.multiply, "multiply"),
    "quotient": (np.floor_divide, "multiply"),
    "remainder": (np.remainder, "multiply"),
}


class Operation(NamedTuple):
    name: str
    constant: float = 0.0


class Part(NamedTuple):
    """The `operations`, one after the other, lead from the days to the place of a label. Every export does them."""

    labels: list[str]
    operations: list[Operation]

    @property
    def n_codes(self) -> int:
        return len(self.labels)

    @property
    def price(self) -> dict[str, int]:
        return Counter(_ARITHMETIC[each.name][1] for each in self.operations)

    @np.errstate(all="ignore")
    def of(self, days: Floats) -> Floats:
        """What is no date gets the code 0, so that a table can always be read."""
        for name, constant in self.operations:
            days = _ARITHMETIC[name][0](days, constant)
        return np.nan_to_num(days)


_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
_THURSDAY = 3  # the weekday of 1970-01-01
# The mean lengths. Years are counted from March, so that a leap day comes last and the months repeat in fives.
_CENTURY, _YEAR, _MONTH = 36_524.25, 365.25, 30.6
# The days from 1900-03-01 to 1970-01-01. The fraction puts the leap day in 2000, and in no century's year between.
_SINCE_1900 = 25_508.125
# A year's days run from -365. This makes March the month 2, and starts each month on its first day.
_TO_MONTHS = 426.7

PARTS = {
    "weekday": Part(_WEEKDAYS.split(), [Operation("floor"), Operation("plus", _THURSDAY), Operation("remainder", 7)]),
    "month": Part(
        _MONTHS.split(),
        [
            Operation("floor"),
            Operation("plus", _SINCE_1900),
            Operation("remainder", _CENTURY),
            # The quotient by -1 rounds up, which saves an addition. The second one restores the sign.
            Operation("quotient", -1),
            Operation("remainder", _YEAR),
            Operation("quotient", -1),
            Operation("plus", _TO_MONTHS),
            Operation("quotient", _MONTH),
            Operation("remainder", 12),
        ],
    ),
    # A full hour needs no slack: in binary, n / 24 × 24 is exactly n, since 24 is the sum of two powers of 2.
    "hour": Part(
        [f"{hour}:00" for hour in range(24)], [Operation("times", 24), Operation("floor"), Operation("remainder", 24)]
    ),
}
