"""The words and the printed numbers that a model's rules and a row's worksheet share."""

import math
from collections import Counter
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np

from socbench.calculation.arrays import LARGEST
from socbench.calculation.calculation import Calculation
from socbench.calculation.calendar import PARTS
from socbench.calculation.decision import Probability
from socbench.calculation.formulas import Formulas
from socbench.calculation.schema import Column
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import OF_TWO_VALUES, Bins, Map, Step, Sums
from socbench.calculation.trees import Trees

TEMPLATES = {
    "times": "{x} × {c}",
    "divided_by": "{x} / {c}",
    "plus": "{x} + {c}",
    "minus": "{x} - {c}",
    "empty_at": "({x}, or empty if that is {c})",
    "empty_within": "({x}, or empty if that is within {c} of 0)",
    "abs": "|{x}|",
    "floor": "floor({x})",
    "quotient": "floor({x} / {c})",
    "remainder": "{x} mod {c}",
    "sqrt": "sqrt({x})",
    "at_least": "max({x}, {c})",
    "at_most": "min({x}, {c})",
    "power": "({x}) ^ {c}",
    "relu": "max({x}, 0)",
    "sigmoid": "1 / (1 + exp(-({x})))",
    "tanh": "tanh({x})",
    "exp": "exp({x})",
    "log": "ln({x})",
    "expm1": "exp({x}) - 1",
    "log1p": "ln(1 + {x})",
}
_MOST_MEMBERS = 24
# Nearer than this, a limit is 0 but for rounding. LightGBM writes 1e-35 for it.
_NEXT_TO_ZERO = 1e-34
# More primes than this are hard to count, so a number replaces them.
_PRIME, _MOST_PRIMES = "'", 3


def figure(value: float, digits: int) -> str:
    """Significant figures, without an exponent where a person would not write one."""
    rounded = Decimal(repr(float(value)) if digits >= 17 else f"{value + 0.0:.{digits}g}")
    return _decimal_text(rounded)


def short(value: float, digits: int = 3) -> str:
    """Significant figures, but with every digit before the point."""
    return figure(value, max(digits, len(f"{abs(value):.0f}")))


def _decimal_text(number: Decimal) -> str:
    number = number.normalize(Context(prec=20)) + 0
    return f"{number:f}" if -7 < number.adjusted() < 16 else f"{number:e}"


def limit(threshold: float, digits: int) -> tuple[bool, str]:
    """`x ≤ threshold` as a shorter limit that holds for the same numbers of that many digits; and if it is strict."""
    if threshold <= -LARGEST:
        return False, figure(-np.inf, digits)
    exact = Decimal(repr(float(threshold)))
    digits = max(digits, min(exact.adjusted() + 1, 17))
    if abs(threshold) < _NEXT_TO_ZERO:
        return threshold < 0, "0"
    below = Context(digits, ROUND_FLOOR).plus(exact)
    above = Context(digits, ROUND_CEILING).next_plus(below)
    strict = len(above.normalize().as_tuple().digits) < len(below.normalize().as_tuple().digits)
    return strict, _decimal_text(above if strict else below)


def comparison(threshold: float, digits: int, holds: bool) -> str:
    strict, number = limit(threshold, digits)
    if_so, if_not = ("<", "≥") if strict else ("≤", ">")
    return f"{if_so if holds else if_not} {number}"


def plus(terms: list[str]) -> str:
    return "".join(f" - {term[1:]}" if term.startswith("-") else f" + {term}" for term in terms)


def distance_term(formulas: Formulas, x: str, minus_centre: str) -> str:
    difference = x + plus([minus_centre])
    return f"({difference})²" if formulas.squared else f"|{difference}|"


def n_trees(step: Trees) -> str:
    return "1 tree" if len(step.first) == 1 else f"{len(step.first):,} trees"


def label(value: Any) -> str:
    return "empty" if value is None else printable(str(value))


