"""Formulas with weights of 16 bits, whose sums cannot overflow 32."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from socbench.calculation.arrays import Bools, Floats, floats
from socbench.calculation.formulas import Formulas
from socbench.exports.integers.grids import NARROW, WIDE, Whole, exact_per, filling, round_down, slots_of, steps_between
from socbench.exports.integers.steps import WholeSums
from socbench.exports.integers.workings import Grid, Workings


@dataclass(frozen=True)
class Bounded:
    """Formulas of whole numbers, with the ends of each of those."""

    formulas: Formulas
    inputs: list[Whole]

    @classmethod
    def of(cls, formulas: Formulas, held: Mapping[int, Whole], constants: Floats | float = 0.0) -> "Bounded":
        """The same real values, from the inputs as they are kept."""
        inputs, coded = ([held[slot] for slot in each.tolist()] for each in (formulas.inputs, formulas.coded))
        weights = formulas.weights / floats([each.per for each in inputs])
        bias = (0.0 if formulas.bias is None else formulas.bias) + constants
        bias = bias - weights @ floats([each.zero for each in inputs])
        return cls(Formulas(slots_of(inputs), weights, slots_of(coded), formulas.tables, bias), inputs)

    @property
    def bias(self) -> Floats:
        assert self.formulas.bias is not None
        return self.formulas.bias

    def changed(self, **fields: Any) -> "Bounded":
        return Bounded(replace(self.formulas, **fields), self.inputs)

    def ends(self, box: tuple[Floats, Floats] | None = None) -> tuple[Floats, Floats]:
        """Each formula's lowest and highest value. A `box` has narrower ends of the inputs for each formula."""
        at_ends = [self.formulas.weights * end for end in box or steps_between(self.inputs)]
        low, high = _ends_of_constants(self.formulas)
        return low + np.minimum(*at_ends).sum(axis=1), high + np.maximum(*at_ends).sum(axis=1)

    @cached_property
    def reach(self) -> Floats:
        """What no sum of some of a formula's terms can exceed."""
        terms = abs(self.formulas.weights) @ np.maximum(*map(abs, steps_between(self.inputs)))
        return floats(terms + abs(self.bias) + sum(abs(table).max(axis=1) for table in self.formulas.tables))

    @property
    def finest(self) -> Floats:
        """For each formula, the most steps in one unit."""
        largest = abs(self.formulas.weights).max(axis=1, initial=0)
        return floats(np.minimum(filling(WIDE, self.reach), np.where(largest > 0, filling(NARROW, largest), np.inf)))

    @property
    def may_be_empty(self) -> Bools:
        return np.asarray(self.formulas.has_weight @ np.array([each.may_be_empty for each in self.inputs], dtype=bool))

    def rounded(self, per: Floats, around: Floats | None = None) -> "Bounded":
        """In so many steps to a unit. The bias makes up for the weights' rounding `around` the inputs' middle."""
        exact = self.formulas.weights * per[:, None]
        weights = np.rint(exact)
        around = np.add(*steps_between(self.inputs)) / 2 if around is None else around
        bias = np.rint(self.bias * per + ((exact - weights) * around).sum(axis=1))
        tables = [np.rint(table * per[:, None]) for table in self.formulas.tables]
        return Bounded(replace(self.formulas, weights=weights, tables=tables, bias=bias), self.inputs)


def _ends_of_constants(formulas: Formulas) -> tuple[Floats, Floats]:
    """Of each formula's bias and tables."""
    assert formulas.bias is not None
    low = formulas.bias + sum(table.min(axis=1) for table in formulas.tables)
    return low, formulas.bias + sum(table.max(axis=1) for table in formulas.tables)


def origins(low: Floats, high: Floats) -> Floats:
    """0, unless a range is so far from it that most of the bits would be spent on getting there."""
    return np.where(np.maximum(-low, high) > 2 * (high - low), (low + high) / 2, 0.0)


def answer_per(finest: float, low: float, high: float) -> float:
    """As many steps in one unit as may be, which some halvings turn into a round number that fits the answer."""
    per = round_down(min(finest, filling(WIDE, max(-low, high))))
    return float(per * 2 ** int(math.log2(finest / per)))


def whole_sums(workings: Workings, formulas: Formulas, held: Mapping[int, Whole], are_answers: bool) -> list[Whole]:
    """Answers share one grid, so that they can be compared."""
    if formulas.are_distances:
        return _distances(workings, formulas, held)
    reads = formulas.reads.tolist()
    ready = workings.ready([held[slot] for slot in reads], weighted=range(len(formulas.inputs)))
    real = Bounded.of(formulas, dict(zip(reads, ready, strict=True)))
    low, high = real.ends()
    if are_answers:
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    numbers = np.concatenate([each.ravel() for each in (real.formulas.weights, real.bias, *formulas.tables)])
    # Counts of votes stay exact, and so do their ties.
    if (exact := exact_per(numbers)) and exact <= real.finest.min():
        origin, per = np.zeros_like(low), np.full_like(low, exact)
    else:
        origin = origins(low, high)
        real = real.changed(bias=real.bias - origin)
        # With nothing to multiply, entries of 16 bits are as precise as the weights would be.
        per = real.finest if formulas.has_weight.any() else filling(NARROW - len(reads), real.reach)
        per = np.full_like(per, answer_per(per.min(), low[0], high[0])) if are_answers else per
    whole = real.rounded(per)
    results = workings.new(per, -origin * per, *whole.ends(), whole.may_be_empty, whole.reach.max())
    workings.steps.append(WholeSums(slots_of(results), whole.formulas))
    return results


def _distances(workings: Workings, formulas: Formulas, held: Mapping[int, Whole]) -> list[Whole]:
    """All the inputs and centres get steps of one length."""
    values, power = [held[slot] for slot in formulas.inputs.tolist()], 2 if formulas.squared else 1
    ends = floats([each.ends for each in values]).reshape(-1, 2).T
    low, high = np.vstack([ends, formulas.weights]).min(axis=0), np.vstack([ends, formulas.weights]).max(axis=0)
    bias = np.zeros(len(formulas)) if formulas.bias is None else formulas.bias
    others = abs(bias) + sum(abs(table).max(axis=1) for table in formulas.tables)
    farthest = (np.maximum(*(abs(formulas.weights - end) for end in ends)) ** power).sum(axis=1) + others
    # A difference must fit 16 bits too.
    per = min(filling(WIDE, farthest.max()) ** (1 / power), filling(NARROW - 2, (high - low).max(initial=0)))
    per = round_down(per)
    zeros = -np.rint((low + high) / 2 * per)
    inputs = workings.on_grids(values, [Grid(per, zero) for zero in zeros.tolist()])
    coded = workings.ready([held[slot] for slot in formulas.coded.tolist()])
    whole = Formulas(
        slots_of(inputs),
        np.rint(formulas.weights * per + zeros),
        slots_of(coded),
        [np.rint(table * per**power) for table in formulas.tables],
        np.rint(bias * per**power),
        squared=formulas.squared,
        absolute=formulas.absolute,
    )
    may_be_empty = any(each.may_be_empty for each in inputs)
    results = workings.new(per**power, 0.0, *_ends_of_distances(whole, inputs), may_be_empty)
    workings.steps.append(WholeSums(slots_of(results), whole))
    return results


def _ends_of_distances(formulas: Formulas, inputs: Sequence[Whole]) -> tuple[Floats, Floats]:
    farthest = np.maximum(*(abs(formulas.weights - end) for end in steps_between(inputs)))
    low, high = _ends_of_constants(formulas)
    return low, high + (farthest ** (2 if formulas.squared else 1)).sum(axis=1)
