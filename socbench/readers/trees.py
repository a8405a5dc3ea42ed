"""Decision trees, forests, gradient boosting and the linear model tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

from socbench.calculation.nodes import Nodes
from socbench.learners.trees.model_tree import LinearModelTreeRegressor
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.tree_builder import add_trees, join_trees
from socbench.readers.linear import as_scores, check_single_label, shares_outcome
from socbench.readers.registry import model_reader, refuse
from socbench.readers.svm import JUST_BELOW_ZERO


def are_plain_trees(estimators: Sequence[Any]) -> bool:
    plain = (DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor)
    return all(type(each) in plain for each in estimators)


def sum_of_trees(
    build: Builder, features: Features, estimators: Sequence[Any], values: Sequence[Any], columns: Any = None
) -> Features:
    """With each tree's own `values` for its nodes, and the `columns` that it was given, if not all."""
    nodes = _nodes(estimators, routes_empty=True)
    if columns is not None:
        given = [own.take(each.tree_.feature, mode="clip") for each, own in zip(estimators, columns, strict=True)]
        nodes = nodes.with_tests(np.concatenate(given, dtype=np.intp), nodes.threshold)
    return add_trees(build, features, nodes, np.concatenate(values), single_precision=True)


def _nodes(estimators: Sequence[Any], routes_empty: bool) -> Nodes:
    trees = [each.tree_ for each in estimators]
    return join_trees(
        [tree.children_left for tree in trees],
        [tree.children_right for tree in trees],
        [tree.feature for tree in trees],
        [tree.threshold for tree in trees],
        [tree.missing_go_to_left for tree in trees] if routes_empty else None,
    )


def _joined(estimators: Sequence[Any], routes_empty: bool) -> tuple[Nodes, Any]:
    nodes = _nodes(estimators, routes_empty)
    return nodes, np.concatenate([each.tree_.value for each in estimators]).reshape(len(nodes), -1)


@model_reader.register(
    DecisionTreeClassifier
    | DecisionTreeRegressor
    | RandomForestClassifier
    | RandomForestRegressor
    | ExtraTreesClassifier
    | ExtraTreesRegressor
)
def _average(model: Any, build: Builder, features: Features) -> Outcome:
    check_single_label(model)
    estimators = getattr(model, "estimators_", [model])
    nodes, values = _joined(estimators, routes_empty=True)
    if hasattr(model, "classes_"):
        scores = add_trees(build, features, nodes, as_scores(values), single_precision=True)
        return shares_outcome(scores, model.classes_, len(estimators))
    if build.fold or len(estimators) == 1:
        return Outcome(add_trees(build, features, nodes, values / len(estimators), single_precision=True))
    total = add_trees(build, features, nodes, values, single_precision=True)
    return Outcome(build.scale(total, divide=len(estimators)))


@model_reader.register(GradientBoostingClassifier | GradientBoostingRegressor)
def _boosting(model: Any, build: Builder, features: Features) -> Outcome:
    stages, width = model.estimators_.shape
    nodes, values = _joined(model.estimators_.ravel(), routes_empty=False)
    first = np.tile(np.arange(width), stages)
    base = _starting_scores(model)
    scores = add_trees(
        build, features, nodes, values * model.learning_rate, base=base, first=first, single_precision=True
    )
    if not hasattr(model, "classes_"):
        return Outcome(scores)
    factor = 2 if model.loss == "exponential" else 1
    return Outcome(scores, model.classes_, "softmax" if width > 1 else "sigmoid", factor, JUST_BELOW_ZERO)


def _starting_scores(model: Any) -> Any:
    start = model.init_
    is_prior = type(start) is DummyClassifier and start.strategy == "prior"
    if not (start == "zero" or type(start) is DummyRegressor or is_prior):
        raise refuse(model, f"init={start!r}")
    # It has no public name, and the floor under a class of weight 0 changed between releases.
    return model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]


@model_reader.register
def _model_tree(model: LinearModelTreeRegressor, build: Builder, features: Features) -> Outcome:
    tree = model.fitted_
    assert tree.slopes is not None
    return Outcome(add_trees(build, features, tree.nodes, tree.values, slopes=tree.slopes.weights, bounds=tree.bounds))
