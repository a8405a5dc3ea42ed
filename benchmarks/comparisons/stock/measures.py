"""The two measures against stock tools: `saving` for the learners, and `choice` for the default choice."""

from dataclasses import dataclass
from math import inf

from comparisons.stock.points import Point

from socbench.reporting.units import Unit
from socbench.tracking.results import Record

# A level is the least error that stock tools reach within so many operations.
BUDGETS = (64, 256, 1024, 4096)
# A model is near a level within 2% of an MAE, or half a point of accuracy.
NEAR_SHARE, NEAR_POINTS = 0.02, 0.005
# Half a point can be a whole number of test rows, and then rounding must not decide.
ROUNDING = 1e-12
# Operations must not be bought with memory: ours may store this many numbers, or as many as the stock model.
MOST_NUMBERS = 20_000
# A level that we miss counts as if we needed twice the operations.
MISSED = 0.5


@dataclass(frozen=True)
class Saving(Record):
    section = "stock_saving"
    table: str
    unit: Unit
    times_fewer: list[float | None]  # for each budget; None where we miss its level

    @classmethod
    def of(cls, table, unit, ours, stock):
        return cls(table, unit, [times_fewer(ours, stock, budget, unit) for budget in BUDGETS])

    @property
    def counted(self):
        return [MISSED if each is None else each for each in self.times_fewer]

    @property
    def missed(self):
        return self.times_fewer.count(None)


def times_fewer(ours, stock, budget, unit):
    """The operations of the cheapest stock model near the budget's level, over those of our cheapest."""
    level = min(point.error for point in stock if point.operations <= budget)
    near = (level * (1 + NEAR_SHARE) if unit.is_error else level + NEAR_POINTS) * (1 + ROUNDING)

    def cheapest(points, most_numbers=inf):
        allowed = [point for point in points if point.error <= near and point.numbers <= most_numbers]
        return min(allowed, key=lambda point: point.operations, default=None)

    rival = cheapest(stock)
    own = cheapest(ours, max(MOST_NUMBERS, rival.numbers))
    return rival.operations / own.operations if own else None


def choice_of(search, split):
    label = search.results_.loc[search.best_index_, "id"]
    return Point(label, search.best_soc_, search.best_size_, split.error(search.predict(split.X_test)))


@dataclass(frozen=True)
class Choice(Record):
    section = "stock_choice"
    table: str
    unit: Unit
    stock_reference: Point
    chosen: Point
    own_reference_error: float
    seconds: float
    teacher_error: float | None = None  # of a regression, whose teacher has kernel machines beside the reference

    @property
    def behind(self):
        return self._behind(self.chosen.error)

    @property
    def own_reference_behind(self):
        return self._behind(self.own_reference_error)

    @property
    def behind_teacher(self):
        return self.chosen.error / self.teacher_error - 1

    @property
    def times_fewer(self):
        return self.stock_reference.operations / self.chosen.operations

    def _behind(self, error):
        """A share of the stock reference's MAE, or points of accuracy. It is negative where we are ahead."""
        gap = error - self.stock_reference.error
        return gap / self.stock_reference.error if self.unit.is_error else gap


@dataclass(frozen=True)
class Frontier(Record):
    """One side's, for the picture."""

    section = "stock_frontiers"
    table: str
    unit: Unit
    side: str
    operations: list[int]
    errors: list[float]

    @classmethod
    def of(cls, table, unit, side, points):
        return cls(table, unit, side, [each.operations for each in points], [each.error for each in points])
