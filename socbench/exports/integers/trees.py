"""Trees whose leaves are whole numbers, with no more bits than they need."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from socbench.calculation.arrays import Bools, Floats, floats
from socbench.calculation.formulas import Formulas
from socbench.calculation.nodes import Nodes
from socbench.calculation.trees import Trees
from socbench.exports.integers.grids import BYTE, NARROW, WIDE, Whole, exact_per, filling, slots_of
from socbench.exports.integers.splits import boxes, whole_splits
from socbench.exports.integers.steps import WholeTrees
from socbench.exports.integers.sums import Bounded, answer_per, origins
from socbench.exports.integers.workings import Workings

# What the sums are for: a predicted amount, the classes' shares, or anything else.
Purpose = Literal["amount", "shares", "other"]
# Where more than this share of a forest's leaves hold several classes, a byte for each share saves much.
_MANY_MIXED = 0.1
# A line without bounds gets more steps than 16 bits have, since rows seldom come near its ends.
_UNBOUNDED_ROOM = 2**22


def whole_trees(workings: Workings, step: Trees, held: Mapping[int, Whole], purpose: Purpose) -> list[Whole]:
    reads, weighted = step.reads.tolist(), np.flatnonzero(np.isin(step.reads, step.calculates_with)).tolist()
    values = [held[slot] for slot in reads]
    # A cell that is only compared needs no copy, and no ends: the limits beyond them are gone.
    if step.slopes or step.nodes.sums or any(workings.store(each) != "row" or each.per < 0 for each in values):
        values = workings.ready(values, weighted)
    held = dict(zip(reads, values, strict=True))
    nodes, kept = whole_splits(step.nodes, held, workings)
    step = replace(
        step,
        nodes=nodes,
        values=step.values[kept] * nodes.is_leaf[:, None],
        slopes=step.slopes and step.slopes.select(np.repeat(kept, step.width)),
        bounds=None if step.bounds is None else step.bounds[kept],
        fallback=None if step.fallback is None else step.fallback[kept],
    )
    if step.slopes or step.bounds is not None:
        return _with_lines(workings, step, held, purpose)
    return _with_constants(workings, step, purpose)


def _by_tree(nodes: Nodes, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Each tree's lowest and highest leaf, entry by entry."""
    is_leaf = nodes.is_leaf[:, None]
    return (
        np.minimum.reduceat(np.where(is_leaf, low, np.inf), nodes.roots),
        np.maximum.reduceat(np.where(is_leaf, high, -np.inf), nodes.roots),
    )


def _added_up(step: Trees, by_tree: Floats) -> Floats:
    totals = np.zeros(len(step.outputs))
    np.add.at(totals, step.first[:, None] + np.arange(step.width), by_tree)
    return totals


