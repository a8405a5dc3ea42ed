"""One column of a file, whose cells are text, typed, or some of each."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socbench.calculation.intake import NO_NUMBER
from socbench.tables.formats.grid import TEXT

_NO_NUMBER_AS_WRITTEN = pa.array({way(word) for word in NO_NUMBER for way in (str.lower, str.upper, str.title)})
# Arrow goes through a whole column even when its first cell is no number.
_FIRST_ROWS = 100
_SAMPLE_ROWS = 1000


@dataclass
class Cells:
    """Each distinct cell is read once. A typed cell never passes through text."""

    column: pd.Series  # labelled with the rows' numbers that the user sees

    @property
    def is_text(self) -> bool:
        return isinstance(self.column.dtype, pd.StringDtype)

    @cached_property
    def _factorized(self) -> tuple[Any, Any]:
        found, distinct = pd.factorize(self.column.astype(TEXT).fillna("") if self.is_text else self.column)
        if not self.is_text:
            found[found < 0] = len(distinct)
            distinct = np.append(np.asarray(distinct, dtype=object), np.array([""], dtype=object))
        return found, pd.Series(distinct, dtype=TEXT if self.is_text else object)

    @property
    def distinct(self) -> pd.Series:
        return self._factorized[1]

    @cached_property
    def counts(self) -> Any:
        """How many rows have each distinct cell."""
        return np.bincount(self._factorized[0], minlength=len(self.distinct))

    @cached_property
    def texts(self) -> Any:
        """The distinct cells that are text, in lower case, for Arrow. A typed one is missing here."""
        texts = self.distinct if self.is_text else [each if isinstance(each, str) else None for each in self.distinct]
        return pc.utf8_lower(pa.array(texts, pa.large_string()))

    @cached_property
    def is_blank(self) -> Any:
        return pc.is_in(self.texts, pa.array(NO_NUMBER)).to_numpy(zero_copy_only=False)

    def typed_numbers(self) -> Any:
        return self._typed(int | float | np.number, np.nan, "f8")

    def typed_dates(self) -> Any:
        return self._typed(datetime, None, "M8[us]")

    def _typed(self, kind: Any, other: Any, dtype: str) -> Any:
        if self.is_text:
            return np.full(len(self.distinct), other, dtype)
        return np.array([each if isinstance(each, kind) else other for each in self.distinct], dtype)

    @cached_property
    def plain_numbers(self) -> pd.Series | None:
        """By row, if every cell is empty or as a program would write it. That usual case is worth a fast path."""
        return self.column.astype(float) if self.column.dtype.kind in "iuf" else self._cast(pa.float64())

    @cached_property
    def plain_dates(self) -> pd.Series | None:
        """The same for dates, in UTC."""
        if self.column.dtype.kind == "M":
            return pd.to_datetime(self.column, utc=True).dt.tz_convert(None)
        return self._cast(pa.timestamp("us"))

    def _cast(self, kind: pa.DataType) -> pd.Series | None:
        for has_blanks in (False, True) if self.is_text else ():
            with suppress(pa.ArrowInvalid):
                _parsed(self._arrow[:_FIRST_ROWS], kind, has_blanks)
                return self._as_column(_parsed(self._arrow, kind, has_blanks))
        return None

    @cached_property
    def _arrow(self) -> Any:
        return pa.array(self.column) if self.is_text else self.texts

    def has_text(self, pattern: str) -> bool:
        """Whether the pattern is found in any cell of text."""
        return self.column.dtype.kind == "O" and any(
            pc.any(pc.match_substring_regex(texts, pattern)).as_py()
            for texts in (self._arrow[:_FIRST_ROWS], self._arrow)
        )

    def sample(self) -> "Cells":
        """Enough of the rows to show what most of them are."""
        n_rows = len(self.column)
        return self.subset(slice(None, None, n_rows // _SAMPLE_ROWS if n_rows > 2 * _SAMPLE_ROWS else 1))

    def subset(self, kept: Any) -> "Cells":
        """The rows of a slice or a mask. If that is all of them, what was read of them is kept."""
        column = self.column.iloc[kept]
        return self if len(column) == len(self.column) else Cells(column)

    def _as_column(self, values: Any) -> pd.Series:
        return pd.Series(values, self.column.index, values.dtype, self.column.name, copy=False)

    def by_row(self, values: Any) -> pd.Series:
        """From a value for each distinct cell."""
        return self._as_column(values[self._factorized[0]])

    def mapped(self, function: Callable[[Any], Any]) -> pd.Series:
        return self.by_row(np.array([function(each) for each in self.distinct.tolist()], dtype=object))

    def locate(self, marked: Any) -> str:
        """Where the first of the marked distinct cells is, to start a message."""
        row = self.by_row(marked).idxmax()
        return f"Column {self.column.name!r}, row {row}: {as_text(self.column[row])!r}"


def _parsed(texts: Any, kind: pa.DataType, has_blanks: bool) -> Any:
    filled = pc.if_else(pc.is_in(texts, _NO_NUMBER_AS_WRITTEN), None, texts) if has_blanks else texts
    return filled.cast(kind).to_numpy(zero_copy_only=False)


def as_text(cell: Any) -> str:
    """The name of a cell that is a category."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)
