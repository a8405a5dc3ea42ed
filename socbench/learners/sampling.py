"""A sample of the rows that loses no class."""

import numpy as np

from socbench.calculation.arrays import Floats, Ints

# A rare class keeps this many rows of a sample, if it has them.
_FEWEST_OF_A_CLASS = 50


def sample_rows(labels: Ints, most: int, random: np.random.RandomState, evenly: bool = False) -> tuple[Ints, Floats]:
    """At most that many rows, and the weights that give each class its real share again.

    With `evenly`, the classes take turns throughout. A regression's rows all have the label 0.
    """
    if len(labels) <= most:
        return np.arange(len(labels)), np.ones(len(labels))
    counts, shuffled, turn = np.bincount(labels), random.permutation(len(labels)), np.empty(len(labels))
    turn[np.argsort(labels[shuffled], kind="stable")] = np.concatenate([np.arange(n) for n in counts])
    turn = turn if evenly else np.minimum(turn, _FEWEST_OF_A_CLASS)
    kept = np.sort(shuffled[np.argsort(turn, kind="stable")[:most]])
    weight = counts[labels[kept]] / np.bincount(labels[kept])[labels[kept]]
    return kept, weight / weight.mean()
