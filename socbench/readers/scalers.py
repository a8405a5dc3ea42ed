"""Transformers of numbers: scalers, logs, PCA, the imputer and the feature selectors."""

from itertools import compress
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from socbench.calculation.arrays import LARGEST, floats
from socbench.calculation.intake import is_empty
from socbench.readers.building.arithmetic import constant
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Feature, Lookup
from socbench.readers.building.precision import calculated_in, held_as, input_type
from socbench.readers.building.tree_builder import add_trees, stump
from socbench.readers.registry import refuse, step_reader

Scaler = StandardScaler | RobustScaler | MaxAbsScaler | MinMaxScaler
_FUNCTIONS = {np.log: "log", np.log1p: "log1p", np.exp: "exp", np.expm1: "expm1"}


def scaling_of(scaler: Any) -> dict[str, Any]:
    """The arguments of `Builder.scale` that do what the scaler does."""
    if isinstance(scaler, MinMaxScaler):
        return {"multiply": scaler.scale_, "add": scaler.min_}
    centre = scaler.mean_ if getattr(scaler, "with_mean", False) else getattr(scaler, "center_", None)
    return {"subtract": centre, "divide": scaler.scale_}


def unscaled(scaler: Any, build: Builder, features: Features) -> Features:
    opposite = {"subtract": "add", "divide": "multiply", "multiply": "divide", "add": "subtract"}
    return build.scale(features, **{opposite[name]: value for name, value in scaling_of(scaler).items()})


@step_reader.register(Scaler)
def _scaler(scaler: Any, build: Builder, features: Features) -> Features:
    dtype = input_type(scaler, features)
    features = build.scale(features, **scaling_of(scaler))
    if getattr(scaler, "clip", False):
        low, high = getattr(scaler, "feature_range", (-1, 1))
        features = build.apply("at_most", build.apply("at_least", features, low), high)
    return calculated_in(dtype, scaler, build, features)


def apply_function(owner: Any, function: Any, arguments: Any, build: Builder, features: Features) -> Features:
    if function is None:
        return features
    if not isinstance(function, np.ufunc) or function not in _FUNCTIONS or arguments:
        raise refuse(owner, f"the function {getattr(function, '__name__', function)!r}")
    if (dtype := input_type(owner, features)) is not None and dtype.kind in "biuf":
        # NumPy takes the narrowest type that holds the input, which for uint8 is float16.
        dtype = np.result_type(dtype, np.float16)
    return calculated_in(dtype, owner, build, build.apply(_FUNCTIONS[function], features))


@step_reader.register
def _function(step: FunctionTransformer, build: Builder, features: Features) -> Features:
    return apply_function(step, step.func, step.kw_args, build, features)


@step_reader.register
def _pca(step: PCA, build: Builder, features: Features) -> Features:
    weights = floats(step.components_)
    if step.whiten:
        weights = weights / np.maximum(np.sqrt(step.explained_variance_), np.finfo(float).eps)[:, None]
    build.is_sparse = False
    return held_as(input_type(step, features), build.linear(features, weights, -weights @ step.mean_))


@step_reader.register
def _selector(step: SelectorMixin, build: Builder, features: Features) -> Features:
    return list(compress(features, step.get_support()))


@step_reader.register
def _imputer(step: SimpleImputer, build: Builder, features: Features) -> Features:
    if not is_empty(step.missing_values):
        raise refuse(step, f"missing_values={step.missing_values!r}")
    # NaN marks a column that was all empty in training. None is a value to the imputer, and may be the most frequent.
    kept = [step.keep_empty_features or value == value for value in step.statistics_]
    dtype = input_type(step, features)
    values = step.statistics_[kept].astype(dtype if dtype.kind == "f" else object).tolist()
    filled = build.fill(list(compress(features, kept)), [None if is_empty(value) else value for value in values])
    marked = step.indicator_.features_ if step.add_indicator else ()
    return held_as(dtype, filled) + [emptiness(build, features[place]) for place in marked]


@step_reader.register
def _indicator(step: MissingIndicator, build: Builder, features: Features) -> Features:
    if not is_empty(step.missing_values):
        raise refuse(step, f"missing_values={step.missing_values!r}")
    build.is_sparse = build.is_sparse if step.sparse == "auto" else step.sparse
    return [emptiness(build, features[place]) for place in step.features_]


def emptiness(build: Builder, feature: Feature) -> Feature:
    """1 for an empty cell, else 0."""
    if isinstance(feature, Lookup):
        return feature.mapped(np.isnan)
    if build.is_raw(feature) and feature.fill is None:
        build.tested_for_emptiness.add(feature.slot)
        if feature.slot in build.declared and build.declared[feature.slot].n_codes:
            return (
                build.encode(feature, {None: 1}, 0)
                if build.declared[feature.slot].may_be_empty
                else constant(build, 0.0)
            )
    return add_trees(build, [feature], stump(LARGEST), [0, 0, 1])[0]
