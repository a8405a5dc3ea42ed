"""Made-up rows, which show where a model's limits must fall once its values are rounded.

Many rows can share one value, such as a fill or a count, and a bin's edge often lies right on it. Rounding would then
decide the side of them all.
"""

from collections.abc import Callable, Sequence

import numpy as np

from socbench.calculation.arrays import Floats, floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.steps import Step
from socbench.calculation.values import Values

# The last rows are that of zeros and that of empty cells. They stand for the most, so they have the last word.
_N_WEIGHTY = 2
# The rows before them can hold the whole numbers under this one.
_COUNTS = 32


def counting_rows(model: Calculation) -> Floats:
    """For a model whose columns' ranges need not be known."""
    counts = np.array([*range(1, _COUNTS), 0, np.nan])
    return floats(np.where([column.n_codes > 0 for column in model.columns], 0, counts[:, None]))


class Probe:
    """The values of the rows. It takes only as many steps as one needs, and more may be added meanwhile."""

    def __init__(self, rows: Floats, steps: Sequence[Step], dtype: type = np.float64) -> None:
        self._values, self._steps, self._n_taken = Values(rows, dtype), steps, 0

    @np.errstate(all="ignore")
    def column(self, slot: int) -> Floats:
        while slot not in self._values:
            step = self._steps[self._n_taken]
            self._values.put(step.outputs, step.run(self._values))
            self._n_taken += 1
        return self._values.column(slot)


def keeping_sides(
    real: Floats, rounded: Floats, thresholds: Floats, limits: Floats, below: Callable[[Floats], Floats]
) -> Floats:
    """The nearest limits that leave each rounded value on its real one's side. `below` gives the next lower number."""
    for rows in (slice(None), slice(-_N_WEIGHTY, None)):
        is_known = ~np.isnan(real[rows]) & ~np.isnan(rounded[rows])
        order = np.argsort(real[rows][is_known])
        own, n_left = rounded[rows][is_known][order], np.searchsorted(real[rows][is_known][order], thresholds, "right")
        last_left = np.append(-np.inf, np.maximum.accumulate(own))[n_left]
        first_right = np.append(np.minimum.accumulate(own[::-1])[::-1], np.inf)[n_left]
        # Where one number holds values of both sides, there is nothing to choose.
        limits = np.where(last_left < first_right, np.clip(limits, last_left, below(first_right)), limits)
    return floats(limits)
