"""docs/counting.md, "How exact it is", as whole fitted pipelines, with the rows that are hardest for them."""

import math
import re
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from counting.pipelines import (
    MODELS,
    NOT_INSTALLED,
    NUMBERS,
    SPARSE,
    TEXTS,
    awkward_table,
    bins,
    components,
    expanders,
    imputers,
    one_of,
    scalers,
    spreaders,
    target,
    texts,
)
from hypothesis import assume, note, reject
from hypothesis import strategies as st
from sklearn import config_context
from sklearn import preprocessing as pre
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_classif, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import SVC

# On some processors NumPy has a log of its own, whose last bit can differ from the C library's in the exports.
_SAMPLE = np.linspace(0.01, 20, 2000)
_LOGS_AGREE = all(
    getattr(np, name)(_SAMPLE).tolist() == list(map(getattr(math, name), _SAMPLE))
    for name in ("log", "log1p", "exp", "expm1")
)


class Case(NamedTuple):
    model: Any
    pipeline: Any  # the fitted one inside the model's wrappers
    X: pd.DataFrame
    may_be_refused_for: list[str]  # any other refusal is a failure
    has_rows_on_edges: bool  # bins, quantiles and some boosting take their edges from the training rows
    has_one_longest_path: bool  # one tree at most, and no bin that takes more halvings than another
    tolerance: float  # of an answer, as a share of it
    on_rounding: str  # NumPy's setting for underflow and the like


def steps(*strategies):
    """A list of steps, from strategies of a step or of a list."""
    return st.tuples(*strategies).map(
        lambda drawn: [step for each in drawn for step in (each if isinstance(each, list) else [each])]
    )


def function(*functions):
    return one_of(pre.FunctionTransformer, func=functions)


def choice(*options):
    return st.sampled_from(options)


nothing, standard = st.builds(list), one_of(pre.StandardScaler)
# Each stays finite on whatever comes before it.
bends = steps(one_of(pre.MaxAbsScaler), function(np.exp, np.expm1)) | steps(
    one_of(pre.MinMaxScaler, feature_range=[(1, 3)], clip=[False, True]), function(np.log, np.log1p)
)
# The log of a scaled column is NaN below its mean, and the imputer fills that too.
before_filling = nothing | scalers | function(np.log1p) | bends | steps(standard, function(np.log1p))
number_steps = steps(
    before_filling,
    imputers,
    nothing | bends,
    scalers | bins | steps(scalers, bins) | steps(standard, components, nothing | bins),
)
with_gaps = steps(nothing | scalers, nothing | bends | spreaders)
KINDS_THAT_TAKE_GAPS = ("tree", "forest", "histogram_boosting", "lightgbm", "xgboost")
# Their exports have branches in more than one place.
KINDS_OF_MANY_PATHS = ("bayes", "neighbours", "committee", "stack", "lightgbm", "xgboost")
filling = imputers | st.builds(make_union, imputers, one_of(MissingIndicator, features=["all"]))
curves = steps(standard, filling, spreaders | expanders) | steps(standard, spreaders, filling, expanders)
WRAPPERS = ("passthrough", "target", "nested", "frozen", "search")

