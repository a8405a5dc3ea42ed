"""Which columns a model must not learn from, which must shape the folds, and which look too good to be true."""

import re

import numpy as np
import pandas as pd

ROW_NUMBER, IDENTIFIER = "a row number", "an identifier"
_NO_NAME = re.compile(r"\(no name\)|unnamed: 0")
_ROW_NAME = re.compile(r"^(?:row|no\.?|nr\.?|#|index|idx)$")
_ID_NAME = re.compile(r"(?:^|[^a-z])(?:[pu]?id|uuid|guid|mrn)$|[^a-z]key$|^id[^a-z]")
_STUDIED = "patient|pat|subject|subj|participant|respondent"
_UNITS = "person|customer|cust|client|user|account|member|household|student|employee|device|session|case"
_NUMBERED = "[^a-z#]*(?:id|no|nr|nbr|num|number|code|name|#)"
# These names leave no doubt. A word such as "device" alone may also head a few kinds.
_SURE_UNIT_NAME = re.compile(rf"(?:(?:{_STUDIED}|{_UNITS}){_NUMBERED}|patient|participant|respondent)\.?")
_UNIT_NAME = re.compile(f"{_STUDIED}|{_UNITS}")
# One word and a number, as in P001; a UUID or a hash; an e-mail address.
_SERIAL = re.compile(r"([^\W\d]+)\W?\d+|[0-9a-f-]{16,}|\S+@\S+\.\w+")
_TIME_NAME = re.compile(r"time|date|day|stamp|unix|epoch|created|(?:^|[^a-z])(?:ts|at|t)$")
_NUMBER_NAME = re.compile(r"(?:^|[^a-z])(?:no|nr|num|number|code|ref|serial|key)\.?$")
# An "id" with fewer values names kinds, such as stores or regions, which later rows will have too.
_FEWEST_UNITS, _FEWEST_SURE_UNITS = 20, 10
# Codes under any other name need more, as the levels of a factor are often numbered too.
_FEWEST_SERIALS = 50
# Text with more values than this and than half of its rows is no category.
_MOST_CATEGORIES = 15
# Groups are worth keeping together from this share of repeats. One that would fill a fold is none.
_SHARE_OF_REPEATS, _LARGEST_GROUP = 0.01, 0.2
# Dates are in order if this share of their changes go one way, as they also do in a table sorted by unit and date.
_SHARE_IN_ORDER, _FEWEST_DATES = 0.9, 12
_SAMPLE_ROWS, _ALMOST_PERFECT = 20_000, 0.04


def why_left_out(column: pd.Series) -> str:
    """The reason, or nothing for a column that may be offered to the models."""
    values = column.dropna()
    if column.dtype.kind == "f" and values.min() < values.max() and (np.trunc(values.to_numpy()) != values).any():
        return ""
    n_distinct = values.nunique()
    if n_distinct + column.hasnans <= 1:
        return "the same in every row" if n_distinct else "empty"
    if column.dtype.kind == "M":
        return ""
    name = _words_of(column)
    if _NO_NAME.fullmatch(name):
        return ROW_NUMBER
    if n_distinct >= min(_FEWEST_UNITS, len(column)) and (_ID_NAME.search(name) or _UNIT_NAME.fullmatch(name)):
        return IDENTIFIER
    if n_distinct >= _FEWEST_SURE_UNITS and _SURE_UNIT_NAME.fullmatch(name):
        return IDENTIFIER
    if column.dtype.kind == "f":
        return _why_number(values, name, n_distinct)
    if n_distinct > max(len(values) / 2, _MOST_CATEGORIES) or n_distinct == len(column):
        return "free text" if values.iloc[:1000].str.count(" ").mean() >= 2 else IDENTIFIER
    return IDENTIFIER if n_distinct >= _FEWEST_SERIALS and _are_serials(pd.Series(values.unique())) else ""


def _words_of(column: pd.Series) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).lower()


def _are_serials(texts: pd.Series) -> bool:
    found = [_SERIAL.fullmatch(text.lower()) for text in texts.iloc[:1000]]
    return all(found) and len({each[1] for each in found if each and each[1]}) <= 1


def _why_number(values: pd.Series, name: str, n_distinct: int) -> str:
    if n_distinct < 0.98 * len(values) or n_distinct < 10:
        return ""
    # Rows may have been taken out since they were counted.
    if _ROW_NAME.search(name) or (values.min() in (0, 1) and values.max() < 1.5 * n_distinct):
        return ROW_NUMBER
    return IDENTIFIER if _NUMBER_NAME.search(name) else ""


def as_groups(identifiers: pd.Series) -> pd.Series | None:
    """A number for each unit, if the identifiers repeat. A row without one is a unit by itself.

    So is a row whose identifier is too common to be one, such as 0 for every guest.
    """
    units = pd.factorize(identifiers)[0]
    is_known = (units >= 0) & (np.bincount(units + 1)[units + 1] <= _LARGEST_GROUP * len(units))
    units = np.where(is_known, units, len(units) + np.arange(len(units)))
    repeats = len(units) - np.count_nonzero(np.bincount(units))
    if repeats < _SHARE_OF_REPEATS * len(units):
        return None
    return pd.Series(units, identifiers.index, name=identifiers.name)


def is_in_order(column: pd.Series) -> bool:
    """Whether it holds dates by which the rows are sorted, from the oldest or from the newest."""
    if not _are_moments(column) or column.isna().mean() > 1 - _SHARE_IN_ORDER or column.nunique() < _FEWEST_DATES:
        return False
    steps = np.diff(column.dropna().to_numpy()).astype(np.int64)
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= _SHARE_IN_ORDER * np.count_nonzero(steps))


def _are_moments(column: pd.Series) -> bool:
    """Dates; or, under a name that says so, numbers such as 20200131, or Unix seconds or milliseconds since 1985."""
    if column.dtype.kind != "f" or not _TIME_NAME.search(_words_of(column)):
        return bool(column.dtype.kind == "M")
    return any(low <= column.min() <= column.max() <= high for low, high in ((19e6, 21e6), (5e8, 4e9), (5e11, 4e12)))


def groups_end_in_time(groups: pd.Series, times: pd.Series) -> bool:
    """Whether folds can respect both: that takes early rows whose units are not seen again late."""
    is_early = times.rank() <= len(times) / 2
    return bool(groups[is_early].isin(groups[~is_early]).mean() < 0.5)


def giveaways(X: pd.DataFrame, y: pd.Series, is_regression: bool) -> list[str]:
    """The columns that alone predict the target almost perfectly.

    Sorted by such a column, neighbouring rows have nearly the same target.
    """
    order = np.random.default_rng(0).permutation(len(y))[:_SAMPLE_ROWS]
    target = y.to_numpy(float)[order] if is_regression else pd.factorize(y)[0][order]

    def jumps(values: np.ndarray) -> float:
        steps = np.abs(np.diff(values))
        # Less what even a perfect order has: one climb from the lowest to the highest, or through the classes.
        return float(steps.sum() - np.ptp(values) if is_regression else np.count_nonzero(steps) - values.max())

    ranks = ((name, pd.factorize(column.iloc[order], sort=column.dtype != object)[0]) for name, column in X.items())
    return [
        name for name, rank in ranks if jumps(target[np.argsort(rank, kind="stable")]) < _ALMOST_PERFECT * jumps(target)
    ]
