"""Compare a search's candidates by its metric, with each wild fold counted as a typical one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from socbench.search.choice import Limits, choose, drops, frontier_with
from socbench.search.scoring import Metric


@dataclass
class Comparison:
    metric: Metric
    task: str
    overlap: float  # a fold's test rows per training row
    refit_counts: dict[int, tuple[int, int]] = field(default_factory=dict)  # soc and size, by row

    def comparable(self, scores: Any) -> Any:
        return self.metric.comparable(scores, self.task)

    def choice(self, results: pd.DataFrame, limits: Limits) -> pd.Series:
        # A score that is asked for is a plain mean.
        rows = self._compared(results) if limits.min_score is None else results
        if outgrown := self._outgrown(limits):
            rows = rows.drop(index=outgrown)
        relative = self.metric.is_relative(results["score"])
        return results.loc[choose(rows, limits, relative=relative, overlap=self.overlap).name]

    def marked(self, results: pd.DataFrame, limits: Limits, chosen: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The results with their drops and their marks of the budget, and those of them that are on the frontier."""
        compared = self._compared(results)
        best, relative = compared.loc[self.choice(results, Limits()).name], self.metric.is_relative(results["score"])
        is_within = limits.affords(results["soc"], results["size"]).fillna(True).astype(bool)
        over_budget = ~is_within | results.index.isin(self._outgrown(limits))
        results = results.assign(**drops(compared, best, relative, self.overlap, 0.975), over_budget=over_budget)
        return results, results.loc[frontier_with(compared, "soc", over_budget, chosen).index]

    def _outgrown(self, limits: Limits) -> list[int]:
        """The candidates whose refit broke one of these budgets."""
        return [index for index, counts in self.refit_counts.items() if not limits.affords(*counts)]

    def _compared(self, results: pd.DataFrame) -> pd.DataFrame:
        """The candidates that finished, with the scores by which they are compared."""
        rows = results[results["status"] == "ok"]
        scores = np.array(list(rows["fold_scores"]))
        if rows.empty or np.array_equal(comparable := self.comparable(scores), scores):
            return rows
        return rows.assign(score=comparable.mean(axis=1), fold_scores=comparable.tolist())
