"""The reference's four kinds of model. No one of them is the best on most tables."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.base import Fitted, Rows
from socbench.learners.basis import Basis
from socbench.learners.networks.network import Network
from socbench.learners.networks.training import Regimen, Training
from socbench.learners.teacher.blend import NO_LINK, Link
from socbench.learners.teacher.forests import boosted_forest, boosted_trial, extra_forest
from socbench.learners.teacher.kernel import NOISY, kernel_machine, learn_distance

_TRIED_EXTRA_TREES, _EXTRA_TREES = 16, 50
# A class that no extra tree votes for has this share.
_LEAST_SHARE = 0.02
# Roughly the log-odds that a kernel machine's whole range, from 0 to 1, is worth.
_KERNEL_ODDS = 6
_LAYERS, _REGIMEN = (64, 32), Regimen(rate=0.02, decay=0.1, noise=0.02, alpha=0.2)
# The network takes a step for every so many rows, within these bounds.
_ROWS_FOR_A_STEP, _FEWEST_STEPS, _MOST_STEPS = 2, 600, 10_000


class Member(ABC):
    """It is tried on parts of the rows, which are in random order, and then fitted on all of them."""

    # From its scores to log-odds, where the target is a class.
    class_link = NO_LINK

    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    @abstractmethod
    def trial(self, train: Ints, test: Ints) -> Floats:
        """The scores of the test rows."""

    @abstractmethod
    def fitted(self) -> list[Fitted]:
        """Models that share its weight."""


class Boosting(Member):
    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self._n_trees: list[int] = []

    def trial(self, train: Ints, test: Ints) -> Floats:
        scores, n_trees = boosted_trial(self.rows.subset(train), self.rows.subset(test))
        self._n_trees.append(n_trees)
        return scores

    def fitted(self) -> list[Fitted]:
        return [boosted_forest(self.rows, int(np.mean(self._n_trees)))]


class ExtraTrees(Member):
    class_link = Link(shift=_LEAST_SHARE, function="log")

    def trial(self, train: Ints, test: Ints) -> Floats:
        return extra_forest(self.rows.subset(train), _TRIED_EXTRA_TREES).scores(self.rows.X[test])

    def fitted(self) -> list[Fitted]:
        return [extra_forest(self.rows, _EXTRA_TREES)]


class Kernel(Member):
    class_link = Link(factor=_KERNEL_ODDS)

    def __init__(self, rows: Rows, basis: Basis, x: Floats, directions: Floats, is_even: bool = False) -> None:
        super().__init__(rows)
        self._basis, self._x = basis, x
        self._y = rows.target.by_class if rows.target.loss == "log_loss" else rows.target.y
        self._distance = learn_distance(x, self._y, directions, rows.random, is_even)
        if rows.target.loss == "log_loss":
            # Classes gain nothing from an exact fit, which would take double precision.
            self._distance = self._distance._replace(noise=max(self._distance.noise, NOISY))

    def trial(self, train: Ints, test: Ints) -> Floats:
        x, y, weight = self._x[:, train], self._y[:, train], self.rows.real_weight[train]
        machine = kernel_machine(self._basis, x, y, weight, self._distance)
        return replace(machine, precision="f4").scores(self.rows.X[test])

    def fitted(self) -> list[Fitted]:
        return [kernel_machine(self._basis, self._x, self._y, self.rows.real_weight, self._distance)]


class Networks(Member):
    """Each trial's network goes on to learn from all the rows."""

    def __init__(self, rows: Rows, basis: Basis, x: Floats, directions: Floats) -> None:
        super().__init__(rows)
        self._basis, self._directions, self._z = basis, directions, directions @ x
        self._steps = int(np.clip(len(rows.X) / _ROWS_FOR_A_STEP, _FEWEST_STEPS, _MOST_STEPS))
        self._trainings: list[Training] = []

    def trial(self, train: Ints, test: Ints) -> Floats:
        training = Training(self._basis, self._z[:, train], self.rows.target.subset(train), _LAYERS, self.rows.random)
        training.train(self._steps, _REGIMEN)
        self._trainings.append(training)
        return training.network.forward(self._z[:, test])[-1]

    def fitted(self) -> list[Fitted]:
        networks: list[Fitted] = []
        for training in self._trainings:
            training.use(self._z, self.rows.target)
            training.train(self._steps // 2, replace(_REGIMEN, rate=_REGIMEN.rate / 2))
            first, *middle, last = training.network.weights
            last = np.hstack([last[:, : len(self._z)] @ self._directions, last[:, len(self._z) :]])
            networks.append(Network(self._basis, [first @ self._directions, *middle, last], training.network.biases))
        return networks
