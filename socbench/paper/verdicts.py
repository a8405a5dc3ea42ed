"""Compare our results with a printed value."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from socbench.paper.printed import Printed
from socbench.search.choice import at_least, most_accurate

ERROR_TOLERANCE = 0.10  # a share of the printed error
ACCURACY_TOLERANCE = 0.015  # points
COUNT_TOLERANCE = 0.15  # a share of the printed count


@dataclass(frozen=True)
class Verdict:
    word: Literal["reproduced", "better", "short"]
    candidate: pd.Series | None  # the one that decided it, if any was cheap enough


def tolerance(score: float) -> float:
    """An error is a negative score here."""
    return -score * ERROR_TOLERANCE if score < 0 else ACCURACY_TOLERANCE


def eligible(printed: Printed, results: pd.DataFrame) -> pd.DataFrame:
    """The family's finished candidates; for a point of Table 9 or 10, those within the printed count."""
    results = results[results["status"] == "ok"]
    if printed.depth is not None:
        results = results[results["paper_soc"] <= printed.table1_count]
    elif printed.count is not None:
        results = results[at_least(printed.count * (1 + COUNT_TOLERANCE), results["paper_soc"])]
    return results


def judge(printed: Printed, results: pd.DataFrame) -> Verdict:
    if (results := eligible(printed, results)).empty:
        return Verdict("short", None)
    ours = most_accurate(results, "paper_soc")
    if not at_least(ours["score"], printed.score - tolerance(printed.score)):
        return Verdict("short", ours)
    if not at_least(printed.score + tolerance(printed.score), ours["score"]):
        return Verdict("better", ours)
    return Verdict("reproduced", ours)
