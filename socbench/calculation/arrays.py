"""The array types of a calculation."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

LARGEST = float(np.finfo(np.float64).max)
# With four stretches for each value that is wanted, two of those values seldom share one.
_STRETCHES_FOR_EACH = 4


def ints(values: object) -> Ints:
    return np.asarray(values, dtype=np.intp)


def floats(values: object) -> Floats:
    return np.asarray(values, dtype=np.float64)


def split_at(values: Any, lengths: Any) -> list[Any]:
    """Runs of these lengths, one after the other."""
    return [values[start:stop] for start, stop in pairwise([0, *np.cumsum(ints(lengths)).tolist()])]


def near_the_lowest(x: Floats, k: int, margin: Floats | float = 0.0) -> tuple[Ints, Ints]:
    """Rows and places, in order: each row's k lowest values, those within `margin` of them, and a few more."""
    # The k-th lowest of some stretches' minima is a bound, and far quicker to find than the k-th lowest of all.
    stretch = max(x.shape[1] // (_STRETCHES_FOR_EACH * k), 1)
    minima = np.minimum.reduceat(x, np.arange(0, x.shape[1], stretch), axis=1)
    bound = np.partition(minima, k - 1, axis=1)[:, k - 1] + margin
    return np.divmod(np.flatnonzero(~(x > bound[:, None])), x.shape[1])
