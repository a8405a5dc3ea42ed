"""One prediction, step by step. Each printed result is worked out from the printed numbers before it."""

from functools import singledispatchmethod
from math import isclose, isnan
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.calendar import PARTS
from socbench.calculation.formulas import Formulas
from socbench.calculation.rows import in_pandas
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import FUNCTIONS, Bins, Map, Step, Sums
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values
from socbench.errors import InputError
from socbench.exports.language import worked_through
from socbench.exports.wording import (
    TEMPLATES,
    Names,
    comparison,
    distance_term,
    figure,
    limit,
    n_trees,
    plus,
    printable,
    short,
)
from socbench.exports.worksheet import Entries, Entry, Worksheet, operations_by_kind

# In a model of over _SMALL operations, a step of over _LONG gets one line, with its first _SHOWN results.
_SMALL, _LONG, _SHOWN = 600, 60, 10
# If that still leaves more than _SMALL lines, only these are shown.
_FIRST_LINES, _LAST_LINES = 100, 20
_ANSWER_DIGITS = 5
# Two probabilities that are nearer than this differ only by rounding.
_SAME_SHARE = 1e-9


def worksheet_of(calculation: Calculation, row: Any) -> Worksheet:
    rows = calculation.take(one_row(row), calculation.all_steps)
    table = rows.table
    answer = calculation.predict_encoded(table)[0]
    # The fewest digits with which the printed arithmetic comes to the model's own answer.
    for digits in (6, 7, 8, 10, 13, 17):
        work = _Work(calculation, table, digits)
        entries = [*(entry for step in calculation.steps for entry in work.follow(step)), *work.decide()]
        if work.gives(answer):
            break
    if len(entries) > _SMALL:
        middle = entries[_FIRST_LINES:-_LAST_LINES]
        left_out = Entry(f"summarised: {len(middle):,} more lines", sum(each.operations for each in middle))
        entries[_FIRST_LINES:-_LAST_LINES] = [left_out]
    if calculation.decision.classes:
        conclusion = [f"Prediction: {printable(str(answer))}", *_probabilities(work, table)]
    else:
        conclusion = [f"Prediction: {', '.join(map(_as_answer, np.atleast_1d(answer)))}"]
    if rows.surprises:
        conclusion.append(printable(rows.summary))
    kinds = operations_by_kind(calculation)
    taken = sum(each.operations for each in entries)
    title = f"This row takes {taken:,} of at most {sum(kinds.values()):,} operations."
    return Worksheet(title, entries, conclusion, True, kinds)


def one_row(row: Any) -> Any:
    row = in_pandas(row)
    if isinstance(row, dict) or hasattr(row, "to_frame"):
        import pandas as pd

        return pd.DataFrame([dict(row)])
    table = row if hasattr(row, "shape") and len(row.shape) == 2 else np.atleast_2d(np.array(row, dtype=object))
    if table.shape[0] != 1:
        raise InputError(f"explain takes one row, not {table.shape[0]}.")
    return table


def _as_answer(value: float) -> str:
    return short(value, _ANSWER_DIGITS) if abs(value) < 1e15 else figure(value, _ANSWER_DIGITS)


def _probabilities(work: "_Work", table: Floats) -> list[str]:
    calculation, classes = work.calculation, work.names.classes
    if (probability := calculation.probability) is None:
        return []
    [shares] = calculation.predict_proba_encoded(table)
    if len(shares) > 2:
        likeliest = np.argsort(-shares, kind="stable")[:5]
        return ["Probabilities: " + ", ".join(f"{classes[k]} {figure(shares[k], 4)}" for k in likeliest)]
    result = figure(shares[probability.positive], 4)
    if from_points := _probability_from_points(work, shares, probability.positive):
        return from_points
    # A constant model has no threshold.
    if not (work.names.decides_by_probability and calculation.columns_read_by(calculation.all_steps)):
        return [f"Probability of {classes[probability.positive]}: {result}."]
    if calculation.decision.rule == "threshold":
        formula = work.names.probability_formula(probability, work.text(calculation.decision.scores[0]), work.digits)
        result = f"{formula} = {result}"
    cutoff = work.names.cutoff(probability)
    return [f"Probability of {classes[probability.positive]}: {result}; the threshold is {cutoff}."]


