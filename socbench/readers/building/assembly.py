"""Close a builder's steps into a calculation: decide, and drop what the answer does not need."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, floats, ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.decision import Decision, Link, Probability, Rule
from socbench.calculation.schema import Column, Label
from socbench.calculation.scorecard import Scorecard
from socbench.calculation.steps import Bins, Map, Step, needed_for
from socbench.calculation.trees import Trees, number_inputs
from socbench.calculation.values import Values
from socbench.errors import UnsupportedModelError
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.tree_builder import add_constant


@dataclass(frozen=True)
class Outcome:
    """What a model's reader returns. A regressor gives only `scores`; see `Decision` and `Probability`."""

    scores: Features
    classes: Any = ()
    link: Link | None = None
    factor: float = 1.0
    threshold: float = 0.0
    votes: bool = False
    positive: int = 1
    undivided: bool = False
    # Where they are not the `scores`. As functions, since only some callers need them and their work is counted.
    probability_scores: Callable[[], Features] | None = None
    decision_function: Callable[[], Features] | None = None
    # Both functions are then needed, since they must rise with the second class.
    is_reversed: bool = False
    scorecard: Scorecard | None = None  # kept only if the finished calculation still decides by it


def plain_labels(labels: Any, what: str = "label") -> list[Label]:
    """Categories or classes in JSON's own types, with None for an empty cell."""
    # A date or a duration in nanoseconds would pass for a whole number.
    plain = [each.item() if isinstance(each, np.generic) and each.dtype.kind not in "Mm" else each for each in labels]
    for each in plain:
        if not isinstance(each, Label):
            raise UnsupportedModelError(
                f"The {what} {each!r} is not text, a number or a truth value. Turn it into text before fitting."
            )
    return [None if each != each else each for each in plain]


@np.errstate(all="ignore")
def assemble(start: Callable[[Builder], Outcome], build: Builder, named: bool) -> Calculation:
    """The calculation that `start` describes. `build` is left as it is."""
    outcome = start(first := build.fork())
    while first.is_stale:
        # Only now are more of a column's categories known, so the model is read again with them.
        if any(build.declared[slot] != first.declared[slot] for slot in build.declared):
            raise UnsupportedModelError("A column is encoded twice, in ways that do not agree.")
        declared, first = first.declared, build.fork()
        first.declared = declared
        outcome = start(first)
    calculation = _closed(first, outcome, named)
    if not build.count_only and not _is_finite(calculation.all_steps):
        raise UnsupportedModelError("The fitted model calculates with a NaN or infinite constant.")
    return calculation


def _is_finite(value: Any) -> bool:
    if is_dataclass(value):
        return all(_is_finite(getattr(value, each.name)) for each in fields(value))
    if isinstance(value, list):
        return all(map(_is_finite, value))
    return not isinstance(value, np.ndarray) or bool(np.isfinite(value).all())


def _closed(build: Builder, outcome: Outcome, named: bool) -> Calculation:
    scores = build.compute(outcome.scores)
    decision = _decide(build, outcome, scores)
    steps = needed_for(decision.scores, build.steps) if build.fold else list(build.steps)
    if build.fold and not _reads_a_column(steps, decision.scores, len(build.names)):
        decision = _constant(build, steps, decision)
        steps = build.steps[-1:]
    probability = None
    if outcome.link and not build.count_only and len(outcome.classes) > 1:
        if outcome.probability_scores is not None:
            scores = build.compute(outcome.probability_scores())
        further = needed_for(scores, build.steps, done=steps)
        undivided = outcome.undivided and len(scores) > 1
        probability = Probability(outcome.link, scores, outcome.factor, further, outcome.positive, undivided)
    all_steps = steps + (probability.steps if probability else [])
    columns = _columns(build, all_steps, decision.scores)
    card = outcome.scorecard if outcome.scorecard and outcome.scorecard.describes(steps, decision) else None
    return Calculation(columns, named, steps, decision, probability, scorecard=card)


def _decide(build: Builder, outcome: Outcome, scores: Ints) -> Decision:
    classes = plain_labels(outcome.classes)
    if len(classes) == 1:
        return Decision("label", build.compute(add_constant(build, [0])), classes)
    rule: Rule = "value" if not classes else "votes" if outcome.votes else "largest" if len(scores) > 1 else "threshold"
    decision = Decision(rule, scores, classes, float(outcome.threshold), outcome.is_reversed)
    tree = build.producer(scores.tolist())
    if not (classes and isinstance(tree, Trees) and tree.is_one_tree and tree.slopes is None):
        return decision
    # The class of each leaf is known beforehand, so the leaf holds that.
    labels = replace(tree, outputs=build.new_slots(1), values=floats(decision.class_numbers(tree.values))[:, None])
    if not build.fold:
        build.steps.remove(tree)
    build.add(labels.simplified() if build.fold else labels)
    return replace(decision, rule="label", scores=labels.outputs, is_reversed=False)


def _reads_a_column(steps: list[Step], scores: Ints, n_columns: int) -> bool:
    return any((slots < n_columns).any() for slots in (scores, *(step.reads for step in steps)))


def _constant(build: Builder, steps: list[Step], decision: Decision) -> Decision:
    values = Values(np.zeros((1, 0)))
    for step in steps:
        values.put(step.outputs, step.run(values))
    answer: Floats = values.take(decision.scores)
    if decision.classes:
        answer, decision = floats(decision.class_numbers(answer)), replace(decision, rule="label", is_reversed=False)
    return replace(decision, scores=build.compute(add_constant(build, answer)))


def _columns(build: Builder, steps: list[Step], scores: Ints) -> list[Column]:
    if build.count_only and not build.declared:
        return []
    as_number, never_empty = np.zeros(build.n_slots, dtype=bool), np.zeros(build.n_slots, dtype=bool)
    never_empty[[*scores, *build.never_empty]] = True
    for step in reversed(steps):
        numbers = number_inputs(step)
        as_number[numbers] = True
        never_empty[_strict_inputs(step, numbers, never_empty)] = True
    for slot, column in build.declared.items():
        if column.categories is not None and as_number[slot]:
            raise UnsupportedModelError(f"Column {column.name!r} is used both as a number and as a category.")
    columns = []
    for slot, name in enumerate([] if build.count_only else build.names):
        column = build.declared.get(slot, Column(name, may_be_empty=True))
        if slot in build.empty_if_absent:
            column = replace(column, empty_if_absent=True)
        columns.append(replace(column, may_be_empty=False) if never_empty[slot] else column)
    return columns


def _strict_inputs(step: Step, numbers: Ints, never_empty: Bools) -> Ints:
    """The inputs for which a step has no rule if they are empty."""
    if isinstance(step, Bins) and step.empty_apart:
        return ints([])
    if isinstance(step, Map) and not step.n_codes:
        passed_on = step.reads.reshape(-1, len(step.outputs))[:, never_empty[step.outputs]]
        return ints([]) if step.function == "fill" else passed_on.ravel()
    if isinstance(step, Trees) and step.nodes.empty_left is not None:
        return step.calculates_with if step.fallback is None else step.nodes.summed_numbers
    return numbers
