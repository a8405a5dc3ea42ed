"""The engine's trees as the calculation's nodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.nodes import Nodes
from socbench.calculation.trees import Trees
from socbench.learners.compiled.records import Grown
from socbench.learners.trees.engine import Engine, Tree
from socbench.learners.trees.ensemble import Ensemble


def ensemble_of(engine: Engine, trees: Sequence[Tree], base: Floats | None = None, total: float = 1.0) -> Ensemble:
    """`base` plus each tree's leaf. All the trees have grown by plans with the same numbers of terms."""
    n_nodes = ints([len(tree.values) for tree in trees])
    roots, n_columns = np.cumsum(n_nodes) - n_nodes, len(engine.cells.bins)
    grown = Grown(ints([]), *map(np.concatenate, zip(*(tree.grown[1:] for tree in trees), strict=True)))
    grown = grown._replace(left=np.where(grown.left < 0, -1, grown.left + np.repeat(roots, n_nodes)))
    values = np.concatenate([tree.values for tree in trees])
    if base is not None and (len(trees) == 1 or len(base) == 1):
        # That saves an addition.
        values[: n_nodes[0]], base = values[: n_nodes[0]] + base, None
    elif base is None and len(trees) > 1 and values.shape[1] > 1:
        base = np.zeros(values.shape[1])
    is_summed = (grown.left >= 0) & (grown.column < 0)
    used = np.unique(np.concatenate([grown.terms.ravel(), grown.sum_terms[is_summed].ravel(), [-1]]))[1:]
    nodes, slopes = _nodes(engine, grown, roots), None
    if is_summed.any():
        nodes = _with_sums(nodes, grown, np.flatnonzero(is_summed), used, n_columns)
    if (grown.terms >= 0).any():
        weights = np.concatenate([tree.slopes for tree in trees if tree.slopes is not None])
        slopes = _formulas(grown.terms, weights, used, n_columns)
    step = Trees(np.arange(values.shape[1]), nodes, values, np.zeros(len(trees), dtype=np.intp), base, slopes)
    basis = engine.basis.subset(used) if engine.basis is not None and len(used) else None
    return Ensemble(step, basis, engine.effects, total)


def _nodes(engine: Engine, grown: Grown, roots: Ints) -> Nodes:
    column, is_leaf = grown.column.clip(0), grown.left < 0
    nodes = Nodes(
        roots,
        grown.left,
        np.where(is_leaf, -1, grown.left + 1),
        column,
        engine.binning.edges[column, grown.cut],
        grown.goes_left[:, -1] >= 128,
    )
    if not (on_sets := np.flatnonzero(~is_leaf & (grown.column >= 0) & engine.cells.is_category[column])).size:
        return nodes
    members = engine.codes_going_left(grown, on_sets)
    packed = np.ascontiguousarray(np.packbits(members, axis=1))
    _, examples, index = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    set_index = np.full(len(column), -1)
    set_index[on_sets] = index
    return replace(nodes, set_index=set_index, sets=[np.flatnonzero(members[each]) for each in examples])


def _with_sums(nodes: Nodes, grown: Grown, summed: Ints, used: Ints, n_columns: int) -> Nodes:
    """Each is divided by its first weight. Where that is negative, the sides change places."""
    terms, weights = grown.sum_terms[summed], grown.sum_weights[summed]
    slot, threshold, left, right = nodes.slot.copy(), nodes.threshold.copy(), nodes.left.copy(), nodes.right.copy()
    slot[summed] = n_columns + np.searchsorted(used, terms[:, 0])
    threshold[summed] = grown.sum_limit[summed] / weights[:, 0]
    swapped = summed[weights[:, 0] < 0]
    left[swapped], right[swapped] = right[swapped], left[swapped]
    sum_index = np.full(len(slot), -1)
    sum_index[summed] = np.arange(len(summed))
    sums = _formulas(terms[:, 1:], weights[:, 1:] / weights[:, :1], used, n_columns)
    return replace(nodes, slot=slot, threshold=threshold, left=left, right=right, sum_index=sum_index, sums=sums)


def _formulas(terms: Ints, weights: Floats, used: Ints, n_columns: int) -> Formulas:
    dense, (row, place) = np.zeros((len(terms), len(used))), np.nonzero(terms >= 0)
    dense[row, np.searchsorted(used, terms[row, place])] = weights[row, place]
    return Formulas(n_columns + np.arange(len(used)), dense, ints([]), [])
