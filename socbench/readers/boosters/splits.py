"""A booster's splits as the calculation's nodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from socbench.calculation.arrays import Ints, floats
from socbench.calculation.checks import require
from socbench.calculation.nodes import Nodes
from socbench.calculation.schema import Label
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Feature, Lookup, Number
from socbench.readers.building.precision import slack

# What stands for a category that is in no set.
_IN_NO_SET = -1
# Either library's split at 0 has a limit that is nearer to it than this.
_AT_ZERO = 1e-30


def in_order(nodes: Nodes) -> tuple[Nodes, Ints]:
    """Only the nodes that a root leads to, each after its parent; and where each of them was."""
    levels, n_reached = [nodes.roots], 0
    while len(splits := levels[-1][nodes.left[levels[-1]] >= 0]):
        levels.append(np.column_stack([nodes.left[splits], nodes.right[splits]]).ravel())
        require((n_reached := n_reached + len(levels[-1])) < len(nodes), "nodes form no tree")
    reached = np.concatenate(levels)
    order = reached[np.argsort(np.searchsorted(nodes.roots, reached, "right"), kind="stable")]
    place = np.full(len(nodes) + 1, -1)
    place[order] = np.arange(len(order))
    assert nodes.empty_left is not None
    assert nodes.set_index is not None
    left, right = place[nodes.left[order]], place[nodes.right[order]]
    own = nodes.slot[order], nodes.threshold[order], nodes.empty_left[order], nodes.set_index[order]
    return Nodes(place[nodes.roots], left, right, *own, nodes.sets), order


def clear_of_zero(build: Builder, features: Features, nodes: Nodes) -> Nodes:
    """Centring makes a common value exactly 0, and both libraries split right there. A calculated one can miss it."""
    limits = nodes.threshold.copy()
    at_zero = nodes.splits[np.abs(limits[nodes.splits]) < _AT_ZERO]
    for place in np.unique(nodes.slot[at_zero]).tolist():
        if isinstance(feature := features[place], Number) and feature.offset:
            own = at_zero[nodes.slot[at_zero] == place]
            # A scaled column's values are about 1 in size.
            limits[own] += np.sign(limits[own]) * slack(build, feature, floats([1]))
    return nodes.with_tests(nodes.slot, limits)


def by_name(build: Builder, feature: Feature, categories: Sequence[Label], unseen: float | None) -> Lookup:
    """The code that pandas gave each category in training. NaN is the empty cell."""
    return build.encode(feature, {each: code for code, each in enumerate(categories)} | {None: np.nan}, unseen)


def with_sets(
    build: Builder, features: Features, nodes: Nodes, if_empty: float = _IN_NO_SET, missing: Sequence[float] = ()
) -> tuple[Features, Nodes]:
    """For nodes whose sets hold whole numbers. Those can be as large as a postcode, so each is given its rank.

    `if_empty` stands for an empty cell, and for the `missing` numbers.
    """
    assert nodes.set_index is not None
    assert nodes.sets is not None
    features, sets, slots = list(features), list(nodes.sets), nodes.slot[nodes.set_splits]
    for place in np.unique(slots).tolist():
        own = nodes.set_index[nodes.set_splits[slots == place]].tolist()
        listed = np.unique(np.concatenate([sets[number] for number in own]))
        for number in own:
            sets[number] = np.searchsorted(listed, sets[number])
        ranks: dict[Label, float] = {value: rank for rank, value in enumerate(listed.tolist())}
        ranks |= {int(number): if_empty for number in missing if np.isfinite(number)}
        features[place] = _ranked(build, features[place], ranks, if_empty)
    return features, replace(nodes, sets=sets)


def _ranked(build: Builder, feature: Feature, ranks: dict[Label, float], if_empty: float) -> Lookup:
    """Both libraries cut off a number's fraction."""
    if isinstance(feature, Lookup):
        return build.encode(feature.mapped(np.trunc), ranks | {None: if_empty}, _IN_NO_SET)
    if feature.fill is not None:
        return build.encode(feature._replace(fill=int(feature.fill)), ranks, _IN_NO_SET, is_code=True)
    return build.encode(feature, ranks | {None: if_empty}, _IN_NO_SET, is_code=True)
