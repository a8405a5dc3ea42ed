"""The models that are trained to be cheap."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from socbench.calculation.decision import Link
from socbench.learners.base import PathModel
from socbench.learners.basis import EMPTY, INDICATOR, LOG, Basis
from socbench.learners.networks.network import Network
from socbench.learners.trees.ensemble import Ensemble
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Lookup
from socbench.readers.building.tree_builder import add_trees, join_trees
from socbench.readers.encoders import indicators
from socbench.readers.registry import model_reader
from socbench.readers.scalers import emptiness


@model_reader.register
def _path_model(model: PathModel, build: Builder, features: Features) -> Outcome:
    features = list(features)
    for column in model.categorical:
        if not isinstance(features[column], Lookup):
            features[column] = build.encode(features[column], {n: n for n in range(model.n_codes_[column])}, None)
    scores = _scores(model.fitted_, build, features)
    if not model.decides_apart and (model.scale_ != 1 or model.offset_.any()):
        scores = build.scale(scores, multiply=model.scale_, add=model.offset_)
    if model.loss != "log_loss":
        if model.log_target:
            scores = build.apply("exp", build.apply("at_most", scores, model.highest_score_))
        return Outcome(scores)
    link: Link = "share" if model.gives_shares else "softmax" if len(scores) > 1 else "sigmoid"
    limit = model.score_limit if len(scores) == 1 else 0.0
    outcome = Outcome(scores, model.classes_, link, 1 / model.share_total, limit, positive=model.positive)
    if not model.decides_apart:
        return outcome
    if model.gives_shares:
        return replace(outcome, scores=build.scale(scores, divide=model.shares_), probability_scores=scores)
    if build.count_only:
        return outcome
    scaled = scores if model.scale_ == 1 else build.apply("times", scores, model.scale_)
    return replace(outcome, probability_scores=build.apply("plus", scaled, model.offset_))


@singledispatch
def _scores(fitted: object, build: Builder, features: Features) -> Features:
    raise NotImplementedError(type(fitted))


@_scores.register
def _network(network: Network, build: Builder, features: Features) -> Features:
    features = hidden = read_basis(network.basis, build, features)
    for weights, bias in zip(network.weights[:-1], network.biases[:-1], strict=True):
        hidden = build.apply(network.activation, build.linear(hidden, weights, bias)) if len(weights) else []
    inputs = features + hidden if len(network.weights) > 1 else features
    return build.linear(inputs, network.weights[-1], network.biases[-1])


@_scores.register
def _ensemble(ensemble: Ensemble, build: Builder, features: Features) -> Features:
    if ensemble.directions is not None:
        features = features + _network(ensemble.directions, build, features)
    for column, table in ensemble.effects.items():
        codes = features[column]
        assert isinstance(codes, Lookup)
        features[column] = Lookup.of(codes.slot, table[codes.spelled_out().astype(np.intp)])
    if ensemble.basis is not None:
        features = read_basis(ensemble.basis, build, features)
    left, right, feature, threshold, empty_left = (
        [getattr(tree, name) for tree in ensemble.trees]
        for name in ("left", "right", "feature", "threshold", "empty_left")
    )
    nodes = join_trees(left, right, feature, threshold, empty_left if ensemble.basis is None else None)
    slopes = None if ensemble.trees[0].slopes is None else ensemble.joined("slopes")
    values = ensemble.joined("values")
    sets, set_index = ensemble.left_codes, np.full(len(nodes), -1)
    set_index[list(sets)] = np.arange(len(sets))
    nodes = replace(nodes, set_index=set_index, sets=list(sets.values()))
    return add_trees(build, features, nodes, values, base=ensemble.base, slopes=slopes)


def read_basis(basis: Basis, build: Builder, columns: Features) -> Features:
    fills = [None if fill != fill else fill for fill in basis.fill.tolist()]
    features: Any = build.fill([columns[source] for source in basis.source.tolist()], fills)
    for place in np.flatnonzero(basis.kind == EMPTY).tolist():
        features[place] = emptiness(build, features[place])
    is_shown = basis.kind == INDICATOR
    for function, needed, constants in (
        ("at_least", ~is_shown & np.isfinite(basis.low), basis.low),
        ("at_most", ~is_shown & np.isfinite(basis.high), basis.high),
        ("log", basis.kind == LOG, None),
    ):
        if places := np.flatnonzero(needed).tolist():
            results = build.apply(
                function, [features[place] for place in places], () if constants is None else constants[places]
            )
            for place, result in zip(places, results, strict=True):
                features[place] = result
    for group in set(basis.group[is_shown].tolist()):
        own = np.flatnonzero(basis.group == group)
        features[own[0] : own[-1] + 1] = indicators(
            build.bins(features[own[0]], basis.high[own[:-1]]), np.arange(len(own))
        )
    return build.scale(features, subtract=basis.mean, divide=basis.scale)
