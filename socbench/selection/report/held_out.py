"""The holdout's rows as the saved model takes them, with their targets and weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from socbench.calculation.arrays import Bools, Floats
from socbench.calculation.calculation import Calculation
from socbench.exports.wording import label
from socbench.selection.report.charts import MOST_SERIES
from socbench.selection.table_search import Selection


@dataclass(frozen=True, eq=False)
class HeldOut:
    calculation: Calculation
    table: Floats
    actual: Any
    predicted: Any
    weight: Floats

    @classmethod
    def of(cls, selection: Selection) -> Self:
        calculation, holdout = selection.calculation, selection.holdout
        table = calculation.take(selection.table.X.loc[holdout.index], calculation.all_steps).table
        return cls(calculation, table, *(holdout[name].to_numpy() for name in ("actual", "predicted", "weight")))

    @property
    def is_weighted(self) -> bool:
        return bool((self.weight != 1).any())

    @property
    def positive(self) -> int:
        """Of two classes, the number of the one that the figures are about."""
        return self.calculation.probability.positive if self.calculation.probability else 1

    @cached_property
    def class_numbers(self) -> Any:
        """Of the actual classes. One that the model never learnt is -1."""
        return pd.Index(self.calculation.decision.classes).get_indexer(self.actual)

    def is_of(self, number: int) -> Bools:
        return np.asarray(self.class_numbers == number)

    @cached_property
    def drawn_classes(self) -> dict[int, str]:
        """The names, by number, of those that get a line in a chart: the positive one, or the most frequent."""
        classes = self.calculation.decision.classes
        if not classes:
            return {}
        totals = np.bincount(self.class_numbers + 1, self.weight, len(classes) + 1)[1:]
        numbers = [self.positive] if len(classes) == 2 else sorted(np.argsort(-totals, kind="stable")[:MOST_SERIES])
        return {int(number): label(classes[number]) for number in numbers}

    def mean(self, values: Any, rows: Bools | slice = slice(None)) -> float:
        return float(np.average(values[rows], weights=self.weight[rows]))

    def sample(self, most: int) -> Any:
        """The places of at most so many rows, the same on every run."""
        return np.random.default_rng(0).permutation(len(self.table))[:most]
