"""The steps that have no branches to choose from, and their prices."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, floats, ints
from socbench.calculation.calendar import PARTS, Part
from socbench.calculation.formulas import Formulas
from socbench.calculation.values import Values

# Operations by kind. Subtraction is an "add", division a "multiply".
Tally = Counter[str]
# A higher power of e would overflow, so the model and its exports all stop here.
HIGHEST_EXPONENT = 709.0


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """Reads numbered values, and gives the values numbered `outputs`. The first numbers are the columns."""

    outputs: Ints

    @property
    @abstractmethod
    def reads(self) -> Ints: ...

    @abstractmethod
    def run(self, values: Values) -> Floats: ...

    @abstractmethod
    def count(self) -> Tally: ...

    @abstractmethod
    def size(self) -> int: ...

    @property
    def n_codes(self) -> int:
        """Of a step that gives a code. It is 0 for plain numbers."""
        return 0

    def keep(self, needed: Bools) -> "Step":
        """A step that gives at least the needed outputs."""
        return self


def needed_for(wanted: Ints, steps: Sequence[Step], done: Sequence[Step] = ()) -> list[Step]:
    """As much of the `steps` as gives the wanted values, but for what those that are `done` have given."""
    needed, known = set(wanted.tolist()), {slot for step in done for slot in step.outputs.tolist()}
    kept = []
    for step in reversed(steps):
        if any(own := [slot in needed and slot not in known for slot in step.outputs.tolist()]):
            kept.append(step.keep(np.array(own)))
            needed.update(kept[-1].reads.tolist())
    return kept[::-1]


class Function(NamedTuple):
    formula: Callable[[Floats, Any], Floats]
    price: dict[str, int]
    takes_constant: bool = False

    @np.errstate(all="ignore")
    def run(self, x: Floats, constants: Any) -> Floats:
        """Infinity and NaN are values like any other here. Only a model's answer must be finite."""
        return self.formula(x, constants)


@np.errstate(under="ignore")
def sigmoid(x: Floats) -> Floats:
    return floats(1 / (1 + np.exp(np.minimum(-x, HIGHEST_EXPONENT))))


def _power(x: Floats, exponents: Floats) -> Floats:
    # NumPy's own power is many times slower than a few products.
    result = np.ones_like(x)
    for _ in range(int(exponents[0])):
        result *= x
    return result


def _of_days(part: Part) -> Function:
    return Function(lambda days, _: part.of(days), part.price)


FUNCTIONS = {
    "fill": Function(lambda x, c: np.where(np.isnan(x), c, x), {"compare": 1, "branch": 1}, True),
    "empty_at": Function(lambda x, c: np.where(x == c, np.nan, x), {"compare": 1, "branch": 1}, True),
    "empty_within": Function(lambda x, c: np.where(np.abs(x) <= c, np.nan, x), {"compare": 2, "branch": 1}, True),
    "times": Function(np.multiply, {"multiply": 1}, True),
    "divided_by": Function(np.divide, {"multiply": 1}, True),
    "plus": Function(np.add, {"add": 1}, True),
    "minus": Function(np.subtract, {"add": 1}, True),
    "at_least": Function(np.maximum, {"compare": 1}, True),
    "at_most": Function(np.minimum, {"compare": 1}, True),
    "power": Function(_power, {"multiply": 1}, True),  # for each unit of the exponent
    "abs": Function(lambda x, _: np.abs(x), {"compare": 1}),
    "floor": Function(lambda x, _: np.floor(x), {"round": 1}),
    "sqrt": Function(lambda x, _: np.sqrt(x), {"root": 1}),
    "relu": Function(lambda x, _: np.maximum(x, 0), {"activation": 1}),
    "sigmoid": Function(lambda x, _: sigmoid(x), {"activation": 4}),
    "tanh": Function(lambda x, _: np.tanh(x), {"activation": 9}),
    "exp": Function(lambda x, _: np.exp(np.minimum(x, HIGHEST_EXPONENT)), {"exp or log": 1}),
    "log": Function(lambda x, _: np.log(x), {"exp or log": 1}),
    "expm1": Function(lambda x, _: np.expm1(np.minimum(x, HIGHEST_EXPONENT)), {"exp or log": 1, "add": 1}),
    "log1p": Function(lambda x, _: np.log1p(x), {"exp or log": 1, "add": 1}),
    **{name: _of_days(part) for name, part in PARTS.items()},
}
# The functions that take a second value in place of their constant, with the word for their result.
OF_TWO_VALUES = {"plus": "sum", "minus": "difference", "times": "product", "divided_by": "ratio", "at_least": "larger"}