# Each narrows some of the arguments of `cases`, so that a few examples are sure to meet the hazard.
HAZARDS = {
    "fill_before_bins": {
        "numbers": steps(scalers, imputers, nothing | scalers, bins),
        "more_numbers": choice(SPARSE),
        "kind": choice("linear_regressor", "mlp"),
    },
    "fill_before_boosting": {
        "numbers": steps(scalers, one_of(SimpleImputer, strategy=["median"])),
        "more_numbers": choice(SPARSE),
        "kind": choice("histogram_boosting"),
    },
    "bends_before_bins": {"numbers": steps(imputers, scalers, bends, bins), "kind": choice("linear_regressor")},
    "curves_before_lines": {"numbers": curves, "kind": choice("linear_regressor", "linear_classifier", "mlp")},
    "curves_before_others": {"numbers": curves, "kind": choice("tree", "svm", "neighbours", "committee")},
    "zeros_before_logs": {
        "numbers": steps(nothing | one_of(pre.MinMaxScaler), function(np.log)),
        "more_numbers": choice(["visits"]),
        "kind": choice("histogram_boosting"),
        "afterwards": choice("passthrough"),
    },
    "empty_and_constant_columns": {
        "numbers": steps(scalers | bends, imputers, standard | bins),
        "more_numbers": choice(["blank", "flat"]),
        "kind": choice("linear_regressor", "svm", "tree"),
    },
    "none_and_nan": {
        "more_categories": choice("shop", "agent"),
        "categories": st.builds(
            make_pipeline,
            one_of(SimpleImputer, strategy=["most_frequent", "constant"], missing_values=[np.nan, pd.NA]),
            one_of(pre.OneHotEncoder, sparse_output=[False]) | one_of(pre.OrdinalEncoder),
        ),
    },
    "other_categories": {"more_categories": choice("day", "grade", "member", "floor")},
    "narrow_types": {
        "dtype": choice("uint8", "float16", "float32", "int16", "bool"),
        "numbers": steps(
            one_of(SimpleImputer, strategy=["most_frequent", "mean"]), function(np.log1p) | nothing, scalers | bins
        ),
    },
    "wrappers": {
        "wrappers": st.lists(choice(*WRAPPERS), max_size=2).map(lambda more: ["passthrough", *more, "target"]),
        "kind": choice("linear_regressor", "tree"),
    },
    "thresholds": {
        "last": one_of(SGDClassifier, loss=["log_loss"], alpha=[1e-6], random_state=[0]) | MODELS["linear_classifier"],
        "cutoff": choice(1.0, 0.0, 1 - 1e-15, 1e-20, 2.0),
        "n_classes": choice(2),
    },
    "classes_without_weight": {
        "last": one_of(SVC, max_iter=[2000]) | MODELS["boosting"] | MODELS["forest"] | MODELS["histogram_boosting"],
        "weightless": choice("sample_weight", "class_weight"),
        "wrappers": nothing,
        "n_classes": choice(3, 4),
    },
}
USUAL = {
    "kind": choice(*(kind for kind in MODELS if kind not in NOT_INSTALLED)),
    "more_numbers": st.lists(choice("visits", "flat", "blank"), unique=True),
    "categories": texts,
    "more_categories": choice(None, "grade", "member", "floor"),
    "afterwards": choice("passthrough") | scalers | one_of(VarianceThreshold) | one_of(SelectKBest, k=[3]),
    "dtype": choice(None),
    "wrappers": st.lists(choice(*WRAPPERS), max_size=2),
    "cutoff": choice(None, None, 0.0, 0.3, 0.5, 1.0),
    "n_classes": st.integers(2, 4),
    "weightless": choice(None),
}


@contextmanager
def unless_scikit_learn_refuses():
    """As it does infinity before a scaler. Another example is drawn, and Hypothesis fails a test that has too many."""
    try:
        yield
    except ValueError:
        reject()


