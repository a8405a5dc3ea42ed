"""Many new rows that lie among the training rows, with a teacher's answer to each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.mixtures import Mixer

# From encoded rows to a column for each: an amount, or the probability of each class, also of two.
Teacher = Callable[[Floats], Floats]

# A lesson has so many rows for each real one, up to a limit in rows and one in cells and answers. The time of teachers
# and students grows with them.
_ROWS_FOR_EACH, _MOST_ROWS, _MOST_CELLS = 160, 90_000, 2_500_000
# A kernel machine and a network see each category as a column of its own, so this many count as a further cell.
_CATEGORIES_FOR_A_CELL = 10
# A lesson of amounts is this many times as long. That took a tenth off the operations, and far less with classes.
_FOR_AMOUNTS = 2.5
# The real rows are repeated up to the first share of a lesson. Of a large table, a sample makes up the second.
_LEAST_REAL, _MOST_REAL = 0.07, 0.6
# A wide table's lesson may pass the limit in cells by this factor, to hold its real rows.
_WIDE_ALLOWANCE = 4
# New rows start from at most this many real ones.
_MOST_STARTS = 10_000
# A column's importance is measured on so many rows. Those of a wide table are measured in so many groups.
_PROBED_ROWS, _MOST_GROUPS = 100, 100


@dataclass(frozen=True, eq=False)
class Lesson:
    """The rows are in random order, so that any run of them is a fair sample."""

    X: Floats
    answers: Floats
    weight: Floats | None = None  # that of the training row from which each has started


def lesson_of(
    teacher: Teacher, X: Floats, n_codes: Ints, random: np.random.RandomState, weight: Floats | None = None
) -> Lesson:
    """`n_codes` is 0 for a column of numbers. Any weights are positive."""
    generator = np.random.default_rng(random.randint(2**31))
    drawn = generator.choice(len(X), min(len(X), int(_MOST_REAL * _MOST_ROWS)), replace=False)
    X = X[drawn]
    importance, n_answers = _importance(teacher, X, generator)
    n_rows = _length(len(X), X.shape[1] + n_codes.sum() // _CATEGORIES_FOR_A_CELL, n_answers)
    real = X[: max(int(_MOST_REAL * n_rows), 1)]
    copies = max(int(_LEAST_REAL * n_rows) // len(real), 1)
    mixer = Mixer(X[:_MOST_STARTS], n_codes, importance, n_answers > 1, generator)
    mixed, starts = mixer.rows(n_rows - copies * len(real))
    distinct, origins = np.vstack([real, mixed]), drawn[np.append(np.arange(len(real)), starts)]
    order = generator.permutation(np.append(np.arange(len(distinct)), np.tile(np.arange(len(real)), copies - 1)))
    answers = teacher(distinct).take(order, axis=1)
    return Lesson(distinct[order], answers, None if weight is None else weight[origins[order]])


def _length(n_real: int, n_columns: int, n_answers: int) -> int:
    affordable = _MOST_CELLS // (n_columns + n_answers)
    wanted = min(_ROWS_FOR_EACH * n_real, _MOST_ROWS) * (_FOR_AMOUNTS if n_answers == 1 else 1)
    return int(min(wanted, np.clip(n_real / _MOST_REAL, affordable, _WIDE_ALLOWANCE * affordable)))


def _importance(teacher: Teacher, X: Floats, generator: np.random.Generator) -> tuple[Floats, int]:
    """How far the answers move when a column's cells are those of other rows, and the number of answers to a row."""
    n_groups = min(X.shape[1], _MOST_GROUPS)
    n = min(len(X), _PROBED_ROWS, max(_MOST_CELLS // (n_groups * X.shape[1]), 10))
    probes = np.tile(X[:n], (n_groups + 1, 1, 1))
    for group in range(n_groups):
        probes[group, :, group::n_groups] = X[generator.integers(len(X), size=n), group::n_groups]
    answers = teacher(probes.reshape(-1, X.shape[1])).reshape(-1, n_groups + 1, n)
    moves = np.abs(answers[:, :-1] - answers[:, -1:]).sum(axis=0).mean(axis=1)
    return np.resize(moves, X.shape[1]), len(answers)
