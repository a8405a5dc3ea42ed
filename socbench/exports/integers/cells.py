"""How the cells of a row become whole numbers of 16 bits."""

import math
from collections.abc import Mapping

import numpy as np

from socbench.calculation.arrays import LARGEST, Floats, floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.schema import Column
from socbench.calculation.steps import Bins, Map, Step
from socbench.calculation.trees import Trees
from socbench.errors import InputError
from socbench.exports.integers.grids import EMPTY, NARROW, Whole, spread

Range = tuple[float, float]
_ANY: Range = (-math.inf, math.inf)
# Beyond its outermost limits a column keeps this share of their distance, so that there is a step on either side.
_MARGIN = 0.01
# Enough to meet every value of a count or a grade.
_MADE_UP_ROWS = 128


def whole_cells(calculation: Calculation, table: Floats | None) -> dict[int, Whole]:
    """Each column that the model reads, by its slot. The `table` widens the ranges that the model stores."""
    columns, used = calculation.columns, calculation.columns_read_by(calculation.all_steps)
    lacking = [columns[slot].name for slot in used if not columns[slot].n_codes and columns[slot].range is None]
    if lacking and table is None:
        raise InputError(
            f'precision="fixed" needs the range of column {lacking[0]!r}, which this model does not store. '
            "Give rows like those that it will meet, such as the training rows."
        )
    discerned = _discerned(calculation)
    return {
        slot: _whole(slot, columns[slot], floats([]) if table is None else table[:, slot], discerned.get(slot, _ANY))
        for slot in used
    }


def _whole(slot: int, column: Column, cells: Floats, discerned: Range) -> Whole:
    if column.n_codes:
        if column.n_codes > NARROW:
            raise InputError(f'Column {column.name!r} has more categories than precision="fixed" has numbers.')
        return Whole(slot, 1.0, 0.0, 0, column.n_codes - 1)
    known = np.append(cells[~np.isnan(cells)], column.range or [])
    is_whole = (column.range is None or column.is_whole) and not (known % 1).any()
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    if is_whole and low >= EMPTY and high < -EMPTY:
        per, zero = 1.0, 0.0
    else:
        low, high = _narrowed(low, high, discerned, is_whole)
        per, zero = spread(low, high, finest=1.0 if is_whole else math.inf)
    first, last = (max(round(end * per + zero), EMPTY + 1) for end in (low, high))
    return Whole(slot, per, zero, first, last, column.may_be_empty, can_be_lower=True, can_be_higher=True)


def _narrowed(low: float, high: float, discerned: Range, is_whole: bool) -> Range:
    """Without the ends of a range on which the model does nothing new, so that a long tail takes no steps."""
    first, last = (min(max(end, low), high) for end in discerned)
    margin = max(_MARGIN * (last - first or min(abs(first), high - low) or high - low), is_whole)
    return max(first - margin, low), min(last + margin, high)


def _discerned(calculation: Calculation) -> dict[int, Range]:
    """For each value, the range beyond which a further change alters no answer."""
    answers = [calculation.decision.scores, *([calculation.probability.scores] if calculation.probability else [])]
    ranges = dict.fromkeys(np.concatenate(answers).tolist(), _ANY)
    for step in reversed(calculation.all_steps):
        for slot, (low, high) in _discerned_by(step, ranges):
            earlier = ranges.get(slot, (low, high))
            ranges[slot] = min(earlier[0], low), max(earlier[1], high)
    return ranges


def _discerned_by(step: Step, later: dict[int, Range]) -> list[tuple[int, Range]]:
    if isinstance(step, Bins) and len(step.edges):
        return [(step.source, (step.edges[0], step.edges[-1]))]
    if isinstance(step, Trees):
        nodes = step.nodes
        # The largest thresholds only tell empty cells from the rest.
        splits = nodes.splits[abs(nodes.threshold[nodes.splits]) < LARGEST]
        slots, limits = nodes.slot[splits], nodes.threshold[splits]
        compared = [(slot, (limits[slots == slot].min(), limits[slots == slot].max())) for slot in set(slots.tolist())]
        return [*compared, *((slot, _ANY) for slot in step.calculates_with.tolist())]
    if isinstance(step, Map) and step.operands is None and step.function in ("fill", "at_least", "at_most"):
        found = []
        for place, (source, result) in enumerate(zip(step.inputs.tolist(), step.outputs.tolist(), strict=True)):
            (low, high), end = later.get(result, _ANY), step.constant(place)
            held = {"fill": (low, high), "at_least": (max(low, end), max(high, end))}
            found.append((source, held.get(step.function, (min(low, end), min(high, end)))))
        return found
    return [(slot, _ANY) for slot in step.reads.tolist()]


def origin_of(cell: Whole) -> float:
    """The real value at the step 0."""
    return float(cell.real(0)) + 0.0


@np.errstate(all="ignore")
def quantized(cells: Floats, cell: Whole) -> Floats:
    """As the C does it, in single precision. An empty cell stays NaN."""
    steps = (cells.astype(np.float32) - np.float32(origin_of(cell))) * np.float32(cell.per)
    return floats(np.trunc(np.clip(steps, EMPTY + 1, -EMPTY - 1) + np.copysign(np.float32(0.5), steps)))


def stand_in_of(column: Column, cell: Whole) -> int | None:
    if column.n_codes:
        return column.empty_code
    if column.may_be_empty:
        return EMPTY
    return None if column.stand_in is None else int(quantized(floats([column.stand_in]), cell)[0])


def made_up_rows(n_columns: int, cells: Mapping[int, Whole]) -> tuple[Floats, Floats]:
    """As real and as whole numbers: rows from all over the ranges, then one of zeros and one of empty cells."""
    (real, whole), random = np.zeros((2, _MADE_UP_ROWS + 2, n_columns)), np.random.default_rng(0)
    for slot, cell in cells.items():
        zero = np.clip(cell.zero, cell.low, cell.high)
        anywhere = random.permutation(np.linspace(cell.low, cell.high, _MADE_UP_ROWS))
        whole[:, slot] = np.rint([*anywhere, zero, np.nan if cell.may_be_empty else zero])
        real[:, slot] = cell.real(whole[:, slot])
    return real, whole