@st.composite
def cases(draw, numbers=None, last=None, **narrowed):
    drawn = {name: draw(strategy) for name, strategy in (USUAL | narrowed).items()}
    if numbers is None:
        takes_gaps = last is None and drawn["kind"] in KINDS_THAT_TAKE_GAPS
        numbers = number_steps | with_gaps if takes_gaps else number_steps
    numbers, last = draw(numbers), draw(MODELS[drawn["kind"]] if last is None else last)
    X, signal = awkward_table(draw(st.integers(0, 99)))
    names = NUMBERS + drawn["more_numbers"]
    if drawn["dtype"]:
        X = X.assign(**_narrowed(X[names], drawn["dtype"]))
    transformers = [("numbers", make_pipeline(*numbers, "passthrough"), names), ("texts", draw(texts), TEXTS)]
    if drawn["more_categories"]:
        transformers.append(("more", drawn["categories"], [drawn["more_categories"]]))
    if isinstance(drawn["afterwards"], SelectKBest):
        drawn["afterwards"].set_params(score_func=f_classif if is_classifier(last) else f_regression)
    model = make_pipeline(ColumnTransformer(transformers), drawn["afterwards"], last)
    note((drawn, numbers, last))

    is_binned = hasattr(last, "max_bins") or any(isinstance(step, pre.KBinsDiscretizer) for step in numbers)
    with unless_scikit_learn_refuses(), config_context(skip_parameter_validation=True):
        model = _fitted(draw, model, X, target(last, signal, drawn["n_classes"]), drawn)
    pipeline = _inside(model)
    # A Nu-SVM without a margin has weights near 1e15, and predicts rounding noise.
    assume(np.abs(getattr(pipeline[-1], "dual_coef_", 0)).max() < 1e5)
    if drawn["dtype"] in ("float32", "int16"):
        # In single precision the pipeline's answers are promised only for the same rows as doubles.
        X = X.astype(dict.fromkeys(names, float))
    is_ensemble = getattr(getattr(last, "regressor", last), "n_estimators", 1) > 1 or hasattr(last, "max_bins")
    has_one_longest_path = not is_ensemble and all(getattr(step, "n_bins", 2) == 2 for step in numbers)
    is_curved = bool(re.search("Quantile|Power|Spline|Normalizer|Binarizer|isotonic", repr([numbers, last])))
    has_one_longest_path &= not is_curved and drawn["kind"] not in KINDS_OF_MANY_PATHS
    # XGBoost adds up its leaves in single precision, and scikit-learn has a row's distance from itself as up to 1e-7.
    is_xgboost = "XGB" in repr(last)
    tolerance = 1e-5 if is_xgboost or "weights='distance'" in repr(last) else 1e-7
    has_rows_on_edges = is_binned or is_curved or is_xgboost
    on_rounding = draw(choice("warn", "raise"))
    causes = _causes_for_refusal(drawn, last, is_binned)
    return Case(model, pipeline, X, causes, has_rows_on_edges, has_one_longest_path, tolerance, on_rounding)


def _narrowed(numbers, dtype):
    if dtype.startswith("float"):
        return numbers.astype(dtype)
    ranks = numbers.rank().fillna(0)
    return ranks > 40 if dtype == "bool" else (2 * ranks).astype(dtype)


def _fitted(draw, model, X, y, drawn):
    (last_name, last), weights = model.steps[-1], {}
    if drawn["weightless"] == "class_weight" and hasattr(last, "class_weight"):
        last.set_params(class_weight={label: int(label != "no") for label in set(y.tolist())})
    elif drawn["weightless"] and is_classifier(last):
        weights = {f"{last_name}__sample_weight": (y != "no").astype(float)}
    for wrapper in drawn["wrappers"]:
        model = _wrapped(model, wrapper)
    if "frozen" in drawn["wrappers"]:
        model = FrozenEstimator(model.fit(X, y))
    has_scores = hasattr(last, "predict_proba") or hasattr(last, "decision_function")
    # A row's own weight among its neighbours is 1 but for scikit-learn's rounding, which a cutoff of 1 would show.
    has_scores &= getattr(last, "weights", None) != "distance" or drawn["cutoff"] != 1
    if has_scores and drawn["n_classes"] == 2 and drawn["cutoff"] is not None:
        model = FixedThresholdClassifier(model, threshold=drawn["cutoff"], pos_label=draw(choice("yes", "no")))
    return model.fit(X, y, **weights)


def _inside(model):
    if isinstance(model, Pipeline):
        return model if isinstance(model[0], ColumnTransformer) else _inside(model[-1])
    if isinstance(model, FrozenEstimator):
        return _inside(model.estimator)
    [name] = {"best_estimator_", "regressor_", "estimator_"} & vars(model).keys()
    return _inside(getattr(model, name))


