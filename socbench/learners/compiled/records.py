"""What the loops take and give. This file needs no numba."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socbench.calculation.arrays import Bools, Floats, Ints

Bytes = NDArray[np.uint8]
# The bin of an empty cell. The bins of numbers and of categories come before it.
GAP = 255
# What pruning makes of a node, where that is no leaf with some number of terms.
SPLIT, REMOVED = -1, -2
# A node with fewer rows than this beyond its parameters cannot measure its noise.
FEWEST_SPARE_ROWS = 4.5
# The rows of one step of a network's training.
BATCH = 128
# At a distance d, the kernel is 1 + d / this, to minus this power. That is nearly exp(−d), and can be vectorised.
KERNEL_POWER = 8


def plain(array: Any) -> Floats:
    """The only kind of array that the loops take: doubles, row by row, and writable."""
    return np.require(array, float, ["C", "W"])


class Cells(NamedTuple):
    """Splits on one column read `bins`, which has a row for each column. Sums and linear leaves read `x`."""

    bins: Bytes
    is_category: Bools
    x: Floats  # standardised, with a row for each sample
    signs: Ints  # 1 or -1 where a cut must leave the last output higher, or lower, on its right. Not for lines.


class Plan(NamedTuple):
    """How one tree grows."""

    budget: int  # the operations of the splits on a path
    leaves: int  # the most. The leaf with the largest error is split first.
    min_weight: float = 1.0  # of a leaf
    least_error: float = 0.0  # a leaf with no more than this is not split
    penalty: float = 0.0  # a constant leaf holds this much more weight, at zero
    by_entropy: bool = False  # the outputs are the shares of classes
    terms: int = 0  # each node selects so many features for a line
    judged_terms: int = 0  # a cut is judged by a line on each side, on the first so many of them
    ridge: float = 0.0  # on those lines' slopes, as a multiple of the node's residual variance
    sum_terms: int = 0  # the most terms of a split on a sum, which is for shares
    sum_price: float = 0.55  # at the root, a sum of t terms must gain t to this power times as much as one column
    column_share: float = 1.0  # each node tries a random share of the columns
    random_cuts: bool = False  # and of each, only one random cut
    sample: float = np.inf  # a node of n rows is judged on √n times so many
    seed: int = 0
    doubts_sets: bool = False  # a split on a set of categories counts only for what it gains beyond chance
    rejudges: bool = False  # the ridge follows the variance that a split leaves. For judged terms, without a sample.


class Grown(NamedTuple):
    """Arrays over the nodes. A node holds the rows `order[start:end]`, and its right child follows its left one."""

    order: Ints
    start: Ints
    end: Ints
    left: Ints  # -1 in a leaf
    cost: Ints  # the operations that it takes to get there
    weight: Floats
    mean: Floats  # of each output
    terms: Ints  # the features of its line in their order, then -1
    errors: Floats  # squared, with no term, one term and so on
    column: Ints  # -1 where it splits on a sum
    cut: Ints  # the last bin that goes left
    goes_left: Bytes  # a bit for each bin
    sum_terms: Ints  # the features of its sum, then -1
    sum_weights: Floats
    sum_limit: Floats

    def of_nodes(self, kept: slice | Ints) -> "Grown":
        return Grown._make([self.order, *(each[kept] for each in self[1:])])


class Scratch(NamedTuple):
    """Room for the work on one node."""

    stats: Floats  # a row for each sample, which the histogram adds up
    keys: Bytes  # each sample's bin
    histogram: Floats
    filled: Ints  # the bins that hold a sample, in the order of the cuts
    sides: Floats  # the sums of the left side, the right one, and both
    square: Floats
    spare: Ints


class Links(NamedTuple):
    """Units are numbered: the features, the hidden ones, the outputs. Unit u has the links `first[u]:first[u + 1]`."""

    first: Ints
    source: Ints
    theta: Any  # each link's weight, then each unit's bias; in single precision, as all that follows


class Samples(NamedTuple):
    x: Any  # a row for each sample
    y: Any
    weight: Any
    loss: int
    log_scale: float  # under a log link, an error in the score costs in proportion to exp(this × score)
    jitter: Any  # noise for the features, from which each batch takes another stretch
