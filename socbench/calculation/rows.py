"""Take in a table: match its columns to a model's, and account for the cells that training never had."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.calculation.schema import Column
from socbench.errors import CellError, InputError, UnfamiliarCellWarning, UnsupportedModelError

# In fewer rows, a column can be mostly new by chance.
_ROWS_TO_JUDGE_A_COLUMN = 20


class Surprise(NamedTuple):
    """The rows of a column that hold one kind of cell which training never had."""

    column: Column
    kind: str  # empty, new or far
    rows: Ints
    first_cell: Any

    @property
    def cause(self) -> str:
        if self.kind == "empty":
            return "the cell is empty (NaN), and none was in training"
        if self.kind == "new":
            return f"{self.first_cell!r} was not seen in training"
        return f"{self.first_cell} is far outside the range of training"

    def __str__(self) -> str:
        what = "far outside the range of training" if self.kind == "far" else self.kind
        example = {"empty": "", "new": f", such as {self.first_cell!r}", "far": f", such as {self.first_cell}"}
        return f"{self.column.name!r} has {len(self.rows):,} {what}{example[self.kind]}"


@dataclass(frozen=True)
class Rows:
    table: Floats
    surprises: list[Surprise]

    def checked(self, strict: bool = False) -> Floats:
        """The table, after one warning that counts the surprises. A column that is mostly stand-ins is refused."""
        if strict and self.surprises:
            raise _refusal(min(self.surprises, key=lambda each: each.rows[0]))
        replaced: dict[str, int] = {}
        for each in self.surprises:
            if each.kind == "empty" or (each.kind == "new" and not each.column.expects_new):
                n = replaced[each.column.name] = replaced.get(each.column.name, 0) + len(each.rows)
                if _ROWS_TO_JUDGE_A_COLUMN <= len(self.table) < 2 * n:
                    raise _refusal(each, f". With {n:,} of {len(self.table):,} cells like it, the column seems wrong")
        if self.surprises:
            warnings.warn(self.summary, UnfamiliarCellWarning, stacklevel=4)
        return self.table

    @property
    def summary(self) -> str:
        text = f"Some cells are unlike any in training: {'; '.join(map(str, self.surprises))}."
        if all(each.kind == "far" for each in self.surprises):
            return text
        return f"{text} The rare categories' entry or a typical value stands in for those that are new or empty."


def _refusal(surprise: Surprise, more: str = "") -> CellError:
    return CellError(surprise.column.name, int(surprise.rows[0]) + 1, surprise.cause + more)


def take_rows(
    X: Any, columns: Sequence[Column], used: Sequence[int], named: bool, uncast: Collection[int] = ()
) -> Rows:
    """One number for each cell of the `used` columns. A DataFrame is matched by name, if the model has names.

    The model took the log or the exp of the `uncast` columns in whatever type they had.
    """
    X, places = matched(X, columns, used, named)
    for index, place in zip(used, places, strict=True):
        if index in uncast:
            _check_precision(columns[index], X.dtypes.iloc[place] if hasattr(X, "iloc") else X.dtype)
    if _is_ready(X, places, columns, used) and np.isfinite(table := np.asarray(X, dtype=np.float64)).all():
        return Rows(table, [])
    table, surprises = np.zeros((len(X), len(columns)), order="F"), []
    for index, place in zip(used, places, strict=True):
        cells = cells_at(X, place)
        taken = columns[index].take(cells)
        table[:, index] = taken.values
        for kind, marked in (("new", taken.new), ("empty", taken.empty), ("far", taken.far)):
            if len(rows := np.flatnonzero(marked)):
                surprises.append(Surprise(columns[index], kind, rows, cells.take(rows[:1]).tolist()[0]))
    return Rows(table, surprises)


def matched(X: Any, columns: Sequence[Column], used: Sequence[int], named: bool) -> tuple[Any, list[int]]:
    """The rows as a DataFrame or an array, and the place in it of each used column."""
    X = in_pandas(_dense(X, columns) if hasattr(X, "toarray") else X)
    if named and hasattr(X, "columns"):
        return X, _places_by_name(list(X.columns), [columns[index].name for index in used])
    X = X if hasattr(X, "shape") else np.array(X, dtype=object)
    if len(X.shape) != 2 or X.shape[1] != len(columns):
        raise InputError(f"The model takes rows of {len(columns)} values, but the input has shape {X.shape}.")
    return X, list(used)


def cells_at(X: Any, place: int) -> Any:
    return X.iloc[:, place] if hasattr(X, "iloc") else X[:, place]


def _dense(matrix: Any, columns: Sequence[Column]) -> Any:
    has_gaps = [column.empty_if_absent for column in columns]
    if not any(has_gaps) or matrix.shape[1:] != (len(columns),):
        return matrix.toarray()
    stored, is_empty = matrix.tocoo(), np.tile(has_gaps, (matrix.shape[0], 1))
    is_empty[stored.row, stored.col] = False
    return np.where(is_empty, np.nan, matrix.toarray())


def as_lightgbm_spells(name: Any) -> str:
    """It keeps no space in a column's name."""
    return str(name).replace(" ", "_")


def in_pandas(X: Any) -> Any:
    """A table of polars or Arrow as one of pandas, and anything else as it is."""
    return X.to_pandas() if hasattr(X, "to_pandas") else X


def _check_precision(column: Column, dtype: Any) -> None:
    if dtype.kind in "biuf" and np.result_type(getattr(dtype, "numpy_dtype", dtype), np.float16) == np.float16:
        raise UnsupportedModelError(
            f"Column {column.name!r} is {dtype}, whose log or exp the pipeline takes in float16, so the saved model "
            "would give other answers. Cast it to float64, for fitting too."
        )


def _places_by_name(given: list[Any], wanted: list[str]) -> list[int]:
    if lacking := set(wanted).difference(given):
        given = [own if (own := as_lightgbm_spells(name)) in lacking else name for name in given]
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
        and all(column.range is None for column in columns)
        and all(isinstance(each, np.dtype) and each.kind in "biuf" for each in set(types))
    )