def _wrapped(model, wrapper):
    if wrapper == "passthrough":
        return make_pipeline("passthrough", model)
    if wrapper == "nested":
        return make_pipeline(make_pipeline("passthrough", None), make_pipeline(model))
    if wrapper == "target" and not is_classifier(model):
        # Its factor keeps the target positive, as some losses need.
        return TransformedTargetRegressor(model, transformer=make_pipeline(pre.MaxAbsScaler(), "passthrough"))
    if wrapper == "search":
        return GridSearchCV(model, {}, cv=[(np.arange(90), np.arange(90))], error_score="raise")
    return model


def _causes_for_refusal(drawn, last, is_binned):
    leaves_none = drawn["more_categories"] in ("shop", "agent") and drawn["categories"][0].missing_values is not pd.NA
    causes = {
        "the imputer fills NaN while the encoder takes None": leaves_none,
        "both None and NaN as categories": leaves_none,
        "is not text, a number or a truth value": drawn["more_categories"] == "day",
        "float16": drawn["dtype"] in ("uint8", "float16"),
        "float32": drawn["dtype"] in ("int16", "float32") and is_binned,
        "weight 0": drawn["weightless"] and isinstance(last, SVC),
    }
    return [cause for cause, was_drawn in causes.items() if was_drawn]


_INVERSES = {
    "empty_at": lambda x, c: x,
    "empty_within": lambda x, c: x,
    "fill": lambda x, c: x,
    "at_least": lambda x, c: x,
    "at_most": lambda x, c: x,
    "plus": np.subtract,
    "times": np.divide,
    "divided_by": np.multiply,
}
_INVERSES_OF_LOGS = {
    "log": lambda x, c: np.exp(x),
    "log1p": lambda x, c: np.expm1(x),
    "exp": lambda x, c: np.log(x),
    "expm1": lambda x, c: np.log1p(x),
}
_MOST_THRESHOLDS = 16


def with_rows_at_thresholds(case, loaded):
    """More rows, on and beside the saved model's thresholds. One that is off by the last bit shows in them."""
    X, sources, limits = case.X, {}, []
    if hasattr(case.pipeline[-1], "max_bins") and "Quantile" in repr(case.pipeline[0].transformers[0]):
        return X  # beside a quantile, a value counts as on the edge that the quantile became
    # After a log, a bin's edge is moved by a hair, so that the last bit decides no training row's side.
    # So is LightGBM's split at 0.
    is_moved = case.has_rows_on_edges or "LGBM" in type(case.pipeline[-1]).__name__
    inverses = _INVERSES | (_INVERSES_OF_LOGS if _LOGS_AGREE and not is_moved else {})
    for step in loaded.steps:
        if getattr(step, "function", None) in inverses and step.operands is None:
            for place, slot in enumerate(step.outputs.tolist()):
                sources[slot] = step.inputs[place], inverses[step.function], step.constant(place)
        elif hasattr(step, "edges"):
            limits += [(step.source, edge) for edge in step.edges]
        elif hasattr(step, "nodes"):
            limits += zip(step.nodes.slot[step.nodes.splits], step.nodes.threshold[step.nodes.splits], strict=True)
    cells = []
    # The largest thresholds only tell empty cells from the rest.
    for slot, limit in [each for each in limits if abs(each[1]) < 1e30]:
        while slot in sources:
            slot, inverse, constant = sources[slot]
            limit = inverse(limit, constant)
        if slot < X.shape[1] and X.columns[slot] in NUMBERS and X.dtypes.iloc[slot] == "float64" and 0 < limit < 1e9:
            cells += [(slot, limit + steps * np.spacing(limit)) for steps in (-1, 0, 1)]
    cells = cells[: 3 * _MOST_THRESHOLDS]
    more = X.iloc[np.arange(len(cells)) // 3].copy()
    for row, (slot, value) in enumerate(cells):
        more.iat[row, slot] = value
    return pd.concat([X, more], ignore_index=True)
