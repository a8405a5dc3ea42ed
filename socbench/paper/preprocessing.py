"""The steps of Phase I: ordinal encoding, the two row filters and the VIF filter."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OrdinalEncoder, scale
from sklearn.utils.validation import check_is_fitted, validate_data

from socbench.readers import Builder, Features, step_reader

Mask = NDArray[np.bool_]

# A column whose share of unexplained variance is below this is a copy of others, up to rounding.
_EXACT_FIT = 1e-10


class GapImputer(SimpleImputer):
    """Remembers which columns had empty cells in training, since only their filling is counted."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.had_empty_ = np.isnan(np.asarray(X, dtype=float)).any(axis=0)
        super().fit(X, y)
        return self


@step_reader.register
def _gap_imputer(step: GapImputer, build: Builder, features: Features) -> Features:
    pairs = zip(step.statistics_.tolist(), step.had_empty_, strict=True)
    return build.fill(features, [median if had_empty else None for median, had_empty in pairs])


def ordinal_encoding() -> ColumnTransformer:
    """Number text columns in alphabetical order, and fill empty number cells with the median.

    A category that the training rows lack becomes -1, so that every test row can be scored.
    """
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1)
    # A column may be empty in all of one fold's training rows.
    imputer = GapImputer(strategy="median", keep_empty_features=True)
    return ColumnTransformer(
        [
            # By exclusion, because text is `object` in pandas 2 and `str` in pandas 3.
            ("text", encoder, make_column_selector(dtype_exclude="number")),
            ("numbers", imputer, make_column_selector(dtype_include="number")),
        ],
        verbose_feature_names_out=False,
    )


def within_z_limit(table: ArrayLike, limit: float = 3.0) -> Mask:
    """Mark the rows with no value more than `limit` standard deviations from its column's mean."""
    return np.asarray((np.abs(scale(table)) <= limit).all(axis=1))


def within_residual_limit(X: ArrayLike, y: ArrayLike, limit: float = 2.0) -> Mask:
    """Mark the rows whose least-squares residual is at most `limit` sample standard deviations."""
    residuals = _residuals(scale(X), scale(y))
    return np.asarray(np.abs(residuals) <= max(limit * residuals.std(ddof=1), _EXACT_FIT))


def variance_inflation(X: ArrayLike) -> NDArray[np.float64]:
    """Each column's centred VIF; infinity for a constant, or for a combination of the others."""
    columns = scale(X)
    unexplained = np.array(
        [_residuals(np.delete(columns, j, axis=1), columns[:, j]).var() for j in range(columns.shape[1])]
    )
    return np.where(unexplained > _EXACT_FIT, 1 / np.maximum(unexplained, _EXACT_FIT), np.inf)


def _residuals(centred: NDArray[np.float64], target: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(target - centred @ np.linalg.lstsq(centred, target, rcond=None)[0])


class VIFFilter(SelectorMixin, BaseEstimator):
    """Drop the column with the highest variance inflation factor until none exceeds `limit`.

    Of columns that tie, the last goes first. One column always stays.
    """

    def __init__(self, limit: float = 10.0) -> None:
        self.limit = limit

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        columns = validate_data(self, X, dtype=np.float64)
        self.support_ = np.ones(columns.shape[1], dtype=bool)
        while len(kept := np.flatnonzero(self.support_)) > 1:
            inflation = variance_inflation(columns[:, kept])
            if inflation.max() <= self.limit:
                break
            self.support_[kept[np.isclose(inflation, inflation.max())][-1]] = False
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_