def _centred(step: Trees, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """What to take off each node, where a tree's leaves are all far from 0; and the base that makes up for it."""
    taken = origins(*_by_tree(step.nodes, low, high)) * (step.width == 1)
    base = _added_up(step, taken) + (0.0 if step.base is None else step.base)
    return np.repeat(taken, step.nodes.nodes_per_tree, axis=0) * step.nodes.is_leaf[:, None], base


def _reach(step: Trees, base: Floats, low: Floats, high: Floats) -> float:
    """What no sum of the base and some trees can exceed."""
    return float((abs(base) + _added_up(step, np.maximum(*map(abs, _by_tree(step.nodes, low, high))))).max())


def _with_constants(workings: Workings, step: Trees, purpose: Purpose) -> list[Whole]:
    values, base = step.values, np.zeros(len(step.outputs)) if step.base is None else step.base
    if (per := exact_per(np.append(values, base))) is None:
        taken, base = _centred(step, values, values)
        values = values - taken
        largest, reach = abs(values).max(), _reach(step, base, values, values)
        per = float(min(filling(NARROW, largest), filling(WIDE, reach)))
        if purpose == "amount":
            per = answer_per(per, 0, reach)
        elif purpose == "shares":
            is_mixed = np.count_nonzero(values[step.nodes.is_leaf], axis=1) > 1
            narrow = 0 if is_mixed.mean() > _MANY_MIXED else filling(NARROW - len(step.first), reach)
            per = min(per, float(max(filling(BYTE, largest), narrow)))
    values = np.rint(values * per)
    whole = WholeTrees(step.outputs, step.nodes, values, step.first, bits=np.zeros(len(values), dtype=np.intp))
    return _finished(workings, whole, per, base, values, values, np.zeros(values.shape, dtype=bool))


def _with_lines(workings: Workings, step: Trees, held: Mapping[int, Whole], purpose: Purpose) -> list[Whole]:
    nodes, shape = step.nodes, step.values.shape
    real = Bounded.of(step.slopes or Formulas.of_nothing(step.values.size), held, step.values.ravel())
    lowest, highest, is_empty = boxes(nodes, real.inputs, step.width)
    # A line can be as steep as it likes in a leaf that is one step wide.
    fixed = real.formulas.weights * ((lowest == highest) & ~is_empty)
    real = real.changed(weights=real.formulas.weights - fixed, bias=real.bias + (fixed * lowest).sum(axis=1))
    low, high = _guarded(step, *real.ends((lowest, highest)))
    taken, base = _centred(step, low, high)
    real, low, high = real.changed(bias=real.bias - taken.ravel()), low - taken, high - taken

    finest, reach = real.finest.reshape(shape).min(axis=1), _reach(step, base, low, high)
    largest = np.maximum(-low, high)[nodes.is_leaf].max()
    room = _UNBOUNDED_ROOM if step.bounds is None else NARROW
    per = float(min(filling(room, largest), filling(WIDE, reach), finest[nodes.is_leaf].min()))
    per = answer_per(per, 0, reach) if purpose == "amount" else per
    has_weight = real.formulas.n_terms[:, 0].reshape(shape).any(axis=1)
    bits = (np.clip(np.log2(finest / per), 0, 30) * has_weight).astype(np.intp)
    finer = np.repeat(2.0**bits, step.width)
    lines = real.rounded(per * finer, around=(lowest + highest) / 2)
    # Half a step, so that the shift rounds to the nearest.
    lines = Bounded(lines.formulas.rescaled(1 / finer, finer // 2 / finer), lines.inputs)
    whole = WholeTrees(
        step.outputs,
        nodes,
        lines.bias.reshape(shape),
        step.first,
        slopes=replace(lines.formulas, bias=None),
        bounds=None if step.bounds is None else np.rint(np.clip((step.bounds - taken) * per, -WIDE, WIDE)),
        fallback=None if step.fallback is None else np.rint((step.fallback - taken[:, 0]) * per) * step.has_fallback,
        bits=bits,
    )
    may_be_empty = np.reshape((lines.formulas.has_weight & is_empty).any(axis=1), shape) & (step.fallback is None)
    ends = _guarded(whole, *map(np.floor, lines.ends((lowest, highest))))
    return _finished(workings, whole, per, base, *ends, may_be_empty)


def _guarded(step: Trees, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The ends of each leaf, after its fallback and within its bounds."""
    low, high = low.reshape(step.values.shape), high.reshape(step.values.shape)
    if step.fallback is not None:
        fallback = np.where(step.has_fallback[:, None], step.fallback[:, None], low)
        low, high = np.minimum(low, fallback), np.maximum(high, fallback)
    if step.bounds is not None:
        low, high = (np.clip(end, step.bounds[:, :1], step.bounds[:, 1:]) for end in (low, high))
    return low, high


def _finished(
    workings: Workings, step: WholeTrees, per: float, base: Floats, low: Floats, high: Floats, may_be_empty: Bools
) -> list[Whole]:
    base = np.rint(base * per)
    first, last = (base + _added_up(step, each) for each in _by_tree(step.nodes, low, high))
    is_ever_empty = bool(may_be_empty[step.nodes.is_leaf].any())
    results = workings.new(per, 0.0, first, last, is_ever_empty, _reach(step, base, low, high))
    needs_base = base.any() or (len(results) > 1 and len(step.first) > 1)
    workings.steps.append(replace(step, outputs=slots_of(results), base=floats(base) if needs_base else None))
    return results
