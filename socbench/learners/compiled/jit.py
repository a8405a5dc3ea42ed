"""How the loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be taken in any order, which lets them be vectorised. NaN and infinity keep their meaning.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}, "no_cfunc_wrapper": True}


def inner(function: Function) -> Function:
    """For a function that only compiled code calls, and that makes no array. It is cached as a part of its callers.

    It counts no references to its arguments' arrays, which would take much of the time to compile it.
    """
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **OPTIONS)(function))


def allocating(function: Function) -> Function:
    """As `inner`, for one that makes arrays."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=True, **OPTIONS)(function))
