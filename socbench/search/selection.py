"""Phase II: the frontier, and the cheapest candidate within a drop from the best."""

import numpy as np
import pandas as pd

from socbench.errors import NoCandidateError

# 0.92 - 0.02 is just above 0.90 in floating point, and must still admit it.
_ROUNDING = 1e-9


def at_least(score: "float | pd.Series", floor: float) -> "bool | pd.Series":
    return score >= floor - _ROUNDING * abs(floor)


def by_cost(results: pd.DataFrame, cost: str) -> pd.DataFrame:
    """The candidates that can be chosen, cheapest first, in an order that never depends on the run."""
    finished = results[(results["status"] == "ok") & results["score"].notna() & results[cost].notna()]
    keys = {cost: True, "score": False, "size": True, "id": True}
    present = [key for key in keys if key in finished]
    return finished.sort_values(present, ascending=[keys[key] for key in present])


def frontier(results: pd.DataFrame, cost: str) -> pd.DataFrame:
    """The candidates that score better than every cheaper one, cheapest first."""
    ranked = by_cost(results, cost)
    best_cheaper = ranked["score"].astype(float).cummax().shift(fill_value=-np.inf)
    return ranked[~at_least(best_cheaper, ranked["score"])]


def most_accurate(results: pd.DataFrame, cost: str) -> pd.Series:
    """The best candidate, counted or not; of several, the cheapest."""
    counted = results.assign(order=results[cost].astype(float).fillna(np.inf))
    return results.loc[choose(counted, 0, relative=False, cost="order").name]


def lowest_score(best: float, max_drop: float, relative: bool) -> float:
    """The limit of a drop: a share of an error, or points of a score up to 1."""
    return best - max_drop * (abs(best) if relative else 1)


def choose(results: pd.DataFrame, max_drop: float, *, relative: bool, cost: str) -> pd.Series:
    """The cheapest candidate within `max_drop` of the best."""
    ranked = by_cost(results, cost)
    if ranked.empty:
        raise NoCandidateError("No candidate finished every fold with a count.")
    floor = lowest_score(ranked["score"].max(), max_drop, relative)
    return ranked[at_least(ranked["score"], floor)].iloc[0]


def elbow(drops: pd.Series, savings: pd.Series) -> object | None:
    """The label of the point furthest above the line from no drop to the largest, if any is above."""
    if len(drops) < 3:
        return None
    height = savings / savings.max() - drops / drops.max()
    return height.idxmax() if height.max() > _ROUNDING else None
