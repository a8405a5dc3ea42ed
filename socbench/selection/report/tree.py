"""A model that is one small tree, as boxes to draw."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.steps import Step
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values
from socbench.exports.wording import Names, figure, plus, short
from socbench.selection.report.held_out import HeldOut

# A full tree of depth 5, which fills two sheets of paper.
_MOST_LEAVES = 32
# So many leaves fit side by side on paper. A larger tree runs down the page.
_LEAVES_SIDE_BY_SIDE = 6
_LIMIT_DIGITS, _DIGITS = 7, 4


class Box(NamedTuple):
    """A question with the boxes for yes and for no, or a leaf."""

    text: str
    evidence: str = ""
    branches: tuple["Box", ...] = ()


@dataclass(frozen=True)
class Drawing:
    root: Box
    fits_side_by_side: bool

    @classmethod
    def of(cls, held: HeldOut) -> Self | None:
        """None unless one tree of few leaves gives the answer, and the later steps only work on that."""
        steps = held.calculation.steps
        place = max((place for place, step in enumerate(steps) if isinstance(step, Trees)), default=None)
        if place is None or not isinstance(tree := steps[place], Trees) or len(tree.first) > 1:
            return None
        later, n_leaves = steps[place + 1 :], int(tree.nodes.is_leaf.sum())
        own = {slot for step in steps[place:] for slot in step.outputs.tolist()}
        needed = np.concatenate([held.calculation.decision.scores, *(step.reads for step in later)])
        if not (1 < n_leaves <= _MOST_LEAVES and own.issuperset(needed.tolist())):
            return None
        return cls(_Boxes(held, tree, later).box(0), n_leaves <= _LEAVES_SIDE_BY_SIDE and tree.slopes is None)


class _Boxes:
    def __init__(self, held: HeldOut, tree: Trees, later: list[Step]) -> None:
        self.held, self.tree, self.later, self.names = held, tree, later, Names(held.calculation)
        self.leaf_of_row = self._leaves_reached()
        self.starts: Floats = tree.values + (0 if tree.base is None else tree.base)

    def _leaves_reached(self) -> Ints:
        calculation, values = self.held.calculation, Values(np.zeros((len(self.held.table), 0)))
        reads = self.tree.nodes.reads
        values.put(reads, np.concatenate(list(calculation.scores(self.held.table, calculation.steps, reads))))
        return next(self.tree.router.leaves(values))

    def box(self, node: int) -> Box:
        nodes = self.tree.nodes
        if nodes.is_leaf[node]:
            is_constant = not np.add(*self.tree.terms)[node].any()
            return Box(f"predict {self._answer(node)}" if is_constant else self._formulas(node), self._evidence(node))
        tested = self.names.of[int(nodes.slot[node])]
        if (number := nodes.sum_of(node)) is not None and nodes.sums is not None:
            tested += self._terms(nodes.sums, number)
        question = f"{tested} {self.names.condition(self.tree, node, True, _LIMIT_DIGITS)}"
        return Box(question, branches=(self.box(nodes.left[node]), self.box(nodes.right[node])))

    def _answer(self, node: int) -> str:
        decision, values = self.held.calculation.decision, Values(np.zeros((1, 0)))
        values.put(self.tree.outputs, self.starts[[node]])
        for step in self.later:
            values.put(step.outputs, step.run(values))
        scores = values.take(decision.scores)
        if decision.classes:
            return self.names.classes[int(decision.class_numbers(scores)[0])]
        return short(scores[0, 0], _DIGITS)

    def _formulas(self, node: int) -> str:
        tree = self.tree
        assert tree.slopes is not None
        return "\n".join(
            f"{self.names.of[slot]} = {short(start, _DIGITS)}{self._terms(tree.slopes, node * tree.width + entry)}"
            for entry, (slot, start) in enumerate(zip(tree.outputs.tolist(), self.starts[node], strict=True))
        )

    def _terms(self, formulas: Formulas, number: int) -> str:
        names = self.names
        products = [f"{figure(weight, _DIGITS)} × {names.of[slot]}" for slot, weight in formulas.products(number)]
        return plus([*products, *(f"the entry for {names.of[slot]}" for slot, _ in formulas.lookups(number))])

    def _evidence(self, node: int) -> str:
        held, rows = self.held, self.leaf_of_row == node
        if not rows.any():
            return "no rows"
        count = "1 row" if rows.sum() == 1 else f"{rows.sum():,} rows"
        if not self.names.classes:
            return f"{count}, mean {short(held.mean(held.actual, rows), _DIGITS)}"
        if len(self.names.classes) == 2:
            return f"{count}, {held.mean(held.is_of(held.positive), rows):.0%} {self.names.classes[held.positive]}"
        return f"{count}, {held.mean(held.actual == held.predicted, rows):.0%} right"
