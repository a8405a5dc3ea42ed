"""How the loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be taken in any order, which lets them be vectorised. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}
# numba compiles a function anew for each constant that it is given. These make a constant an ordinary value.
any_int: Callable[[int], int] = cast(Any, np.intp)
any_bool: Callable[[bool], bool] = cast(Any, np.bool_)


def inner(function: Function) -> Function:
    """For a function that only compiled code calls, and that makes no array. It is cached as a part of its callers.

    It counts no references to its arguments' arrays, which would take much of the time to compile it.
    """
    return _for_compiled_callers(function, counts_references=False)


def allocating(function: Function) -> Function:
    """As `inner`, for one that makes arrays."""
    return _for_compiled_callers(function, counts_references=True)


def _for_compiled_callers(function: Function, counts_references: bool) -> Function:
    # A call that is left would go to the function's own machine code in the process that compiled it, and to its
    # caller's copy in any other. Those add in different orders, so a first search would differ from the next.
    options: dict[str, Any] = {**OPTIONS, "forceinline": True, "no_cpython_wrapper": True, "_nrt": counts_references}
    return cast(Function, numba.njit(**options)(function))
