"""docs/counting.md, "What can be counted", as strategies that draw a pipeline's steps, and a table to fit them on."""

from functools import cache
from importlib.util import find_spec

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from modern import NumberedClasses
from sklearn import ensemble, linear_model, naive_bayes, svm, tree
from sklearn import preprocessing as pre
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestCentroid
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

from socbench import LinearModelTreeRegressor

NUMBERS, TEXTS = ["size", "weight, kg", "year", "rate"], ["colour", "town"]
SPARSE = [f"reading {number}" for number in range(6)]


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


@cache
def awkward_table(seed):
    """With more columns: zeros, many gaps, a constant, no value at all, and categories that are not plain text."""
    X, signal = table(seed)
    random, row = np.random.default_rng([seed, 1]), np.arange(len(X))
    X = X.assign(
        visits=random.poisson(np.exp(signal / 2)),
        flat=2.5,
        blank=np.nan,
        grade=random.choice([1, 2.5, 101, np.nan], len(X)),
        floor=row % 3 - 1,
        member=signal + random.normal(size=len(X)) > 0,
        shop=pd.Series([("x", None, "y", np.nan, "x")[n % 5] for n in row], dtype=object),
        agent=pd.Series([(None, "p", None, "q", "p", None)[n % 6] for n in row], dtype=object),
        day=(np.datetime64("2024-01-01") + (signal > 0) + row % 2).astype("datetime64[ns]"),
    )
    X[SPARSE] = np.where(random.random((len(X), len(SPARSE))) < 0.3, np.nan, random.normal(3, 1, (len(X), len(SPARSE))))
    # The empty rows and the zeros matter to the target, so that models learn where they go.
    return X, signal + X["weight, kg"].isna().to_numpy() - (X["visits"] == 0).to_numpy() + row % 5 / 4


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
imputers = one_of(
    SimpleImputer,
    strategy=["median", "mean", "most_frequent", "constant"],
    keep_empty_features=[True, False],
    add_indicator=[False, False, True],
)
bins = one_of(
    pre.KBinsDiscretizer,
    n_bins=[2, 5],
    encode=["onehot-dense", "ordinal"],
    strategy=["quantile", "uniform"],
    dtype=[None, np.float32],
)
components = one_of(PCA, n_components=[2, 4], whiten=[False, True])
# These two let an empty cell through.
spreaders = one_of(pre.PowerTransformer, standardize=[True, False]) | one_of(
    pre.QuantileTransformer, n_quantiles=[5, 40], output_distribution=["uniform", "normal"]
)
expanders = st.one_of(
    one_of(pre.PolynomialFeatures, interaction_only=[False, True], include_bias=[True, False]),
    one_of(
        pre.SplineTransformer,
        n_knots=[4],
        degree=[2, 3],
        knots=["uniform", "quantile"],
        extrapolation=["constant", "linear", "continue", "periodic"],
        include_bias=[True, False],
    ),
    one_of(pre.Normalizer, norm=["l1", "l2", "max"]),
    one_of(pre.Binarizer, threshold=[0.0, 0.4]),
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
    one_of(pre.TargetEncoder, cv=[2]),
)
texts = encoders | st.builds(make_pipeline, one_of(SimpleImputer, strategy=["most_frequent", "constant"]), encoders)

seeded = {"random_state": [0]}
kernels = {"kernel": ["linear", "poly", "sigmoid", "rbf"], "degree": [2, 3], "coef0": [0.0, 0.5], "max_iter": [2000]}
networks = {
    "hidden_layer_sizes": [(2,), (3, 2), (40,)],
    "activation": ["relu", "logistic", "tanh", "identity"],
    "max_iter": [5],
    **seeded,
}
forests = {"n_estimators": [1, 4], "max_depth": [3, None], **seeded}
# With fewer bins than values, the thresholds are values of the training rows.
binned = {"max_bins": [4, 12, 255], "max_iter": [3], "min_samples_leaf": [5]}
linear_regressors = st.one_of(
    one_of(linear_model.Ridge, linear_model.BayesianRidge, linear_model.HuberRegressor, fit_intercept=[True, False]),
    one_of(linear_model.Lasso, linear_model.PoissonRegressor, linear_model.GammaRegressor, alpha=[0.02, 9]),
    one_of(linear_model.TweedieRegressor, power=[0, 1.5]),
    one_of(svm.LinearSVR, **seeded),
    one_of(PLSRegression, n_components=[1]),
)
model_trees = one_of(
    LinearModelTreeRegressor, max_depth=[0, 1, 3], min_samples_leaf=[8], prune=[False], clip=[False, True]
)
boosted_regressors = one_of(ensemble.GradientBoostingRegressor, n_estimators=[4], init=[None, "zero"], **seeded)
small_trees = {"max_depth": [1, 3], **seeded}
member_regressors = one_of(linear_model.Ridge, svm.SVR) | one_of(tree.DecisionTreeRegressor, **small_trees)
member_classifiers = one_of(linear_model.LogisticRegression) | one_of(tree.DecisionTreeClassifier, **small_trees)


def several(members):
    return st.lists(members, min_size=1, max_size=3).map(lambda drawn: [(f"m{n}", m) for n, m in enumerate(drawn)])


