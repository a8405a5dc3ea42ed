"""Phase II: the frontier, and the cheapest candidate within a drop from the best."""

from collections.abc import Hashable
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from socbench.errors import InputError, NoCandidateError

# 0.92 - 0.02 is just above 0.90 in floating point, and must still admit it.
_ROUNDING = 1e-9


def at_least(score: Any, floor: Any) -> Any:
    return score >= floor - _ROUNDING * abs(floor)


def by_cost(results: pd.DataFrame, cost: str) -> pd.DataFrame:
    """The candidates that can be chosen, cheapest first. Of equals, the one that comes first in its family."""
    results = results.sort_index()
    # In NumPy: pandas takes longer to sort a few hundred rows than a cheap model takes to fit.
    score, count, size = (
        results.get(key, results[cost]).to_numpy(float, na_value=np.nan) for key in ("score", cost, "size")
    )
    order = np.lexsort((size, -score, count))
    is_usable = (results["status"].to_numpy() == "ok") & ~np.isnan(score) & ~np.isnan(count)
    return results.iloc[order[is_usable[order]]]


def frontier(results: pd.DataFrame, cost: str) -> pd.DataFrame:
    """The candidates that score better than every cheaper one, cheapest first."""
    ranked = by_cost(results, cost)
    scores = ranked["score"].to_numpy(float)
    best_cheaper = np.maximum.accumulate(np.append(-inf, scores))[:-1]
    return ranked[~at_least(best_cheaper, scores)]


def frontier_with(results: pd.DataFrame, cost: str, over_budget: pd.Series, chosen: Hashable) -> pd.DataFrame:
    """The frontier, the frontier within the budget, and the choice, which under `confidence` may be on neither."""
    within = results[~over_budget[results.index]]
    return by_cost(results.loc[list({*frontier(results, cost).index, *frontier(within, cost).index, chosen})], cost)


def most_accurate(results: pd.DataFrame, cost: str) -> pd.Series:
    """The best candidate, counted or not; of several, the cheapest."""
    counted = results.assign(order=results[cost].astype(float).fillna(np.inf))
    return results.loc[choose(counted, Limits(), relative=False, cost="order").name]


def lowest_score(best: float, max_drop: float, relative: bool) -> float:
    """The limit of a drop: a share of an error, or points of a score up to 1."""
    return best - max_drop * (abs(best) if relative else 1)


def drops(results: pd.DataFrame, best: pd.Series, relative: bool, overlap: float, level: float) -> pd.DataFrame:
    """Each candidate's drop from `best`, with a paired interval whose ends each hold at `level`.

    The folds share training rows. Nadeau and Bengio's correction for that is `overlap`, test rows per training row.
    """
    finished = results[results["status"] == "ok"]
    losses = np.array(best["fold_scores"]) - np.array(list(finished["fold_scores"]))
    losses /= (abs(best["score"]) or 1.0) if relative else 1.0
    n, drop = losses.shape[1], losses.mean(axis=1)
    reach = stdtrit(n - 1, level) * np.sqrt((1 / n + overlap) * losses.var(axis=1, ddof=1)) if n > 1 else np.nan
    return pd.DataFrame({"drop": drop, "drop_low": drop - reach, "drop_high": drop + reach}, finished.index)


@dataclass(frozen=True)
class Limits:
    """What a choice must meet. The budgets come first; the drop is from the best that is within them."""

    max_drop: float = 0.0
    min_score: float | None = None
    max_soc: float | None = None
    max_size: float | None = None
    confidence: float | None = None
    max_bytes: float | None = None
    readable: bool = False

    def __post_init__(self) -> None:
        ranges = {
            "max_drop": (0, inf),
            "min_score": (-inf, inf),
            "max_soc": (1, inf),
            "max_size": (1, inf),
            "max_bytes": (1, inf),
            "confidence": (0.5, 0.999999),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if not (isinstance(value, Real) and low <= float(value) <= high) and (
                value is not None or name == "max_drop"
            ):
                raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}.")

    @property
    def has_budget(self) -> bool:
        return bool(self.max_soc or self.max_size or self.max_bytes or self.readable)

    def affords(self, counts: Any, cost: str = "soc") -> Any:
        """Of a table of results, or of one model's counts by name. What has no bytes is beyond any budget of them."""
        is_within = (counts[cost] <= (self.max_soc or inf)) & (counts["size"] <= (self.max_size or inf))
        if self.readable:
            is_within &= counts["readable"]
        if not self.max_bytes:
            return is_within
        flash = counts.get("bytes", inf)
        return is_within & ((flash.astype(float) if isinstance(flash, pd.Series) else flash) <= self.max_bytes)


def choose(
    results: pd.DataFrame, limits: Limits, *, relative: bool, cost: str = "soc", overlap: float = 0.25
) -> pd.Series:
    """The cheapest candidate that meets the limits."""
    return qualifying(results, limits, relative=relative, cost=cost, overlap=overlap).iloc[0]


def qualifying(
    results: pd.DataFrame,
    limits: Limits,
    *,
    relative: bool,
    cost: str = "soc",
    overlap: float = 0.25,
    uncounted: pd.Series | None = None,
) -> pd.DataFrame:
    """The candidates that meet the limits, cheapest first.

    An `uncounted` candidate is within no budget. Without one it can be the best, and then none may qualify.
    """
    ranked = by_cost(results, cost)
    if ranked.empty:
        raise NoCandidateError("No candidate finished every fold with a count.")
    if limits.has_budget:
        if not (affordable := limits.affords(ranked, cost)).any():
            raise NoCandidateError(f"No candidate is within the budget. The nearest is {_about(ranked.iloc[0], cost)}.")
        ranked = ranked[affordable]
    best, scores = ranked.loc[ranked["score"].idxmax()], ranked["score"]
    if limits.min_score is not None:
        if not at_least(best["score"], limits.min_score):
            raise NoCandidateError(
                f"No candidate reaches the score {limits.min_score}. The nearest is {_about(best, cost)}."
            )
        return ranked.loc[at_least(scores, limits.min_score)]
    if uncounted is not None and not limits.has_budget and uncounted["score"] > best["score"]:
        best = uncounted
    if limits.confidence:
        if len(best["fold_scores"]) < 2:
            raise InputError("confidence needs at least two folds.")
        scores = best["score"] - drops(ranked, best, False, overlap, limits.confidence)["drop_high"]
    return ranked.loc[at_least(scores, lowest_score(best["score"], limits.max_drop, relative))]


def _about(row: pd.Series, cost: str) -> str:
    flash = f" in {row['bytes']:,} bytes" if pd.notna(row.get("bytes")) else ""
    return (
        f"{row['id']}, with the score {row['score']:.4g}, {row[cost]:,} operations and {row['size']:,} numbers{flash}"
    )


def elbow(drops: pd.Series, savings: pd.Series) -> object | None:
    """The label of the point furthest above the line from no drop to the largest, if any is above."""
    if len(drops) < 3:
        return None
    height = savings / savings.max() - drops / drops.max()
    return height.idxmax() if height.max() > _ROUNDING else None
