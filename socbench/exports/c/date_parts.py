"""A date's weekday, month and hour as cells of their own, after the columns.

A float holds a date only to about three minutes, and 16 bits hold only a range of dates. Worked out from those, a part
would be wrong before each full hour, or for every date after the training rows.
"""

from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, floats, ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.calendar import PARTS
from socbench.calculation.schema import Column
from socbench.calculation.steps import Map, needed_for
from socbench.errors import UnsupportedModelError

# The fields of steps and of decisions that hold the numbers of values.
_SLOTS = ("outputs", "inputs", "operands", "source", "coded", "slot", "scores")


class PartCell(NamedTuple):
    part: str
    date: int  # the slot of its column
    if_empty: float | None  # the days that stand for an empty date

    def column(self, date: Column) -> Column:
        stand_in = None if self.if_empty is None else float(PARTS[self.part].of(floats([self.if_empty]))[0])
        return Column(f"{self.part} of {date.name}", list(PARTS[self.part].labels), stand_in=stand_in)

    def of(self, table: Floats) -> Floats:
        days = table[:, self.date]
        return PARTS[self.part].of(np.nan_to_num(days, nan=self.if_empty or 0.0))


class DateParts:
    """Unless they are kept `apart`, there are no such cells, and the C works the parts out."""

    def __init__(self, model: Calculation, apart: bool) -> None:
        self._model = model
        steps = [step for step in model.all_steps if apart and isinstance(step, Map) and step.n_codes]
        self._results = [int(step.outputs[0]) for step in steps]
        self.cells = {slot: _cell(step, model) for slot, step in enumerate(steps, len(model.columns))}

    def added_to(self, table: Floats) -> Floats:
        return np.column_stack([table, *(cell.of(table) for cell in self.cells.values())]) if self.cells else table

    @cached_property
    def calculation(self) -> Calculation:
        """The model that takes these cells as further columns."""
        model = self._model
        if not self.cells:
            return model
        columns = [*model.columns, *(cell.column(model.columns[cell.date]) for cell in self.cells.values())]
        steps = self._renumbered([step for step in model.all_steps if step.outputs[0] not in self._results], "")
        decision, probability = self._renumbered(model.decision, ""), model.probability
        deciding = needed_for(decision.scores, steps)
        if probability:
            scores = self._renumbered(probability.scores, "scores")
            probability = replace(probability, scores=scores, steps=needed_for(scores, steps, done=deciding))
        return Calculation(columns, model.named, deciding, decision, probability, model.target)

    def _renumbered(self, value: Any, name: str) -> Any:
        if isinstance(value, list):
            return [self._renumbered(each, name) for each in value]
        if is_dataclass(value) and not isinstance(value, type):
            own = {each.name: self._renumbered(getattr(value, each.name), each.name) for each in fields(value)}
            return replace(value, **own)
        if name not in _SLOTS or value is None:
            return value
        before = ints(value)
        after = np.where(before < len(self._model.columns), before, before + len(self.cells))
        for result, slot in zip(self._results, self.cells, strict=True):
            after[before == result] = slot
        return after if after.ndim else int(after)


def _cell(step: Map, model: Calculation) -> PartCell:
    date, if_empty = int(step.inputs[0]), None
    for fill in model.all_steps:
        if isinstance(fill, Map) and fill.function == "fill" and step.inputs[0] in fill.outputs:
            place = fill.outputs.tolist().index(date)
            date, if_empty = int(fill.inputs[place]), fill.constant(place)
    if date >= len(model.columns):
        raise UnsupportedModelError(
            f"The model takes the {step.function} of a date that it has calculated, which a float or 16 bits cannot "
            'hold exactly enough. Use precision="double".'
        )
    column = model.columns[date]
    return PartCell(step.function, date, if_empty if column.may_be_empty else column.stand_in)
