"""Which columns a model must not learn from, and which look too good to be true."""

import re

import numpy as np
import pandas as pd

_ID_NAME = re.compile(
    r"(?:^|[^a-z])(?:id|uuid|guid|key|index|idx)$|^id[^a-z]|^(?:row|no\.?|nr\.?|#|\(no name\)|unnamed: 0|__index.*)$"
)
_NUMBER_NAME = re.compile(r"(?:^|[^a-z])(?:no|nr|num|number|code|ref|serial)\.?$")
_SAMPLE_ROWS, _ALMOST_PERFECT = 20_000, 0.04


def why_left_out(column: pd.Series) -> str:
    """The reason, or nothing for a column that may be offered to the models."""
    values = column.dropna()
    n_distinct = values.nunique()
    if n_distinct + column.hasnans <= 1:
        return "the same in every row" if n_distinct else "empty"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).lower()
    if column.dtype.kind == "M":
        return ""
    if column.dtype.kind == "f":
        return _why_number(values, name, n_distinct) if (values % 1 == 0).all() else ""
    if n_distinct > max(len(values) / 2, 15) or n_distinct == len(column):
        return "free text" if values[:1000].str.count(" ").mean() >= 2 else "an identifier"
    return "an identifier" if _ID_NAME.search(name) and n_distinct > 50 else ""


def _why_number(values: pd.Series, name: str, n_distinct: int) -> str:
    if (
        _ID_NAME.search(name)
        and n_distinct > min(50, len(values) / 2)
        and (n_distinct == len(values) or "ind" not in name)
    ):
        return "an identifier"
    if n_distinct < 0.98 * len(values) or n_distinct < 10:
        return ""
    low, high = values.min(), values.max()
    # Measurements that lay this close together would often repeat by chance.
    chance_repeats = n_distinct**2 / 2 / (high - low)
    if high - low < 1.5 * n_distinct or (n_distinct == len(values) and chance_repeats > 15):
        return "a row number"
    is_fixed_width = low >= 100_000 and len(f"{low:.0f}") == len(f"{high:.0f}") and values.is_monotonic_increasing
    return "an identifier" if is_fixed_width or _NUMBER_NAME.search(name) else ""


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
