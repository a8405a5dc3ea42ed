"""Turn a grown model tree into the one that predicts: cut, prune and smooth it as M5 does."""

from dataclasses import dataclass, replace
from math import inf, sqrt

import numpy as np

from socbench.learners.gram import Floats, Ints
from socbench.learners.trees.growth import Node


@dataclass(frozen=True)
class ModelTree:
    """A model tree as arrays over its nodes. The root is node 0, and a leaf's children are -1."""

    feature: Ints
    threshold: Floats
    children_left: Ints
    children_right: Ints
    intercept: Floats
    coef: Floats
    low: Floats  # a leaf's prediction is clipped to [low, high]
    high: Floats
    depth: Ints

    def apply(self, X: Floats) -> Ints:
        nodes = np.zeros(len(X), dtype=np.intp)
        rows = np.arange(len(X))
        for _ in range(self.depth.max()):
            goes_left = X[rows, self.feature[nodes]] <= self.threshold[nodes]
            children = np.where(goes_left, self.children_left[nodes], self.children_right[nodes])
            nodes = np.where(children < 0, nodes, children)
        return nodes

    def predict(self, X: Floats) -> Floats:
        leaves = self.apply(X)
        values = np.einsum("ij,ij->i", X, self.coef.take(leaves, axis=0)) + self.intercept[leaves]
        return np.asarray(np.clip(values, self.low[leaves], self.high[leaves]))


def _expected_error(weight: float, squared_error: float, parameters: float) -> float:
    """M5's guess at the error on new rows: the training error times (n + v) / (n - v)."""
    if weight <= parameters:
        return inf
    return sqrt(squared_error / weight) * (weight + parameters) / (weight - parameters)


def cut(node: Node, max_depth: int, prune: bool) -> Node:
    """Stop at `max_depth`, and with `prune` wherever a node's own line promises no more error.

    A node that keeps its split gets the error and the parameters of its whole subtree.
    """
    if node.split is None or max_depth == 0:
        return replace(node, split=None)
    left, right = (cut(child, max_depth - 1, prune) for child in (node.split.left, node.split.right))
    squared_error = left.squared_error + right.squared_error
    parameters = left.parameters + right.parameters + 1
    as_leaf = _expected_error(node.weight, node.squared_error, node.parameters)
    if prune and as_leaf <= _expected_error(node.weight, squared_error, parameters):
        return replace(node, split=None)
    split = replace(node.split, left=left, right=right)
    return replace(node, squared_error=squared_error, parameters=parameters, split=split)


def flatten(root: Node, smoothing: float, clip: bool) -> ModelTree:
    """Lay the nodes out in arrays, with each line blended with its ancestors'.

    M5 passes a prediction p up from a node of n rows as (n p + k q) / (n + k), where q is the
    parent's. That is linear in the lines, so it is done once here and costs nothing per row.
    """
    # Each entry: the node, its depth, what its ancestors contribute, and the share left to it.
    queue = [(root, 0, np.zeros_like(root.line), 1.0)]
    records = []
    for node, depth, inherited, share in queue:
        line = inherited + share * node.line
        feature, threshold, children = 0, 0.0, (-1, -1)
        if node.split:
            feature, threshold = node.split.feature, node.split.threshold
            children = (len(queue), len(queue) + 1)
            for child in (node.split.left, node.split.right):
                kept = share * (child.weight / (child.weight + smoothing))
                queue.append((child, depth + 1, inherited + (share - kept) * node.line, kept))
        bounds = node.target_range if clip else (-inf, inf)
        records.append((feature, threshold, *children, line[0], line[1:], *bounds, depth))
    return ModelTree(*map(np.array, zip(*records, strict=True)))
