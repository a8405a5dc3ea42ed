"""The splits of trees, on whole numbers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.nodes import Nodes
from socbench.exports.integers.grids import EMPTY, Whole, steps_between
from socbench.exports.integers.sums import Bounded
from socbench.exports.integers.workings import Workings


def whole_splits(nodes: Nodes, held: Mapping[int, Whole], workings: Workings) -> tuple[Nodes, Bools]:
    """Without the splits that send every row the same way; and which of the nodes are left."""
    slot, limit = np.zeros(len(nodes), dtype=np.intp), np.zeros(len(nodes))
    left, right, passes_to = nodes.left.copy(), nodes.right.copy(), np.arange(len(nodes))
    empty_left = np.zeros(len(nodes), dtype=bool) if nodes.empty_left is None else nodes.empty_left.copy()
    plain = np.flatnonzero(nodes.is_plain)
    for tested in nodes.tested.tolist():
        value = held[tested]
        slot[nodes.slot == tested] = value.slot
        own = plain[nodes.slot[plain] == tested]
        limit[own] = workings.limits(tested, value, nodes.threshold[own])
        all_left, all_right = own[limit[own] >= value.high], own[limit[own] < value.low]
        passes_to[all_left], passes_to[all_right] = left[all_left], right[all_right]
        if value.may_be_empty:
            # Such a split may still part the empty cells from the rest. It then asks for the lowest number.
            turned = all_left[~empty_left[all_left]]
            left[turned], right[turned] = right[turned], left[turned]
            parting = np.concatenate([turned, all_right[empty_left[all_right]]])
            passes_to[parting], limit[parting], empty_left[parting] = parting, EMPTY, True
    sums = None
    if nodes.sums is not None and len(nodes.sum_splits):
        sums, limit[nodes.sum_splits] = _whole_sums(nodes, held)
    while not np.array_equal(further := passes_to[passes_to], passes_to):
        passes_to = further
    left, right = (np.where(nodes.is_leaf, -1, passes_to[side]) for side in (left, right))
    sum_index = np.full(len(nodes), -1)
    sum_index[nodes.sum_splits] = np.arange(len(nodes.sum_splits))
    whole = Nodes(passes_to[nodes.roots], left, right, slot, limit, empty_left, nodes.set_index, nodes.sets)
    whole = whole if sums is None else replace(whole, sum_index=sum_index, sums=sums)
    is_reached = whole.depth > 0
    is_reached[whole.roots] = True
    return whole.subset(is_reached), is_reached


def _whole_sums(nodes: Nodes, held: Mapping[int, Whole]) -> tuple[Formulas, Floats]:
    """A formula for each split on a sum, and its limit. The first input gets a weight, less the 1 that it has."""
    assert nodes.sums is not None
    assert nodes.sum_index is not None
    splits, inputs = nodes.sum_splits, np.unique(nodes.summed_numbers)
    sums = nodes.sums.taken(nodes.sum_index[splits])
    first = np.searchsorted(inputs, nodes.slot[splits])[:, None] == np.arange(len(inputs))
    weights = first.astype(float)
    weights[:, np.searchsorted(inputs, sums.inputs)] += sums.weights
    formulas = Formulas(inputs, weights, sums.coded, sums.tables)
    real = Bounded.of(formulas, held, -nodes.threshold[splits])
    whole = real.rounded(real.finest)
    return replace(whole.formulas, weights=whole.formulas.weights - first, bias=None), -whole.bias


def boxes(nodes: Nodes, inputs: list[Whole], width: int) -> tuple[Floats, Floats, Bools]:
    """For each entry of each node, and each input: the ends of what gets there, and if an empty cell does."""
    assert nodes.empty_left is not None
    low, high = (np.tile(end, (len(nodes), 1)) for end in steps_between(inputs))
    is_empty = np.tile(np.array([each.may_be_empty for each in inputs], dtype=bool), (len(nodes), 1))
    slots: Ints = ints([each.slot for each in inputs])
    level = nodes.roots
    while len(level := level[~nodes.is_leaf[level]]):
        left, right, limit = nodes.left[level], nodes.right[level], nodes.threshold[level, None]
        is_tested = (nodes.slot[level, None] == slots) & nodes.is_plain[level, None]
        low[left], high[left] = low[level], np.where(is_tested, np.minimum(high[level], limit), high[level])
        low[right], high[right] = np.where(is_tested, np.maximum(low[level], limit + 1), low[level]), high[level]
        is_empty[left] = is_empty[level] & (~is_tested | nodes.empty_left[level, None])
        is_empty[right] = is_empty[level] & ~(is_tested & nodes.empty_left[level, None])
        level = np.concatenate([left, right])
    # No number at all gets to some nodes.
    low = np.minimum(low, steps_between(inputs)[1])
    return low.repeat(width, axis=0), np.maximum(low, high).repeat(width, axis=0), is_empty.repeat(width, axis=0)
