"""Transformers that bend, combine or cut numbers."""

from dataclasses import replace
from functools import cache
from math import factorial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.preprocessing import (
    Binarizer,
    Normalizer,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    SplineTransformer,
)

from socbench.calculation.arrays import Floats, floats
from socbench.readers.building.arithmetic import constant, divided, reduced_to_one, sum_of_squares, worked_out
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.curves import Curves, add_curves
from socbench.readers.building.features import Feature, Lookup
from socbench.readers.building.precision import calculated_in, check_edges, input_type, slack
from socbench.readers.building.tree_builder import add_trees, stump
from socbench.readers.registry import refuse, step_reader
from socbench.readers.scalers import scaling_of, unscaled

_EPSILON = float(np.finfo(float).eps)
# In place of a power of 0, at which (xᵖ − 1) / p becomes the log.
_LEAST_POWER = 1e-30
# scikit-learn keeps a normal quantile's share this far from 0 and 1, and takes a cell this near to an end for it.
_MARGIN = 1e-7
# With these degrees, the normal quantile and its inverse are within 1e-10 on the pieces below.
_QUANTILE_DEGREE, _SHARE_DEGREE = 13, 9


def binarized(build: Builder, features: Features, threshold: float) -> Features:
    limit = floats([threshold])
    return [build.bins(each, limit) for each in features]


@step_reader.register
def _binarizer(step: Binarizer, build: Builder, features: Features) -> Features:
    return binarized(build, features, step.threshold)


@step_reader.register
def _normalizer(step: Normalizer, build: Builder, features: Features) -> Features:
    dtype = input_type(step, features)
    build.refuse_empty(features)
    features = worked_out(build, features)
    if step.norm == "l2":
        [length] = build.apply("sqrt", [sum_of_squares(build, features)])
    else:
        length = reduced_to_one(build, "plus" if step.norm == "l1" else "at_least", build.apply("abs", features))
    # A row with next to no length is left as it is.
    [is_short] = add_trees(build, [length], stump(np.nextafter(10 * _EPSILON, 0)), [0, 1, 0])
    return calculated_in(dtype, step, build, divided(build, features, *build.combine("plus", [length], [is_short])))


@step_reader.register
def _polynomial(step: PolynomialFeatures, build: Builder, features: Features) -> Features:
    dtype = input_type(step, features)
    build.refuse_empty(features)
    numbers = iter(worked_out(build, [each for each in features if not isinstance(each, Lookup)]))
    known: dict[tuple[int, ...], Feature] = {(): constant(build, 1.0)} if step.include_bias else {}
    known |= {(place,): each if isinstance(each, Lookup) else next(numbers) for place, each in enumerate(features)}
    wanted = [tuple(np.repeat(np.arange(len(powers)), powers).tolist()) for powers in step.powers_]
    for degree in range(2, max(map(len, wanted)) + 1):
        # Each term is one of the degree below, times one more column.
        new = list(dict.fromkeys(term[:degree] for term in wanted if len(term) >= degree))
        products = build.combine("times", [known[term[:-1]] for term in new], [known[term[-1:]] for term in new])
        known.update(zip(new, products, strict=True))
    return calculated_in(dtype, step, build, [known[term] for term in wanted])


@step_reader.register
def _splines(step: SplineTransformer, build: Builder, features: Features) -> Features:
    if step.degree == 0 or step.extrapolation == "error":
        raise refuse(step, "degree=0" if step.degree == 0 else "extrapolation='error'")
    if step.degree == 1 and step.extrapolation == "linear":
        # scikit-learn then takes other knots for the ends of every column but the first.
        raise refuse(step, "degree=1 and extrapolation='linear'")
    dtype, if_empty = input_type(step, features), 0.0 if getattr(step, "handle_missing", "") == "zeros" else None
    if if_empty is None:
        build.refuse_empty(features)
    bases: Features = []
    for feature, spline in zip(features, step.bsplines_, strict=True):
        curves = _spline_curves(spline, step.extrapolation)
        low, high = curves.anchors[[0, -1]].tolist()
        if step.extrapolation == "periodic" and low < high:
            [feature] = worked_out(build, [feature])
            periods = build.apply("floor", build.scale([feature], subtract=low, divide=high - low))
            [feature] = build.combine("minus", [feature], build.scale(periods, multiply=high - low))
        kept = curves.coefficients if step.include_bias else curves.coefficients[:, :-1]
        bases += add_curves(
            build, feature, _loosened(build, feature, replace(curves, coefficients=kept, if_empty=if_empty))
        )
    build.is_sparse = step.sparse_output
    return calculated_in(dtype, step, build, bases)


def _spline_curves(spline: Any, extrapolation: str) -> Curves:
    degree = spline.k
    knots = np.unique(spline.t[degree:-degree])
    pieces = np.stack([spline(knots, nu=order) / factorial(order) for order in range(degree + 1)], axis=2)
    if extrapolation in ("constant", "linear"):
        below, above = pieces[[0, -1]]
        for beyond, others in ((below, slice(degree, None)), (above, slice(-degree))):
            beyond[others] = beyond[:, 1 + (extrapolation == "linear") :] = 0
        return Curves.from_knots(knots, np.concatenate([pieces[:-1], [above]]), below)
    return Curves.from_knots(knots, pieces, pieces[0])


def _loosened(build: Builder, feature: Feature, curves: Curves) -> Curves:
    """A curve may jump at a training row's value, which a calculated feature can miss in its last bits."""
    is_upper, near = curves.edges >= curves.anchors[1:], slack(build, feature, curves.edges)
    return replace(curves, edges=np.maximum.accumulate(curves.edges + np.where(is_upper, near, -near)))


