"""A whole model in whole numbers: from its cells, step by step, to its answer and its probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats, ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.decision import Decision, Probability
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import Bins, Map, Step, Sums
from socbench.calculation.trees import Trees
from socbench.exports.integers.cells import quantized, stand_in_of, whole_cells
from socbench.exports.integers.curves import whole_curves
from socbench.exports.integers.grids import NARROW, WIDE, Whole, exact_per, filling, hull, round_down, slots_of
from socbench.exports.integers.maps import FLAT_BEYOND, whole_map, whole_pairs, within
from socbench.exports.integers.pieces import as_function, sources_of_pieces
from socbench.exports.integers.steps import BelowHighest
from socbench.exports.integers.sums import whole_sums
from socbench.exports.integers.trees import Purpose, whole_trees
from socbench.exports.integers.workings import Grid, Store, Workings, held_within

# The probability 1.
CERTAIN = 10_000


@dataclass(frozen=True)
class WholeModel:
    calculation: Calculation
    cells: dict[int, Whole]  # by the slot of each column that the model reads
    values: dict[int, Whole]  # those, and the results of the steps
    stores: list[Store]  # by slot
    answer_per: float  # the steps in one unit of a predicted amount

    @cached_property
    def may_be_empty(self) -> set[int]:
        return {slot for slot, value in self.values.items() if value.may_be_empty}

    @cached_property
    def if_empty(self) -> dict[int, int | None]:
        """What stands for an empty cell of each column, or None where the model has no rule for one."""
        columns = self.calculation.columns
        return {slot: stand_in_of(columns[slot], cell) for slot, cell in self.cells.items()}

    def quantized(self, table: Floats) -> Floats:
        whole = np.zeros(table.shape)
        for slot, cell in self.cells.items():
            whole[:, slot] = quantized(table[:, slot], cell)
        return whole


@np.errstate(under="ignore", over="ignore")
def in_whole_numbers(calculation: Calculation, table: Floats | None) -> WholeModel:
    """The `table` has the columns' ranges, where the model stores none."""
    cells = whole_cells(calculation, table)
    redone = _Redone(_with_shares_in_the_leaves(calculation), cells)
    redone.take(redone.model.steps)
    decision, per = redone.decision()
    steps, probability = redone.needed_for(decision.scores), None
    if real := redone.model.probability:
        redone.take(real.steps)
        scores = slots_of(redone.shares(real))
        more = [step for step in redone.needed_for(scores) if step not in steps]
        probability = replace(real, link="share", scores=scores, factor=1 / CERTAIN, steps=more)
    whole = replace(calculation, steps=steps, decision=decision, probability=probability, scorecard=None)
    return WholeModel(whole, cells, redone.workings.values, redone.workings.stores, per)


def _with_shares_in_the_leaves(calculation: Calculation) -> Calculation:
    """Where one tree gives all the classes' scores. Most shares then round to 0, and take no room."""
    tree, probability = calculation.tree_of_all_shares, calculation.probability
    if tree is None or probability is None or probability.link == "share":
        return calculation
    steps = [*probability.steps[:-1], replace(tree, values=probability.of(tree.values))]
    return replace(calculation, probability=replace(probability, link="share", factor=1.0, steps=steps))


