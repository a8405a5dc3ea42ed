"""Write a calculation's steps as statements. Each does exactly the operations that it is counted for."""

import math
import re
from collections.abc import Sequence
from functools import singledispatchmethod
from typing import Any

import numpy as np

from socbench.calculation.arrays import Ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.formulas import Formulas
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import Bins, Map, Step, Sums, needed_for
from socbench.calculation.trees import Trees
from socbench.exports.language import Code, Language, Variable

# Beyond these numbers, loops and arrays are easier on the reader, and on the compiler.
_MOST_TERMS, _MOST_NAMES = 120, 30
_TERMS_ON_A_LINE = 3
# Python allows 100 levels of indentation and C99 promises 127.
_DEEPEST_NESTING = 30


class Writer:
    """`definitions` gathers the constants and the trees' functions, each once."""

    def __init__(self, calculation: Calculation, language: Language) -> None:
        self.calculation, self.language = calculation, language
        self.definitions: dict[Any, str] = {}
        self._constants: dict[Any, str] = {}
        self._tree_inputs: dict[str, list[tuple[Variable, str]]] = {}
        self.places: dict[int, tuple[Variable, str]] = {}
        self.n_codes = {slot: column.n_codes for slot, column in enumerate(calculation.columns)}
        self.code = Code(language)

    def start(self, code: Code, steps: Sequence[Step]) -> list[tuple[int, str]]:
        """Name the columns that the steps read. Gives each one's place, and what to assign it to."""
        self.code, columns = code, self.calculation.columns
        used = self.calculation.columns_read_by(steps)
        numbers = [slot for slot in used if not self.n_codes[slot]]
        packed = set(numbers) if len(numbers) > _MOST_NAMES else set()
        if packed:
            self._new_array("x", np.array(numbers))
        for slot in set(used) - packed:
            word = "_".join(re.findall("[a-z0-9]+", columns[slot].name.lower()))[:24]
            name = word if word == f"x{slot}" else f"x{slot}_{word}".rstrip("_")
            self.places[slot] = Variable(name, self.n_codes[slot] > 0), name
        return [(slot, self.value(slot) if slot in packed else self._declared(slot)) for slot in used]

    def write(self, steps: Sequence[Step]) -> None:
        numbers = {slot: n for n, step in enumerate(self.calculation.all_steps, 1) for slot in step.outputs.tolist()}
        for step in steps:
            self._step(step, f"s{numbers[int(step.outputs[0])]}")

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
        key = (kind, values.shape, values.tobytes())
        if key not in self._constants:
            self._constants[key] = f"{kind}_{len(self._constants) + 1}"
            self.definitions[key] = self.language.constant(self._constants[key], values)
        return self._constants[key]

    def expression(self, name: str, x: Any, c: Any = "", **more: Any) -> str:
        return self.language.templates[name].format(x=x, c=c, **more)

    def loop(self, index: str, start: Any, stop: Any) -> Any:
        return self.code.block(self.expression("for", index, start=start, stop=stop))

    def count_votes(self) -> str:
        decision = self.calculation.decision
        scores = self.as_array(decision.scores, "contests")
        first, second = (self.constant("CLASS", each) for each in decision.contests)
        self.code.do(self.language.declare(Variable("votes", length=len(decision.classes)), None))
        with self.loop("k", 0, len(decision.scores)):
            winner = self.expression("choose", f"{scores}[k] > 0", yes=f"{first}[k]", no=f"{second}[k]")
            self.code.do(f"votes[{winner}] += 1")
        return "votes"

    def class_number(self) -> str:
        decision = self.calculation.decision
        if decision.rule == "label":
            return self.expression("integer", self.value(decision.scores[0]))
        if decision.rule == "threshold":
            at_least = math.nextafter(decision.threshold, math.inf)
            test = min(f"> {decision.threshold!r}", f">= {at_least + 0.0!r}", key=len)
            return f"{self.value(decision.scores[0])} {test}"
        scores = self.count_votes() if decision.rule == "votes" else self.as_array(decision.scores, "scores")
        return self.expression("largest", scores, len(decision.classes))

    def _whole_array(self, slots: Ints) -> str | None:
        array = self.places[int(slots[0])][0]
        wanted = [f"{array.name}[{index}]" for index in range(array.length)]
        return array.name if [self.value(slot) for slot in slots] == wanted else None

    def _new_array(self, name: str, slots: Ints, value: str | None = None) -> Variable:
        array = Variable(name, length=len(slots))
        self.code.do(self.language.declare(array, value))
        self.places.update({slot: (array, f"{name}[{index}]") for index, slot in enumerate(slots.tolist())})
        return array

    def _new_scalars(self, name: str, slots: Ints) -> list[str]:
        """What to assign each of these new values to."""
        if len(slots) > _MOST_NAMES:
            self._new_array(name, slots)
            return [self.value(slot) for slot in slots]
        for index, slot in enumerate(slots.tolist()):
            own = f"{name}_{index}" if len(slots) > 1 else name
            self.places[slot] = Variable(own, self.n_codes.get(slot, 0) > 0), own
        return [self._declared(slot) for slot in slots]

    def _declared(self, slot: int) -> str:
        return self.language.declare(self.places[int(slot)][0], "").removesuffix(" = ")

    @singledispatchmethod
    def _step(self, step: Step, name: str) -> None:
        raise NotImplementedError(type(step))

    @_step.register
    def _map(self, step: Map, name: str) -> None:
        if step.operands is None and len(step.constants) <= 1 and (array := self._whole_array(step.inputs)):
            self._new_array(name, step.outputs)
            with self.loop("j", 0, len(step.outputs)):
                self.code.do(f"{name}[j] = {self.expression(step.function, f'{array}[j]', repr(step.constant(0)))}")
            return
        for place, target in enumerate(self._new_scalars(name, step.outputs)):
            c = repr(step.constant(place)) if step.operands is None else self.value(step.operands[place])
            self.code.do(f"{target} = {self.expression(step.function, self.value(step.inputs[place]), c)}")

    @_step.register
    def _smallest(self, step: Smallest, name: str) -> None:
        x, k, order = self.as_array(step.inputs, f"{name}_inputs"), step.n_kept, f"{name}_order"
        # With room for the one that drops out.
        self.code.do(self.language.declare(Variable(order, is_code=True, length=k + 1), None))
        self.code.do(self.expression("smallest", x, k, n=len(step.inputs), order=order))
        self._new_array(name, step.outputs)
        with self.loop("j", 0, k):
            self.code.do(f"{name}[j] = {x}[{order}[j]]")
            for number, column in enumerate(step.table.T, 1):
                self.code.do(f"{name}[{number * k} + j] = {self.constant('TABLE', column)}[{order}[j]]")

    @_step.register
    def _bins(self, step: Bins, name: str) -> None:
        def halve(low: int, high: int) -> str:
            if low == high:
                return str(low)
            middle = (low + high) // 2
            test = f"{self.value(step.source)} <= {float(step.edges[middle])!r}"
            return f"({self.expression('choose', test, yes=halve(low, middle), no=halve(middle + 1, high))})"

        self.n_codes[int(step.outputs[0])] = len(step.edges) + 1
        self.code.do(f"{self._new_scalars(name, step.outputs)[0]} = {halve(0, len(step.edges))}")

    @_step.register
    def _sums(self, step: Sums, name: str) -> None:
        formulas = step.formulas
        alike = formulas.has_weight.any(axis=1).all() and formulas.has_table.all() and len(set(formulas.has_bias)) == 1
        if alike and len(formulas) > 1 and formulas.has_weight.sum() > _MOST_TERMS:
            self._sums_in_loops(step, name)
            return
        for number, target in enumerate(self._new_scalars(name, step.outputs)):
            terms = self._terms(formulas.intercept(number), formulas, number)
            together = 1 if formulas.exact else _TERMS_ON_A_LINE
            self._add_up(self.code, f"{target} =", self.value(step.outputs[number]), terms, together)

    def _terms(self, constant: float | None, formulas: Formulas | None, number: int) -> list[str]:
        terms = [] if constant is None else [repr(constant)]
        if formulas is not None:
            terms += [self._product(formulas, self.value(slot), repr(w)) for slot, w in formulas.products(number)]
            terms += [f"{self.constant('TABLE', own)}[{self.value(slot)}]" for slot, own in formulas.lookups(number)]
        return terms

    def _product(self, formulas: Formulas, x: str, weight: str) -> str:
        if formulas.are_distances:
            return self.expression("square" if formulas.squared else "abs", f"{x} - {weight}")
        return f"{weight} * {x}"

    def _add_up(
        self, code: Code, first: str, variable: str, terms: list[str], together: int = _TERMS_ON_A_LINE
    ) -> None:
        # In short statements, since one long expression would overflow Python's parser.
        for start in range(0, max(len(terms), 1), together):
            expression = _sum_of(terms[start : start + together] or ["0.0"])
            code.do(f"{f'{variable} +=' if start else first} {expression}")

    def _in_turn(self, code: Code, variable: str, total: str, terms: list[str]) -> str:
        """An expression that adds the terms strictly from left to right, because its last bit can decide a branch."""
        while len(terms) > _TERMS_ON_A_LINE:
            start = f"{variable} = " if total == variable else self.language.declare(Variable(variable), "")
            code.do(start + _sum_of([total, *terms[:_TERMS_ON_A_LINE]]))
            total, terms = variable, terms[_TERMS_ON_A_LINE:]
        return _sum_of([total, *terms])

    def _sums_in_loops(self, step: Sums, name: str) -> None:
        formulas, code = step.formulas, self.code
        x = self.as_array(formulas.inputs, f"{name}_inputs")
        self._new_array(name, step.outputs)
        if formulas.has_weight.all():
            weight, value = f"{self.constant('WEIGHTS', formulas.weights)}[j][{{k}}]", f"{x}[{{k}}]"
            start, stop = "0", str(len(formulas.inputs))
        else:
            starts = self.constant("STARTS", np.append(0, formulas.has_weight.sum(axis=1).cumsum()))
            weight = f"{self.constant('WEIGHTS', formulas.weights[formulas.has_weight])}[{{k}}]"
            value = f"{x}[{self.constant('INPUTS', formulas.has_weight.nonzero()[1])}[{{k}}]]"
            start, stop = f"{starts}[j]", f"{starts}[j + 1]"
        term = self._product(formulas, value, weight)
        with self.loop("j", 0, len(formulas)):
            if formulas.has_bias[0]:
                code.do(self.language.declare(Variable("total"), f"{self.constant('INTERCEPTS', formulas.bias)}[j]"))
            else:
                code.do(self.language.declare(Variable("total"), term.format(k=start)))
                start = "1" if start == "0" else f"{start} + 1"
            with self.loop("k", start, stop):
                code.do(f"total += {term.format(k='k')}")
            for slot, table in zip(formulas.coded, formulas.tables, strict=True):
                code.do(f"total += {self.constant('TABLE', table)}[j][{self.value(slot)}]")
            code.do(f"{name}[j] = total")

    @_step.register
    def _trees(self, step: Trees, name: str) -> None:
        base = None if step.base is None else [repr(value) for value in step.base.tolist()]
        array, start = None, ""
        if len(step.outputs) > 1:
            array = self._new_array(name, step.outputs, self.language.array(base) if base else None)
        else:
            [start] = self._new_scalars(name, step.outputs)
        if start and base:
            self.code.do(f"{start} = {base[0]}")
        # The probabilities share a tree's function with the prediction, unless they hold its values in other places.
        inputs = [self.places[slot] for slot in step.reads.tolist()]
        stem = f"tree_{name[1:]}" if self._tree_inputs.setdefault(name, inputs) == inputs else f"tree_{name[1:]}p"
        for number, (root, n_nodes) in enumerate(zip(step.nodes.roots, step.nodes.nodes_per_tree, strict=True)):
            function, adds_to = f"{stem}_{number + 1}", array if step.width > 1 else None
            if not step.has_entry[root : root + n_nodes].any():
                continue
            parameters = self._read_by(step, root, root + n_nodes)
            if function not in self.definitions:
                code = Code(self.language)
                with code.block(self.language.function(function, parameters, adds_to)):
                    self._branch(code, step, root, name)
                self.definitions[function] = "\n".join(code.lines)
            call = f"{function}({', '.join(each.name for each in [*parameters, adds_to] if each)})"
            if start and not base and not number:
                self.code.do(f"{start} = {call}")
            else:
                self.code.do(call if adds_to else f"{self.value(step.outputs[step.first[number]])} += {call}")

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

    def _branch(self, code: Code, step: Trees, node: int, array: str) -> None:
        """One side of a split is nested and returns, so the other simply follows it."""
        nodes = step.nodes
        while not nodes.is_leaf[node]:
            test, inside, outside = self._test(code, step, node)
            if code.depth >= _DEEPEST_NESTING and nodes.nodes_in_subtree[inside] > nodes.nodes_in_subtree[outside]:
                test, inside, outside = self.expression("not", test), outside, inside
            with code.block(self.expression("if", test)):
                self._branch(code, step, inside, array)
            node = outside
        self._leaf(code, step, node, array)

    def _test(self, code: Code, step: Trees, node: int) -> tuple[str, int, int]:
        nodes = step.nodes
        x, left, right = self.value(nodes.slot[node]), int(nodes.left[node]), int(nodes.right[node])
        if (members := nodes.members(node)) is not None:
            codes, n_codes = members.tolist(), self.n_codes[int(nodes.slot[node])]
            test = f"{x} == {codes[0]}" if len(codes) == 1 else self.language.member(x, codes, n_codes, self)
            return test, left, right
        if (number := nodes.sum_of(node)) is not None:
            total = self._in_turn(code, f"sum_{nodes.depth[node] + 1}", x, self._terms(None, nodes.sums, number))
            return f"{total} <= {float(nodes.threshold[node])!r}", left, right
        # An empty cell is NaN and fails either test, so choosing the test routes it for free.
        if nodes.empty_left is not None and nodes.empty_left[node]:
            return f"{x} > {float(nodes.threshold[node])!r}", right, left
        return f"{x} <= {float(nodes.threshold[node])!r}", left, right

    def _leaf(self, code: Code, step: Trees, node: int, array: str) -> None:
        def terms(entry: int) -> list[str]:
            return self._terms(float(step.values[node, entry]), step.slopes, node * step.width + entry)

        if step.width > 1:
            for entry in np.flatnonzero(step.has_entry[node]).tolist():
                target = f"{array}[{entry}]"
                self._add_up(code, f"{target} {'=' if step.is_one_tree else '+='}", target, terms(entry))
            code.do("return")
        elif step.slopes is None and step.bounds is None:
            classes, value = self.calculation.decision.classes, step.values[node, 0]
            is_label = self.calculation.is_label_tree(step)
            code.do(f"return {int(value) if is_label else terms(0)[0]}", ascii(classes[int(value)]) if is_label else "")
        else:
            self._add_up(code, self.language.declare(Variable("value"), "").strip(), "value", terms(0))
            if step.fallback is not None and step.has_fallback[node]:
                code.do(f"value = {self.expression('fill', 'value', repr(float(step.fallback[node])))}")
            if step.bounds is not None:
                for function, bound in zip(("at_least", "at_most"), step.bounds[node].tolist(), strict=True):
                    code.do(f"value = {self.expression(function, 'value', repr(bound))}")
            code.do("return value")


def _sum_of(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ").replace("- -", "+ ")


def probability_steps(calculation: Calculation) -> list[Step]:
    """Without what only decides, such as a tree that gives a leaf's class."""
    assert calculation.probability is not None
    return needed_for(calculation.probability.scores, calculation.all_steps)
