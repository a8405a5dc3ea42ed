"""Which columns a model must not learn from, which must shape the folds, and which look too good to be true."""

import re

import numpy as np
import pandas as pd

ROW_NUMBER, IDENTIFIER = "a row number", "an identifier"
_ROW_NAME = re.compile(r"^(?:row|no\.?|nr\.?|#|\(no name\)|unnamed: 0)$|(?:^|[^a-z])(?:index|idx)$")
_ID_NAME = re.compile(r"(?:^|[^a-z])(?:[pu]?id|uuid|guid|mrn)$|[^a-z]key$|^id[^a-z]")
_UNIT_NAME = re.compile(
    r"^(?:patient|subject|participant|respondent|person|customer|client|user|account|member|household|student|employee"
    r"|device|session)(?:[^a-z]*(?:id|no|nr|num|number|code|name))?\.?$"
)
_NUMBER_NAME = re.compile(r"(?:^|[^a-z])(?:no|nr|num|number|code|ref|serial|key)\.?$")
# An "id" with fewer values names kinds, such as stores or regions, which later rows will have too.
_FEWEST_UNITS = 20
# Codes under any other name need more, as the levels of a factor are often numbered too.
_FEWEST_SERIALS = 50
# Text with more values than this and than half of its rows is no category.
_MOST_CATEGORIES = 15
# Groups are worth keeping together from this share of repeats, unless one is so large that it would fill a fold.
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
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).lower()
    if (_ID_NAME.search(name) or _UNIT_NAME.search(name)) and n_distinct >= min(_FEWEST_UNITS, len(column)):
        return IDENTIFIER
    if column.dtype.kind == "f":
        return _why_number(values, name, n_distinct)
    if n_distinct > max(len(values) / 2, _MOST_CATEGORIES) or n_distinct == len(column):
        return "free text" if values.iloc[:1000].str.count(" ").mean() >= 2 else IDENTIFIER
    return IDENTIFIER if n_distinct >= _FEWEST_SERIALS and _are_serials(pd.Series(values.unique())) else ""


def _are_serials(texts: pd.Series) -> bool:
    """Such as P001 and P002: one word, and a number of one width."""
    shapes = texts.iloc[:1000].str.replace("[0-9]", "0", regex=True).unique()
    return len(shapes) == 1 and bool(re.fullmatch(r"[^\W\d]+\W?000+", shapes[0]))


def _why_number(values: pd.Series, name: str, n_distinct: int) -> str:
    if n_distinct < 0.98 * len(values) or n_distinct < 10:
        return ""
    # Rows may have been taken out since they were counted.
    if _ROW_NAME.search(name) or (values.min() in (0, 1) and values.max() < 1.5 * n_distinct):
        return ROW_NUMBER
    return IDENTIFIER if _NUMBER_NAME.search(name) else ""


def as_groups(identifiers: pd.Series) -> pd.Series | None:
    """A number for each unit, if the identifiers repeat. A row without one is a unit by itself."""
    units = pd.factorize(identifiers)[0]
    units = np.where(units < 0, len(units) + np.arange(len(units)), units)
    sizes = np.bincount(units)
    repeats = len(units) - np.count_nonzero(sizes)
    if repeats < _SHARE_OF_REPEATS * len(units) or sizes.max() > _LARGEST_GROUP * len(units):
        return None
    return pd.Series(units, identifiers.index, name=identifiers.name)


def is_in_order(column: pd.Series) -> bool:
    """Whether it holds dates by which the rows are sorted, from the oldest or from the newest."""
    if column.dtype.kind != "M" or column.isna().mean() > 1 - _SHARE_IN_ORDER or column.nunique() < _FEWEST_DATES:
        return False
    steps = np.diff(column.dropna().to_numpy()).astype(np.int64)
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= _SHARE_IN_ORDER * np.count_nonzero(steps))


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
