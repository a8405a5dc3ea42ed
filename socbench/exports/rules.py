"""A whole model in words: its formula or its rules, in the user's columns and units."""

from collections.abc import Generator, Iterator
from functools import singledispatchmethod
from itertools import islice

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.formulas import Formulas
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import Bins, Map, Step, Sums
from socbench.calculation.trees import Trees
from socbench.exports.scorecard import scorecard_lines
from socbench.exports.wording import TEMPLATES, Names, comparison, distance_term, figure, n_trees, plus
from socbench.exports.worksheet import Entries, Entry, Worksheet, operations_by_kind

# A model that needs more lines than this is summarised: each step shows only its first few.
# If that is still too many, the steps in the middle are left out.
_MOST_LINES, _SAMPLE_LINES, _MOST_COLUMNS = 250, 8, 20
_DIGITS, _WIDEST_LINE = 7, 100


def rules_of(calculation: Calculation) -> Worksheet:
    rules, kinds = _Rules(calculation), operations_by_kind(calculation)
    steps = [list(islice(rules.step(step), _MOST_LINES + 1)) for step in calculation.steps]
    if is_large := sum(map(len, steps)) > _MOST_LINES:
        steps = [_summary(*pair) for pair in zip(calculation.steps, steps, strict=True)]
    if sum(map(len, steps)) > _MOST_LINES:
        n_shown = int(np.searchsorted(np.cumsum(list(map(len, steps))), _MOST_LINES // 2))
        middle = calculation.steps[n_shown:-1]
        operations = sum(step.count().total() for step in middle)
        steps[n_shown:-1] = [[Entry(f"... and {len(middle):,} more steps: {operations:,} operations")]]
    used = [rules.names.of[slot] for slot in calculation.columns_read_by(calculation.steps)]
    more = f" and {len(used) - _MOST_COLUMNS} more" if len(used) > _MOST_COLUMNS else ""
    conclusion = [*rules.decision(), f"Columns used: {', '.join(used[:_MOST_COLUMNS]) or 'none'}{more}."]
    if any(column.is_date and column.name in used for column in calculation.columns):
        conclusion.append("A date is the number of days since 1970-01-01.")
    if any(isinstance(step, Map) and step.n_codes for step in calculation.steps):
        conclusion.append("Weekdays, months and hours are those in UTC. A date without a zone is taken as it stands.")
    if is_large:
        conclusion.append("This is a summary. The exports hold the whole model.")
    split = ", ".join(f"{n:,} {kind}" for kind, n in kinds.items())
    title = f"Operations: {sum(kinds.values()):,} ({split}). Numbers stored: {calculation.size():,}."
    return Worksheet(title, [entry for step in steps for entry in step], conclusion, False, kinds)


def _summary(step: Step, entries: list[Entry]) -> list[Entry]:
    if len(entries) <= _SAMPLE_LINES + 1:
        return entries
    what = f"{len(step.outputs):,} values"
    if isinstance(step, Trees):
        nodes = step.nodes
        what = f"{n_trees(step)}, {nodes.is_leaf.sum():,} leaves, depth up to {nodes.depth.max()}"
    elif isinstance(step, Smallest):
        what = f"{step.n_kept:,} of {len(step.inputs):,} values"
    return [*entries[:_SAMPLE_LINES], Entry(f"... in all {what}: {step.count().total():,} operations")]


class _Rules:
    def __init__(self, calculation: Calculation) -> None:
        self.calculation, self.names = calculation, Names(calculation)
        # A large intercept is about to cancel, as with dates, and takes that many digits with it.
        intercepts = [np.abs(each).max(initial=0) for step in calculation.steps for each in _intercepts(step)]
        self.digits = max(_DIGITS, 5 + len(f"{max(intercepts, default=0):.0f}"))

    def figure(self, value: float) -> str:
        return figure(value, self.digits)

    @singledispatchmethod
    def step(self, step: Step) -> Entries:
        raise NotImplementedError(type(step))

    @step.register
    def _map(self, step: Map) -> Entries:
        if step.n_codes:
            # A calendar part's name says what it is, and whatever reads it lists its labels.
            return
        for place, (source, result) in enumerate(zip(step.inputs.tolist(), step.outputs.tolist(), strict=True)):
            x, c = self.names.of[source], self.figure(step.constant(place))
            if step.operands is not None:
                c = self.names.of[int(step.operands[place])]
            if step.function != "fill":
                yield Entry(f"{self.names.of[result]} = {TEMPLATES[step.function].format(x=x, c=c)}")
            elif self.names.of[result] == x:
                yield Entry(f"if {x} is empty, use {c}")
            else:
                yield Entry(f"{self.names.of[result]} = {x}, or {c} if that is empty")

    @step.register
    def _smallest(self, step: Smallest) -> Entries:
        names, k = [self.names.of[slot] for slot in step.outputs.tolist()], step.n_kept
        yield Entry(f"{_span(names[:k])}: the smallest of the values below, in order")
        yield Entry(f"{_span(names[k:])}: what stands beside them")
        for slot, entries in zip(step.inputs.tolist(), step.table, strict=True):
            yield Entry(f"{self.names.of[slot]}: {', '.join(map(self.figure, entries))}", indent=1)

    @step.register
    def _bins(self, step: Bins) -> Entries:
        # Whatever reads the bins lists their ranges.
        yield from ()

    @step.register
    def _sums(self, step: Sums) -> Entries:
        if (card := self.calculation.scorecard) and card.is_added_up_by(step):
            # As one entry, which is never cut short: the table is what a scorecard is for.
            yield Entry("\n".join(scorecard_lines(self.calculation)))
            return
        for number, result in enumerate(step.outputs.tolist()):
            intercept = step.formulas.intercept(number) or 0.0
            yield from self._formula(f"{self.names.of[result]} = {self.figure(intercept)}", step.formulas, number, 0)

    def _formula(self, start: str, formulas: Formulas | None, number: int, indent: int) -> Entries:
        if formulas is None:
            yield Entry(start, indent=indent)
            return
        terms = [
            distance_term(formulas, self.names.of[slot], self.figure(-weight))
            if formulas.are_distances
            else f"{self.figure(weight)} × {self.names.of[slot]}"
            for slot, weight in formulas.products(number)
        ]
        if len(whole := start + plus(terms)) + 4 * indent <= _WIDEST_LINE:
            yield Entry(whole, indent=indent)
        else:
            yield Entry(start, indent=indent)
            yield from (Entry(plus([term]).strip(), indent=indent + 1) for term in terms)
        for slot, table in formulas.lookups(number):
            yield Entry(f"+ by {self.names.of[slot]}:", indent=indent + 1)
            for code, value in zip(self.names.codes[slot], table, strict=True):
                yield Entry(f"{code}: {self.figure(value)}", indent=indent + 2)

    @step.register
    def _trees(self, step: Trees) -> Entries:
        names, nodes = self.names, step.nodes
        if not step.is_one_tree:
            for place, result in enumerate(step.outputs.tolist()):
                yield Entry(f"{names.of[result]} starts at {self.figure(0 if step.base is None else step.base[place])}")
        for number, root in enumerate(nodes.roots.tolist()):
            if not step.is_one_tree:
                yield Entry(f"tree {number + 1}:")
            waiting: list[tuple[int, int, str]] = [(root, int(not step.is_one_tree), "")]
            while waiting:
                node, indent, heading = waiting.pop()
                body = list(self._leaf(step, node, int(step.first[number]), indent)) if nodes.is_leaf[node] else []
                if heading and len(body) == 1 and len(heading + body[0].text) < _WIDEST_LINE:
                    heading += f" {body.pop().text}"
                if heading:
                    yield Entry(heading, indent=indent - 1)
                yield from body
                if not nodes.is_leaf[node]:
                    test = yield from self._test(step, node, indent)
                    waiting += [(nodes.right[node], indent + 1, "else:"), (nodes.left[node], indent + 1, test)]

    def _test(self, step: Trees, node: int, indent: int) -> Generator[Entry, None, str]:
        """Returns the line that asks. A sum that does not fit on it is worked out before."""
        names, nodes = self.names, step.nodes
        tested, digits = names.of[int(nodes.slot[node])], _DIGITS
        if (number := nodes.sum_of(node)) is not None:
            start, digits = f"{names.split_sum} = ", self.digits
            lines = list(self._formula(start + tested, nodes.sums, number, indent))
            if len(lines) == 1:
                tested = lines[0].text.removeprefix(start)
            else:
                yield from lines
                tested = names.split_sum
        return f"if {tested} {names.condition(step, node, True, digits)}:"

    def _leaf(self, step: Trees, node: int, first: int, indent: int) -> Entries:
        if self.calculation.is_label_tree(step):
            yield Entry(f"predict {self.names.classes[int(step.values[node, 0])]}", indent=indent)
            return
        if not step.has_entry[node].any():
            yield Entry("nothing", indent=indent)
        for entry in np.flatnonzero(step.has_entry[node]).tolist():
            start = f"{self.names.of[int(step.outputs[first + entry])]} {'=' if step.is_one_tree else '+='}"
            start += f" {self.figure(step.values[node, entry])}"
            yield from self._formula(start, step.slopes, node * step.width + entry, indent)
        if step.fallback is not None and step.has_fallback[node]:
            yield Entry(f"or {self.figure(step.fallback[node])} if any of these is empty", indent=indent + 1)
        if step.bounds is not None:
            yield Entry("kept between {} and {}".format(*map(self.figure, step.bounds[node])), indent=indent + 1)

    def decision(self) -> list[str]:
        decision, probability, classes = self.calculation.decision, self.calculation.probability, self.names.classes
        if decision.rule == "largest":
            return ["Predict the class with the highest score."]
        if decision.rule == "votes":
            return ["A score A : B above 0 is a vote for A, else for B. Predict the first class with the most votes."]
        if decision.rule != "threshold":
            return []
        score, test = self.names.of[int(decision.scores[0])], comparison(decision.threshold, _DIGITS, False)
        below, above = decision.sides
        lines = [f"Predict {classes[above]} if {score} {test}, else {classes[below]}."]
        if probability and self.names.decides_by_probability:
            formula = self.names.probability_formula(probability, score, _DIGITS)
            cutoff = self.names.cutoff(probability)
            lines.append(f"The probability of {classes[probability.positive]} is {formula}; the threshold is {cutoff}.")
        return lines


def _span(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"


def _intercepts(step: Step) -> Iterator[Floats]:
    if isinstance(step, Sums) and step.formulas.bias is not None:
        yield step.formulas.bias
    if isinstance(step, Trees):
        yield step.nodes.threshold[step.nodes.sum_splits]
        if step.slopes is not None:
            yield step.values