def _probability_from_points(work: "_Work", shares: Floats, positive: int) -> list[str]:
    """Nothing, unless a scorecard's scaling gives these probabilities."""
    card, classes = work.calculation.scorecard, work.names.classes
    if not (card and (scaling := card.scaling)):
        return []
    odds = scaling.odds_at(work.values[card.total])
    if not isclose(1 / (1 + odds), shares[scaling.event], abs_tol=_SAME_SHARE):
        return []
    doublings = f"({work.text(card.total)}{plus([str(-scaling.base_score)])}) / {scaling.points_to_double}"
    shown = figure(odds, work.digits)
    formula = f"{1 if positive == scaling.event else shown} / (1 + {shown})"
    return [
        f"Odds against {classes[scaling.event]}: {scaling.base_odds} × 2 ^ ({doublings}) = {shown} to 1.",
        f"Probability of {classes[positive]}: {formula} = {figure(shares[positive], 4)}.",
    ]


class _Work:
    def __init__(self, calculation: Calculation, table: Floats, digits: int) -> None:
        self.calculation, self.digits, self.names = calculation, digits, Names(calculation)
        self.values: dict[int, float] = dict(enumerate(table[0].tolist()))
        self.is_small = calculation.count().total() <= _SMALL
        # Rounded, the stand-in for an empty date could fall in another hour.
        self._dates = {int(step.inputs[0]) for step in calculation.steps if isinstance(step, Map) and step.n_codes}

    def rounded(self, value: Any) -> float:
        return float(f"{value:.{self.digits}g}")

    def text(self, slot: Any) -> str:
        value = self.values[int(slot)]
        if int(slot) in self.names.codes:
            return self.names.codes[int(slot)][int(value)]
        return _shown(value)

    def named(self, slot: Any) -> str:
        return f"{self.names.of[int(slot)]} ({self.text(slot)})"

    def gives(self, answer: Any) -> bool:
        decision = self.calculation.decision
        scores = [self.values[slot] for slot in decision.scores.tolist()]
        if decision.classes:
            return bool(decision.classes[decision.class_numbers(np.array([scores]))[0]] == answer)
        return list(map(_as_answer, scores)) == list(map(_as_answer, np.atleast_1d(answer)))

    def follow(self, step: Step) -> list[Entry]:
        if self.is_small or step.count().total() <= _LONG or isinstance(step, Smallest):
            return list(self._step(step))
        values = Values(np.zeros((1, 0)))
        values.put(step.reads, np.array([[self.values[slot] for slot in step.reads.tolist()]]))
        self.values.update(zip(step.outputs.tolist(), map(self.rounded, step.run(values)[0]), strict=True))
        how, operations = getattr(step, "function", "sums").replace("_", " "), step.count().total()
        if isinstance(step, Trees):
            leaves = np.concatenate(list(step.router.leaves(values)))
            how, operations = n_trees(step), step.path_tally(leaves).total()
        shown = ", ".join(f"{self.names.of[slot]} = {self.text(slot)}" for slot in step.outputs[:_SHOWN].tolist())
        more = f" and {len(step.outputs) - _SHOWN:,} more" if len(step.outputs) > _SHOWN else ""
        return [Entry(f"summarised ({how}): {shown}{more}", operations)]

    @singledispatchmethod
    def _step(self, step: Step) -> Entries:
        raise NotImplementedError(type(step))

    @_step.register
    def _map(self, step: Map) -> Entries:
        for place, (source, result) in enumerate(zip(step.inputs.tolist(), step.outputs.tolist(), strict=True)):
            x, c, name = self.values[source], self.rounded(step.constant(place)), self.names.of[result]
            if step.operands is not None:
                c = self.values[int(step.operands[place])]
            elif step.function.startswith("empty") or result in self._dates:
                c = step.constant(place)  # rounded, it would match other cells
            value = float(FUNCTIONS[step.function].run(np.array([x]), np.array([c]))[0])
            self.values[result] = value if value == x or result in self._dates else self.rounded(value)
            if step.function == "fill":
                before = self.names.of[source]
                text = f"{before} is empty: use {_shown(c)}" if isnan(x) else f"{self.named(source)} is not empty"
                text += "" if name == before else f", so {name} is {self.text(result)}"
            elif step.function in PARTS:
                formula = worked_through(PARTS[step.function], self.text(source), _on_days)
                text = f"{name} = {formula} = {value:.0f}: {self.text(result)}"
            else:
                shown = {"x": self.text(source), "c": _shown(c)}
                if step.operands is not None:
                    shown = {"x": self.named(source), "c": self.named(step.operands[place])}
                text = f"{name} = {TEMPLATES[step.function].format(**shown)} = {self.text(result)}"
            yield Entry(text, step.price.total())

    @_step.register
    def _smallest(self, step: Smallest) -> Entries:
        k, x = step.n_kept, np.array([[self.values[slot] for slot in step.inputs.tolist()]])
        yield Entry(f"put the smallest {k:,} of {x.size:,} values in order", 2 * step.count()["compare"])
        for place, own in zip(step.order(x)[0].tolist(), step.outputs.reshape(-1, k).T.tolist(), strict=True):
            self.values.update(zip(own, [float(x[0, place]), *map(self.rounded, step.table[place])], strict=True))
            entries = ", ".join(f"{self.names.of[slot]} = {self.text(slot)}" for slot in own[1:])
            yield Entry(f"{self.names.of[own[0]]} = {self.named(step.inputs[place])}, with {entries}", len(own) - 1)

    @_step.register
    def _bins(self, step: Bins) -> Entries:
        low, high = 0, step.n_codes - 1
        while low < high:
            middle, x = (low + high) // 2, self.values[step.source]
            if middle == len(step.edges):
                holds = not isnan(x)
                test = "is not empty" if holds else "is empty"
            else:
                holds, digits = _compare(x, step.edges[middle])
                test = comparison(step.edges[middle], digits, holds or isnan(x))
                test = f"is not {test}" if isnan(x) else test
            yield Entry(f"{self.named(step.source)} {test}", 2)
            low, high = (low, middle) if holds else (middle + 1, high)
        self.values[int(step.outputs[0])] = low

    @_step.register
    def _sums(self, step: Sums) -> Entries:
        for number, result in enumerate(step.outputs.tolist()):
            intercept = step.formulas.intercept(number)
            entries, self.values[result] = self._add_up(self.names.of[result], intercept, step.formulas, number)
            yield from entries

    def _add_up(
        self, name: str, start: float | None, formulas: Formulas, number: int, first_slot: int | None = None
    ) -> tuple[list[Entry], float]:
        """From the constant `start`, or from the value in `first_slot`, or else from the first term."""
        terms = []
        for slot, exact in formulas.products(number):
            weight = self.rounded(exact)
            if formulas.are_distances:
                gap, text = self.values[slot] - weight, distance_term(formulas, self.named(slot), _shown(-weight))
                terms.append((text, gap * gap if formulas.squared else abs(gap), 2))
            else:
                terms.append((f"{_shown(weight)} × {self.named(slot)}", weight * self.values[slot], 1))
        for slot, table in formulas.lookups(number):
            entry = self.rounded(table[int(self.values[slot])])
            terms.append((f"{_shown(entry)} for {self.named(slot)}", entry, 1))
        total = None if start is None else self.rounded(start)
        so_far = _shown(total or 0)
        if first_slot is not None:
            total, so_far = self.values[first_slot], self.named(first_slot)
        entries = [] if terms else [Entry(f"{name} = {so_far}")]
        for text, value, operations in terms:
            work = text if total is None else so_far + plus([text])
            operations, total = operations + (total is not None), self.rounded((total or 0) + value)
            so_far = _shown(total)
            entries.append(Entry(f"{name} = {work} = {so_far}", operations))
        return entries, total or 0.0

    @_step.register
    def _trees(self, step: Trees) -> Entries:
        nodes, outputs = step.nodes, step.outputs.tolist()
        starts = np.zeros(len(outputs)) if step.base is None else step.base
        self.values.update(zip(outputs, map(self.rounded, starts), strict=True))
        for number, node in enumerate(nodes.roots.tolist()):
            prefix = "" if step.is_one_tree else f"tree {number + 1}: "
            while not nodes.is_leaf[node]:
                entries, goes_left = self._split(step, node)
                yield from (Entry(prefix + each.text, each.operations) for each in entries)
                node = (nodes.left if goes_left else nodes.right)[node]
            is_added = step.base is not None or number > 0
            first, *rest = list(self._leaf(step, node, outputs[step.first[number] :], is_added)) or [Entry("nothing")]
            yield from [Entry(prefix + first.text, first.operations + 1), *rest]

    def _split(self, step: Trees, node: int) -> tuple[list[Entry], bool]:
        """The work, and whether the row goes left."""
        nodes, slot, number = step.nodes, int(step.nodes.slot[node]), step.nodes.sum_of(node)
        entries, x, tested = list[Entry](), self.values[slot], self.named(slot)
        if number is not None and nodes.sums is not None:
            entries, x = self._add_up(self.names.split_sum, None, nodes.sums, number, first_slot=slot)
            tested = f"{self.names.split_sum} ({_shown(x)})"
        goes_left, digits = _compare(x, nodes.threshold[node])
        if (members := nodes.members(node)) is not None:
            goes_left = x in members
        elif isnan(x) and number is None:
            goes_left = nodes.empty_left is not None and bool(nodes.empty_left[node])
        return [*entries, Entry(f"{tested} {self.names.condition(step, node, goes_left, digits)}", 2)], goes_left

    def _leaf(self, step: Trees, node: int, outputs: list[int], is_added: bool) -> Entries:
        if self.calculation.is_label_tree(step):
            self.values[outputs[0]] = step.values[node, 0]
            yield Entry(f"the leaf says {self.names.classes[int(step.values[node, 0])]}")
            return
        for entry in np.flatnonzero(step.has_entry[node]).tolist():
            slot, value = outputs[entry], self.rounded(step.values[node, entry])
            name = self.names.of[slot]
            own = self.names.leaf if is_added else name
            if step.slopes is not None:
                entries, value = self._add_up(own, value, step.slopes, node * step.width + entry)
                yield from entries
            elif not is_added:
                yield Entry(f"{name} = {_shown(value)}")
            if step.fallback is not None and step.has_fallback[node]:
                is_empty, fallback = isnan(value), self.rounded(step.fallback[node])
                yield Entry(f"{own} is empty: use {_shown(fallback)}" if is_empty else f"{own} is not empty", 2)
                value = fallback if is_empty else value
            if step.bounds is not None:
                low, high = map(self.rounded, step.bounds[node])
                before, value = value, min(max(value, low), high)
                yield Entry(f"{own} = min(max({_shown(before)}, {_shown(low)}), {_shown(high)}) = {_shown(value)}", 2)
            before, self.values[slot] = self.values[slot], self.rounded(self.values[slot] + value)
            if is_added:
                yield Entry(f"{name} = {_shown(before)}{plus([_shown(value)])} = {self.text(slot)}", 1)

    def decide(self) -> Entries:
        decision, classes = self.calculation.decision, self.names.classes
        scores = np.array([self.values[slot] for slot in decision.scores.tolist()])
        if decision.rule == "threshold":
            holds, digits = _compare(scores[0], decision.threshold)
            test = comparison(decision.threshold, digits, holds)
            yield Entry(f"{self.named(decision.scores[0])} {test}: {classes[decision.sides[not holds]]}", 1)
        elif decision.rule == "votes":
            votes = np.bincount(np.where(scores > 0, *decision.contests), minlength=len(classes))
            tally = ", ".join(f"{name} {n}" for name, n in zip(classes, votes, strict=True))
            yield Entry(f"a score A : B above 0 is a vote for A, else for B: {tally}", 3 * len(scores))
            yield Entry(f"the most votes: {classes[votes.argmax()]}", len(classes) - 1)
        elif decision.rule == "largest":
            yield Entry(f"the highest score: {self.named(decision.scores[scores.argmax()])}", len(classes) - 1)


def _on_days(operation: str, x: str, constant: float) -> str:
    return TEMPLATES[operation].format(x=x, c=_shown(constant))


def _compare(x: float, threshold: float) -> tuple[bool, int]:
    """Whether the value is at most the threshold, and with how many digits the printed limit says the same."""
    for digits in range(7, 18):
        strict, number = limit(threshold, digits)
        if (x < float(number) if strict else x <= float(number)) == (x <= threshold):
            break
    return bool(x <= threshold), digits


def _shown(value: float) -> str:
    return "empty" if isnan(value) else figure(value, 17)
