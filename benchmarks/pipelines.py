"""Strategies that draw tables, preprocessing and models, for the proofs of the exact count."""

import numpy as np
import pandas as pd
from hypothesis import assume
from hypothesis import strategies as st
from sklearn import ensemble, linear_model, svm, tree
from sklearn import preprocessing as pre
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

from socbench import LinearModelTreeRegressor

NUMBERS, TEXTS = ["size", "weight, kg", "year", "rate"], ["colour", "town"]


def table(seed, rows=90):
    """Columns on very different scales, with empty cells and a rare category; and a smooth signal."""
    random = np.random.default_rng(seed)
    z = random.normal(size=(rows, 4))
    X = pd.DataFrame(
        {
            "size": np.exp(z[:, 0]).round(2) + 0.01,
            "colour": random.choice(["red", "green", "blue"], rows),
            "weight, kg": np.where(np.arange(rows) % 9 == 0, np.nan, 5000 + 900 * z[:, 1]),
            "year": (2000 + 6 * z[:, 2]).round(),
            "town": pd.Series(["a", "b", "c", "d", "a", "b", np.nan] * rows, dtype=object)[:rows],
            "rate": 0.003 * np.exp(z[:, 3] / 3),
            "note": "unused",
        }
    )
    X.loc[3, "town"] = "rare"
    signal = z[:, 0] + np.sin(2 * z[:, 1]) + z[:, 2] * z[:, 3] + (X["colour"] == "red") - (X["town"] == "b")
    return X, signal.to_numpy(float)


def target(model, signal, classes):
    if is_classifier(model):
        return np.array(["no", "yes", "maybe", "never"])[signal.argsort().argsort() * classes // len(signal)]
    return np.exp(signal / 4)


def one_of(*kinds, **options):
    drawn = {name: st.sampled_from(values) for name, values in options.items()}
    return st.one_of(st.builds(kind, **drawn) for kind in kinds)


scalers = st.one_of(
    one_of(pre.StandardScaler, pre.RobustScaler, pre.MaxAbsScaler),
    one_of(pre.MinMaxScaler, clip=[False, True], feature_range=[(0, 1), (-1, 2)]),
)
imputers = one_of(SimpleImputer, strategy=["median", "mean"], add_indicator=[False, False, True])
numbers = st.one_of(
    st.builds(make_pipeline, imputers, scalers),
    st.builds(make_pipeline, scalers, imputers, one_of(pre.StandardScaler)),
    st.builds(make_pipeline, imputers, one_of(pre.FunctionTransformer, func=[np.log1p]), scalers),
    st.builds(
        make_pipeline, imputers, one_of(pre.StandardScaler), one_of(PCA, n_components=[2, 4], whiten=[False, True])
    ),
    st.builds(
        make_pipeline,
        one_of(SimpleImputer),
        scalers,
        one_of(pre.KBinsDiscretizer, n_bins=[2, 5], encode=["ordinal", "onehot-dense"], strategy=["uniform"]),
    ),
)
encoders = st.one_of(
    one_of(
        pre.OneHotEncoder,
        drop=[None, "first"],
        min_frequency=[None, 4],
        handle_unknown=["error", "ignore", "infrequent_if_exist"],
        sparse_output=[False],
    ),
    one_of(pre.OrdinalEncoder, encoded_missing_value=[-1], min_frequency=[None, 4]),
    one_of(pre.OrdinalEncoder, encoded_missing_value=[-2], handle_unknown=["use_encoded_value"], unknown_value=[-1]),
)
texts = encoders | st.builds(make_pipeline, one_of(SimpleImputer, strategy=["most_frequent", "constant"]), encoders)
afterwards = st.one_of(
    st.just("passthrough"), scalers, one_of(VarianceThreshold), one_of(SelectKBest, score_func=[f_regression], k=[3])
)

seeded = {"random_state": [0]}
kernels = {"kernel": ["linear", "poly", "sigmoid", "rbf"], "degree": [2, 3], "coef0": [0.0, 0.5], "max_iter": [2000]}
networks = {
    "hidden_layer_sizes": [(2,), (3, 2), (40,)],
    "activation": ["relu", "logistic", "tanh", "identity"],
    "max_iter": [5],
    **seeded,
}
forests = {"n_estimators": [1, 4], "max_depth": [3, None], **seeded}
linear_regressors = st.one_of(
    one_of(linear_model.Ridge, linear_model.BayesianRidge, linear_model.HuberRegressor, fit_intercept=[True, False]),
    one_of(linear_model.Lasso, linear_model.PoissonRegressor, linear_model.GammaRegressor, alpha=[0.02, 9]),
    one_of(linear_model.TweedieRegressor, power=[0, 1.5]),
    one_of(svm.LinearSVR, **seeded),
)
model_trees = one_of(
    LinearModelTreeRegressor, max_depth=[0, 1, 3], min_samples_leaf=[8], prune=[False], clip=[False, True]
)
boosted_regressors = one_of(ensemble.GradientBoostingRegressor, n_estimators=[4], init=[None, "zero"], **seeded)
MODELS = {
    "linear_regressor": linear_regressors,
    "linear_classifier": st.one_of(
        one_of(linear_model.LogisticRegression, linear_model.RidgeClassifier, LinearDiscriminantAnalysis),
        one_of(linear_model.SGDClassifier, loss=["log_loss", "hinge"], alpha=[0.1], **seeded),
        one_of(svm.LinearSVC, **seeded),
    ),
    "constant": one_of(DummyRegressor) | one_of(DummyClassifier, strategy=["prior", "most_frequent"]),
    "tree": one_of(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, max_depth=[1, 3, None], **seeded),
    "model_tree": model_trees,
    "forest": one_of(ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor, **forests)
    | one_of(ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier, **forests),
    "boosting": boosted_regressors | one_of(ensemble.GradientBoostingClassifier, n_estimators=[3], **seeded),
    "histogram_boosting": one_of(
        ensemble.HistGradientBoostingRegressor, loss=["absolute_error", "poisson"], max_iter=[3], min_samples_leaf=[9]
    )
    | one_of(ensemble.HistGradientBoostingClassifier, max_iter=[3], min_samples_leaf=[9, 60]),
    "mlp": one_of(MLPClassifier, MLPRegressor, **networks),
    "svm": one_of(svm.SVC, svm.SVR, svm.NuSVC, svm.NuSVR, **kernels),
    "transformed_target": st.builds(
        lambda regressor, options: TransformedTargetRegressor(regressor, **options),
        one_of(linear_model.Ridge, svm.SVR) | model_trees | boosted_regressors,
        st.fixed_dictionaries({"transformer": scalers})
        | st.sampled_from([{"func": np.log, "inverse_func": np.exp}, {"func": np.log1p, "inverse_func": np.expm1}]),
    ),
}


@st.composite
def pipelines(draw, kind):
    """A fitted pipeline, and its table."""
    columns = ColumnTransformer([("numbers", draw(numbers), NUMBERS), ("texts", draw(texts), TEXTS)])
    model = make_pipeline(columns, draw(afterwards), draw(MODELS[kind]))
    X, signal = table(draw(st.integers(0, 99)))
    y = target(model, signal, draw(st.integers(2, 4)))
    model[:-1].fit(X, signal)
    model[-1].fit(model[:-1].transform(X), y)
    # A Nu-SVM without a margin has weights near 1e15, and predicts rounding noise.
    assume(np.abs(getattr(model[-1], "dual_coef_", 0)).max() < 1e5)
    return model, X
