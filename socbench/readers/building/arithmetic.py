"""Sums and the like of whole lists of features."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from socbench.calculation.arrays import floats
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Feature, Number
from socbench.readers.building.tree_builder import add_constant


def constant(build: Builder, value: float) -> Feature:
    """A weighted sum takes it into its intercept."""
    if not build.fold:
        return add_constant(build, [value])[0]
    return add_constant(build, [0.0])[0].scaled((0.0, 1.0, 0.0, value))


def worked_out(build: Builder, features: Features) -> Features:
    """Finished values, for more than one use."""
    return build.shared(list(map(Number, build.compute(features).tolist())))


def reduced(build: Builder, function: str, members: Sequence[Features]) -> Features:
    """Place by place, the sum ("plus") or the largest ("at_least") of the members. In pairs, which takes few steps."""
    if len(members) == 1:
        return members[0]
    # Each by itself, so that its scaling can fold into the step that gave it.
    members, width = [worked_out(build, each) for each in members], len(members[0])
    while half := len(members) // 2:
        left, right = (list(chain(*members[side : 2 * half : 2])) for side in (0, 1))
        pairs = build.combine(function, left, right)
        members = [pairs[start : start + width] for start in range(0, len(pairs), width)] + members[2 * half :]
    return members[0]


def reduced_to_one(build: Builder, function: str, features: Features) -> Feature:
    return reduced(build, function, [[each] for each in worked_out(build, features)])[0]


def weighted_total(build: Builder, members: Sequence[Features], weights: Any) -> tuple[Features, float]:
    """The members' weighted sum, and the sum of the weights. Equal weights count as 1, which saves their products."""
    weights = floats(np.ones(len(members)) if weights is None else weights)
    if (weights == weights[0]).all():
        return reduced(build, "plus", members), float(len(members))
    scaled = [build.scale(each, multiply=weight) for each, weight in zip(members, weights, strict=True) if weight]
    return reduced(build, "plus", scaled), float(weights.sum())


def sum_of_squares(build: Builder, features: Features) -> Feature:
    return reduced_to_one(build, "plus", build.combine("times", features, features))


def divided(build: Builder, features: Features, divisor: Feature) -> Features:
    return build.combine("divided_by", features, [divisor] * len(features))