def printable(text: str) -> str:
    """A user's text, with line breaks and terminal controls spelled out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


class Names:
    """What each value of a calculation, and each code, is called. No two values share a name."""

    def __init__(self, calculation: Calculation) -> None:
        self.calculation = calculation
        self._taken, self._n_primes = set[str](), Counter[str]()
        self.of = {slot: self._unique(printable(column.name)) for slot, column in enumerate(calculation.columns)}
        self.codes = {slot: _categories(column) for slot, column in enumerate(calculation.columns) if column.n_codes}
        self.may_be_empty = {slot for slot, column in enumerate(calculation.columns) if column.may_be_empty}
        self._whole = {slot for slot, column in enumerate(calculation.columns) if column.is_whole}
        self.classes = [label(each) for each in calculation.decision.classes]
        self.target = printable(calculation.target)
        self._answers, self._layers = self._answer_names(), 0
        self._n_readers = Counter(slot for step in calculation.all_steps for slot in step.reads.tolist())
        for step in calculation.all_steps:
            self._name(step)
        self.leaf, self.split_sum = self._unique("leaf"), self._unique("total")

    def _unique(self, name: str) -> str:
        stem = name.rstrip(_PRIME)
        while name in self._taken:
            self._n_primes[stem] += 1
            n = self._n_primes[stem]
            name = stem + _PRIME * n if n <= _MOST_PRIMES else f"{stem}{_PRIME}{n}"
        self._taken.add(name)
        return name

    def _answer_names(self) -> dict[int, str]:
        decision, target = self.calculation.decision, self.target
        if target in self._taken:
            target = f"predicted {target}"
        if decision.rule == "votes":
            names = [f"score {self.classes[i]} : {self.classes[j]}" for i, j in zip(*decision.contests, strict=True)]
        elif decision.rule == "largest":
            names = [f"score of {each}" for each in self.classes]
        elif len(decision.scores) > 1:
            names = [f"{target} {number + 1}" for number in range(len(decision.scores))]
        else:
            names = ["score" if decision.rule == "threshold" else target]
        return dict(zip(decision.scores.tolist(), map(self._unique, names), strict=True))

    def _name(self, step: Step) -> None:
        outputs = step.outputs.tolist()
        self.of.update((slot, self._answers[slot]) for slot in outputs if slot in self._answers)
        if isinstance(step, Map) and step.operands is None:
            self._name_mapped(step)
        elif isinstance(step, Trees) and _is_emptiness(step):
            self.of.setdefault(outputs[0], self._unique(f"empty {self.of[int(step.nodes.slot[0])]}"))
        elif isinstance(step, Smallest):
            self._layers += 1
            for place, slot in enumerate(outputs):
                column, rank = divmod(place, step.n_kept)
                kind = "smallest" if not column else "entry" if step.table.shape[1] == 1 else f"entry {column} of"
                self.of.setdefault(slot, self._unique(f"{kind} {self._layers}.{rank + 1}"))
        elif isinstance(step, Bins):
            # A bin is shown as a range of its source, so it is no new value to the reader.
            self.of[outputs[0]] = self.of.get(step.source) or self._unique("constant")
            self.codes[outputs[0]] = _bin_names(step, step.source in self._whole)
        else:
            self._layers += 1
            kind = "distance" if isinstance(step, Sums) and step.formulas.are_distances else "sum"
            kind = OF_TWO_VALUES[step.function] if isinstance(step, Map) else kind
            for place, slot in enumerate(outputs, 1):
                if slot not in self.of:
                    number = f"{self._layers}.{place}" if len(outputs) > 1 else self._layers
                    self.of[slot] = self._unique(f"{kind} {number}")
        if isinstance(step, Map) and step.function != "fill":
            for result, sources in zip(outputs, step.reads.reshape(-1, len(outputs)).T.tolist(), strict=True):
                if step.function.startswith("empty") or not self.may_be_empty.isdisjoint(sources):
                    self.may_be_empty.add(result)

    def _name_mapped(self, step: Map) -> None:
        for place, (source, result) in enumerate(zip(step.inputs.tolist(), step.outputs.tolist(), strict=True)):
            if result not in self.of:
                self.of[result] = self._mapped_name(step.function, source)
            if step.function in PARTS:
                self.codes[result] = PARTS[step.function].labels
            elif step.function == "fill" and source in self._whole and step.constant(place).is_integer():
                self._whole.add(result)

    def _mapped_name(self, function: str, source: int) -> str:
        name = self.of[source]
        if function in PARTS:
            return self._unique(f"{function} of {name}")
        if function == "fill":
            # Where nothing else reads the value, the filled one simply takes its place.
            return name if self._n_readers[source] == 1 else self._unique(f"filled {name}")
        if function in ("log", "log1p"):
            is_column = source < len(self.calculation.columns)
            return self._unique(f"log {name if is_column else name.removesuffix(_PRIME)}")
        if function in ("relu", "sigmoid", "tanh") and name.startswith("sum "):
            return self._unique(name.replace("sum", "unit", 1))
        return self._unique(name)

    def condition(self, trees: Trees, node: int, goes_left: bool, digits: int) -> str:
        """What holds of the rows that go this way, to follow the value's name."""
        nodes, slot = trees.nodes, int(trees.nodes.slot[node])
        if (members := nodes.members(node)) is not None:
            listed = [self.codes[slot][code] for code in members[:_MOST_MEMBERS]]
            if len(members) > _MOST_MEMBERS:
                listed.append(f"{len(members) - _MOST_MEMBERS} more")
            choices = listed[0] if len(listed) == 1 else f"one of {{{', '.join(listed)}}}"
            return f"is {'' if goes_left else 'not '}{choices}"
        if nodes.sum_of(node) is not None:
            return comparison(nodes.threshold[node], digits, goes_left)
        if nodes.threshold[node] >= LARGEST:
            return "is not empty" if goes_left else "is empty"
        with_empty = nodes.empty_left is not None and slot in self.may_be_empty and nodes.empty_left[node] == goes_left
        return comparison(nodes.threshold[node], digits, goes_left) + (" or empty" if with_empty else "")

    @property
    def decides_by_probability(self) -> bool:
        """Whether the threshold of two classes is on the very score that gives the probability."""
        decision, probability = self.calculation.decision, self.calculation.probability
        return probability is not None and (
            decision.rule != "threshold" or np.array_equal(probability.scores, decision.scores)
        )

    def probability_formula(self, probability: Probability, score: str, digits: int) -> str:
        """Of two classes, the positive one's probability."""
        if probability.factor != 1:
            score = f"{score} × {figure(probability.factor, digits)}"
        if probability.link == "share":
            return score if probability.positive else f"1 - {score}"
        return TEMPLATES["sigmoid"].format(x=score) if probability.positive else f"1 / (1 + exp({score}))"

    @np.errstate(all="ignore")
    def cutoff(self, probability: Probability) -> str:
        shares = probability.of(np.array([[self.calculation.decision.threshold]]))
        return figure(shares[0, probability.positive], 6)


