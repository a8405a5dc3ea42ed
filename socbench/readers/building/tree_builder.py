"""Add fitted trees to a calculation, with their splits moved back to the raw columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, floats, ints, split_at
from socbench.calculation.nodes import Nodes
from socbench.calculation.routing import outside_of
from socbench.calculation.trees import Trees
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Lookup, Number, before_scaling, before_single_precision
from socbench.readers.building.sum_splits import with_raw_sums

# Past this many codes, a split on their order would be a long list. One table read and a threshold replace it.
_LONGEST_LIST = 64


def join_trees(
    left: Sequence[Any], right: Sequence[Any], feature: Sequence[Any], threshold: Sequence[Any], empty_left: Any = None
) -> Nodes:
    """Lay trees end to end. Each argument has one array for each tree; a leaf's children are -1."""
    n_nodes = ints([len(each) for each in left])
    roots = np.cumsum(n_nodes) - n_nodes
    lefts, rights = np.concatenate(left, dtype=np.intp), np.concatenate(right, dtype=np.intp)
    shift = np.repeat(roots, n_nodes)
    shift *= lefts >= 0  # a leaf keeps its -1
    lefts += shift
    rights += shift
    return Nodes(
        roots,
        lefts,
        rights,
        np.concatenate(feature, dtype=np.intp),
        np.concatenate(threshold, dtype=np.float64),
        None if empty_left is None else np.concatenate(empty_left).astype(bool),
    )


def add_trees(
    build: Builder,
    features: Features,
    nodes: Nodes,
    values: Any,
    *,
    base: Any = None,
    first: Any = None,
    slopes: Any = None,
    bounds: Floats | None = None,
    fallback: Floats | None = None,
    single_precision: bool = False,
) -> Features:
    """The sums of the trees' leaves. As in `Trees`, but `nodes.slot` and `nodes.sums.inputs` are places in `features`.

    Each of `nodes.sets` holds the values of a Lookup that go left. `slopes` has the shape (nodes, width, features).
    `single_precision`, for trees without sums, says that inputs are rounded before a split.
    """
    values = floats(values).reshape(len(nodes), -1)
    if not build.fold and not len(nodes.set_splits):
        features = build.comparable(features)
    formulas = None
    if slopes is not None:
        slopes, in_leaves = floats(slopes).reshape(values.size, -1), np.repeat(nodes.is_leaf, values.shape[1])
        if slopes[~in_leaves].any():
            slopes = slopes * in_leaves[:, None]
        formulas = build.formulas(features, slopes, values.ravel())
        values = floats(formulas.bias).reshape(values.shape)
        # A leaf that falls back does so only for the values that it uses.
        formulas = replace(formulas, bias=None, dense=not build.fold and fallback is None).select(slice(None))
    if base is None and values.shape[1] > 1 and len(nodes.roots) > 1:
        base = np.zeros(values.shape[1])
    trees = Trees(
        build.new_slots(values.shape[1] if base is None else len(base)),
        _on_raw_values(build, features, nodes, single_precision),
        values,
        np.zeros(len(nodes.roots), dtype=np.intp) if first is None else ints(first),
        None if base is None else floats(base),
        formulas,
        bounds,
        dense=not build.fold,
        fallback=fallback,
    )
    return build.add(trees.simplified() if build.fold else trees)


def stump(threshold: float) -> Nodes:
    """A root and its two leaves. An empty value goes to the second."""
    return join_trees([[1, -1, -1]], [[2, -1, -1]], [[0] * 3], [[threshold] * 3], [[False] * 3])


