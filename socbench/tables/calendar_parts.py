"""Which calendar parts of a column of dates are worth offering to a model."""

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.calculation.calendar import PARTS

# A part is offered if the dates span so many days, and so repeat it. Else it would only stand in for a trend.
_LEAST_SPAN = {"weekday": 13, "month": 540, "hour": 1.5}
# Dates that are never nearer than this are months or years, whose weekday is an accident.
_SHORTEST_MONTH = 28


def parts_worth_offering(days: Floats) -> list[str]:
    distinct = np.unique(days[~np.isnan(days)])
    if len(distinct) < 2:
        return []
    parts = [
        part for part, span in _LEAST_SPAN.items() if np.ptp(distinct) >= span and np.ptp(PARTS[part].of(distinct))
    ]
    return [part for part in parts if part == "month" or np.diff(distinct).min() < _SHORTEST_MONTH - 1]
