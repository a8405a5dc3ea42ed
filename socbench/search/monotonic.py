"""The directions that a user asks of the columns' effects."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from socbench.calculation.schema import Column
from socbench.errors import InputError


def signs_of(monotonic: Any, kinds: list[Column]) -> dict[int, int]:
    """By the places of the columns that have one."""
    if not isinstance(monotonic, Mapping):
        raise InputError(f'monotonic must be a dict such as {{"income": 1, "debt": -1}}, not {monotonic!r}.')
    names, signs = [each.name for each in kinds], {}
    for key, sign in monotonic.items():
        is_place = isinstance(key, Integral) and 0 <= int(key) < len(kinds)
        if not (is_place or key in names):
            raise InputError(f"monotonic names {key!r}, which is no column of X.")
        place = int(key) if is_place else names.index(key)
        if not (isinstance(sign, int | float | Integral) and sign in (1, 0, -1)):
            raise InputError(f"monotonic gives {sign!r} for {key!r}. It must be 1, -1, or 0 for no direction.")
        if sign and kinds[place].categories is not None:
            raise InputError(f"Column {key!r} holds categories, which have no order for an effect to be monotone in.")
        signs[place] = int(sign)
    return {place: sign for place, sign in signs.items() if sign}
