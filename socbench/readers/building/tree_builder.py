"""Add fitted trees to a calculation, with their splits moved back to the raw columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats, ints
from socbench.calculation.nodes import Nodes
from socbench.calculation.trees import Trees
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Lookup, Number, before_scaling, before_single_precision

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
    left_values: Mapping[int, Any] | None = None,
    single_precision: bool = False,
) -> Features:
    """The sums of the trees' leaves. `nodes.slot` holds places in `features`; the rest is as in `Trees`.

    `slopes` has the shape (nodes, width, features). `left_values` gives, for each node that splits on a
    set, the feature's values that go left. `single_precision` says that inputs are rounded before a split.
    """
    values = floats(values).reshape(len(nodes), -1)
    if not build.fold and not left_values:
        features = build.comparable(features)
    formulas = None
    if slopes is not None:
        in_leaves = np.repeat(nodes.is_leaf, values.shape[1])[:, None]
        formulas = build.formulas(features, floats(slopes).reshape(values.size, -1) * in_leaves, values.ravel())
        values = floats(formulas.bias).reshape(values.shape)
        formulas = replace(formulas, bias=None, dense=not build.fold).select(slice(None))
    if base is None and values.shape[1] > 1 and len(nodes.roots) > 1:
        base = np.zeros(values.shape[1])
    trees = Trees(
        build.new_slots(values.shape[1] if base is None else len(base)),
        _on_raw_values(build, features, nodes, left_values or {}, single_precision),
        values,
        np.zeros(len(nodes.roots), dtype=np.intp) if first is None else ints(first),
        None if base is None else floats(base),
        formulas,
        bounds,
        dense=not build.fold,
    )
    return build.add(trees.simplified() if build.fold else trees)


def add_constant(build: Builder, values: Any) -> Features:
    return add_trees(build, [], join_trees([[-1]], [[-1]], [[0]], [[0.0]]), values)


def _on_raw_values(
    build: Builder, features: Features, nodes: Nodes, left_values: Mapping[int, Any], single_precision: bool
) -> Nodes:
    on_sets = set(nodes.slot[list(left_values)].tolist())
    used = [place for place in nodes.reads.tolist() if place not in on_sets]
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
    if not is_coded[nodes.reads].any():
        return moved
    return _with_sets(moved, nodes, features, splits[is_coded[which]], left_values, single_precision)


def _with_sets(
    moved: Nodes, fitted: Nodes, features: Features, coded: Ints, left_values: Mapping[int, Any], single: bool
) -> Nodes:
    """Turn the splits at `coded` into sets. Each lists its smaller side, which becomes the left one."""
    empty_left = np.zeros(len(fitted), dtype=bool) if fitted.empty_left is None else fitted.empty_left
    # A forest repeats the same few splits, so each is worked out once. Two numbers sort fastest as one complex.
    own_set = np.zeros(len(fitted))
    own_set[list(left_values)] = np.arange(1, len(left_values) + 1)
    kind = (own_set[coded] * len(features) + fitted.slot[coded]) * 2 + empty_left[coded]
    keys = np.column_stack([kind, np.nan_to_num(fitted.threshold[coded])]).view(np.complex128)[:, 0]
    _, examples, index = np.unique(keys, return_index=True, return_inverse=True)
    sets, flipped = [], []
    for node in coded[examples].tolist():
        lookup = features[fitted.slot[node]]
        assert isinstance(lookup, Lookup)
        values = lookup.spelled_out()
        if node in left_values:
            goes_left = (values[:, None] == left_values[node]).any(axis=1)
        else:
            goes_left = (floats(values.astype(np.float32)) if single else values) <= fitted.threshold[node]
        goes_left[np.isnan(values)] = empty_left[node]
        n_left = np.count_nonzero(goes_left)
        flipped.append(n_left == 0 or len(values) > n_left > len(values) / 2)
        sets.append(np.flatnonzero(goes_left != flipped[-1]))
    set_index, left, right = np.full(len(fitted), -1), fitted.left.copy(), fitted.right.copy()
    set_index[coded] = index
    swapped = coded[np.array(flipped)[index]]
    left[swapped], right[swapped] = right[swapped], left[swapped]
    return replace(moved, left=left, right=right, set_index=set_index, sets=sets)
