"""The writer for languages in which each value is one expression: SQL, and a spreadsheet's formulas."""

import math
import re
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from socbench.calculation.arrays import Floats, floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import Bins, Map, Sums
from socbench.calculation.trees import Trees
from socbench.exports.language import Language
from socbench.exports.probes import Probe, counting_rows
from socbench.exports.wording import Names
from socbench.exports.writer import Writer, sum_of

L = TypeVar("L", bound=Language)
# An expression holds the number of another value between two of these, until a language gives it a name or a cell.
MARK = "\0"
_REFERENCE = re.compile(f"{MARK}([0-9]+){MARK}")
# The log of 0, since neither language has an infinity. However it is scaled, it stays beyond the second number.
LOG_OF_ZERO, BEYOND_ALL = -1e100, 1e50
# From this depth on, the smaller side of a split is the one that is nested.
_FREE_NESTING = 3
# Nearer than this share, a spreadsheet takes two numbers for equal.
_HAIR = 1e-14
# A number of so few digits is one that rows really hold.
_SHORT = 12


class Definition(NamedTuple):
    label: str
    text: str

    @property
    def reads(self) -> list[int]:
        return references(self.text)


def reference(number: int) -> str:
    return f"{MARK}{number}{MARK}"


def references(text: str) -> list[int]:
    return list(map(int, _REFERENCE.findall(text)))


def resolved(text: str, name_of: Callable[[int], str]) -> str:
    return _REFERENCE.sub(lambda found: name_of(int(found[1])), text)