@step_reader.register
def _powers(step: PowerTransformer, build: Builder, features: Features) -> Features:
    dtype, powers = input_type(step, features), floats(step.lambdas_)
    if step.method == "box-cox":
        powers = _never_zero(powers)
        raised = build.apply("expm1", build.scale(build.apply("log", features), multiply=powers))
        features = build.scale(raised, divide=powers)
    else:
        features = [_yeo_johnson(build, *pair, undo=False) for pair in zip(features, powers.tolist(), strict=True)]
    # Its scaler has no public name.
    features = build.scale(features, **scaling_of(step._scaler)) if step.standardize else features
    return calculated_in(dtype, step, build, features)


def undo_powers(step: PowerTransformer, build: Builder, features: Features) -> Features:
    features, powers = unscaled(step._scaler, build, features) if step.standardize else features, floats(step.lambdas_)
    if step.method != "box-cox":
        return [_yeo_johnson(build, *pair, undo=True) for pair in zip(features, powers.tolist(), strict=True)]
    powers = _never_zero(powers)
    return build.apply("exp", build.scale(build.apply("log1p", build.scale(features, multiply=powers)), divide=powers))


def _never_zero(powers: Floats) -> Floats:
    return np.where(np.abs(powers) < _LEAST_POWER, _LEAST_POWER, powers)


def _yeo_johnson(build: Builder, feature: Feature, power: float, undo: bool) -> Feature:
    """Both ways it is `c × expm1(b × log1p(a × x))`, where a, b and c depend on the sign of x."""
    signs, powers = floats([-1, 1]), _never_zero(floats([2 - power, power]))
    factors = np.column_stack([signs * powers, 1 / powers, signs] if undo else [signs, powers, signs / powers])
    if isinstance(feature, Lookup):
        x = feature.spelled_out()
        a, b, c = factors[(x >= 0).astype(int)].T
        return Lookup.of(feature.slot, c * np.expm1(b * np.log1p(a * x)))
    value = worked_out(build, [feature])
    by_sign = build.shared(add_trees(build, value, stump(0.0), [np.zeros(3), *factors]))
    for factor, function in zip(by_sign, ("log1p", "expm1", None), strict=True):
        value = build.combine("times", value, [factor])
        value = build.apply(function, value) if function else value
    return value[0]


@step_reader.register
def _quantiles(step: QuantileTransformer, build: Builder, features: Features) -> Features:
    if build.is_sparse or step.ignore_implicit_zeros:
        raise refuse(step, "a sparse matrix for its input" if build.is_sparse else "ignore_implicit_zeros=True")
    check_edges(step, build, features)
    dtype, is_normal, results = input_type(step, features), step.output_distribution == "normal", []
    for feature, quantiles in zip(features, floats(step.quantiles_).T, strict=True):
        if np.isnan(quantiles).all():
            results += build.scale([feature], add=np.nan)
            continue
        curves = _loosened(build, feature, _with_ends(Curves.through(quantiles, step.references_), is_normal))
        [share] = add_curves(build, feature, curves)
        results += add_curves(build, share, _normal_quantile()) if is_normal else [share]
    return calculated_in(dtype, step, build, results)


def _with_ends(curves: Curves, has_margin: bool) -> Curves:
    """0 up to the lowest quantile and 1 from the highest on, even where they are repeated."""
    lowest, highest = curves.anchors[[0, -1]].tolist()
    last_zero = max(lowest, np.nextafter(lowest + _MARGIN, -np.inf)) if has_margin else lowest
    last_inside = min(np.nextafter(highest, -np.inf), highest - _MARGIN if has_margin else highest)
    if last_inside <= last_zero:
        return Curves(floats([last_zero]), floats([lowest, highest]), floats([[[0, 0]], [[1, 0]]]))
    first, last = np.searchsorted(curves.edges, last_zero, "right"), np.searchsorted(curves.edges, last_inside)
    return Curves(
        np.concatenate([[last_zero], curves.edges[first:last], [last_inside]]),
        np.concatenate([[lowest], curves.anchors[first : last + 1], [highest]]),
        np.concatenate([[[[0, 0]]], curves.coefficients[first : last + 1], [[[1, 0]]]]),
    )


def undo_quantiles(step: QuantileTransformer, build: Builder, features: Features) -> Features:
    results: Features = []
    for feature, quantiles in zip(features, floats(step.quantiles_).T, strict=True):
        [share] = add_curves(build, feature, _normal_share()) if step.output_distribution == "normal" else [feature]
        results += add_curves(build, share, Curves.through(step.references_, quantiles))
    return results


@cache
def _normal_quantile() -> Curves:
    """C and Python's math lack it. It steepens towards 0 and 1, so there each piece is half as long as the last."""
    tail = np.append(_MARGIN - _EPSILON, 2.0 ** np.arange(-23, -1))
    return Curves.fitted(ndtri, np.concatenate([tail, [0.5], 1 - tail[::-1]]), _QUANTILE_DEGREE)


@cache
def _normal_share() -> Curves:
    """Within the margin of 0 or 1, scikit-learn goes all the way."""
    curves = Curves.fitted(ndtr, np.linspace(ndtri(_MARGIN), -ndtri(_MARGIN), 31), _SHARE_DEGREE)
    curves.coefficients[[0, -1], 0, 0] = 0, 1
    return curves
