"""Compare a search's candidates by its metric, with each wild fold counted as a typical one."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from socbench.search.choice import Limits, choose, drops, frontier_with, most_accurate, qualifying
from socbench.search.scoring import Metric

# A candidate is nearly as cheap within this share of the cheapest one's count, or within one split's operations.
_NEARLY_SHARE, _NEARLY_OPERATIONS = 0.1, 2
# It is then preferred if it stores this many times fewer numbers.
_MUCH_SMALLER = 4
# So few numbers fit anywhere, and storing fewer is worth no operation.
_TRIVIAL_SIZE = 200


@dataclass
class Comparison:
    metric: Metric
    task: str
    overlap: float  # a fold's test rows per training row
    refit_counts: dict[int, dict[str, int]] = field(default_factory=dict)  # by row

    def comparable(self, scores: Any) -> Any:
        return self.metric.comparable(scores, self.task)

    def choice(self, results: pd.DataFrame, limits: Limits) -> pd.Series:
        """Where nothing comes near enough to a reference that has no count, the most accurate that has one."""
        rows, relative = self._eligible(results, limits), self.metric.is_relative(results["score"])
        if (qualified := self._qualified(rows, limits, relative)).empty:
            return results.loc[choose(rows, Limits(), relative=relative).name]
        return results.loc[_cheap_and_small(qualified)]

    def is_out_of_reach(self, results: pd.DataFrame, limits: Limits) -> bool:
        """Whether no candidate with a count meets the limits."""
        rows, relative = self._eligible(results, limits), self.metric.is_relative(results["score"])
        return bool(self._qualified(rows, limits, relative).empty)

    def drop_from(self, results: pd.DataFrame, best: Hashable) -> pd.DataFrame:
        """Each finished candidate's drop from that row, with its paired 95% interval."""
        compared = self._compared(results)
        return drops(
            compared, compared.loc[[best]].iloc[0], self.metric.is_relative(results["score"]), self.overlap, 0.975
        )

    def marked(self, results: pd.DataFrame, limits: Limits, chosen: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The results with their drops and their marks of the budget, and those of them that are on the frontier."""
        compared = self._compared(results)
        best = most_accurate(compared, "soc").name
        is_within = limits.affords(results).fillna(True).astype(bool)
        over_budget = ~is_within | results.index.isin(self._outgrown(limits))
        results = results.assign(**self.drop_from(results, best), over_budget=over_budget)
        return results, results.loc[frontier_with(compared, "soc", over_budget, chosen).index]

    def _eligible(self, results: pd.DataFrame, limits: Limits) -> pd.DataFrame:
        # A score that is asked for is a plain mean.
        rows = self._compared(results) if limits.min_score is None else results
        return rows.drop(index=outgrown) if (outgrown := self._outgrown(limits)) else rows

    def _qualified(self, rows: pd.DataFrame, limits: Limits, relative: bool) -> pd.DataFrame:
        uncounted = rows[(rows["status"] == "ok") & rows["soc"].isna()]
        reference = uncounted.iloc[0] if len(uncounted) else None
        return qualifying(rows, limits, relative=relative, overlap=self.overlap, uncounted=reference)

    def _outgrown(self, limits: Limits) -> list[int]:
        """The candidates whose refit broke one of these budgets."""
        return [index for index, counts in self.refit_counts.items() if not limits.affords(counts)]

    def _compared(self, results: pd.DataFrame) -> pd.DataFrame:
        """The candidates that finished, with the scores by which they are compared."""
        rows = results[results["status"] == "ok"]
        scores = np.array(list(rows["fold_scores"]))
        if rows.empty or np.array_equal(comparable := self.comparable(scores), scores):
            return rows
        return rows.assign(score=comparable.mean(axis=1), fold_scores=comparable.tolist())


def _cheap_and_small(ranked: pd.DataFrame) -> Any:
    """The label of the first, unless one that is nearly as cheap is much smaller."""
    cheapest = ranked["soc"].iloc[0]
    sizes = ranked.loc[ranked["soc"] <= cheapest + max(_NEARLY_SHARE * cheapest, _NEARLY_OPERATIONS), "size"]
    chosen = sizes.index[0]
    for label, size in sizes.items():
        if sizes[chosen] > _TRIVIAL_SIZE and _MUCH_SMALLER * size <= sizes[chosen]:
            chosen = label
    return chosen