class ExpressionWriter(Writer[L]):
    """`definitions` gathers the values, each after those that it reads."""

    # One expression has at most so many terms, levels of a tree and letters. The rest become values of their own.
    most_terms: ClassVar[int]
    deepest: ClassVar[int]
    longest: ClassVar[float] = math.inf
    names_each_tree: ClassVar[bool] = False

    def __init__(self, calculation: Calculation, language: L, table: Floats | None = None) -> None:
        """A `table` of real rows shows more of the values that lie a hair above a limit."""
        super().__init__(_with_one_share_in_a_leaf(calculation), language)
        self.names, self.definitions = Names(self.calculation), list[Definition]()
        self.conditions: dict[int, str] = {}  # by column: the test that the model has a rule for its cell
        self.may_be_empty = {slot for slot, column in enumerate(calculation.columns) if column.may_be_empty}
        classes, probability = self.names.classes, calculation.probability
        # The one whose probability is shown.
        self.shown_class = classes[probability.positive] if probability and len(classes) == 2 else "the predicted class"
        self._values: dict[int, str] = {}
        self._met_values: dict[int, list[float]] = {}
        rows = counting_rows(calculation)
        self._probe = Probe(rows if table is None else np.vstack([rows, table]), self.calculation.all_steps)

    @abstractmethod
    def take(self, slot: int) -> str:
        """Defines the value of a column's cell, and notes any condition."""

    @abstractmethod
    def cases(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        """The result of the first test that holds."""

    @abstractmethod
    def largest(self, values: Sequence[str], results: Sequence[str]) -> str:
        """The result that belongs to the first of the highest values."""

    @abstractmethod
    def places_of_smallest(self, values: Sequence[str], k: int, label: str) -> list[str]:
        """From 0. Of two equal values, the earlier comes first."""

    @abstractmethod
    def picked(self, place: str, values: Sequence[str]) -> str: ...

    def write_model(self) -> None:
        for slot in self.calculation.columns_read_by(self.calculation.all_steps):
            self._values[slot] = self.take(slot)
        for step in self.calculation.all_steps:
            can_fail = isinstance(step, Map) and step.function.startswith(("empty", "log", "sqrt", "divided"))
            passes_on = step.calculates_with if isinstance(step, Trees) else step.reads
            is_filled = isinstance(step, Bins) or (isinstance(step, Map) and step.function == "fill")
            if can_fail or not (is_filled or self.may_be_empty.isdisjoint(passes_on.tolist())):
                self.may_be_empty.update(step.outputs.tolist())
            self.write_step(step, "")

    def define(self, label: str, text: str) -> str:
        self.definitions.append(Definition(label, text))
        return reference(len(self.definitions) - 1)

    def needed_by(self, texts: Iterable[str]) -> list[int]:
        """The numbers of the definitions that those expressions need, in order."""
        needed = {number for text in texts for number in references(text)}
        for number in reversed(range(len(self.definitions))):
            if number in needed:
                needed.update(self.definitions[number].reads)
        return sorted(needed)

    def value(self, slot: int) -> str:
        return self._values[int(slot)]

    def _keep(self, slot: int, text: str) -> None:
        self._values[int(slot)] = self.define(self.names.of[int(slot)], text)

    def compared(self, slot: int, threshold: float, at_most: bool) -> str:
        """With "under" where the next number is what is meant, since the last digits of a long one may be lost."""
        threshold = min(max(float(threshold), -BEYOND_ALL), BEYOND_ALL)
        written, following = self.language.number, math.nextafter(threshold, math.inf) + 0.0
        hair, met = _HAIR * abs(threshold) + math.ulp(0), self._met(slot)
        if (nearest := met[bisect_left(met, threshold - hair)]) <= threshold + hair:
            is_strict = nearest > threshold
        else:
            is_strict = threshold < float(f"{following:.{_SHORT}g}") <= following + hair
        sign = ("<" if at_most else ">=") if is_strict else "<=" if at_most else ">"
        return f"{self.value(slot)} {sign} {written(following if is_strict else threshold)}"

    def _met(self, slot: int) -> list[float]:
        """The values of the probing rows, in order. Infinity ends them."""
        if slot not in self._met_values:
            values = np.nan_to_num(self._probe.column(slot), nan=np.inf)
            self._met_values[slot] = [*np.unique(values).tolist(), math.inf]
        return self._met_values[slot]

    def total(self, terms: Sequence[str], label: str) -> str:
        """From left to right, as the model adds them."""
        own = list[str]()
        for term in terms:
            if len(own) >= self.most_terms or (len(own) > 1 and sum(map(len, own)) + len(term) > self.longest):
                own = [self.define(f"{label}, so far", self.added(own))]
            own.append(term)
        return self.added(own or [self.language.number(0.0)])

    def added(self, terms: list[str]) -> str:
        return sum_of(terms)

    def in_turn(self, terms: list[str], depth: int) -> str:
        return self.total(terms, self.names.split_sum)

    def write_map(self, step: Map, name: str) -> None:
        for place, slot in enumerate(step.outputs):
            self._keep(slot, self.mapped(step, place))

    def write_bins(self, step: Bins, name: str) -> None:
        slot = int(step.outputs[0])
        self._values[slot] = self.define(f"bin of {self.names.of[slot]}", self.bin_of(step))

    def choice(self, test: str, yes: str, no: str) -> str:
        return self._choice([(test, yes)], no, "a bin")

    def write_sums(self, step: Sums, name: str) -> None:
        for number, slot in enumerate(step.outputs.tolist()):
            terms = self.terms(step.formulas.intercept(number), step.formulas, number)
            total = self.total(terms, self.names.of[slot])
            self._keep(slot, total if step.formulas.has_weight[number].any() else self.expression("real", total))

    def write_smallest(self, step: Smallest, name: str) -> None:
        values, (kept, *entries) = list(map(self.value, step.inputs)), step.outputs.reshape(-1, step.n_kept)
        for rank, place in enumerate(self.places_of_smallest(values, step.n_kept, self.names.of[int(kept[0])])):
            place = self.define(f"place of {self.names.of[int(kept[rank])]}", place)
            self._keep(kept[rank], self.picked(place, values))
            for slots, column in zip(entries, step.table.T, strict=True):
                numbers = list(map(self.language.number, column))
                self._keep(slots[rank], self.expression("real", self.picked(place, numbers)))

    def write_trees(self, step: Trees, name: str) -> None:
        nodes = step.nodes
        terms = [[] if step.base is None else [self.language.number(step.base[n])] for n in range(len(step.outputs))]
        for entry in range(step.width):
            # Of a vector's entry, only the parts of a tree are written that hold one.
            is_needed = (step.has_entry[:, entry] & nodes.is_leaf).tolist()
            for node in nodes.splits[::-1].tolist():
                is_needed[node] = is_needed[nodes.left[node]] or is_needed[nodes.right[node]]
            for tree, (root, first) in enumerate(zip(nodes.roots.tolist(), step.first.tolist(), strict=True)):
                label = f"tree {tree + 1} of {self.names.of[int(step.outputs[first + entry])]}"
                if is_needed[root]:
                    text = self.expression("real", self._branch(step, root, entry, is_needed, label, 1))
                    is_named = self.names_each_tree and not step.is_one_tree
                    terms[first + entry].append(self.define(label, text) if is_named else text)
        for slot, own in zip(step.outputs.tolist(), terms, strict=True):
            total = self.total(own, self.names.of[slot])
            self._keep(slot, total if references(total) else self.expression("real", total))

    def _branch(self, step: Trees, node: int, entry: int, is_needed: Sequence[bool], label: str, depth: int) -> str:
        """One side of a split is nested, and the other follows it."""
        nodes, branches = step.nodes, []
        while is_needed[node] and not nodes.is_leaf[node]:
            test, inside, outside = self.test(step, node)
            if depth > _FREE_NESTING and nodes.nodes_in_subtree[inside] > nodes.nodes_in_subtree[outside]:
                test, inside, outside = self.expression("not", test), outside, inside
            branches.append((test, self._branch(step, inside, entry, is_needed, label, depth + 1)))
            node = outside
        text = self._leaf(step, node, entry, label) if is_needed[node] else self.language.number(0.0)
        return self.chained(branches, text, label)

    def chained(self, branches: Sequence[tuple[str, str]], otherwise: str, label: str) -> str:
        """`cases` of any number."""
        for start in reversed(range(0, len(branches), self.most_terms)):
            text = self._choice(branches[start : start + self.most_terms], otherwise, label)
            otherwise = self.define(f"part of {label}", text) if start else text
        return otherwise

    def _choice(self, branches: Sequence[tuple[str, str]], otherwise: str, label: str) -> str:
        """Within the language's limits. A result that would break one becomes a value of its own."""
        text = self.cases(branches, otherwise)
        if self.nesting(text) <= self.deepest and len(text) <= self.longest:
            return text
        if len(branches) > 1:
            rest = self._choice(branches[len(branches) // 2 :], otherwise, label)
            return self._choice(branches[: len(branches) // 2], self.define(f"part of {label}", rest), label)
        [(test, result)] = branches
        result, otherwise = (
            self.define(f"part of {label}", each) if self.nesting(each) else each for each in (result, otherwise)
        )
        return self.cases([(test, result)], otherwise)

    @abstractmethod
    def nesting(self, text: str) -> int:
        """How many levels an expression has."""

    def _leaf(self, step: Trees, node: int, entry: int, label: str) -> str:
        text = self.total(self.leaf_terms(step, node, entry), f"leaf of {label}")
        return self.guarded(text, dict(self.leaf_guards(step, node)))

    def guarded(self, x: str, guards: Mapping[str, str]) -> str:
        """A leaf's sum after those functions, each with its constant."""
        for function, constant in guards.items():
            x = self.expression(function, x, constant)
        return x

    def class_of(self, results: Sequence[str]) -> str:
        """The one of the results that belongs to the predicted class."""
        decision = self.calculation.decision
        scores = list(map(self.value, decision.scores))
        if decision.rule == "label":
            return self.picked(scores[0], results)
        if decision.rule == "threshold":
            below, above = (results[side] for side in decision.sides)
            return self.cases([(self.compared(decision.scores[0], decision.threshold, False), above)], below)
        if decision.rule == "votes":
            votes: list[list[str]] = [[] for _ in results]
            for score, first, second in zip(scores, *decision.contests, strict=True):
                votes[first].append(self.cases([(f"{score} > 0", "1")], "0"))
                votes[second].append(self.cases([(f"{score} > 0", "0")], "1"))
            labels = [f"votes for {each}" for each in self.names.classes]
            scores = [self.define(label, self.total(own, label)) for label, own in zip(labels, votes, strict=True)]
        return self.largest(scores, results)

    def probability(self) -> str:
        """Of two classes, the positive one's. Of more, the highest."""
        probability = self.calculation.probability
        assert probability is not None
        labels = self.names.classes[-len(probability.scores) :]
        shares = list(map(self.value, probability.scores))

        def each_through(function: str, constant: str, word: str) -> list[str]:
            texts = [self.expression(function, share, constant) for share in shares]
            return [self.define(f"{word} {label}", text) for label, text in zip(labels, texts, strict=True)]

        if probability.factor != 1:
            shares = each_through("times", self.language.number(probability.factor), "scaled score of")
        if probability.link == "softmax":
            shares = each_through("minus", self.define("highest score", self.largest(shares, shares)), "gap of")
        if probability.link != "share":
            shares = each_through("exp" if probability.link == "softmax" else "sigmoid", "", "share of")
        if len(shares) == 1:
            return shares[0] if probability.positive else f"1 - {shares[0]}"
        shown = shares[probability.positive] if len(shares) == 2 else self.largest(shares, shares)
        if probability.undivided:
            return shown
        return self.expression("divided_by", shown, self.define("all shares", self.total(shares, "all shares")))


def _with_one_share_in_a_leaf(calculation: Calculation) -> Calculation:
    """Where one tree gives all the classes' scores, its leaves need hold only the probability that is shown."""
    tree, probability = calculation.tree_of_all_shares, calculation.probability
    if tree is None or probability is None:
        return calculation
    shares = probability.of(tree.values + ~tree.nodes.is_leaf[:, None])
    shown = shares[:, probability.positive] if tree.width == 2 else shares.max(axis=1)
    tree = replace(tree, outputs=tree.outputs[:1], values=floats(shown[:, None]))
    steps = [*probability.steps[:-1], tree.simplified()]
    only = replace(probability, link="share", scores=tree.outputs, factor=1.0, steps=steps, positive=1)
    return replace(calculation, probability=only)
