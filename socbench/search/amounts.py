"""Tell a few whole numbers that are amounts, such as counts and ratings, from numbers that only name classes."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

# Amounts take at least this many neighbouring values, which hold at least this share of the rows.
_FEWEST_VALUES, _BULK = 4, 0.95
# From this many values on, their order hardly comes by accident, and less else is asked of them.
_MANY_VALUES = 6
# A clear peak has this many times the rows of the rarest value: of few values, and of many.
_STEEP, _GENTLE = 2, 1.5
# Even classes would give a clear peak at most this often.
_CHANCE = 0.001
# A dip between two peaks is real from this many standard deviations of its counts.
_REAL_DIP = 2.5
# A bump under this share of the peak is no second peak, unless the dip before it is under this share of the bump.
_LOW_BUMP, _DEEP_DIP = 0.25, 0.5


def are_amounts(numbers: Any) -> bool:
    """Whether these whole numbers are consecutive and have one clear peak, which may be at either end."""
    values, counts = np.unique(numbers, return_counts=True)
    # A thin tail may skip a value, and a few rows may lie far out.
    stretch = np.cumsum(np.diff(values, prepend=-np.inf) > 2)
    near = stretch == stretch[counts.argmax()]
    if near.sum() < _FEWEST_VALUES or counts[near].sum() < _BULK * counts.sum():
        return False
    counts = np.bincount((values[near] - values[near][0]).astype(int), counts[near])
    if near.sum() < _MANY_VALUES:
        return _has_one_peak(counts, _STEEP)
    # The ends of a scale also hold all that lies beyond them.
    return _has_one_peak(counts, _GENTLE) or _has_one_peak(counts[1:-1], _GENTLE)


def _has_one_peak(counts: Any, ratio: float) -> bool:
    places = np.arange(len(counts))
    # Neyman's smooth test: a parabola through the counts shows a peak in fewer rows than all their differences do.
    curve = np.polyval(np.polyfit(places, counts, 2), places)
    chance = chdtrc(2, ((curve - counts.mean()) ** 2).sum() / counts.mean())
    if chance > _CHANCE or counts.max() < ratio * counts[counts > 0].min():
        return False
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    is_real = rim - counts > _REAL_DIP * np.sqrt(rim + counts)
    return not (is_real & ((rim > _LOW_BUMP * counts.max()) | (counts < _DEEP_DIP * rim))).any()
