"""The writer for languages that have statements: variables, loops, and a function for each tree."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import Bins, Map, Step, Sums
from socbench.calculation.trees import Trees
from socbench.exports.language import Code, Procedural, Variable
from socbench.exports.writer import Writer, sum_of

P = TypeVar("P", bound=Procedural)

# Beyond these numbers, loops and arrays are easier on the reader, and on the compiler.
_MOST_TERMS, _MOST_NAMES = 120, 30
_TERMS_ON_A_LINE = 3
# Python allows 100 levels of indentation and C99 promises 127.
_DEEPEST_NESTING = 30


class StatementWriter(Writer[P]):
    """`definitions` gathers the constants and the trees' functions, each once."""

    def __init__(self, calculation: Calculation, language: P) -> None:
        super().__init__(calculation, language)
        self.definitions: dict[Any, str] = {}
        self._constants: dict[Any, str] = {}
        self._tree_inputs: dict[str, list[tuple[Variable, str]]] = {}
        self.places: dict[int, tuple[Variable, str]] = {}
        self.code = Code(language)

    def start(self, code: Code, steps: Sequence[Step]) -> list[tuple[int, str]]:
        """Name the columns that the steps read. Gives each one's place, and what to assign it to."""
        self.code = code
        used = self.calculation.columns_read_by(steps)
        numbers = [slot for slot in used if not self.n_codes[slot]]
        packed = set(numbers) if len(numbers) > _MOST_NAMES else set()
        if packed:
            self.new_array("x", np.array(numbers))
        for slot in set(used) - packed:
            name = self.column_name(slot)
            self.places[slot] = Variable(name, self.n_codes[slot] > 0), name
        return [(slot, self.value(slot) if slot in packed else self._declared(slot)) for slot in used]

    def value(self, slot: int) -> str:
        return self.places[int(slot)][1]

    def unbounded(self, slots: Ints) -> list[str]:
        """Those of the values that could be infinite or NaN, which a sum of constant leaves cannot."""
        plain = [step for step in self.calculation.all_steps if isinstance(step, Trees) and step.slopes is None]
        bounded = {slot for step in plain for slot in step.outputs.tolist()}
        return [self.value(slot) for slot in slots.tolist() if slot not in bounded]

    def as_array(self, slots: Ints, name: str) -> str:
        """An array of these values: the one that they are already, or a new one."""
        if whole := self._whole_array(slots):
            return whole
        items = self.language.array([self.value(slot) for slot in slots])
        self.code.do(self.language.declare(Variable(name, length=len(slots)), items))
        return name

    def constant(self, kind: str, values: Any) -> str:
        key = (kind, values.shape, values.dtype, values.tobytes())
        if key not in self._constants:
            self._constants[key] = self.language.own_name(f"{kind}_{len(self._constants) + 1}")
            self.definitions[self._constants[key]] = self.language.constant(self._constants[key], values)
        return self._constants[key]

    def entry(self, kind: str, values: Any, *indices: str) -> str:
        """One entry of a constant array."""
        return self.language.read(self.constant(kind, values) + "".join(f"[{each}]" for each in indices), values)

    def lookup(self, table: Floats, slot: int) -> str:
        return self.entry("TABLE", table, self.value(slot))

    def member(self, slot: int, codes: list[int]) -> str:
        x = self.value(slot)
        return f"{x} == {codes[0]}" if len(codes) == 1 else self.language.member(x, codes, self.n_codes[slot], self)

    def loop(self, index: str, start: Any, stop: Any) -> Any:
        return self.code.block(self.expression("for", index, start=start, stop=stop))

    @contextmanager
    def defining(self, name: str, head: str) -> Iterator[None]:
        """What is written meanwhile is the body of a function."""
        outer, self.code = self.code, Code(self.language)
        with self.code.block(head):
            yield
        self.definitions[name], self.code = "\n".join(self.code.lines), outer

    def count_votes(self) -> str:
        decision = self.calculation.decision
        scores = self.as_array(decision.scores, "contests")
        first, second = (self.entry("CLASS", each, "k") for each in decision.contests)
        self.code.do(self.language.declare(Variable("votes", length=len(decision.classes)), None))
        with self.loop("k", 0, len(decision.scores)):
            winner = self.expression("choose", f"{scores}[k] > 0", yes=first, no=second)
            self.code.do(f"votes[{winner}] += 1")
        return "votes"

    def class_number(self) -> str:
        decision = self.calculation.decision
        if decision.rule == "label":
            return self.expression("integer", self.value(decision.scores[0]))
        if decision.rule == "threshold":
            return self.is_second_class()
        scores = self.count_votes() if decision.rule == "votes" else self.as_array(decision.scores, "scores")
        return self.expression("largest", scores, len(decision.classes))

    def _whole_array(self, slots: Ints) -> str | None:
        array = self.places[int(slots[0])][0]
        wanted = [f"{array.name}[{index}]" for index in range(array.length)]
        return array.name if [self.value(slot) for slot in slots] == wanted else None

    def new_array(self, name: str, slots: Ints, value: str | None = None) -> Variable:
        array = Variable(name, length=len(slots))
        self.code.do(self.language.declare(array, value))
        self.places.update({slot: (array, f"{name}[{index}]") for index, slot in enumerate(slots.tolist())})
        return array

    def new_scalars(self, name: str, slots: Ints) -> list[str]:
        """What to assign each of these new values to."""
        if len(slots) > _MOST_NAMES:
            self.new_array(name, slots)
            return [self.value(slot) for slot in slots]
        for index, slot in enumerate(slots.tolist()):
            own = f"{name}_{index}" if len(slots) > 1 else name
            self.places[slot] = Variable(own, self.n_codes.get(slot, 0) > 0), own
        return [self._declared(slot) for slot in slots]

    def _declared(self, slot: int) -> str:
        return self.language.declare(self.places[int(slot)][0], "").removesuffix(" = ")

    def write_map(self, step: Map, name: str) -> None:
        is_alike = step.operands is None and len(step.constants) <= 1 and not step.n_codes
        if is_alike and (array := self._whole_array(step.inputs)):
            self.new_array(name, step.outputs)
            with self.loop("j", 0, len(step.outputs)):
                constant = self.language.number(step.constant(0))
                self.code.do(f"{name}[j] = {self.expression(step.function, f'{array}[j]', constant)}")
            return
        for place, target in enumerate(self.new_scalars(name, step.outputs)):
            self.code.do(f"{target} = {self.mapped(step, place)}")

    def write_smallest(self, step: Smallest, name: str) -> None:
        x, k, order = self.as_array(step.inputs, f"{name}_inputs"), step.n_kept, f"{name}_order"
        # With room for the one that drops out.
        self.code.do(self.language.declare(Variable(order, is_code=True, length=k + 1), None))
        self.code.do(self.expression("smallest", x, k, n=len(step.inputs), order=order))
        self.new_array(name, step.outputs)
        with self.loop("j", 0, k):
            self.code.do(f"{name}[j] = {x}[{order}[j]]")
            for number, column in enumerate(step.table.T, 1):
                self.code.do(f"{name}[{number * k} + j] = {self.entry('TABLE', column, f'{order}[j]')}")

    def write_bins(self, step: Bins, name: str) -> None:
        self.code.do(f"{self.new_scalars(name, step.outputs)[0]} = {self.bin_of(step)}")

    def write_sums(self, step: Sums, name: str) -> None:
        formulas = step.formulas
        alike = formulas.has_weight.any(axis=1).all() and formulas.has_table.all() and len(set(formulas.has_bias)) == 1
        if alike and len(formulas) > 1 and formulas.has_weight.sum() > _MOST_TERMS:
            self._sums_in_loops(step, name)
            return
        for number, target in enumerate(self.new_scalars(name, step.outputs)):
            terms = self.terms(formulas.intercept(number), formulas, number)
            together = 1 if formulas.exact else _TERMS_ON_A_LINE
            self._add_up(f"{target} =", self.value(step.outputs[number]), terms, together)

    def _add_up(self, first: str, variable: str, terms: list[str], together: int = _TERMS_ON_A_LINE) -> None:
        # In short statements, since one long expression would overflow Python's parser.
        for start in range(0, max(len(terms), 1), together):
            expression = sum_of(terms[start : start + together] or [self.language.number(0.0)])
            self.code.do(f"{f'{variable} +=' if start else first} {expression}")

    def in_turn(self, terms: list[str], depth: int) -> str:
        variable, (total, *terms) = f"sum_{depth + 1}", terms
        while len(terms) > _TERMS_ON_A_LINE:
            start = f"{variable} = " if total == variable else self.language.declare(Variable(variable), "")
            self.code.do(start + sum_of([total, *terms[:_TERMS_ON_A_LINE]]))
            total, terms = variable, terms[_TERMS_ON_A_LINE:]
        return sum_of([total, *terms])

    def _sums_in_loops(self, step: Sums, name: str) -> None:
        formulas, code = step.formulas, self.code
        x = self.as_array(formulas.inputs, f"{name}_inputs")
        self.new_array(name, step.outputs)
        if formulas.has_weight.all():
            weight, value = self.entry("WEIGHTS", formulas.weights, "j", "{k}"), f"{x}[{{k}}]"
            start, stop = "0", str(len(formulas.inputs))
        else:
            starts = np.append(0, formulas.has_weight.sum(axis=1).cumsum())
            weight = self.entry("WEIGHTS", formulas.weights[formulas.has_weight], "{k}")
            value = f"{x}[{self.entry('INPUTS', formulas.has_weight.nonzero()[1], '{k}')}]"
            start, stop = self.entry("STARTS", starts, "j"), self.entry("STARTS", starts, "j + 1")
        term = self.product(formulas, value, weight)
        with self.loop("j", 0, len(formulas)):
            if formulas.has_bias[0]:
                code.do(self.language.declare(Variable("total"), self.entry("INTERCEPTS", formulas.bias, "j")))
            else:
                code.do(self.language.declare(Variable("total"), term.format(k=start)))
                start = "1" if start == "0" else f"{start} + 1"
            with self.loop("k", start, stop):
                code.do(f"total += {term.format(k='k')}")
            for slot, table in zip(formulas.coded, formulas.tables, strict=True):
                code.do(f"total += {self.entry('TABLE', table, 'j', self.value(slot))}")
            code.do(f"{name}[j] = total")

    def start_from(self, name: str, slots: Ints, base: Floats | None) -> Variable:
        """A new array of sums."""
        return self.new_array(name, slots, None if base is None else self.language.literal(base))

    def write_trees(self, step: Trees, name: str) -> None:
        start = ""
        if len(step.outputs) > 1:
            self.start_from(name, step.outputs, step.base)
        else:
            [start] = self.new_scalars(name, step.outputs)
        if start and step.base is not None:
            self.code.do(f"{start} = {self.language.number(step.base[0])}")
        result, adds = self.places[int(step.outputs[0])][0], step.width > 1
        # The probabilities share a tree's function with the prediction, unless they hold its values in other places.
        inputs = [self.places[slot] for slot in step.reads.tolist()]
        stem = f"tree_{name[1:]}" if self._tree_inputs.setdefault(name, inputs) == inputs else f"tree_{name[1:]}p"
        for number, (root, n_nodes) in enumerate(zip(step.nodes.roots, step.nodes.nodes_per_tree, strict=True)):
            function, outputs = self.language.own_name(f"{stem}_{number + 1}"), step.outputs[step.first[number] :]
            if not step.has_entry[root : root + n_nodes].any():
                continue
            parameters = [each for each in self._read_by(step, root, root + n_nodes) if not adds or each != result]
            if function not in self.definitions:
                with self.defining(function, self.language.function(function, parameters, result, adds)):
                    self._branch(step, root, outputs)
            call = f"{function}({', '.join(each.name for each in ([*parameters, result] if adds else parameters))})"
            if start and step.base is None and not number:
                self.code.do(f"{start} = {call}")
            else:
                self.code.do(call if adds else f"{self.value(outputs[0])} += {call}")

    def _read_by(self, step: Trees, start: int, stop: int) -> list[Variable]:
        nodes, splits = step.nodes, start + np.flatnonzero(~step.nodes.is_leaf[start:stop])
        slots = nodes.slot[splits]
        if nodes.sum_index is not None and nodes.sums is not None:
            slots = np.append(
                slots, nodes.sums.select(np.isin(np.arange(len(nodes.sums)), nodes.sum_index[splits])).reads
            )
        if step.slopes is not None:
            slots = np.append(slots, step.slopes.select(slice(start * step.width, stop * step.width)).reads)
        return list(dict.fromkeys(self.places[slot][0] for slot in np.unique(slots).tolist()))

    def _branch(self, step: Trees, node: int, outputs: Ints) -> None:
        """One side of a split is nested and returns, so the other simply follows it."""
        nodes, code = step.nodes, self.code
        while not nodes.is_leaf[node]:
            test, inside, outside = self.test(step, node)
            if code.depth >= _DEEPEST_NESTING and nodes.nodes_in_subtree[inside] > nodes.nodes_in_subtree[outside]:
                test, inside, outside = self.expression("not", test), outside, inside
            with code.block(self.expression("if", test)):
                self._branch(step, inside, outputs)
            node = outside
        self._leaf(step, node, outputs)

    def _leaf(self, step: Trees, node: int, outputs: Ints) -> None:
        code = self.code
        if step.width > 1:
            for entry in np.flatnonzero(step.has_entry[node]).tolist():
                target, terms = self.value(outputs[entry]), self.leaf_terms(step, node, entry)
                self._add_up(f"{target} {'=' if step.is_one_tree else '+='}", target, terms)
            code.do("return")
        elif step.slopes is None and step.bounds is None:
            classes, value = self.calculation.decision.classes, step.values[node, 0]
            is_label = self.calculation.is_label_tree(step)
            written = int(value) if is_label else self.language.number(value)
            code.do(f"return {written}", ascii(classes[int(value)]) if is_label else "")
        else:
            self._add_up(self.language.declare(Variable("value"), "").strip(), "value", self.leaf_terms(step, node, 0))
            for function, constant in self.leaf_guards(step, node):
                code.do(f"value = {self.expression(function, 'value', constant)}")
            code.do("return value")
