"""Which columns of a LightGBM model were pandas categories. It stores their names in order, but not their places."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from socbench.calculation.arrays import floats
from socbench.calculation.checks import require


def places_of(categories: Sequence[Sequence[Any]], seen: Sequence[str]) -> tuple[dict[int, int], list[int]]:
    """For each column that had categories, the number of their list; and the columns of which that is in doubt.

    `seen` is what LightGBM noted of each column. The lists are matched to the columns in the way that fits best.
    """
    if not categories:
        return {}, []
    fits = floats([[_fit(column, len(own), len(seen)) for own in categories] for column in seen])
    before, after = _best_totals(fits), _best_totals(fits[::-1, ::-1])[::-1, ::-1]
    best = before[-1, -1]
    require(np.isfinite(best), "its lists of categories fit no columns")
    takes = before[:-1, :-1] + fits + after[1:, 1:] == best
    may_skip = (before[:-1] + after[1:] == best).any(axis=1)
    used = [place for place, column in enumerate(seen) if column != "none" and takes[place].any()]
    options = {place: {tuple(categories[number]) for number in np.flatnonzero(takes[place]).tolist()} for place in used}
    doubtful = [place for place in used if len(options[place]) + may_skip[place] > 1]
    return {place: int(takes[place].argmax()) for place in used}, doubtful


def _fit(seen: str, n_categories: int, n_columns: int) -> float:
    """A column of categories outweighs all others. An ordered one counts as numbers, most likely with every code."""
    if seen == "none":
        return 0
    values = floats(seen.strip("[]").split(":"))
    if not seen.startswith("["):
        return n_columns + 1 if values.max() < n_categories else -np.inf
    if not np.isin(values, np.arange(n_categories)).all():
        return -np.inf
    return float(np.ptp(values) == n_categories - 1)


def _best_totals(fits: Any) -> Any:
    """At [i, j], the best total with which the first i columns take the first j lists."""
    totals = np.full(np.add(fits.shape, 1), -np.inf)
    totals[:, 0] = 0
    for column, own in enumerate(fits):
        totals[column + 1, 1:] = np.maximum(totals[column, 1:], totals[column, :-1] + own)
    return totals
