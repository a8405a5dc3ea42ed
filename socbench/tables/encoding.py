"""Learn each column's categories, gaps and range from the training rows, for the named families."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from socbench.calculation.arrays import Floats
from socbench.calculation.calendar import PARTS
from socbench.calculation.rows import Rows, in_pandas, take_rows
from socbench.calculation.schema import Column, Form, Label, checksum
from socbench.errors import InputError

# Categories with fewer rows than this, or beyond the most frequent, share a bucket. A tree's bins hold 255.
FEWEST_ROWS, MOST_CATEGORIES = 5, 250
# The share of rows whose category comes only once foretells how many later rows will be new (Good and Turing).
_NEW_ONES_ARE_ORDINARY = 0.25
_DAYS_IN_A_YEAR = 365.2425


def as_frame(X: Any) -> pd.DataFrame:
    if issparse(X):
        raise InputError("The named families take dense input, not a sparse matrix: call X.toarray().")
    if not isinstance(X := in_pandas(X), pd.DataFrame):
        X = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
    if X.columns.has_duplicates:
        raise InputError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}.")
    return X


def kinds_of(X: Any) -> list[Column]:
    """Whether each column holds numbers, dates or text, and has empty cells. A fold may be too small to tell."""
    return [
        _kind(name if isinstance(name, str) else f"x{place}", cells)
        for place, (name, cells) in enumerate(as_frame(X).items())
    ]


def _kind(name: str, cells: pd.Series) -> Column:
    holds, column = pd.api.types.infer_dtype(cells), Column(name, may_be_empty=bool(cells.isna().any()))
    if holds in ("datetime64", "datetime", "date"):
        return replace(column, is_date=True)
    if holds in ("floating", "integer", "mixed-integer-float", "decimal", "empty"):
        return column
    if holds in ("string", "boolean", "categorical"):
        return replace(column, categories=[])
    counts = cells.dropna().map(type).value_counts()
    row = int(np.argmax(cells.notna() & (cells.map(type) == counts.index[-1])))
    raise TypeError(
        f"Column {cells.name!r}, row {row + 1} holds {cells.iloc[row]!r}. The argument must be all strings, "
        "all numbers or all dates in each column."
    )


class TableEncoder(TransformerMixin, BaseEstimator):
    """Take in rows as a saved model does, through `columns_`.

    `transform` reads the columns in `used_`, which are all until the model behind it is known. After them it gives
    the code of each of the `parts`: a date's place and a calendar part. The dates that are `hidden` come out constant.
    """

    def __init__(
        self, kinds: list[Column] | None = None, parts: Sequence[tuple[int, str]] = (), hidden: Sequence[int] = ()
    ) -> None:
        self.kinds = kinds
        self.parts = parts
        self.hidden = hidden

    def fit(self, X: Any, y: object = None) -> Self:
        frame = as_frame(X)
        validate_data(self, frame, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(frame.shape[1])])
        self.columns_ = [
            _number_column(name, cells, kind.is_date) if kind.categories is None else _category_column(name, cells)
            for name, (_, cells), kind in zip(names, frame.items(), self.kinds or kinds_of(frame), strict=True)
        ]
        for place in self.hidden:
            # Later dates are what such a model is for, and no surprise.
            self.columns_[place] = replace(self.columns_[place], range=None)
        self.used_ = list(range(len(names)))
        return self

    def transform(self, X: Any) -> Floats:
        return self.take(X).checked()

    def take(self, X: Any) -> Rows:
        """The rows, with no warning or refusal of what training never had."""
        check_is_fitted(self)
        frame, by_name = as_frame(X), hasattr(self, "feature_names_in_") and hasattr(X, "columns")
        if not by_name and frame.shape[1] != self.n_features_in_:
            # In scikit-learn's words, which its checks of an estimator look for.
            given, expected = frame.shape[1], self.n_features_in_
            raise InputError(f"X has {given} features, but TableEncoder is expecting {expected} features as input.")
        rows = take_rows(frame, self.columns_, self.used_, by_name)
        for place in set(range(len(self.columns_))).difference(self.used_):
            rows.table[:, place] = self.columns_[place].stand_in
        return replace(rows, table=self.with_parts(rows.table))

    def with_parts(self, table: Floats) -> Floats:
        """From the columns' values to what a model takes. An empty date has the parts of the median one."""
        if not self.parts:
            return table
        codes = [
            PARTS[part].of(np.nan_to_num(table[:, place], nan=self.columns_[place].stand_in or 0.0))
            for place, part in self.parts
        ]
        table = np.column_stack([table, *codes])
        table[:, list(self.hidden)] = 0
        return table

    @property
    def n_codes(self) -> list[int]:
        """Of each column that it gives; 0 for numbers."""
        return [*(column.n_codes for column in self.columns_), *(PARTS[part].n_codes for _, part in self.parts)]


def _number_column(name: str, cells: pd.Series, is_date: bool) -> Column:
    column = Column(name, may_be_empty=True, is_date=is_date)
    values = column.take(cells).values
    filled = values[~np.isnan(values)]
    # A model that sees only empty cells learns no more of them than one that sees none.
    may_be_empty = 0 < len(filled) < len(values)
    low, middle, high = np.quantile(filled, [0, 0.5, 1], method="lower").tolist() if len(filled) else (0.0, 0.0, 0.0)
    is_whole = not (filled % 1).any()
    column = replace(column, may_be_empty=may_be_empty, stand_in=middle, range=[low, high], is_whole=is_whole)
    if not is_date:
        return column
    earliest, latest = (1970 + int(days // _DAYS_IN_A_YEAR) for days in (low, high))
    return replace(column, form=Form(first_year=Form.century_around(earliest, latest)))


def _category_column(name: str, cells: pd.Series) -> Column:
    counts: dict[Label, int] = {}
    for each, n in cells.value_counts(dropna=False).items():
        if n:
            counts[_label(each)] = counts.get(_label(each), 0) + n
    ranked = sorted(counts, key=lambda each: (-counts[each], _alphabetical(each)))
    frequent = [each for each in ranked[:MOST_CATEGORIES] if counts[each] >= min(FEWEST_ROWS, len(cells) / 20)]
    # A rare `aa` is listed too, or it would be taken for a frequent `AA`.
    draft = Column(name, frequent, tidies=True)
    rare = {each for each in ranked[len(frequent) :] if each is None or not draft.lists(each)}
    # A bucket learnt from one category, or from empty cells, would say nothing about an unseen one.
    rare = rare if len(rare - {None}) > 1 else set()
    listed = sorted((each for each in ranked if each not in rare), key=_alphabetical) or ranked[:1]
    return Column(
        name,
        listed,
        takes_others=bool(rare),
        may_be_empty=None in counts,
        tidies=True,
        stand_in=float(len(listed) if rare else listed.index(ranked[0])),
        usual=next(listed.index(each) for each in ranked if each in listed),
        rare=sorted({checksum(each) for each in rare - {None}}),
        expects_new=sum(n == 1 for n in counts.values()) > _NEW_ONES_ARE_ORDINARY * len(cells),
    )


def _label(category: Any) -> Label:
    """In JSON's own types. Any other, such as an interval, is known by its text."""
    if pd.isna(category):
        return None
    plain = category.item() if isinstance(category, np.generic) else category
    return plain if isinstance(plain, Label) else str(plain)


def _alphabetical(category: Label) -> tuple[bool, str, str]:
    return category is None, str(category).casefold(), str(category)
