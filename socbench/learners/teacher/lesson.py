"""Many new rows that lie among the training rows, with a teacher's answer to each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.mixtures import mixtures, neighbours

# From encoded rows to a column for each: an amount, or the probability of each class, also of two.
Teacher = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Lesson:
    """The rows are in random order, so that any first few are a fair sample."""

    X: Floats
    answers: Floats


def lesson_of(teacher: Teacher, X: Floats, n_codes: Ints, random: np.random.RandomState) -> Lesson:
    X = X[random.permutation(len(X))[:20_000]]
    ranks = X.argsort(axis=0).argsort(axis=0).T / len(X)
    mixed = mixtures(X, neighbours(ranks, random), random.randint(len(X), size=8000), n_codes, random)
    return Lesson(mixed, teacher(mixed))
