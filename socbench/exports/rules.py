"""A whole model in words: its formula or its rules, in the user's columns and units."""

from collections.abc import Iterator
from functools import singledispatchmethod
from itertools import islice

import numpy as np

from socbench.calculation.calculation import Calculation
from socbench.calculation.lines import Lines
from socbench.calculation.steps import Bins, Map, Step, Sums
from socbench.calculation.trees import Trees
from socbench.exports.wording import FORMS, Names, comparison, figure, plus
from socbench.exports.worksheet import Entry, Worksheet, operations_by_kind

# A model that needs more lines than this is summarised: each step shows only its first few.
_MOST_LINES, _SAMPLE_LINES, _MOST_COLUMNS = 250, 8, 20
_DIGITS = 7
Entries = Iterator[Entry]


def rules_of(calculation: Calculation) -> Worksheet:
    rules, kinds = _Rules(calculation), operations_by_kind(calculation)
    steps = [list(islice(rules.step(step), _MOST_LINES + 1)) for step in calculation.steps]
    if is_large := sum(map(len, steps)) > _MOST_LINES:
        steps = [_summary(*pair) for pair in zip(calculation.steps, steps, strict=True)]
    used = [rules.names.of[slot] for slot in calculation.columns_read_by(calculation.steps)]
    shown = ", ".join(used[:_MOST_COLUMNS]) + f" and {len(used) - _MOST_COLUMNS} more" * (len(used) > _MOST_COLUMNS)
    dates = [column.name for column in calculation.columns if column.is_date and column.name in used]
    conclusion = [
        *rules.decision(),
        f"Columns used: {shown or 'none'}.",
        *["A date is the number of days since 1970-01-01."] * bool(dates),
        *["This is a summary. The exports hold the whole model."] * is_large,
    ]
    split = ", ".join(f"{n:,} {kind}" for kind, n in kinds.items())
    title = f"Operations: {sum(kinds.values()):,} ({split}). Numbers stored: {calculation.size():,}."
    return Worksheet(title, [entry for step in steps for entry in step], conclusion, False, kinds)


def _summary(step: Step, entries: list[Entry]) -> list[Entry]:
    if len(entries) <= _SAMPLE_LINES + 1:
        return entries
    what = f"{len(step.outputs):,} values"
    if isinstance(step, Trees):
        nodes = step.nodes
        what = f"{len(nodes.roots):,} trees, {nodes.is_leaf.sum():,} leaves, depth up to {nodes.depth.max()}"
    return [*entries[:_SAMPLE_LINES], Entry(f"... in all {what}: {step.count().total():,} operations")]


