"""Write scores as a sum of terms that read one column each, where the structure of the steps allows it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.schema import Column
from socbench.calculation.steps import Map, Step, Sums, needed_for
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values
from socbench.errors import InputError


class NotAdditiveError(InputError):
    """A model's score is no sum of one effect for each column. The message is the cause."""


class _Spans:
    """The first and the last column that each value depends on. They are equal where it depends on only one.

    The last is kept with its sign turned, so that one minimum joins any spans. That of a constant is `none`.
    """

    def __init__(self, n_columns: int, steps: Sequence[Step]) -> None:
        self.none = n_columns
        n_values = max([n_columns, *(int(step.outputs.max(initial=0)) + 1 for step in steps)])
        self.of = self._of_constants(n_values)
        self.of[:n_columns] = np.arange(n_columns)[:, None] * [1, -1]
        for step in steps:
            if isinstance(step, Sums):
                self.of[step.outputs] = self._of_formulas(step.formulas)
            elif isinstance(step, Map):
                self.of[step.outputs] = self.of[step.reads].reshape(-1, len(step.outputs), 2).min(axis=0)
            else:
                self.of[step.outputs] = self.of[step.reads].min(axis=0, initial=self.none)

    def _of_constants(self, n: int) -> Ints:
        return np.full((n, 2), self.none)

    def _of_formulas(self, formulas: Formulas) -> Ints:
        is_read = np.hstack([formulas.has_weight, formulas.has_table])
        ends = [np.broadcast_to(end, is_read.shape) for end in self.of[formulas.reads].T]
        return np.column_stack([end.min(axis=1, where=is_read, initial=self.none) for end in ends])

    def of_each_tree(self, step: Trees) -> Ints:
        nodes, spans = step.nodes, self._of_constants(len(step.nodes))
        spans[nodes.splits] = self.of[nodes.slot[nodes.splits]]
        if nodes.sums is not None and nodes.sum_index is not None:
            summed = self._of_formulas(nodes.sums)[nodes.sum_index[nodes.sum_splits]]
            spans[nodes.sum_splits] = np.minimum(spans[nodes.sum_splits], summed)
        if step.slopes is not None:
            spans[nodes.is_leaf] = self._of_formulas(step.slopes).reshape(len(nodes), -1, 2).min(axis=1)[nodes.is_leaf]
        return np.minimum.reduceat(spans, nodes.roots)


class Terms:
    """Goes back from the scores through every step that only scales and adds, and drops the constants on the way.

    What remains are values with a weight for each score, tables, and trees. Each must depend on one column.
    """

    def __init__(self, columns: Sequence[Column], steps: Sequence[Step], scores: Ints) -> None:
        self._columns, self._spans = columns, _Spans(len(columns), steps)
        self._products: list[tuple[int, int, Floats]] = []
        self._tables: list[tuple[int, int, Floats]] = []
        self._trees: list[tuple[list[int | None], Trees, Floats]] = []
        self._weights = defaultdict[int, Floats](lambda: np.zeros(len(scores)))
        for slot, weights in zip(scores.tolist(), np.eye(len(scores)), strict=True):
            self._weights[slot] += weights
        for step in reversed(steps):
            if not self._weights.keys().isdisjoint(outputs := step.outputs.tolist()):
                self._open(step, np.column_stack([self._weights[slot] for slot in outputs]))
        self._products += [(slot, slot, own) for slot, own in self._weights.items() if slot < len(columns)]
        reads = [slot for _, slot, _ in self._products + self._tables]
        reads += [slot for _, step, _ in self._trees for slot in step.reads.tolist()]
        self._steps = needed_for(ints(reads), steps)

    @property
    def columns(self) -> list[int]:
        """Those that have a term."""
        of_trees = {column for own, _, _ in self._trees for column in own if column is not None}
        return sorted(of_trees | {column for column, _, _ in self._products + self._tables})

    def run(self, table: Floats) -> Iterator[tuple[int, Floats]]:
        """Each term's column, and what it adds to each score of each row."""
        values = Values(table)
        for step in self._steps:
            values.put(step.outputs, step.run(values))
        for column, slot, weights in self._products:
            yield column, values.column(slot)[:, None] * weights
        for column, slot, entries in self._tables:
            yield column, entries.T[values.column(slot).astype(np.intp)]
        for columns, trees, mixing in self._trees:
            for own, first, leaves in zip(columns, trees.first.tolist(), trees.router.leaves(values), strict=True):
                if own is not None:
                    yield own, trees.in_leaves(values, leaves) @ mixing[:, first : first + trees.width].T

    def _open(self, step: Step, mixing: Floats) -> None:
        """The scores are `mixing @ outputs`, and more."""
        if formulas := _plain_sums(step):
            self._open_sums(formulas.mixed(mixing, None))
        elif isinstance(step, Trees):
            columns = [self._only_column(span, "a tree") for span in self._spans.of_each_tree(step)]
            self._trees.append((columns, step, mixing))
        else:
            for place in np.flatnonzero(mixing.any(axis=0)).tolist():
                self._open_output(step, place, mixing[:, place])

    def _open_sums(self, formulas: Formulas) -> None:
        for slot, weights in zip(formulas.inputs.tolist(), formulas.weights.T, strict=True):
            if weights.any():
                self._weights[slot] += weights
        for slot, entries in zip(formulas.coded.tolist(), formulas.tables, strict=True):
            if entries.any() and (column := self._only_column(self._spans.of[slot], "a table")) is not None:
                self._tables.append((column, slot, entries))

    def _open_output(self, step: Step, place: int, weights: Floats) -> None:
        if isinstance(step, Map) and (factors := _factors(step, place)):
            for slot, factor in factors:
                self._weights[slot] += factor * weights
            return
        slot = int(step.outputs[place])
        what = f"the function {step.function}" if isinstance(step, Map) else "a step that is no sum"
        if (column := self._only_column(self._spans.of[slot], what)) is not None:
            self._products.append((column, slot, weights))

    def _only_column(self, span: Ints, what: str) -> int | None:
        first, last = int(span[0]), -int(span[1])
        if first < last:
            names = self._columns[first].name, self._columns[last].name
            raise NotAdditiveError(f"{what} combines {names[0]!r} with {names[1]!r}")
        return first if first == last else None


def _plain_sums(step: Step) -> Formulas | None:
    if isinstance(step, Sums) and not step.formulas.are_distances:
        return step.formulas
    if isinstance(step, Trees) and len(step.nodes) == 1 and step.bounds is None and step.fallback is None:
        return step.slopes
    return None


def _factors(step: Map, place: int) -> list[tuple[int, float]]:
    """The values that this output is a weighted sum of, but for a constant; or nothing, if it is no such sum."""
    source, sign = int(step.inputs[place]), {"plus": 1.0, "minus": -1.0}.get(step.function)
    if step.operands is not None:
        return [(source, 1.0), (int(step.operands[place]), sign)] if sign else []
    if step.function == "times":
        return [(source, step.constant(place))]
    if step.function == "divided_by" and step.constant(place):
        return [(source, 1 / step.constant(place))]
    return [(source, 1.0)] if sign else []
