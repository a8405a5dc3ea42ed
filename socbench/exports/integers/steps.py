"""The steps that only a calculation in whole numbers has. An empty value is NaN here, as in any other."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats
from socbench.calculation.steps import Step, Sums, Tally
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values


@dataclass(frozen=True, eq=False)
class _Uncounted(Step):
    """The count and the size are those of the model that was redone."""

    inputs: Ints

    @property
    def reads(self) -> Ints:
        return self.inputs

    def count(self) -> Tally:
        return Counter()

    def size(self) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class Rescale(_Uncounted):
    """`((x × times + plus) >> bits) + then` of each input, once it is held within its `lows` and `highs`, if any."""

    lows: Ints | None
    highs: Ints | None
    times: Ints
    plus: Ints
    bits: Ints
    then: Ints

    def run(self, values: Values) -> Floats:
        x = values.take(self.inputs)
        x = x if self.lows is None else np.maximum(x, self.lows)
        x = x if self.highs is None else np.minimum(x, self.highs)
        return floats(np.floor((x * self.times + self.plus) / 2.0**self.bits) + self.then)


@dataclass(frozen=True, eq=False)
class Curve(_Uncounted):
    """Straight lines from knot to knot. An input under the first knot gives an empty value."""

    knots: Ints
    heights: Ints
    is_wide: bool

    def run(self, values: Values) -> Floats:
        x = values.take(self.inputs)
        piece = np.searchsorted(self.knots[1:-1], x)
        rise, run, along = np.diff(self.heights)[piece], np.diff(self.knots)[piece], x - self.knots[piece]
        # A wide rise is divided first, or the product would overflow.
        risen = np.trunc(rise / run) * along if self.is_wide else np.trunc(rise * along / run)
        return np.where(along < 0, np.nan, self.heights[piece] + risen)


@dataclass(frozen=True, eq=False)
class BelowHighest(_Uncounted):
    """Each input less the highest of them."""

    def run(self, values: Values) -> Floats:
        x = values.take(self.inputs)
        return floats(x - x.max(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class WholeSums(Sums):
    """An empty input empties only the formulas that have a weight for it."""

    def run(self, values: Values) -> Floats:
        formulas, filled = self.formulas, Values(np.zeros((values.n_rows, 0)))
        filled.put(formulas.reads, np.nan_to_num(values.take(formulas.reads)))
        is_empty = np.isnan(values.take(formulas.inputs)) @ formulas.has_weight.T
        # Distances are found by a shortcut that rounds.
        return np.where(is_empty, np.nan, np.rint(formulas.run(filled)))


@dataclass(frozen=True, eq=False)
class WholeTrees(Trees):
    """A linear leaf adds up in finer steps: its numbers are whole once they are multiplied by two to its `bits`."""

    bits: Ints = field(kw_only=True)

    def in_leaves(self, values: Values, leaves: Ints) -> Floats:
        return floats(np.floor(super().in_leaves(values, leaves)))