class _Redone:
    def __init__(self, model: Calculation, cells: dict[int, Whole]) -> None:
        self.model, self.held, self.workings = model, dict(cells), Workings(model, cells)
        decision, probability = model.decision, model.probability
        self._pieces = sources_of_pieces(model.all_steps)
        self._answers = self._sources(np.append(decision.scores, probability.scores if probability else []))
        self._amounts = self._sources(decision.scores) if decision.rule == "value" else set()
        self._shares = set(probability.scores.tolist()) if probability and probability.link == "share" else set()

    def _sources(self, slots: Ints) -> set[int]:
        """Those values, and what becomes them by being held within bounds."""
        found = set(slots.tolist())
        for step in reversed(self.model.all_steps):
            if isinstance(step, Map) and step.function in ("at_least", "at_most") and step.operands is None:
                found.update(step.inputs[np.isin(step.outputs, list(found))].tolist())
        return found

    def _of(self, slots: Ints) -> list[Whole]:
        """A polynomial in pieces is worked out only now, since most of its steps are never needed."""
        for slot in slots.tolist():
            if slot not in self.held:
                function = as_function(slot, source := self._pieces[slot], self.model.all_steps)
                [self.held[slot]] = whole_curves(self.workings, self._of(ints([source])), function)
        return [self.held[slot] for slot in slots.tolist()]

    def take(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if (is_plain := ~np.isin(step.outputs, list(self._pieces))).any():
                step = step.keep(is_plain)
                self._of(step.reads)
                self.held.update(zip(step.outputs.tolist(), self._results(step), strict=True))

    def needed_for(self, wanted: Ints) -> list[Step]:
        """Whole steps, so that the prediction and the probabilities can share their code."""
        needed, steps = set(wanted.tolist()), []
        for step in reversed(self.workings.steps):
            if not needed.isdisjoint(step.outputs.tolist()):
                steps.append(step)
                needed.update(step.reads.tolist())
        return steps[::-1]

    def _results(self, step: Step) -> list[Whole]:
        workings, outputs = self.workings, set(step.outputs.tolist())
        is_amount = bool(outputs & self._amounts)
        match step:
            case Map(operands=None):
                constants = [step.constant(place) for place in range(len(outputs))]
                return whole_map(workings, step.function, self._of(step.inputs), constants, is_amount)
            case Map() if step.operands is not None:
                return whole_pairs(workings, step.function, self._of(step.inputs), self._of(step.operands))
            case Sums():
                return whole_sums(workings, step.formulas, self.held, bool(outputs & self._answers))
            case Trees():
                purpose: Purpose = "amount" if is_amount else "shares" if outputs <= self._shares else "other"
                return whole_trees(workings, step, self.held, purpose)
            case Bins():
                return self._bins(step)
            case Smallest():
                return self._smallest(step)
        raise NotImplementedError(type(step))

    def _bins(self, step: Bins) -> list[Whole]:
        source, edges = 0, step.edges
        empty_apart = step.empty_apart and self.held[step.source].may_be_empty
        if len(edges) or empty_apart:
            value = self.held[step.source]
            if not empty_apart:
                # An empty value is in the last bin.
                beyond = max(value.ends[1], edges[-1]) + (value.ends[1] - value.ends[0] or 1.0)
                [value] = whole_map(self.workings, "fill", [value], [beyond])
            # As for a split, a cell is compared where it is.
            if self.workings.store(value) != "row" or value.per < 0:
                [value] = self.workings.ready([value])
            limits = self.workings.limits(step.source, value, edges)
            source, edges = value.slot, np.where(limits < value.low, -NARROW - 2, limits)
            edges = np.where(limits >= value.high, NARROW + 1, edges)
        results = self.workings.new(1.0, 0.0, [0], step.n_codes - 1, False)
        self.workings.steps.append(Bins(slots_of(results), source, edges, empty_apart))
        return results

    def _smallest(self, step: Smallest) -> list[Whole]:
        values, k = self._comparable(self._of(step.inputs)), step.n_kept
        pers = [exact_per(each) or float(filling(NARROW, abs(each).max())) for each in step.table.T]
        table = np.rint(step.table * pers)
        first = values[0]
        per, zero = np.repeat([first.per, *pers], k), np.repeat([first.zero] + [0.0] * len(pers), k)
        low = np.repeat([min(each.low for each in values), *table.min(axis=0)], k)
        high = np.repeat([max(each.high for each in values), *table.max(axis=0)], k)
        results = self.workings.new(per, zero, low, high, False)
        self.workings.steps.append(Smallest(slots_of(results), slots_of(values), table))
        return results

    def _comparable(self, values: Sequence[Whole]) -> list[Whole]:
        """In one array and on one rising grid."""
        workings = self.workings
        if len({(each.per, each.zero, workings.store(each)) for each in values}) > 1 or values[0].per < 0:
            values = workings.on_one_grid(values)
        return workings.side_by_side(values)

    def decision(self) -> tuple[Decision, float]:
        """And the steps in one unit of its scores."""
        decision, threshold = self.model.decision, 0.0
        scores = self._of(decision.scores)
        if decision.rule in ("value", "votes"):
            scores = self._in_round_units(scores)
        elif decision.rule == "label" and (scores[0].per, scores[0].zero) != (1, 0):
            scores = self.workings.on_grids(scores, [Grid(1.0, 0.0)])
        scores = self._comparable(scores)
        if decision.rule == "threshold":
            threshold = float(scores[0].limits(floats([decision.threshold]))[0])
        return replace(decision, scores=slots_of(scores), threshold=threshold), scores[0].per

    def _in_round_units(self, values: list[Whole]) -> list[Whole]:
        """From 0, and with as many of their steps as a round number to the unit allows."""
        workings, first, reach = self.workings, values[0], max(map(abs, hull(values)))
        if len({(each.per, each.zero, workings.store(each)) for each in values}) == 1 and first.per > 0:
            for per in (first.per / 2**bits for bits in range(30)):
                if per == round_down(per) and per * reach <= WIDE and (per == first.per or per * reach > WIDE / 10):
                    is_as_it_is = (per, 0) == (first.per, first.zero)
                    return values if is_as_it_is else workings.rescaled(values, [Grid(per, 0.0)] * len(values))
        values = workings.ready(values)
        # Ten times finer than they are, so that the second rounding adds nothing.
        finest = 10 * min((each.per for each in values if each.span), default=np.inf)
        per = round_down(min(filling(WIDE / 2, reach), finest))
        return workings.rescaled(values, [Grid(per, 0.0)] * len(values))

    def shares(self, probability: Probability) -> list[Whole]:
        """Narrow, and from 0. Those that are not divided by their sum have `CERTAIN` steps in one unit."""
        workings, n = self.workings, len(probability.scores)
        is_divided, nothing = n > 1 and not probability.undivided, [0.0] * n
        scores = whole_map(workings, "times", self._of(probability.scores), [probability.factor] * n)
        if probability.link == "sigmoid" and is_divided:
            # By their logs, since all of them can be less than a step.
            scores = [within(each, -np.inf, FLAT_BEYOND["sigmoid"]) for each in scores]
            scores = self._exponentials(whole_curves(workings, scores, lambda x: -np.logaddexp(0, -x), share=True))
        elif probability.link == "sigmoid":
            scores = whole_map(workings, "sigmoid", scores, nothing)
        elif probability.link == "softmax":
            scores = self._exponentials(scores)
        if is_divided:
            return workings.side_by_side(workings.on_one_grid([held_within(x, 0) for x in scores], from_zero=True))
        return workings.side_by_side(workings.on_grids([held_within(x, 0, 1) for x in scores], [Grid(CERTAIN, 0)] * n))

    def _exponentials(self, scores: Sequence[Whole]) -> list[Whole]:
        scores = self._comparable(scores)
        depth = max(each.high for each in scores) - min(each.low for each in scores)
        # The difference of two wide values fits 32 bits, but is no wide value. It is held within one.
        gaps = self.workings.new(scores[0].per, 0.0, [-min(depth, WIDE)] * len(scores), 0, False)
        self.workings.steps.append(BelowHighest(slots_of(gaps), slots_of(scores)))
        gaps = [replace(each, can_be_lower=depth > WIDE) for each in gaps]
        return whole_map(self.workings, "exp", gaps, [0.0] * len(gaps))
