"""The kernel of a squared distance, in one pass over the memory."""

from typing import Any

import numpy as np

from socbench.learners.compiled.records import KERNEL_POWER


def to_kernel(squares: Any, least: float) -> None:
    """In place, and in their own precision. Rounding may have taken a square below the `least` that it can be."""
    power = np.float32(KERNEL_POWER)
    for i in range(len(squares)):
        # The floor keeps single precision clear of denormal numbers, which are very slow.
        share = max(power / (power + np.sqrt(max(squares[i], least))), np.float32(1e-2))
        # Three squarings make the eighth power.
        share *= share
        share *= share
        squares[i] = share * share
