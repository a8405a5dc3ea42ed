"""Estimators that hold others: pipelines, searches, thresholds and transformed targets."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, QuantileTransformer
from sklearn.utils.validation import check_is_fitted

from socbench.calculation.arrays import Ints
from socbench.readers.boosters.names import named_columns
from socbench.readers.boosting_libraries import booster_names
from socbench.readers.building.answers import decision_function_of, probability_scores_of
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import largest_where
from socbench.readers.registry import model_reader, read_model, read_step, refuse, step_reader
from socbench.readers.scalers import Scaler, apply_function, unscaled
from socbench.readers.transforms import undo_powers, undo_quantiles

# A limit for a cutoff that every row passes, or none.
_UNREACHED = 1e300


def input_columns(model: Any) -> tuple[list[str], bool]:
    """The names of a model's raw columns, and whether they are the user's own."""
    if isinstance(model, FrozenEstimator):
        return input_columns(model.estimator)
    if (booster := booster_names(model)) is not None:
        return named_columns(*booster)
    if isinstance(model, Pipeline | FeatureUnion):
        # Steps such as "passthrough" know no columns, and change none.
        known = (input_columns(step) for _, step in getattr(model, "steps", None) or model.transformer_list)
        return next((columns for columns in known if columns[0]), ([], False))
    if (names := getattr(model, "feature_names_in_", None)) is not None:
        return named_columns(list(names), len(names))
    if not hasattr(model, "n_features_in_"):
        for inner in ("best_estimator_", "regressor_", "estimator_", "estimator"):
            if hasattr(model, inner):
                return input_columns(getattr(model, inner))
    return named_columns(None, getattr(model, "n_features_in_", 0))


@step_reader.register
def _chain(pipeline: Pipeline, build: Builder, features: Features) -> Features:
    for _, step in pipeline.steps:
        features = read_step(step, build, features)
    return features


@model_reader.register
def _pipeline(pipeline: Pipeline, build: Builder, features: Features) -> Outcome:
    *steps, (_, model) = pipeline.steps
    for _, step in steps:
        features = read_step(step, build, features)
    return read_model(model, build, features)


@step_reader.register
def _by_column(step: ColumnTransformer, build: Builder, features: Features) -> Features:
    places = {name: place for place, name in enumerate(getattr(step, "feature_names_in_", ()))}
    every, taken = np.arange(len(features)), set[int]()
    parts = []
    for name, transformer, selection in step.transformers_:
        # The remainder is worked out here, since scikit-learn 1.6 warns whoever reads its list.
        chosen = sorted(set(every.tolist()) - taken) if name == "remainder" else _places(selection, places, every)
        taken.update(chosen)
        parts.append((name, transformer, [features[place] for place in chosen]))
    result = _side_by_side(step, build, parts)
    build.is_sparse = step.sparse_output_
    return result


@step_reader.register
def _union(step: FeatureUnion, build: Builder, features: Features) -> Features:
    build.shared(features)
    return _side_by_side(step, build, [(name, transformer, features) for name, transformer in step.transformer_list])


def _side_by_side(step: Any, build: Builder, parts: list[tuple[str, Any, Features]]) -> Features:
    result: Features = []
    was_sparse, any_is_sparse = build.is_sparse, False
    for name, transformer, features in parts:
        if features and transformer != "drop":
            build.is_sparse = was_sparse
            outputs, weight = read_step(transformer, build, features), (step.transformer_weights or {}).get(name)
            result += outputs if weight is None else build.scale(outputs, multiply=weight)
            any_is_sparse |= build.is_sparse
    build.is_sparse = any_is_sparse
    return result


def _places(selection: Any, by_name: dict[str, int], every: Ints) -> list[int]:
    if isinstance(selection, slice):
        stop = by_name[selection.stop] + 1 if isinstance(selection.stop, str) else selection.stop
        return list(every[by_name.get(selection.start, selection.start) : stop : selection.step])
    keys: Any = [by_name.get(key, key) for key in np.atleast_1d(np.asarray(selection, dtype=object))]
    return every[keys].tolist() if keys else []


@step_reader.register
def _frozen_step(step: FrozenEstimator, build: Builder, features: Features) -> Features:
    return read_step(step.estimator, build, features)


@model_reader.register
def _frozen(model: FrozenEstimator, build: Builder, features: Features) -> Outcome:
    return read_model(model.estimator, build, features)


@model_reader.register(GridSearchCV.__base__)
def read_search(search: Any, build: Builder, features: Features) -> Outcome:
    if not hasattr(search, "best_estimator_"):
        raise refuse(search, "refit=False")
    return read_model(search.best_estimator_, build, features)


@model_reader.register
def _elimination(model: RFE, build: Builder, features: Features) -> Outcome:
    return read_model(model.estimator_, build, read_step(model, build, features))


@model_reader.register
def _transformed_target(model: TransformedTargetRegressor, build: Builder, features: Features) -> Outcome:
    return Outcome(_undo(model.transformer_, build, read_model(model.regressor_, build, features).scores))


def _undo(step: Any, build: Builder, scores: Features) -> Features:
    if step is None or step == "passthrough":
        return scores
    if type(step) is Pipeline:
        for _, each in reversed(step.steps):
            scores = _undo(each, build, scores)
        return scores
    if type(step) is FunctionTransformer:
        return apply_function(step, step.inverse_func, step.inv_kw_args, build, scores)
    if type(step) in (PowerTransformer, QuantileTransformer):
        return (undo_powers if type(step) is PowerTransformer else undo_quantiles)(step, build, scores)
    if type(step) not in Scaler.__args__:
        raise refuse(TransformedTargetRegressor(), f"the transformer {type(step).__name__}")
    return unscaled(step, build, scores)


@model_reader.register(FixedThresholdClassifier | TunedThresholdClassifierCV)
def _thresholded(model: Any, build: Builder, features: Features) -> Outcome:
    if isinstance(model, TunedThresholdClassifierCV):
        check_is_fitted(model, "best_threshold_")
        # Its positive class is the scorer's, which has no public name.
        inner, cutoff, label = model.estimator_, model.best_threshold_, model._curve_scorer._get_pos_label()
    else:
        inner, cutoff, label = getattr(model, "estimator_", model.estimator), model.threshold, model.pos_label
    outcome = read_model(inner, build, features)
    if len(outcome.classes) != 2:
        raise refuse(model, f"{len(outcome.classes)} classes")
    method = model.response_method
    on_probability = method == "predict_proba" or (method == "auto" and hasattr(inner, "predict_proba"))
    if on_probability and outcome.link is None:
        raise refuse(model, f"a threshold on the probabilities of {type(inner).__name__}")
    outcome = _deciding_by(outcome, on_probability)
    positive = 1 if label is None else list(outcome.classes).index(label)
    if cutoff == "auto":
        cutoff = 0.5 if on_probability else 0.0
    if not on_probability:
        limit = cutoff if positive else -cutoff
    elif outcome.link == "share":
        # A share that equals the cutoff reaches it, however its sum was rounded.
        limit = (cutoff - 1e-13 if positive else 1 - cutoff + 1e-13) / outcome.factor
    else:
        limit = _score_at(cutoff, positive) / outcome.factor
    limit = min(max(float(limit), -_UNREACHED), _UNREACHED)
    # The positive class wins at the cutoff itself.
    return replace(outcome, threshold=math.nextafter(limit, -math.inf) if positive else limit, positive=positive)


def _deciding_by(outcome: Outcome, probability: bool) -> Outcome:
    """With the scores that the threshold is on."""
    return replace(
        outcome,
        scores=probability_scores_of(outcome) if probability else decision_function_of(outcome),
        probability_scores=None if probability else lambda: probability_scores_of(outcome),
        decision_function=lambda: decision_function_of(outcome),
        is_reversed=False,
    )


def _score_at(cutoff: float, positive: int) -> float:
    """The last score at which the positive class reaches the cutoff. Rounding makes a probability of 1 near 37."""
    if cutoff == 0.5:
        return 0.0
    if positive:
        return -float(largest_where(lambda score: expit(-score) >= cutoff, 1)[0])
    return float(largest_where(lambda score: 1 - expit(score) >= cutoff, 1)[0])