def halving_tree(n_leaves: int) -> tuple[Nodes, Ints]:
    """A tree that finds one of n leaves in a row, and the last leaf that each node has on its left, or is.

    Its tests are still to be given.
    """
    spans, left = [(0, n_leaves - 1)], []
    for low, high in spans:
        left.append(len(spans) if low < high else -1)
        if low < high:
            spans += [(low, (low + high) // 2), ((low + high) // 2 + 1, high)]
    right, zeros = [child + (child > 0) for child in left], np.zeros(len(left))
    return join_trees([left], [right], [ints(zeros)], [zeros], [zeros]), ints(spans).sum(axis=1) // 2


def add_constant(build: Builder, values: Any) -> Features:
    return add_trees(build, [], join_trees([[-1]], [[-1]], [[0]], [[0.0]]), values)


def _on_raw_values(build: Builder, features: Features, nodes: Nodes, single_precision: bool) -> Nodes:
    if nodes.sums is not None:
        features, nodes = with_raw_sums(build, features, nodes)
    on_sets = set(nodes.slot[nodes.set_splits].tolist())
    if not all(isinstance(features[place], Lookup) for place in on_sets):
        raise ValueError("A split on a set needs a feature that is a Lookup, such as `build.encode` gives.")
    used = [place for place in nodes.tested.tolist() if place not in on_sets]
    features, splits, which = list(features), nodes.splits, nodes.slot.take(nodes.splits)

    def in_double_precision(limits: Floats) -> Floats:
        return before_single_precision(limits) if single_precision else limits

    for place in used:
        if isinstance(each := features[place], Number) and each.scaled_fill is not None:
            features[place] = each.filled_among(in_double_precision(nodes.threshold[splits[which == place]]))
    for place, each in zip(used, build.comparable([features[place] for place in used]), strict=True):
        is_long = isinstance(each, Lookup) and len(each.codes) > _LONGEST_LIST and np.isfinite(each.values).all()
        features[place] = build.computed(each) if is_long else each
    limits = nodes.threshold
    if not build.count_only:
        limits = np.zeros(len(nodes))
        limits[splits] = before_scaling(features, which, in_double_precision(nodes.threshold[splits]))
    slots = ints([*(each.slot for each in features), 0]).take(nodes.slot, mode="clip")
    moved = nodes.with_tests(slots, limits)
    is_coded = np.array([isinstance(each, Lookup) for each in features], dtype=bool)
    if not is_coded[nodes.tested].any():
        return moved if nodes.sets is None else replace(moved, set_index=None, sets=None)
    return _with_sets(moved, nodes, features, splits[is_coded[which]], single_precision)


def _with_sets(moved: Nodes, fitted: Nodes, features: Features, coded: Ints, single_precision: bool) -> Nodes:
    """Turn the splits at `coded` into sets of codes. Each lists its smaller side, which becomes the left one."""
    empty_left = np.zeros(len(fitted), dtype=bool) if fitted.empty_left is None else fitted.empty_left
    given = np.full(len(fitted), -1) if fitted.set_index is None else fitted.set_index
    outside = outside_of(fitted.sets or [])
    # A forest repeats the same few splits, so each is worked out once. Two numbers sort fastest as one complex.
    kind = (fitted.slot[coded] * (len(outside) + 1) + given[coded] + 1) * 2 + empty_left[coded]
    keys = np.column_stack([kind, np.nan_to_num(fitted.threshold[coded])]).view(np.complex128)[:, 0]
    _, examples, index = np.unique(keys, return_index=True, return_inverse=True)
    examples = coded[examples]
    sets, flipped = [], []
    for own in np.split(examples, np.flatnonzero(np.diff(fitted.slot[examples])) + 1):
        lookup = features[fitted.slot[own[0]]]
        assert isinstance(lookup, Lookup)
        values, is_set = lookup.spelled_out(), given[own] >= 0
        goes_left = (floats(values.astype(np.float32)) if single_precision else values) <= fitted.threshold[own, None]
        is_listed = np.isin(values, np.arange(outside.shape[1]))
        goes_left[is_set] = ~outside[given[own[is_set]]][:, ints(np.where(is_listed, values, -1))]
        goes_left[:, np.isnan(values)] = empty_left[own, None]
        n_left = goes_left.sum(axis=1)
        flipped.append((n_left == 0) | ((n_left < len(values)) & (2 * n_left > len(values))))
        sets += _marked_in_each_row(goes_left != flipped[-1][:, None])
    set_index, left, right = np.full(len(fitted), -1), fitted.left.copy(), fitted.right.copy()
    set_index[coded] = index
    swapped = coded[np.concatenate(flipped)[index]]
    left[swapped], right[swapped] = right[swapped], left[swapped]
    return replace(moved, left=left, right=right, set_index=set_index, sets=sets)


def _marked_in_each_row(marks: Bools) -> list[Ints]:
    return split_at(np.flatnonzero(marks) % marks.shape[1], marks.sum(axis=1))
