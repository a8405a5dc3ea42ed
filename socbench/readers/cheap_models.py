"""The models that are trained to be cheap."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from socbench.calculation.decision import Link
from socbench.calculation.scorecard import Characteristic, Scaling, Scorecard
from socbench.learners.base import PathModel
from socbench.learners.basis import EMPTY, INDICATOR, LOG, Basis
from socbench.learners.compiled.records import KERNEL_POWER
from socbench.learners.networks.network import Network
from socbench.learners.scorecards.card import Card
from socbench.learners.scorecards.scorecard import PointsModel
from socbench.learners.teacher.blend import Blend
from socbench.learners.teacher.forests import Forest
from socbench.learners.teacher.kernel import KernelMachine
from socbench.learners.trees.directions import Projected
from socbench.learners.trees.ensemble import Ensemble
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Lookup, indicators
from socbench.readers.building.tree_builder import add_trees
from socbench.readers.registry import model_reader
from socbench.readers.scalers import emptiness


@model_reader.register
def _path_model(model: PathModel, build: Builder, features: Features) -> Outcome:
    scores = _scores(model.fitted_, build, _with_codes(model, build, features))
    if not model.decides_apart and (model.scale_ != 1 or model.offset_.any()):
        scores = build.scale(scores, multiply=model.scale_, add=model.offset_)
    if model.loss != "log_loss":
        return Outcome(_amounts(model, build, scores))
    link: Link = "share" if model.gives_shares else "softmax" if len(scores) > 1 else "sigmoid"
    limit = model.score_limit if len(scores) == 1 else 0.0
    outcome = Outcome(scores, model.classes_, link, 1 / model.share_total, limit, positive=model.positive)
    if not model.decides_apart:
        return outcome
    if model.gives_shares:
        return replace(outcome, scores=build.scale(scores, divide=model.shares_), probability_scores=lambda: scores)

    def probability_scores() -> Features:
        scaled = scores if model.scale_ == 1 else build.apply("times", scores, model.scale_)
        return build.apply("plus", scaled, model.offset_)

    return replace(outcome, probability_scores=probability_scores)


def _with_codes(model: PathModel, build: Builder, features: Features) -> Features:
    features = list(features)
    for column in model.categorical:
        if not isinstance(features[column], Lookup):
            features[column] = build.encode(features[column], {n: n for n in range(model.n_codes_[column])}, None)
    return features


def _amounts(model: PathModel, build: Builder, scores: Features) -> Features:
    if model.log_target:
        return build.apply("exp", build.apply("at_most", scores, model.highest_score_))
    if model.is_held:
        return build.apply("at_most", build.apply("at_least", scores, model.range_[0]), model.range_[1])
    return scores


@model_reader.register
def _scorecard(model: PointsModel, build: Builder, features: Features) -> Outcome:
    card, features = model.fitted_, _with_codes(model, build, features)
    assert isinstance(card, Card)
    tables, characteristics = [], []
    for each in card.columns:
        codes = features[each.codes.column]
        if each.codes.edges is not None:
            codes = build.bins(codes, each.codes.edges, each.codes.has_empty)
        assert isinstance(codes, Lookup)
        bins = each.bins[codes.spelled_out().astype(np.intp)]
        # With 0 for the rest, nothing moves from the table into an intercept.
        tables.append(Lookup.of(codes.slot, each.points[bins])._replace(rest=0.0))
        characteristics.append(Characteristic(codes.slot, bins, each.rows, each.rates))
    points = build.shared(build.linear(list(tables), np.ones((1, len(tables))), None if tables else [card.constant]))
    if model.loss != "log_loss":
        return Outcome(_amounts(model, build, points), scorecard=Scorecard(points[0].slot, characteristics))

    def log_odds() -> Features:
        return build.linear(points, [[model.scale_]], model.offset_)

    # The points are whole, so the cut-off can be too.
    cut_off, is_reversed = float(np.floor((model.score_limit - model.offset_[0]) / model.scale_)), model.scale_ < 0
    return Outcome(
        points,
        model.classes_,
        "sigmoid",
        threshold=cut_off,
        is_reversed=is_reversed,
        positive=model.positive,
        probability_scores=log_odds,
        decision_function=log_odds,
        scorecard=Scorecard(points[0].slot, characteristics, Scaling(model.event)),
    )


@singledispatch
def _scores(fitted: object, build: Builder, features: Features) -> Features:
    raise NotImplementedError(type(fitted))


@_scores.register
def _network(network: Network, build: Builder, features: Features) -> Features:
    features = hidden = read_basis(network.basis, build, features)
    for weights, bias in zip(network.weights[:-1], network.biases[:-1], strict=True):
        hidden = build.apply("relu", build.linear(hidden, weights, bias)) if len(weights) else []
    inputs = features + hidden if len(network.weights) > 1 else features
    return build.linear(inputs, network.weights[-1], network.biases[-1])


@_scores.register
def _ensemble(ensemble: Ensemble, build: Builder, features: Features) -> Features:
    trees, slopes = ensemble.trees, None
    if ensemble.basis is not None:
        as_numbers = list(features)
        for column, table in (ensemble.effects or {}).items():
            codes = features[column]
            assert isinstance(codes, Lookup)
            as_numbers[column] = Lookup.of(codes.slot, table[codes.spelled_out().astype(np.intp)])
        features = features + read_basis(ensemble.basis, build, as_numbers)
    if trees.slopes is not None:
        slopes = np.zeros((len(trees.slopes), len(features)))
        slopes[:, trees.slopes.inputs] = trees.slopes.weights
    return add_trees(build, features, trees.nodes, trees.values, base=trees.base, slopes=slopes)


@_scores.register
def _projected(projected: Projected, build: Builder, features: Features) -> Features:
    sums = _network(projected.directions, build, features) if len(projected.directions.basis) else []
    return _scores(projected.model, build, [*(features[column] for column in projected.columns), *sums])


@_scores.register
def _forest(forest: Forest, build: Builder, features: Features) -> Features:
    return _ensemble(forest.as_ensemble(), build, features)


@_scores.register
def _kernel(machine: KernelMachine, build: Builder, features: Features) -> Features:
    features = read_basis(machine.basis, build, features)
    squares = build.distances(build.linear(features, machine.distance.projection), machine.centres)
    # Each power is the exp of a multiple of the log.
    logs = build.apply("log", build.apply("plus", squares, machine.distance.roundness))
    shares = build.apply("exp", build.apply("plus", build.apply("times", logs, 0.5), -np.log(KERNEL_POWER)))
    kernels = build.apply("exp", build.apply("times", build.apply("log1p", shares), -KERNEL_POWER))
    return build.linear(kernels, machine.weights, machine.bias)


@_scores.register
def _blend(blend: Blend, build: Builder, features: Features) -> Features:
    inputs: Features = []
    for model, link in blend.models:
        scores = build.scale(_scores(model, build, features), multiply=link.factor, add=link.shift)
        if link.function == "exp":
            scores = build.apply("at_most", scores, link.highest)
        inputs += build.apply(link.function, scores) if link.function else scores
    return build.linear(inputs, blend.weights, blend.bias)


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
