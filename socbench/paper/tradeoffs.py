"""A family's frontier as the paper draws it: what is lost against what is saved."""

import pandas as pd

from socbench.reporting.units import Unit
from socbench.search.choice import elbow, frontier

# Twice the largest p: enough to show where each curve flattens.
LARGEST_DROP = 30


def tradeoff_curve(candidates: pd.DataFrame, unit: Unit) -> pd.DataFrame:
    """The frontier from its best point down, with `drop` and `saving` in percent, and its `elbow`."""
    curve = frontier(candidates, "count").iloc[::-1]
    if curve.empty:
        return curve.assign(drop=0.0, saving=0.0, elbow=False)
    best = curve.iloc[0]
    lost = best["score"] - curve["score"]
    curve = curve.assign(
        drop=(100 * lost / (abs(best["score"]) if unit.is_error else 1)).where(lost > 0, 0.0),
        saving=100 * (1 - curve["count"] / best["count"]),
    )
    curve = curve[curve["drop"] <= LARGEST_DROP]
    return curve.assign(elbow=curve.index == elbow(curve["drop"], curve["saving"]))
