"""Numbers with as few digits as an allowance leaves."""

from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, floats

# A double has no more decimal digits than this.
_MOST_DIGITS = 17


@np.errstate(all="ignore")
def on_grid(values: Any, allowance: Any) -> Floats:
    """To the largest power of ten that moves no value by more than its allowance. Order and signs are kept."""
    return _to_power(floats(values), np.floor(np.log10(2 * floats(allowance))))


def with_a_digit(values: Floats, allowance: Any) -> Floats:
    """As `on_grid`, but no value becomes 0."""
    return on_grid(values, np.where(values == 0, allowance, np.minimum(allowance, np.abs(values) / 2)))


def short_cuts(cuts: Floats, ascending: Floats, share: float) -> Floats:
    """For each cut, the shortest number that puts at most this share of the `ascending` cells on its other side."""
    if not (len(ascending) and len(cuts)):
        return cuts
    below, moved = np.searchsorted(ascending, cuts, "right"), int(share * len(ascending))
    low = np.minimum(ascending.take(below - 1 - moved, mode="clip"), cuts)
    high = np.maximum(ascending.take(below + moved, mode="clip"), np.nextafter(cuts, np.inf))
    largest = np.maximum(np.maximum(np.abs(low), np.abs(high)), 1e-280)
    powers = floats(np.floor(np.log10(largest)) - np.arange(-1, _MOST_DIGITS)[:, None])
    nearest = _to_power(cuts, powers)
    # The nearest may lie outside where the one on the other side does not.
    other = _to_power(nearest + np.where(nearest > cuts, -1, 1) * 10.0**powers, powers)
    trials = np.vstack([np.stack([nearest, other], axis=1).reshape(-1, len(cuts)), cuts])
    return floats(trials[((low <= trials) & (trials < high)).argmax(axis=0), np.arange(len(cuts))])


@np.errstate(all="ignore")
def _to_power(values: Any, powers: Floats) -> Floats:
    """The nearest multiple of 10 to that power. Whole numbers are exact, so 0.3 comes from 3 / 10 and not 3 × 0.1."""
    unit = 10.0 ** np.abs(powers)
    rounded = np.where(powers < 0, np.round(values * unit) / unit, np.round(values / unit) * unit)
    return floats(np.where(np.isfinite(rounded), rounded, values) + 0.0)
