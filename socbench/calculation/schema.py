"""The columns that a calculation takes, and how raw cells become its first values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, floats
from socbench.errors import CellError, InputError

Label = str | bool | int | float | None
_UNSEEN = -1


def is_empty(cell: Any) -> bool:
    # pandas' NA refuses to be a truth value, so it is told by what the comparison gives.
    unequal = cell != cell
    return cell is None or not isinstance(unequal, bool | np.bool_) or bool(unequal)


@dataclass(frozen=True)
class Column:
    """A number, or a category whose code is its place in `categories`. None there is the empty cell."""

    name: str
    categories: list[Label] | None = None
    takes_others: bool = False  # any other category has the code after the last
    may_be_empty: bool = False
    is_date: bool = False  # as a number, the days since 1970-01-01

    @property
    def n_codes(self) -> int:
        return len(self.categories or ()) + self.takes_others

    @cached_property
    def codes(self) -> dict[Label, int]:
        return {category: code for code, category in enumerate(self.categories or ())}

    def encode(self, cells: Any) -> Floats:
        return self._numbers(cells) if self.categories is None else self._codes(np.asarray(cells, dtype=object))

    def _numbers(self, cells: Any) -> Floats:
        if self.is_date and getattr(cells.dtype, "tz", None):
            cells = cells.dt.tz_convert(None)
        cells = np.asarray(cells)
        if cells.dtype.kind in "biuf":
            return floats(cells)
        if cells.dtype.kind == "M" and self.is_date:
            return floats(_days(cells))
        return np.array([self._number(cell, row) for row, cell in enumerate(cells)], dtype=np.float64)

    def _number(self, cell: Any, row: int) -> float:
        if is_empty(cell):
            return np.nan
        try:
            if self.is_date and not isinstance(cell, int | float):
                return float(_days(np.datetime64(cell)))
            return float(cell)
        except (TypeError, ValueError):
            raise self.refusal(row, f"{cell!r} is not a {'date' if self.is_date else 'number'}") from None

    def _codes(self, cells: Any) -> Floats:
        codes = np.fromiter(map(self.codes.get, cells, repeat(_UNSEEN)), np.float64, len(cells))
        for row in np.flatnonzero(codes == _UNSEEN):
            empty = is_empty(cells[row])
            if empty and None in self.codes:
                codes[row] = self.codes[None]
            elif self.takes_others and (self.may_be_empty or not empty):
                codes[row] = self.n_codes - 1
            else:
                raise self.refusal(row, NEVER_EMPTY if empty else f"{cells[row]!r} was not seen in training")
        return codes

    def refusal(self, row: Any, cause: str) -> InputError:
        return CellError(self.name, int(row) + 1, cause)


NEVER_EMPTY = "the cell is empty (NaN), and the model has no rule for that"


def _days(moments: Any) -> Any:
    return (moments - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def encode_table(X: Any, columns: Sequence[Column], used: Sequence[int], named: bool) -> Floats:
    """One number for each cell of the `used` columns. A DataFrame is matched by name, if the model has names."""
    if hasattr(X, "toarray"):
        X = X.toarray()
    if named and hasattr(X, "columns"):
        places = _places_by_name(list(X.columns), [columns[index].name for index in used])
    else:
        X = X if hasattr(X, "shape") else np.array(X, dtype=object)
        if len(X.shape) != 2 or X.shape[1] != len(columns):
            raise InputError(f"The model takes rows of {len(columns)} values, but the input has shape {X.shape}.")
        places = list(used)
    if _is_ready(X, places, columns, used):
        table = np.asarray(X, dtype=np.float64)
    else:
        table = np.zeros((len(X), len(columns)), order="F")
        for index, place in zip(used, places, strict=True):
            table[:, index] = columns[index].encode(X.iloc[:, place] if hasattr(X, "iloc") else X[:, place])
    with np.errstate(all="ignore"):
        if not np.isfinite(table.sum()):
            for index in used:
                _check_finite(columns[index], table[:, index])
    return table


def _places_by_name(given: list[Any], wanted: list[str]) -> list[int]:
    places = {name: place for place, name in enumerate(given)}
    if absent := [name for name in wanted if name not in places]:
        raise InputError(f"The model needs columns that the table lacks: {', '.join(map(repr, absent))}.")
    if len(places) < len(given) and (twice := [name for name in wanted if given.count(name) > 1]):
        raise InputError(f"The table has two columns named {twice[0]!r}.")
    return [places[name] for name in wanted]


def _is_ready(X: Any, places: list[int], columns: Sequence[Column], used: Sequence[int]) -> bool:
    """Whether the input already is the table of numbers, which then needs no copy."""
    types = X.dtypes if hasattr(X, "dtypes") else [X.dtype]
    return (
        X.shape[1] == len(columns)
        and places == list(used)
        and all(columns[index].categories is None for index in used)
        and all(isinstance(each, np.dtype) and each.kind in "biuf" for each in set(types))
    )


def _check_finite(column: Column, values: Floats) -> None:
    wrong = np.isinf(values) if column.may_be_empty else ~np.isfinite(values)
    if wrong.any():
        row = wrong.argmax()
        raise column.refusal(row, NEVER_EMPTY if np.isnan(values[row]) else "the value is infinite")
