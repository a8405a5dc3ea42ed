"""The array types of a calculation."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

LARGEST = float(np.finfo(np.float64).max)


def ints(values: object) -> Ints:
    return np.asarray(values, dtype=np.intp)


def floats(values: object) -> Floats:
    return np.asarray(values, dtype=np.float64)