@dataclass(frozen=True, eq=False)
class Map(Step):
    """One function on each input. `constants` has an entry for each, one for all, or none.

    With `operands`, the value at the same place there stands for the constant. A calendar part gives a code.
    """

    function: str
    inputs: Ints
    constants: Floats
    operands: Ints | None = None

    @property
    def reads(self) -> Ints:
        return self.inputs if self.operands is None else np.concatenate([self.inputs, self.operands])

    @property
    def n_codes(self) -> int:
        return PARTS[self.function].n_codes if self.function in PARTS else 0

    @property
    def price(self) -> Tally:
        repeats = int(self.constants[0]) if self.function == "power" else 1
        return Counter({kind: n * repeats for kind, n in FUNCTIONS[self.function].price.items()})

    def constant(self, place: int) -> float:
        return float(self.constants[place % len(self.constants)]) if len(self.constants) else 0.0

    def run(self, values: Values) -> Floats:
        second = self.constants if self.operands is None else values.take(self.operands)
        return FUNCTIONS[self.function].run(values.take(self.inputs), second)

    def count(self) -> Tally:
        return Counter({kind: n * len(self.outputs) for kind, n in self.price.items()})

    def size(self) -> int:
        return len(self.constants)

    def keep(self, needed: Bools) -> "Map":
        constants = self.constants[needed] if len(self.constants) > 1 else self.constants
        operands = None if self.operands is None else self.operands[needed]
        return Map(self.outputs[needed], self.function, self.inputs[needed], constants, operands)


def bin_codes(x: Floats, edges: Floats, empty_apart: bool) -> Floats:
    """An empty value is beyond every edge."""
    codes = np.searchsorted(edges, x)
    return floats(codes + np.isnan(x) if empty_apart else codes)


@dataclass(frozen=True, eq=False)
class Bins(Step):
    """The code of a number's bin: how many of the ascending `edges` it exceeds. Found by halving."""

    source: int
    edges: Floats
    empty_apart: bool = False  # an empty value has a code of its own, after the last bin's

    @property
    def n_codes(self) -> int:
        return len(self.edges) + 1 + self.empty_apart

    @property
    def reads(self) -> Ints:
        # A column that was constant has one bin, whatever its value.
        return ints([self.source] if self.n_codes > 1 else [])

    def run(self, values: Values) -> Floats:
        if self.n_codes == 1:
            return np.zeros((values.n_rows, 1))
        return bin_codes(values.column(self.source), self.edges, self.empty_apart)[:, None]

    def count(self) -> Tally:
        levels = (self.n_codes - 1).bit_length()
        return Counter(compare=levels, branch=levels)

    def size(self) -> int:
        return len(self.edges)


@dataclass(frozen=True, eq=False)
class Sums(Step):
    """One output for each formula."""

    formulas: Formulas

    @property
    def reads(self) -> Ints:
        return self.formulas.reads

    def run(self, values: Values) -> Floats:
        return self.formulas.run(values)

    def count(self) -> Tally:
        formulas = self.formulas
        weights, tables = formulas.n_terms.T
        terms = weights + tables
        adds = np.maximum(terms + formulas.has_bias - 1, 0).sum() + (weights.sum() if formulas.are_distances else 0)
        kind = "compare" if formulas.absolute else "multiply"
        return Counter({kind: int(weights.sum()), "add": int(adds), "read": int(tables.sum())})

    def size(self) -> int:
        return self.formulas.size()

    def keep(self, needed: Bools) -> "Sums":
        return Sums(self.outputs[needed], self.formulas.select(needed))
