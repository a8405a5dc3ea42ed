"""Turn a raw table into numbers and category codes, for the named families."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from socbench.errors import CellError, InputError

# Categories with fewer rows than this, or beyond the most frequent, share a bucket.
FEWEST_ROWS, MOST_CATEGORIES = 5, 48
_EPOCH, _DAY = pd.Timestamp("1970-01-01"), pd.Timedelta(days=1)


class Contents(NamedTuple):
    """What a column can hold. It says nothing of how often, and so nothing of the test rows' targets."""

    kind: str  # number, date or text
    has_empty: bool
    categories: tuple[Any, ...] = ()


def as_frame(X: Any) -> pd.DataFrame:
    if issparse(X):
        raise InputError("The named families take dense input, not a sparse matrix: call X.toarray().")
    if not isinstance(X, pd.DataFrame):
        X = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
    if X.columns.has_duplicates:
        raise InputError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}.")
    return X


def contents_of(X: Any) -> list[Contents]:
    return [_contents(column) for _, column in as_frame(X).items()]


def _contents(column: pd.Series) -> Contents:
    has_empty, holds = bool(column.isna().any()), pd.api.types.infer_dtype(column)
    if holds in ("datetime64", "datetime", "date"):
        return Contents("date", has_empty)
    if holds in ("floating", "integer", "mixed-integer-float", "decimal", "empty"):
        return Contents("number", has_empty)
    if holds not in ("string", "boolean", "categorical"):
        counts = column.dropna().map(type).value_counts()
        row = int(np.argmax(column.notna() & (column.map(type) == counts.index[-1])))
        raise TypeError(
            f"Column {column.name!r}, row {row + 1} holds {column.iloc[row]!r}. The argument must be all strings, "
            "all numbers or all dates in each column."
        )
    return Contents("text", has_empty, tuple(column.dropna().drop_duplicates().tolist()))


class TableEncoder(TransformerMixin, BaseEstimator):
    """Keep numbers and their empty cells, count dates in days, and give each category a code.

    What `contents` lists but the training rows lack is treated as the column's most usual value, or as a
    rare one if there is a bucket. Anything else that is new, and has no bucket, is refused.
    """

    def __init__(self, contents: list[Contents] | None = None) -> None:
        self.contents = contents

    def fit(self, X: Any, y: object = None) -> Self:
        frame = as_frame(X)
        validate_data(self, frame, skip_check_array=True)
        self.contents_ = self.contents or contents_of(frame)
        self.codes_: dict[int, dict[Any, int]] = {}
        self.buckets_: dict[int, int] = {}
        self.fills_: dict[int, float] = {}
        for place, contents in enumerate(self.contents_):
            column = frame.iloc[:, place]
            if contents.kind == "text":
                self._fit_codes(place, column)
            elif contents.has_empty and column.isna().nunique() == 1:
                # The model will see no empty cell, or nothing else, and so learns no rule for them.
                self.fills_[place] = 0.0 if column.isna().all() else float(np.median(self._numbers(place, column)))
        return self

    def _fit_codes(self, place: int, column: pd.Series) -> None:
        counts = {None if pd.isna(each) else each: n for each, n in column.value_counts(dropna=False).items() if n}
        ranked = sorted(counts, key=lambda each: (-counts[each], _alphabetical(each)))
        frequent = [each for each in ranked[:MOST_CATEGORIES] if counts[each] >= min(FEWEST_ROWS, len(column) / 20)]
        # A bucket learnt from one category, or from empty cells, would say nothing about an unseen one.
        frequent = ranked if len({*ranked[len(frequent) :]} - {None}) < 2 else frequent
        codes = {each: code for code, each in enumerate(sorted(frequent, key=_alphabetical))}
        contents = self.contents_[place]
        if len(frequent) < len(ranked):
            self.buckets_[place] = len(codes)
        known = [*contents.categories * (place not in self.buckets_), *[None] * contents.has_empty]
        stand_in = self.buckets_[place] if place in self.buckets_ else codes[ranked[0]]
        self.codes_[place] = codes | {each: stand_in for each in known if each not in codes}

    def transform(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        frame = as_frame(X)
        if hasattr(self, "feature_names_in_") and frame is not X and frame.shape[1] == self.n_features_in_:
            frame.columns = self.feature_names_in_
        validate_data(self, frame, skip_check_array=True, reset=False)
        table = np.empty(frame.shape)
        for place, (_, column) in enumerate(frame.items()):
            table[:, place] = self._codes(place, column) if place in self.codes_ else self._numbers(place, column)
        return table

    def _codes(self, place: int, column: pd.Series) -> NDArray[np.float64]:
        codes, (found, distinct) = self.codes_[place], pd.factorize(column)
        # factorize numbers the empty cell -1, which reads the last entry.
        own = [*(codes.get(each, self.buckets_.get(place)) for each in distinct), codes.get(None)]
        coded: NDArray[np.float64] = np.array(own, dtype=np.float64)[found]
        _refuse(column, np.isnan(coded))
        return coded

    def _numbers(self, place: int, column: pd.Series) -> NDArray[np.float64]:
        if self.contents_[place].kind == "date":
            column = (pd.to_datetime(column, utc=True).dt.tz_convert(None) - _EPOCH) / _DAY
        try:
            numbers: NDArray[np.float64] = column.to_numpy(np.float64, na_value=np.nan)
        except ValueError as error:
            raise InputError(f"Column {column.name!r} must hold numbers: {error}.") from error
        _refuse(column, np.isinf(numbers) if self.contents_[place].has_empty else ~np.isfinite(numbers))
        return np.where(np.isnan(numbers), self.fills_[place], numbers) if place in self.fills_ else numbers


def _alphabetical(category: Any) -> tuple[bool, str, str]:
    return category is None, str(category).casefold(), str(category)


def _refuse(column: pd.Series, wrong: NDArray[np.bool_]) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        cell = column.iloc[row]
        cause = (
            "the value is infinite"
            if cell is not pd.NA and cell in (np.inf, -np.inf)
            else f"{cell!r} was not seen in training"
        )
        cause = "the cell is empty (NaN), and none was in training" if pd.isna(cell) else cause
        raise CellError(column.name, row + 1, cause)
