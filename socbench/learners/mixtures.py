"""New rows that lie among the training rows."""

import numpy as np
from sklearn.metrics import pairwise_distances

from socbench.learners.gram import Floats, Ints

_NEIGHBOURS, _POOL = 6, 1000


def neighbours(features: Floats, random: np.random.RandomState) -> Ints:
    """For each sample a few near ones, out of a random pool. `features` has a column for each sample."""
    points = np.vstack([features, np.zeros(features.shape[1])]).T.astype(np.float32)
    pool = random.permutation(len(points))[:_POOL]
    nearest = pairwise_distances(points, points[pool]).argpartition(min(_NEIGHBOURS, len(pool) - 1), axis=1)
    return np.asarray(pool[nearest[:, np.arange(_NEIGHBOURS) % len(pool)]])


def mixtures(X: Floats, near: Ints, starts: Ints, is_code: Ints, random: np.random.RandomState) -> Floats:
    """From each start, every cell moves a part of the way to a neighbour's. Codes and empty cells jump or stay."""
    start, end = X[starts], X[near[starts, random.randint(near.shape[1], size=len(starts))]]
    share = random.uniform(-0.3, 0.7, start.shape).astype(X.dtype)
    mixed = start + share * (end - start)
    return np.where((is_code > 0) | np.isnan(mixed), np.where(share > 0.5, end, start), mixed)
