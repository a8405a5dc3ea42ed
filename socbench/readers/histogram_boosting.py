"""Histogram gradient boosting. Its trees have no public view, so this reader uses private attributes."""

from copy import copy
from itertools import compress
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from socbench.calculation.nodes import Nodes
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.precision import check_edges, slack
from socbench.readers.building.tree_builder import add_trees
from socbench.readers.registry import model_reader, read_step, refuse


@model_reader.register(HistGradientBoostingClassifier | HistGradientBoostingRegressor)
def _histogram_boosting(model: Any, build: Builder, features: Features) -> Outcome:
    if not isinstance(model.loss, str):
        raise refuse(model, f"the loss {model.loss!r}")
    if model._preprocessor is not None:
        # It numbers the categories itself, and moves their columns to the front.
        encoder, is_category = model._preprocessor.named_transformers_["encoder"], model.is_categorical_
        features = [
            *read_step(encoder, build, list(compress(features, is_category))),
            *compress(features, ~is_category),
        ]
    check_edges(model, build, features)
    trees = [tree for stage in model._predictors for tree in stage]
    # Joined as bytes, because NumPy is slow to match up the fields of many record arrays.
    records = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    n_nodes = np.array([len(tree.nodes) for tree in trees])
    roots, owner = np.cumsum(n_nodes) - n_nodes, np.repeat(np.arange(len(trees)), n_nodes)
    is_leaf = records["is_leaf"] > 0
    left, right = (np.where(is_leaf, -1, records[side] + roots[owner]) for side in ("left", "right"))
    feature, empty_left = records["feature_idx"].astype(np.intp), records["missing_go_to_left"] > 0
    on_set = (records["is_categorical"] > 0) & ~is_leaf
    sets = [
        _members(trees[owner[node]].raw_left_cat_bitsets[records["bitset_idx"][node]])
        for node in np.flatnonzero(on_set).tolist()
    ]
    threshold = records["num_threshold"].copy()
    for place in [] if build.count_only else np.unique(feature[~is_leaf]).tolist():
        own = (feature == place) & ~is_leaf
        threshold[own] += slack(build, features[place], threshold[own])
    base = model._baseline_prediction.ravel()
    scores = add_trees(
        build,
        features,
        Nodes(roots, left, right, feature, threshold, empty_left, np.where(on_set, on_set.cumsum() - 1, -1), sets),
        records["value"].copy(),
        base=base,
        first=np.arange(len(trees)) % len(base),
    )
    if hasattr(model, "classes_"):
        return Outcome(scores, model.classes_, "softmax" if len(base) > 1 else "sigmoid")
    return Outcome(build.apply("exp", scores) if model.loss in ("poisson", "gamma") else scores)


def _members(bitset: Any) -> Any:
    return np.flatnonzero(np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little"))


def first_stages(model: Any, max_iter: int) -> Any:
    """The model that a fit with this lower `max_iter` would give."""
    smaller = copy(model).set_params(max_iter=max_iter)
    smaller._predictors = model._predictors[:max_iter]
    return smaller