class _Rules:
    def __init__(self, calculation: Calculation) -> None:
        self.calculation, self.names = calculation, Names(calculation)
        # A large intercept is about to cancel, as with dates, and takes that many digits with it.
        intercepts = [np.abs(each).max() for each in map(_intercepts, calculation.steps) if each is not None]
        self.digits = max(_DIGITS, 5 + len(f"{max(intercepts, default=0):.0f}"))

    def number(self, value: float) -> str:
        return figure(value, self.digits)

    @singledispatchmethod
    def step(self, step: Step) -> Entries:
        raise NotImplementedError(type(step))

    @step.register
    def _map(self, step: Map) -> Entries:
        for place, (source, result) in enumerate(zip(step.inputs.tolist(), step.outputs.tolist(), strict=True)):
            x, c = self.names.of[source], self.number(step.constant(place))
            if step.function != "fill":
                yield Entry(f"{self.names.of[result]} = {FORMS[step.function].format(x=x, c=c)}")
            elif self.names.of[result] == x:
                yield Entry(f"if {x} is empty, use {c}")
            else:
                yield Entry(f"{self.names.of[result]} = {x}, or {c} if that is empty")

    @step.register
    def _bins(self, step: Bins) -> Entries:
        # Whatever reads the bins lists their ranges.
        yield from ()

    @step.register
    def _sums(self, step: Sums) -> Entries:
        for line, result in enumerate(step.outputs.tolist()):
            bias = 0.0 if step.lines.bias is None else step.lines.bias[line]
            yield from self._line(f"{self.names.of[result]} =", bias, step.lines, line, 0)

    def _line(self, start: str, constant: float, lines: Lines | None, line: int, indent: int) -> Entries:
        if lines is None:
            yield Entry(f"{start} {self.number(constant)}", indent=indent)
            return
        template = "({x}{minus})²" if lines.squared else "{w} × {x}"
        terms = [
            template.format(w=self.number(weight), minus=plus([self.number(-weight)]), x=self.names.of[slot])
            for slot, weight in zip(
                lines.inputs[lines.has_weight[line]], lines.weights[line, lines.has_weight[line]], strict=True
            )
        ]
        if len(whole := f"{start} {self.number(constant)}{plus(terms)}") + 4 * indent <= 100:
            yield Entry(whole, indent=indent)
        else:
            yield Entry(f"{start} {self.number(constant)}", indent=indent)
            yield from (Entry(plus([term]).strip(), indent=indent + 1) for term in terms)
        for place in np.flatnonzero(lines.has_table[line]):
            slot = int(lines.coded[place])
            yield Entry(f"+ by {self.names.of[slot]}:", indent=indent + 1)
            for code, value in zip(self.names.codes[slot], lines.tables[place][line], strict=True):
                yield Entry(f"{code}: {self.number(value)}", indent=indent + 2)

    @step.register
    def _trees(self, step: Trees) -> Entries:
        names, nodes = self.names, step.nodes
        if not step.is_one_tree:
            for place, result in enumerate(step.outputs.tolist()):
                yield Entry(f"{names.of[result]} starts at {self.number(0 if step.base is None else step.base[place])}")
        for number, root in enumerate(nodes.roots.tolist()):
            if not step.is_one_tree:
                yield Entry(f"tree {number + 1}:")
            waiting: list[tuple[int, int, str]] = [(root, int(not step.is_one_tree), "")]
            while waiting:
                node, indent, heading = waiting.pop()
                if not nodes.is_leaf[node]:
                    yield from [Entry(heading, indent=indent - 1)] * bool(heading)
                    test = f"if {names.of[int(nodes.slot[node])]} {names.condition(step, node, True, _DIGITS)}:"
                    waiting += [(nodes.right[node], indent + 1, "else:"), (nodes.left[node], indent + 1, test)]
                    continue
                leaf = list(self._leaf(step, node, int(step.first[number]), indent))
                if heading and len(leaf) == 1 and len(heading + leaf[0].text) < 100:
                    yield Entry(f"{heading} {leaf[0].text}", indent=indent - 1)
                else:
                    yield from [Entry(heading, indent=indent - 1)] * bool(heading) + leaf

    def _leaf(self, step: Trees, node: int, first: int, indent: int) -> Entries:
        if self.calculation.is_label_tree(step):
            yield Entry(f"predict {self.names.classes[int(step.values[node, 0])]}", indent=indent)
            return
        if not step.has_entry[node].any():
            yield Entry("nothing", indent=indent)
        for entry in np.flatnonzero(step.has_entry[node]).tolist():
            start = f"{self.names.of[int(step.outputs[first + entry])]} {'=' if step.is_one_tree else '+='}"
            yield from self._line(start, step.values[node, entry], step.slopes, node * step.width + entry, indent)
        if step.bounds is not None:
            yield Entry("kept between {} and {}".format(*map(self.number, step.bounds[node])), indent=indent + 1)

    def decision(self) -> list[str]:
        decision, probability, classes = self.calculation.decision, self.calculation.probability, self.names.classes
        if decision.rule == "largest":
            return ["Predict the class with the highest score."]
        if decision.rule == "votes":
            return ["A score A : B above 0 is a vote for A, else for B. Predict the first class with the most votes."]
        if decision.rule != "threshold":
            return []
        score, test = self.names.of[int(decision.scores[0])], comparison(decision.threshold, _DIGITS, False)
        lines = [f"Predict {classes[1]} if {score} {test}, else {classes[0]}."]
        if probability:
            formula = self.names.probability_formula(probability, score, _DIGITS)
            cutoff = self.names.cutoff(probability)
            lines.append(f"The probability of {classes[probability.positive]} is {formula}; the threshold is {cutoff}.")
        return lines


def _intercepts(step: Step) -> np.ndarray | None:
    if isinstance(step, Sums):
        return step.lines.bias
    return step.values if isinstance(step, Trees) and step.slopes is not None else None
