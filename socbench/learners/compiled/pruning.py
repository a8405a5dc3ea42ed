"""The best part of a grown tree within a budget of operations and one of stored numbers."""

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.compiled.jit import allocating
from socbench.learners.compiled.records import REMOVED, SPLIT

# The price of a number is found to within a few percent by halving its log so often.
_HALVINGS = 9


@allocating
def _prune_at(
    left: Ints,
    cost: Ints,
    errors: Floats,
    leaf_sizes: Floats,
    split_sizes: Floats,
    budget: int,
    price: float,
    fates: Ints,
) -> float:
    """Lower the error plus `price` for each stored number, from the leaves up. Gives the numbers that are left."""
    losses, sizes = np.empty(len(left)), np.empty(len(left))
    for node in range(len(left) - 1, -1, -1):
        losses[node], child = np.inf, left[node]
        for terms in range(min(errors.shape[1], (budget - cost[node]) // 2 + 1)):
            loss = errors[node, terms] + price * leaf_sizes[node, terms]
            if loss < losses[node]:
                losses[node], sizes[node], fates[node] = loss, leaf_sizes[node, terms], terms
        loss = losses[child] + losses[child + 1] + price * split_sizes[node] if child >= 0 else np.inf
        if loss < losses[node]:
            losses[node], sizes[node], fates[node] = loss, sizes[child] + sizes[child + 1] + split_sizes[node], SPLIT
    return float(sizes[0])


def prune(
    left: Ints,
    cost: Ints,
    errors: Floats,
    leaf_sizes: Floats,
    split_sizes: Floats,
    budget: int,
    most_numbers: float,
    price: float,
) -> Ints:
    """Each node's fate. The `price` of a stored number, in error, is raised until at most `most_numbers` are left."""
    fates = np.zeros(len(left), dtype=np.intp)
    if _prune_at(left, cost, errors, leaf_sizes, split_sizes, budget, price, fates) > most_numbers:
        low, price = price, max(errors[0, 0], price)
        for _ in range(_HALVINGS):
            middle = np.sqrt(low * price)
            if _prune_at(left, cost, errors, leaf_sizes, split_sizes, budget, middle, fates) > most_numbers:
                low = middle
            else:
                price = middle
        _prune_at(left, cost, errors, leaf_sizes, split_sizes, budget, price, fates)
    for node in range(len(left)):
        if left[node] >= 0 and fates[node] != SPLIT:
            fates[left[node]] = fates[left[node] + 1] = REMOVED
    return fates


def leaves_of_rows(order: Ints, start: Ints, end: Ints, left: Ints) -> Ints:
    leaves = np.zeros(len(order), dtype=np.intp)
    for node in range(len(left)):
        for place in range(start[node], end[node] if left[node] < 0 else 0):
            leaves[order[place]] = node
    return leaves
