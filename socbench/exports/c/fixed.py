"""The writer for whole numbers. Each step is a function with one loop, over the arrays `narrow` and `wide`."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import Bins, Map, Step, Sums
from socbench.calculation.trees import Trees
from socbench.exports.c.dialect import C, whole_type
from socbench.exports.c.fields import Field
from socbench.exports.c.formulas import PackedFormulas
from socbench.exports.c.writer import CWriter
from socbench.exports.integers.cells import origin_of
from socbench.exports.integers.grids import EMPTY
from socbench.exports.integers.model import CERTAIN, WholeModel
from socbench.exports.integers.steps import BelowHighest, Curve, Rescale
from socbench.exports.language import Variable

# An `if` takes four times the flash of a packed split. Up to here that costs a few hundred bytes at most.
_MOST_NUMBERS_AS_IFS = 64
_ARRAYS = {"row": "const int16_t", "narrow": "int16_t", "wide": "int32_t"}


class FixedWriter(CWriter):
    def __init__(self, model: WholeModel, language: C) -> None:
        super().__init__(model.calculation, language)
        self.model = model
        self.n_codes = {slot: value.high + 1 for slot, value in model.values.items()}
        self._index: dict[int, int] = {slot: slot for slot in model.cells}
        self._taken = {"narrow": 0, "wide": 0}
        for step in self.calculation.all_steps:
            for slot in step.outputs.tolist():
                self._index[slot] = self._taken[model.stores[slot]]
                self._taken[model.stores[slot]] += 1
        for slot, index in self._index.items():
            store = model.stores[slot]
            array = Variable(store, length=1, type="int32_t" if store == "wide" else "int16_t")
            self.places[slot] = array, f"{store}[{index}]"

    def type_at(self, slot: int) -> str:
        return self.places[int(slot)][0].type

    def calculate(self, steps: Sequence[Step], scores: Ints, refusal: str) -> None:
        # Whole steps, as they were laid out.
        given = {slot for step in steps for slot in step.outputs.tolist()}
        steps = [step for step in self.calculation.all_steps if not given.isdisjoint(step.outputs.tolist())]
        outputs = [slot for step in steps for slot in step.outputs.tolist()]
        start, columns = len(self.code.lines), self.calculation.columns
        for store in ("narrow", "wide"):
            if own := [slot for slot in outputs if self.model.stores[slot] == store]:
                self.code.do(f"{self.type_at(own[0])} {store}[{self._index[own[-1]] + 1}]")
        for slot in self.calculation.columns_read_by(steps):
            if columns[slot].n_codes:
                self.code.do(f"if ((uint16_t)row[{slot}] >= {columns[slot].n_codes}) return {refusal}")
        self.write(steps)
        if not any(re.search(r"\brow\b", line) for line in self.code.lines[start:]):
            self.code.do("(void)row")
        if not self.model.may_be_empty.isdisjoint(scores.tolist()):
            with self.each(scores):
                self.code.do(f"if ({self._at(scores)} == {self._empty(scores)}) return {refusal}")

    def write_step(self, step: Step, name: str) -> None:
        function = self.language.own_name(f"step_{name[1:]}")
        if function not in self.definitions:
            with self.function_of(function, _ARRAYS):
                self._write_body(step, name)
        self.call(function, **{each: each for each in _ARRAYS})

    def _write_body(self, step: Step, name: str) -> None:
        match step:
            case Rescale():
                self._write_rescale(step)
            case Curve():
                self._write_curve(step)
            case BelowHighest():
                self._write_below_highest(step)
            case _:
                super().write_step(step, name)

    def _at(self, slots: Ints) -> str:
        """The j-th of these values."""
        index = self.jth("PLACES", ints([self._index[slot] for slot in slots.tolist()]))
        return f"{self.model.stores[slots[0]]}[{index[1:-1] if index.startswith('(') else index}]"

    def _empty(self, slots: Ints) -> str:
        return self.language.empty(self.type_at(slots[0]))

    def _store(self, step: Step, value: str, is_empty: str = "") -> None:
        value = f"({self.type_at(step.outputs[0])}){value if value.isidentifier() else f'({value})'}"
        if is_empty and not self.model.may_be_empty.isdisjoint(step.reads.tolist()):
            value = f"{is_empty} ? {self._empty(step.outputs)} : {value}"
        self.code.do(f"{self._at(step.outputs)} = {value}")

    def _write_rescale(self, step: Rescale) -> None:
        code, kind = self.code, self.type_at(step.inputs[0])
        with self.each(step.outputs):
            code.do(f"{kind} x = {self._at(step.inputs)}")
            if any(empties := [slot in self.model.may_be_empty for slot in step.inputs.tolist()]):
                # In a column that has no empty cells, the lowest number is just that.
                own = "" if all(empties) else f" && {self.entry('HAS_EMPTY', ints(empties), 'j')}"
                code.do(f"const uint8_t is_empty = x == {self._empty(step.inputs)}{own}")
            for name, sign, ends in (("low", "<", step.lows), ("high", ">", step.highs)):
                if ends is not None:
                    code.do(f"const {kind} {name} = {self.jth(name.upper(), ends)}")
                    code.do(f"if (x {sign} {name}) x = {name}")
            value = "x"
            if (step.times != 1).any():
                value = f"(int32_t)x * {self.jth('TIMES', step.times)}"
            if step.plus.any():
                value = f"{'(int32_t)x' if value == 'x' else value} + {self.jth('PLUS', step.plus)}"
            if step.bits.any():
                value = f"({'(int32_t)x' if value == 'x' else value}) >> {self.jth('BITS', step.bits)}"
            if step.then.any():
                value = f"({value}) + {self.jth('THEN', step.then)}"
            self._store(step, value.replace("+ -", "- "), "is_empty")

    def _write_curve(self, step: Curve) -> None:
        knots = self.constant("KNOTS", step.knots, "int16_t")
        heights = self.constant(
            "WIDE_HEIGHTS" if step.is_wide else "HEIGHTS", step.heights, self.type_at(step.outputs[0])
        )
        curve = self.language.own_name("wide_curve" if step.is_wide else "curve")
        with self.each(step.outputs):
            self.code.do(
                f"{self._at(step.outputs)} = {curve}({self._at(step.inputs)}, {knots}, {heights}, {len(step.knots)})"
            )

    def _write_below_highest(self, step: BelowHighest) -> None:
        x = self._at(step.inputs)
        self.code.do(f"{self.type_at(step.inputs[0])} highest = {self.value(step.inputs[0])}")
        with self.each(step.inputs):
            self.code.do(f"if ({x} > highest) highest = {x}")
        with self.each(step.inputs):
            self._store(step, f"(int32_t){x} - highest", f"{x} == {self._empty(step.inputs)}")

    def write_map(self, step: Map, name: str) -> None:
        with self.each(step.outputs):
            self.code.do(f"const int16_t x = {self._at(step.inputs)}")
            if step.operands is None:
                self._store(step, self.expression(step.function, "x", self.jth("CONSTANTS", step.constants)))
            else:
                self.code.do(f"const int16_t y = {self._at(step.operands)}")
                self._store(step, "(int32_t)x * y", " || ".join(f"{v} == {self._empty(step.inputs)}" for v in "xy"))

    def write_bins(self, step: Bins, name: str) -> None:
        code = "0"
        if len(step.edges):
            edges = self.constant("EDGES", ints(step.edges), "int16_t")
            code = f"{self.language.own_name('rank')}({self.value(step.source)}, {edges}, {len(step.edges)})"
        if step.empty_apart:
            code = f"{self.value(step.source)} == {self._empty(step.reads)} ? {step.n_codes - 1} : {code}"
        self._store(step, code)

    def write_sums(self, step: Sums, name: str) -> None:
        formulas, code = step.formulas, self.code
        assert formulas.bias is not None
        x, places = self.inputs_of(step, name)
        packed, bias = PackedFormulas(self, formulas, places, bool(self.may_be_empty(step))), Field(self, formulas.bias)
        stream = b"".join(bias.bytes_of[each] + packed.packed(n) for n, each in enumerate(formulas.bias.tolist()))
        if stream or not packed.n_tables.is_zero:
            code.do(f"const uint8_t *at = {self.stream('SUMS', stream)}")
        if packed.reads_x:
            code.do(f"const int16_t *x = {x}")
        with self.each(step.outputs):
            packed.write_sum(bias.read())
            self._store(step, "total", "is_empty")

    def write_smallest(self, step: Smallest, name: str) -> None:
        x, k, index = self.as_array(step.inputs, name), step.n_kept, self.language.index
        smallest = self.language.own_name(
            "smallest" if self.type_at(step.inputs[0]) == "int32_t" else "smallest_narrow"
        )
        self.code.do(f"{index} order[{k + 1}]")
        self.code.do(f"{smallest}({x}, {len(step.inputs)}, {k}, order)")
        kept, *entries = step.outputs.reshape(-1, k)
        place, kind = "order[j]" if k > 1 else "order[0]", self.type_at(kept[0])
        with self.each(kept):
            self.code.do(f"{self._at(kept)} = ({kind})({x})[{place}]")
            for slots, column in zip(entries, step.table.T, strict=True):
                self.code.do(f"{self._at(slots)} = {self.entry('TABLE', column, place)}")

    def is_small(self, step: Trees) -> bool:
        is_plain = step.slopes is None and step.bounds is None and step.nodes.sums is None
        return is_plain and step.size() <= _MOST_NUMBERS_AS_IFS

    def test(self, step: Trees, node: int) -> tuple[str, int, int]:
        nodes, slot = step.nodes, int(step.nodes.slot[node])
        test, left, right = super().test(step, node)
        if nodes.members(node) is None:
            assert nodes.empty_left is not None
            x, left, right = self.value(slot), int(nodes.left[node]), int(nodes.right[node])
            test = f"{x} <= {int(nodes.threshold[node])}"
            if slot in self.model.may_be_empty and not nodes.empty_left[node]:
                test += f" && {x} != {self.language.empty('int16_t')}"
        if slot in self.model.cells:
            test += f" {self.language.comment(self.column_name(slot))}"
        return test, left, right

    def as_array(self, slots: Ints, name: str) -> str:
        """They lie side by side already."""
        store, index = self.model.stores[slots[0]], self._index[int(slots[0])]
        return f"{store} + {index}" if index else store

    def inputs_of(self, step: Step, name: str) -> tuple[str, Mapping[int, int]]:
        if not len(step.reads):
            return "", {}
        first = min(step.reads.tolist(), key=self._index.__getitem__)
        return self.as_array(ints([first]), name), {s: self._index[s] - self._index[first] for s in step.reads.tolist()}

    def may_be_empty(self, step: Step) -> Collection[int]:
        return self.model.may_be_empty.intersection(step.reads.tolist())

    def new_scalars(self, name: str, slots: Ints) -> list[str]:
        return [self.value(slot) for slot in slots]

    def start_from(self, name: str, slots: Ints, base: Floats | None) -> Variable:
        with self.each(slots):
            self.code.do(f"{self._at(slots)} = {0 if base is None else self.jth('BASE', base)}")
        return self.places[int(slots[0])][0]

    def count_votes(self) -> str:
        decision, scores = self.calculation.decision, self.calculation.decision.scores
        self.code.do(f"{self.type_at(scores[0])} votes[{len(decision.classes)}] = {{0}}")
        first, second = (self.jth("CLASS", each) for each in decision.contests)
        with self.each(scores):
            self.code.do(f"votes[{self._at(scores)} > 0 ? {first} : {second}]++")
        return "votes"

    def write_probabilities(self) -> None:
        probability, code = self.calculation.probability, self.code
        assert probability is not None
        shares, certain = probability.scores, self.language.own_name("CERTAIN")
        if len(shares) == 1:
            code.do(f"out[0] = (int16_t)({certain} - {self.value(shares[0])})")
            code.do(f"out[1] = {self.value(shares[0])}")
            return
        share = self._at(shares)
        if not probability.undivided:
            code.do("int32_t sum = 0")
            with self.each(shares):
                code.do(f"sum += {share}")
            share = f"(int16_t)(sum ? ((int32_t){share} * {certain} + sum / 2) / sum : {CERTAIN // len(shares)})"
        with self.each(shares):
            code.do(f"out[j] = {share}")

    def write_quantize(self) -> None:
        """The body of the function that makes whole numbers of a row of floats."""
        code, columns, model = self.code, self.calculation.columns, self.model
        origins, pers = np.zeros((2, len(columns)), dtype=np.float32)
        for slot, cell in model.cells.items():
            origins[slot], pers[slot] = origin_of(cell), cell.per
        if_empty = [model.if_empty.get(slot, 0) for slot in range(len(columns))]
        is_refused = [each is None for each in if_empty]
        code.do("int status = 0")
        with code.block(f"for ({whole_type(0, len(columns))} j = 0; j < {len(columns)}; j++)"):
            x = f"(row[j] - {self.jth('ORIGINS', origins)})" if origins.any() else "row[j]"
            # A column that is not used has the factor 0.
            code.do(f"const float x = {x if (pers == 1).all() else f'{x} * ' + self.jth('FACTORS', pers)}")
            with code.block("if (x != x)", then="continue"):
                code.do(
                    f"out[j] = {self.jth('IF_EMPTY', ints([EMPTY if each is None else each for each in if_empty]))}"
                )
                if any(is_refused):
                    code.do(f"if ({self.entry('NEEDED', ints(is_refused), 'j')}) status = -1")
            code.do("out[j] = x >= 32767 ? 32767 : x <= -32767 ? -32767 : (int16_t)(x < 0 ? x - 0.5f : x + 0.5f)")
        code.do("return status")