def around(kind, inner, **options):
    return st.builds(kind, inner, **{name: st.sampled_from(values) for name, values in options.items()})


def lightgbm_models():
    from lightgbm import LGBMClassifier, LGBMRegressor

    small = {"n_estimators": [3], "num_leaves": [2, 6], "min_child_samples": [5], "verbose": [-1], "n_jobs": [1]}
    return st.one_of(
        one_of(LGBMRegressor, objective=["l2", "l1", "poisson"], zero_as_missing=[False, True], **small),
        one_of(LGBMClassifier, use_missing=[True, False], **small),
        one_of(LGBMRegressor, LGBMClassifier, linear_tree=[True], **small),
    )


def xgboost_models():
    from xgboost import XGBClassifier, XGBRegressor

    small = {"n_estimators": [3], "max_depth": [1, 3], "tree_method": ["hist", "exact"], "n_jobs": [1]}
    regressors = one_of(XGBRegressor, objective=["reg:squarederror", "reg:gamma"], missing=[np.nan, 0.0], **small)
    return regressors | st.builds(NumberedClasses, one_of(XGBClassifier, **small))


MODELS = {
    "linear_regressor": linear_regressors,
    "linear_classifier": st.one_of(
        one_of(linear_model.LogisticRegression, linear_model.RidgeClassifier, LinearDiscriminantAnalysis),
        one_of(linear_model.SGDClassifier, loss=["log_loss", "hinge"], alpha=[0.1, 1e-4], **seeded),
        one_of(svm.LinearSVC, **seeded),
    ),
    "constant": one_of(DummyRegressor) | one_of(DummyClassifier, strategy=["prior", "most_frequent"]),
    "tree": one_of(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, max_depth=[1, 3, None], **seeded),
    "model_tree": model_trees,
    "forest": one_of(ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor, **forests)
    | one_of(ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier, **forests),
    "boosting": boosted_regressors | one_of(ensemble.GradientBoostingClassifier, n_estimators=[3], **seeded),
    "histogram_boosting": one_of(ensemble.HistGradientBoostingRegressor, loss=["poisson", "absolute_error"], **binned)
    | one_of(ensemble.HistGradientBoostingClassifier, **binned | {"min_samples_leaf": [5, 60]}),
    "mlp": one_of(MLPClassifier, MLPRegressor, **networks),
    "svm": one_of(svm.SVC, svm.SVR, svm.NuSVC, svm.NuSVR, **kernels)
    | one_of(KernelRidge, kernel=["linear", "rbf", "laplacian"]),
    "neighbours": one_of(KNeighborsClassifier, KNeighborsRegressor, weights=["uniform", "distance"], p=[1, 2])
    | one_of(NearestCentroid, metric=["euclidean", "manhattan"], priors=["uniform", "empirical"]),
    "bayes": st.one_of(
        one_of(naive_bayes.GaussianNB, var_smoothing=[1e-3]),
        one_of(naive_bayes.BernoulliNB, binarize=[0.0, 0.4]),
        st.builds(
            make_pipeline,
            one_of(pre.MinMaxScaler, clip=[True]),
            one_of(naive_bayes.MultinomialNB, naive_bayes.ComplementNB),
        ),
        st.builds(make_pipeline, one_of(pre.Binarizer), one_of(naive_bayes.CategoricalNB, min_categories=[2])),
        one_of(QuadraticDiscriminantAnalysis, reg_param=[0.1]),
    ),
    "committee": st.one_of(
        around(ensemble.VotingRegressor, several(member_regressors)),
        around(ensemble.VotingClassifier, several(member_classifiers), voting=["hard", "soft"]),
        around(ensemble.BaggingRegressor, member_regressors, n_estimators=[3], max_features=[0.6], **seeded),
        around(ensemble.BaggingClassifier, member_classifiers, n_estimators=[3], max_features=[0.6], **seeded),
        around(ensemble.AdaBoostRegressor, member_regressors, n_estimators=[3], **seeded),
        around(ensemble.AdaBoostClassifier, member_classifiers, n_estimators=[3], **seeded),
    ),
    "stack": st.one_of(
        around(ensemble.StackingRegressor, several(member_regressors), cv=[2], passthrough=[False, True]),
        around(ensemble.StackingClassifier, several(member_classifiers), cv=[2], passthrough=[False, True]),
        around(CalibratedClassifierCV, member_classifiers, cv=[2], method=["sigmoid", "isotonic"]),
        around(OneVsRestClassifier, member_classifiers),
    ),
    "lightgbm": st.deferred(lightgbm_models),
    "xgboost": st.deferred(xgboost_models),
    "transformed_target": st.builds(
        lambda regressor, options: TransformedTargetRegressor(regressor, **options),
        one_of(linear_model.Ridge, svm.SVR) | model_trees | boosted_regressors,
        st.fixed_dictionaries({"transformer": scalers | spreaders})
        | st.sampled_from([{"func": np.log, "inverse_func": np.exp}, {"func": np.log1p, "inverse_func": np.expm1}]),
    ),
}
NOT_INSTALLED = [library for library in ("lightgbm", "xgboost") if not find_spec(library)]
