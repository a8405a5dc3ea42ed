"""Move splits on sums to the raw values: scaling goes into the weights and the limit, and lookups become tables."""

from dataclasses import replace
from itertools import compress

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.nodes import Nodes
from socbench.errors import UnsupportedModelError
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Lookup, Number


def with_raw_sums(build: Builder, features: Features, nodes: Nodes) -> tuple[Features, Nodes]:
    """The same trees, whose `sums` read raw values. Each `slot` is still a place, in a longer list of features."""
    at = nodes.sum_splits
    if not len(at):
        return features, replace(nodes, sum_index=None, sums=None)
    whole, first = _whole_sums(build, features, nodes)
    limits = nodes.threshold[at] if whole.bias is None else nodes.threshold[at] - whole.bias
    has_number = whole.n_terms[:, 0] > 0
    slot, threshold, left, right = nodes.slot.copy(), nodes.threshold.copy(), nodes.left.copy(), nodes.right.copy()
    sums, sum_index = None, np.full(len(nodes), -1)
    if has_number.any():
        rows, led = np.flatnonzero(has_number), at[has_number]
        lead = _leads(whole, rows, first[rows])
        divisor = whole.weights[rows, lead]
        sums, has_more, limit = _divided(whole, rows, lead, limits[rows])
        # Dividing by a negative weight turns "at most" into "at least", which is "not below".
        threshold[led] = np.where(divisor < 0, np.nextafter(limit, -np.inf), limit)
        swapped = led[divisor < 0]
        left[swapped], right[swapped] = right[swapped], left[swapped]
        slot[led], sum_index[led[has_more]] = len(features) + lead, np.arange(len(sums))
        features = [*features, *map(Number, whole.inputs.tolist())]
    # Where every term has cancelled, all rows go one way.
    is_constant = ~whole.n_terms.any(axis=1)
    threshold[at[is_constant]] = np.where(limits[is_constant] >= 0, np.inf, -np.inf)
    # One table alone is a set of categories.
    sets, set_index = list(nodes.sets or ()), np.full(len(nodes), -1) if nodes.set_index is None else nodes.set_index
    set_index = set_index.copy()
    for code, table, has_table in zip(whole.coded.tolist(), whole.tables, whole.has_table.T, strict=True):
        if (own := has_table & ~has_number).any():
            slot[at[own]], set_index[at[own]] = len(features), len(sets) + np.arange(own.sum())
            sets += map(np.flatnonzero, table[own] <= limits[own, None])
            features = [*features, Lookup.of(code, np.arange(float(table.shape[1])))]
    moved = Nodes(nodes.roots, left, right, slot, threshold, nodes.empty_left)
    moved = replace(moved, set_index=set_index, sets=sets) if sets else moved
    return features, replace(moved, sum_index=sum_index, sums=sums) if sums else moved


def _whole_sums(build: Builder, features: Features, nodes: Nodes) -> tuple[Formulas, Ints]:
    """For each split on a sum, all its terms on raw values; and the raw value behind its first term."""
    assert nodes.sums is not None
    assert nodes.sum_index is not None
    if nodes.sums.tables or nodes.sums.bias is not None or nodes.sums.are_distances:
        raise ValueError(
            "The sums of fitted splits hold only weights: a table is a Lookup, and a bias is in the limit."
        )
    first = nodes.slot[nodes.sum_splits]
    if len(set(nodes.sums.inputs.tolist())) < len(nodes.sums.inputs):
        raise ValueError("The sums of fitted splits list a feature twice.")
    weights = given = nodes.sums.weights.take(nodes.sum_index[nodes.sum_splits], axis=0)
    if not np.array_equal(nodes.sums.inputs, np.arange(len(features))):
        weights = np.zeros((len(first), len(features)))
        weights[:, nodes.sums.inputs] = given
    weights[np.arange(len(first)), first] += 1
    whole = _on_raw_values(build, features, weights)
    if (only_tables := (whole.n_terms[:, 0] == 0) & (whole.n_terms[:, 1] > 1)).any():
        whole = _on_raw_values(build, *_with_lookups_read_first(build, features, weights, only_tables))
    return whole, ints([each.slot for each in features]).take(first)


def _on_raw_values(build: Builder, features: Features, weights: Floats) -> Formulas:
    """With one term for each raw value, although several features may be that value."""
    used = np.ravel(weights.any(axis=0))
    if not used.all():
        features, weights = list(compress(features, used)), weights.compress(used, axis=1)
    whole = build.formulas(features, weights, None)
    inputs, place = np.unique(whole.inputs, return_inverse=True)
    if len(inputs) == len(whole.inputs):
        return whole
    return replace(whole, inputs=inputs, weights=whole.weights @ np.eye(len(inputs))[place])


def _with_lookups_read_first(
    build: Builder, features: Features, weights: Floats, waiting: Bools
) -> tuple[Features, Floats]:
    """Give a number to each of the `waiting` sums, which have only tables.

    A lookup that is read before the trees costs one operation, however many sums then start with it.
    So the one that most of them hold goes first, until all have one.
    """
    varies = [isinstance(each, Lookup) and np.ptp(each.spelled_out()) > 0 for each in features]
    can_lead = (weights != 0) & varies & waiting[:, None]
    columns, read = [], []
    while can_lead.any():
        place = int(can_lead.sum(axis=0).argmax())
        served = can_lead[:, place].copy()
        columns.append(np.where(served, weights[:, place], 0))
        read.append(features[place])
        weights[served, place], can_lead[served] = 0, False
    return [*features, *map(Number, build.compute(read).tolist())], np.column_stack([weights, *columns])


def _leads(whole: Formulas, rows: Ints, first: Ints) -> Ints:
    """The input that leads each sum: its first term where that is a raw number, or else its first number."""
    has_weight = whole.has_weight[rows]
    is_first = has_weight & (whole.inputs == first[:, None])
    return ints(np.where(is_first.any(axis=1), is_first.argmax(axis=1), has_weight.argmax(axis=1)))


@np.errstate(all="ignore")
def _divided(whole: Formulas, rows: Ints, lead: Ints, limits: Floats) -> tuple[Formulas, Bools, Floats]:
    """Divided by the lead's weight: the further terms of the sums that have any, which those are, and the limits."""
    divisor, has_more = whole.weights[rows, lead], whole.n_terms[rows].sum(axis=1) > 1
    limits = limits / divisor
    _check_finite(divisor, limits[~np.isinf(limits)])
    rows, lead, divisor = rows[has_more], lead[has_more], divisor[has_more, None]
    weights = whole.weights.take(rows, axis=0)
    weights /= divisor
    weights[np.arange(len(rows)), lead] = 0
    weights += 0.0  # or the file would be full of −0.0
    tables = []
    for table, has_table in zip(whole.tables, whole.has_table[rows].T, strict=True):
        tables.append(np.zeros((len(rows), table.shape[1]), order="F"))
        tables[-1][has_table] = entries = table[rows[has_table]] / divisor[has_table] + 0.0
        _check_finite(entries)
    _check_finite(weights)
    return Formulas(whole.inputs, weights, whole.coded, tables).select(slice(None)), has_more, limits


def _check_finite(*arrays: Floats) -> None:
    if not all(np.isfinite(each).all() for each in arrays):
        raise UnsupportedModelError("A split on a sum has a weight or a limit that is not a finite number.")
