"""What a scorecard shows beside its points. None of it takes part in a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.calculation.decision import Decision
from socbench.calculation.steps import Map, Step, Sums

# What may stand between the total and a predicted amount, in order: nothing, or the undoing of a log.
_TO_AN_AMOUNT: tuple[list[str], ...] = ([], ["at_most", "exp"])


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One column's bins, with what the training rows showed in each."""

    coded: int  # the value whose code is looked up: a category, or a number's bin
    bin_of_code: Ints  # categories that were merged share a bin
    rows: Ints
    rates: Floats  # the weighted share of the `event`, or the mean amount

    def matches(self, points: Floats) -> bool:
        """Whether each code of that table has a bin, each bin has a code, and a bin's codes have the same points."""
        bins, first_codes = np.unique(self.bin_of_code, return_index=True)
        return (
            self.bin_of_code.shape == points.shape
            and self.rows.shape == self.rates.shape == bins.shape
            and np.array_equal(bins, np.arange(len(bins)))
            and np.array_equal(points, points[first_codes][self.bin_of_code])
        )


@dataclass(frozen=True)
class Scaling:
    """At `base_score` points the odds against the class `event` are `base_odds` to 1."""

    event: int
    base_score: int = 600
    base_odds: int = 50
    points_to_double: int = 20

    @np.errstate(all="ignore")
    def odds_at(self, points: float) -> float:
        return float(self.base_odds * np.exp2((points - self.base_score) / self.points_to_double))


@dataclass(frozen=True, eq=False)
class Scorecard:
    """The value `total` is a sum of one table for each characteristic. Amounts have no `scaling`."""

    total: int
    characteristics: list[Characteristic]
    scaling: Scaling | None = None

    def is_added_up_by(self, step: Step) -> bool:
        return isinstance(step, Sums) and step.outputs.tolist() == [self.total]

    def points(self, steps: Sequence[Step]) -> dict[int, Floats]:
        """Each table of the total, by the value that it looks up. There are none if the total has other terms too."""
        for step in steps:
            if isinstance(step, Sums) and self.is_added_up_by(step):
                formulas = step.formulas
                tables = dict(formulas.lookups(0))
                is_plain = not formulas.intercept(0) and formulas.n_terms[0].tolist() == [0, len(tables)]
                return tables if is_plain else {}
        return {}

    def describes(self, steps: Sequence[Step], decision: Decision) -> bool:
        """Whether the answer rests on the total, and the characteristics are just its tables."""
        points = self.points(steps)
        return (
            bool(points)
            and sorted(points) == sorted(each.coded for each in self.characteristics)
            and all(each.matches(points[each.coded]) for each in self.characteristics)
            and self._gives_the_answer(steps, decision)
        )

    def _gives_the_answer(self, steps: Sequence[Step], decision: Decision) -> bool:
        slots, functions = decision.scores.tolist(), list[str]()
        if decision.rule != "value":
            return decision.rule == "threshold" and slots == [self.total]
        for step in reversed(steps):
            if isinstance(step, Map) and step.operands is None and step.outputs.tolist() == slots:
                slots, functions = step.inputs.tolist(), [step.function, *functions]
        return slots == [self.total] and functions in _TO_AN_AMOUNT
