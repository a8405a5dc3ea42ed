"""A calculation's steps as expressions of any language. Each does exactly the operations that it is counted for."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.calendar import PARTS
from socbench.calculation.formulas import Formulas
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import Bins, Map, Step, Sums, needed_for
from socbench.calculation.trees import Trees
from socbench.exports.language import Language, worked_through

L = TypeVar("L", bound=Language)


class Writer(ABC, Generic[L]):
    """A subclass says where a value is kept, and puts the expressions together."""

    def __init__(self, calculation: Calculation, language: L) -> None:
        self.calculation, self.language = calculation, language
        self.n_codes = {slot: column.n_codes for slot, column in enumerate(calculation.columns)}

    @abstractmethod
    def value(self, slot: int) -> str: ...

    @abstractmethod
    def lookup(self, table: Floats, slot: int) -> str:
        """The table's entry for the code in that slot."""

    @abstractmethod
    def member(self, slot: int, codes: list[int]) -> str:
        """The test that the code in that slot is one of these."""

    @abstractmethod
    def write_map(self, step: Map, name: str) -> None: ...

    @abstractmethod
    def write_bins(self, step: Bins, name: str) -> None: ...

    @abstractmethod
    def write_sums(self, step: Sums, name: str) -> None: ...

    @abstractmethod
    def write_trees(self, step: Trees, name: str) -> None: ...

    @abstractmethod
    def write_smallest(self, step: Smallest, name: str) -> None: ...

    def write(self, steps: Sequence[Step]) -> None:
        numbers = {slot: n for n, step in enumerate(self.calculation.all_steps, 1) for slot in step.outputs.tolist()}
        for step in steps:
            self.write_step(step, f"s{numbers[int(step.outputs[0])]}")

    def write_step(self, step: Step, name: str) -> None:
        if step.n_codes:
            self.n_codes[int(step.outputs[0])] = step.n_codes
        match step:
            case Map():
                self.write_map(step, name)
            case Bins():
                self.write_bins(step, name)
            case Sums():
                self.write_sums(step, name)
            case Trees():
                self.write_trees(step, name)
            case Smallest():
                self.write_smallest(step, name)
            case _:
                raise NotImplementedError(type(step))

    def expression(self, name: str, x: object, c: object = "", **more: object) -> str:
        return self.language.templates[name].format(x=x, c=c, **more)

    def column_name(self, slot: int) -> str:
        """A name that is safe in every language, and still tells the column."""
        word = "_".join(re.findall("[a-z0-9]+", self.calculation.columns[slot].name.lower()))[:24]
        return word if word == f"x{slot}" else f"x{slot}_{word}".rstrip("_")

    def mapped(self, step: Map, place: int) -> str:
        if step.function in PARTS:
            return self.calendar_part(step.function, self.value(step.inputs[place]))
        c = self.language.number(step.constant(place)) if step.operands is None else self.value(step.operands[place])
        x = self.value(step.inputs[place])
        return sum_of([x, c]) if step.function == "plus" else self.expression(step.function, x, c)

    def calendar_part(self, name: str, days: str) -> str:
        return self.expression("integer", worked_through(PARTS[name], days, self.on_days))

    def on_days(self, operation: str, x: str, constant: float) -> str:
        return self.expression(operation, x, self.language.number(constant))

    def bin_of(self, step: Bins) -> str:
        def halve(low: int, high: int) -> str:
            if low == high:
                return str(low)
            middle = (low + high) // 2
            # An empty value fails every test before this one.
            if middle == len(step.edges):
                return self.choice(self.expression("is_empty", self.value(step.source)), str(high), halve(low, middle))
            test = self.compared(step.source, step.edges[middle], at_most=True)
            return self.choice(test, halve(low, middle), halve(middle + 1, high))

        return halve(0, step.n_codes - 1)

    def choice(self, test: str, yes: str, no: str) -> str:
        return f"({self.expression('choose', test, yes=yes, no=no)})"

    def compared(self, slot: int, threshold: float, at_most: bool) -> str:
        """The test that a value is at most the threshold, or that it is above. An empty one fails both."""
        return f"{self.value(slot)} {'<=' if at_most else '>'} {self.language.number(threshold)}"

    def terms(self, constant: float | None, formulas: Formulas | None, number: int) -> list[str]:
        written = self.language.number
        terms = [] if constant is None else [written(constant)]
        if formulas is not None:
            terms += [self.product(formulas, self.value(slot), written(w)) for slot, w in formulas.products(number)]
            terms += [self.lookup(table, slot) for slot, table in formulas.lookups(number)]
        return terms

    def product(self, formulas: Formulas, x: str, weight: str) -> str:
        if formulas.are_distances:
            return self.expression("square" if formulas.squared else "abs", sum_of([x, _negated(weight)]))
        return f"{weight} * {x}"

    def test(self, step: Trees, node: int) -> tuple[str, int, int]:
        """A split's condition, the child that it leads to, and the other child."""
        nodes = step.nodes
        slot, left, right = int(nodes.slot[node]), int(nodes.left[node]), int(nodes.right[node])
        if (members := nodes.members(node)) is not None:
            return self.member(slot, members.tolist()), left, right
        if (number := nodes.sum_of(node)) is not None:
            total = self.in_turn([self.value(slot), *self.terms(None, nodes.sums, number)], int(nodes.depth[node]))
            return f"{total} <= {self.language.number(nodes.threshold[node])}", left, right
        # Choosing the test routes an empty cell for free.
        if nodes.empty_left is not None and nodes.empty_left[node]:
            return self.compared(slot, nodes.threshold[node], at_most=False), right, left
        return self.compared(slot, nodes.threshold[node], at_most=True), left, right

    def in_turn(self, terms: list[str], depth: int) -> str:
        """The sum of a split at that depth, strictly from left to right, because its last bit can decide a branch."""
        return sum_of(terms)

    def leaf_terms(self, step: Trees, node: int, entry: int) -> list[str]:
        return self.terms(float(step.values[node, entry]), step.slopes, node * step.width + entry)

    def leaf_guards(self, step: Trees, node: int) -> list[tuple[str, str]]:
        """The functions that a leaf's sum then goes through, each with its constant."""
        guards = [("fill", step.fallback[node])] if step.fallback is not None and step.has_fallback[node] else []
        if step.bounds is not None:
            guards += zip(("at_least", "at_most"), step.bounds[node], strict=True)
        return [(function, self.language.number(constant)) for function, constant in guards]

    def is_second_class(self) -> str:
        """The test of a decision by a threshold."""
        decision = self.calculation.decision
        score, limit = self.value(decision.scores[0]), self.language.number(decision.threshold)
        following = self.language.number(math.nextafter(decision.threshold, math.inf) + 0.0)
        # Where the next number is clearly shorter, that is the one that was meant.
        if len(following) + 1 < len(limit):
            return f"{score} {'<' if decision.is_reversed else '>='} {following}"
        return f"{score} {'<=' if decision.is_reversed else '>'} {limit}"


def _negated(number: str) -> str:
    return number[1:] if number.startswith("-") else f"-{number}"


def sum_of(terms: list[str], gap: str = " ") -> str:
    signed = [f"- {term[1:]}" if term.startswith("-") else f"+ {term}" for term in terms[1:]]
    return gap.join([terms[0], *signed])


def probability_steps(calculation: Calculation) -> list[Step]:
    """Without what only decides, such as a tree that gives a leaf's class."""
    assert calculation.probability is not None
    return needed_for(calculation.probability.scores, calculation.all_steps)
