"""A whole model: its columns, its steps and its decision."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.calculation.decision import Decision, Probability
from socbench.calculation.rows import Rows, take_rows
from socbench.calculation.schema import Column
from socbench.calculation.scorecard import Scorecard
from socbench.calculation.steps import Map, Step, Tally
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values
from socbench.errors import RowError

# Rows are worked through in batches whose widest step stays near the processor's cache.
_BATCH_ROWS, _BATCH_CELLS = 16_384, 500_000
# A batch keeps the results of all its steps. These take 256 MB.
_MOST_CELLS = 32_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Calculation:
    """What `load` returns. It predicts, and every function that takes a model takes it too."""

    columns: list[Column]
    named: bool  # whether the model knew its columns' names
    steps: list[Step]
    decision: Decision
    probability: Probability | None = None
    target: str = "prediction"
    scorecard: Scorecard | None = None

    def __repr__(self) -> str:
        return f"<Calculation of {self.target}: {self.count().total():,} operations, {self.size():,} numbers>"

    def count(self) -> Tally:
        return sum((step.count() for step in self.steps), +self.decision.count())

    def size(self) -> int:
        return max(sum(step.size() for step in self.steps) + self.decision.size(), 1)

    @property
    def all_steps(self) -> list[Step]:
        return self.steps + (self.probability.steps if self.probability else [])

    def is_label_tree(self, step: Step) -> bool:
        """Whether the step's leaves hold the numbers of classes."""
        return self.decision.rule == "label" and step is self.steps[-1]

    @property
    def tree_of_all_shares(self) -> Trees | None:
        """The one tree, if there is such, that serves only the probabilities and has them fixed in each leaf."""
        tree = self.probability.steps[-1] if self.probability and self.probability.steps else None
        if not (self.probability and isinstance(tree, Trees) and tree.is_one_tree and tree.slopes is None):
            return None
        return tree if tree.width > 1 and np.array_equal(tree.outputs, self.probability.scores) else None

    def columns_read_by(self, steps: Sequence[Step]) -> list[int]:
        slots = np.unique(np.concatenate([self.decision.scores, *(step.reads for step in steps)]))
        return [int(slot) for slot in slots if slot < len(self.columns)]

    @cached_property
    def classes_(self) -> Any:
        classes = self.decision.classes
        return np.array(classes, dtype=object if any(isinstance(each, str) for each in classes) else None)

    def take(self, X: Any, steps: Sequence[Step]) -> Rows:
        return take_rows(X, self.columns, self.columns_read_by(steps), self.named, self._in_their_own_type)

    @cached_property
    def _in_their_own_type(self) -> set[int]:
        """The values whose log or exp a user's pipeline takes as they come, without making them floats first."""
        maps = [step for step in self.steps if isinstance(step, Map) and step.function.startswith(("log", "exp"))]
        slots = {slot for step in maps for slot in step.inputs.tolist() if slot < len(self.columns)}
        return {slot for slot in slots if self.columns[slot].stand_in is None}

    def predict(self, X: Any) -> Any:
        """Predict a DataFrame, whose columns are matched by name, or rows in the order of the training columns."""
        return self.predict_encoded(self.take(X, self.steps).checked())

    def predict_encoded(self, table: Floats) -> Any:
        decision = self.decision
        if decision.rule != "value":
            return self.classes_.take(self._run(table, self.steps, decision.scores, decision.class_numbers))
        return self._run(table, self.steps, decision.scores, lambda s: s[:, 0] if s.shape[1] == 1 else s)

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        """Each class's probability, in the order of `classes_`. Absent where the model has none."""
        if self.probability is None:
            raise AttributeError("This model gives no probabilities.")
        return lambda X: self.predict_proba_encoded(self.take(X, self.all_steps).checked())

    def predict_proba_encoded(self, table: Floats) -> Any:
        assert self.probability is not None
        return self._run(table, self.all_steps, self.probability.scores, self.probability.of)

    def scores(self, table: Floats, steps: Sequence[Step], wanted: Ints, dtype: type = np.float64) -> Iterator[Floats]:
        """The wanted values of one batch of rows after another. Each step's results are rounded to that type."""
        widest = max([table.shape[1] // 8, 1, *(len(step.outputs) for step in steps)])
        affordable = _MOST_CELLS // (1 + sum(len(step.outputs) for step in steps)) + 1
        batch = min(max(_BATCH_CELLS // widest, 256), _BATCH_ROWS)
        # The rows left over are shared out, since a short last batch takes longer for each row.
        n_batches = max(len(table) // batch, ceil(len(table) / affordable))
        for rows in np.array_split(table, n_batches) if n_batches else []:
            values = Values(rows, dtype)
            for step in steps:
                values.put(step.outputs, step.run(values))
            yield values.take(wanted)

    def _run(self, table: Floats, steps: Sequence[Step], wanted: Ints, answers_of: Callable[[Floats], Any]) -> Any:
        answers = [answers_of(np.zeros((0, len(wanted))))]
        for scores in self.scores(table, steps, wanted):
            if not np.isfinite(scores).all():
                row = sum(map(len, answers)) + np.isfinite(scores).all(axis=1).argmin() + 1
                raise RowError(int(row), "has no finite answer: a value is too large, or its log is undefined")
            answers.append(answers_of(scores))
        return np.concatenate(answers)