def _is_emptiness(step: Trees) -> bool:
    """Whether it gives 1 for an empty value, and else 0."""
    nodes = step.nodes
    is_one_test = len(nodes) == 3 and nodes.is_plain[0] and nodes.threshold[0] >= LARGEST and step.slopes is None
    return bool(is_one_test and step.is_one_tree and step.values[1:].tolist() == [[0], [1]])


def _categories(column: Column) -> list[str]:
    """By code. One that is spelled like a code that stands for no one category is put in quotes."""
    names = [repr(each) if each in ("empty", "any other") else label(each) for each in column.categories or ()]
    return [*names, "any other"] if column.takes_others else names


def _bin_names(step: Bins, is_whole: bool) -> list[str]:
    names = [_interval(step, code, is_whole) for code in range(len(step.edges) + 1)]
    return [*names, "empty"] if step.empty_apart else names


def _interval(step: Bins, code: int, is_whole: bool) -> str:
    if is_whole and 0 < code < len(step.edges):
        highest = math.floor(step.edges[code])
        if highest - math.floor(step.edges[code - 1]) == 1:
            return str(highest)
    above = [comparison(step.edges[code - 1], 7, False)] if code else []
    below = [comparison(step.edges[code], 7, True)] if code < len(step.edges) else []
    return " and ".join(above + below) or ("any number" if step.empty_apart else "any value")
