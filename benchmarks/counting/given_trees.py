"""An estimator that is given its trees. It predicts by a naive walk, which shares nothing with its reader."""

import math
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator

from socbench.calculation.formulas import Formulas
from socbench.calculation.nodes import Nodes
from socbench.readers import Outcome, model_reader
from socbench.readers.building.tree_builder import add_trees


@dataclass
class Scaled:
    column: int
    factor: float = 1.0
    offset: float = 0.0
    fill: float | None = None

    def of(self, row):
        cell = row[self.column]
        return (self.fill if self.fill is not None and math.isnan(cell) else cell) * self.factor + self.offset


@dataclass
class Looked:
    column: int
    table: dict

    def of(self, row):
        return self.table[row[self.column]]


@dataclass
class Leaf:
    values: list
    slopes: dict = field(default_factory=dict)  # for each feature, its weight in each value


@dataclass
class Split:
    """Left if the feature is one of `members`; or, without those, if it plus the `further` terms is at most `limit`."""

    feature: int
    limit: float
    left: "Split | Leaf"
    right: "Split | Leaf"
    further: dict = field(default_factory=dict)  # a weight for each feature
    members: list | None = None
    empty_left: bool = False

    def goes_left(self, x):
        if self.members is not None:
            return x[self.feature] in self.members
        total = x[self.feature] + sum(weight * x[feature] for feature, weight in self.further.items())
        return self.empty_left if math.isnan(total) else total <= self.limit


class GivenTrees(BaseEstimator):
    """With `classes`, the leaves hold their scores."""

    def __init__(self, features, trees, base=None, classes=()):
        self.features, self.trees, self.base, self.classes = features, trees, base, classes

    def fit(self, X, y=None):
        self.feature_names_in_, self.n_features_in_ = np.array(X.columns, dtype=object), X.shape[1]
        return self

    def predict(self, X):
        scores = np.array([self._scores(row) for row in X.to_numpy(object).tolist()])
        if self.classes:
            return np.array(self.classes)[scores.argmax(axis=1)]
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _scores(self, row):
        x, total = [feature.of(row) for feature in self.features], np.array(self.base or 0.0)
        for node in self.trees:
            while isinstance(node, Split):
                node = node.left if node.goes_left(x) else node.right
            total = total + node.values + sum(np.array(slopes) * x[place] for place, slopes in node.slopes.items())
        return total


@model_reader.register
def _read(model: GivenTrees, build, columns):
    features = [_feature(build, columns[each.column], each) for each in model.features]
    nodes, values, slopes = arrays_of(model)
    return Outcome(add_trees(build, features, nodes, values, base=model.base, slopes=slopes), model.classes)


def _feature(build, column, feature):
    if isinstance(feature, Looked):
        return build.encode(column, feature.table, None)
    filled = build.fill([column], [feature.fill])
    is_scaled = (feature.factor, feature.offset) != (1, 0)
    return (build.scale(filled, multiply=feature.factor, add=feature.offset) if is_scaled else filled)[0]


def arrays_of(model):
    """The nodes over the model's own features, the leaves' values, and their slopes if they have any."""
    flat, roots, left = [], [], []
    for tree in model.trees:
        roots.append(len(flat))
        flat.append(tree)
        while len(left) < len(flat):
            node = flat[len(left)]
            left.append(len(flat) if isinstance(node, Split) else -1)
            flat += [node.left, node.right] if isinstance(node, Split) else []
    n, n_features, width = len(flat), len(model.features), len(flat[-1].values)
    slot, set_index, sum_index = np.zeros(n, dtype=int), np.full(n, -1), np.full(n, -1)
    limits, empty_left, sets, sums = np.zeros(n), np.zeros(n, dtype=bool), [], []
    values, slopes = np.zeros((n, width)), np.zeros((n, width, n_features))
    for number, node in enumerate(flat):
        if isinstance(node, Leaf):
            values[number] = node.values
            for place, weights in node.slopes.items():
                slopes[number, :, place] = weights
            continue
        slot[number], limits[number], empty_left[number] = node.feature, node.limit, node.empty_left
        if node.members is not None:
            set_index[number] = len(sets)
            sets.append(np.array(node.members, dtype=int))
        elif node.further:
            sum_index[number] = len(sums)
            sums.append([node.further.get(place, 0.0) for place in range(n_features)])
    formulas = Formulas(np.arange(n_features), np.reshape(sums, (-1, n_features)), np.array([], dtype=int), [])
    left = np.array(left)
    right = np.where(left < 0, -1, left + 1)
    nodes = Nodes(np.array(roots), left, right, slot, limits, empty_left, set_index, sets, sum_index, formulas)
    return nodes, values, slopes if slopes.any() else None
