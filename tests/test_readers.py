"""Which estimators can be counted, and that what is read predicts as they do."""

import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import ensemble, linear_model, svm
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import RadiusNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators, get_tags

from socbench import UnsupportedModelError, explain, load, save, soc, to_python
from socbench.readers import Outcome, model_reader

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

random = np.random.default_rng(0)
X = random.normal(3, 1, size=(120, 4))
y = np.exp(X[:, 0] / 4) + X[:, 1] ** 2 / 9
labels = np.where(y + random.normal(size=120) > 3.3, "high", "low")
Ridge, Logistic = linear_model.Ridge, linear_model.LogisticRegression
LINEAR = [
    kind
    for _, kind in all_estimators(["regressor", "classifier"])
    if kind.__module__.startswith("sklearn.linear_model")
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", LINEAR)
def test_every_linear_model(kind, assert_faithful):
    model = kind()
    target = labels if is_classifier(model) else y if get_tags(model).target_tags.single_output else np.c_[y, -y]
    assert_faithful(model.fit(X, target), X)


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(make_pipeline(StandardScaler(), Logistic()), {"logisticregression__C": [0.1, 1]}),
        RFE(Logistic(), n_features_to_select=2),
        make_pipeline(SelectFromModel(Logistic()), "passthrough", svm.SVC()),
        make_pipeline(FrozenEstimator(StandardScaler().fit(X)), DecisionTreeClassifier()),
        FrozenEstimator(Logistic().fit(X, labels)),
        ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=5),
        DummyClassifier(strategy="constant", constant="high"),
        TunedThresholdClassifierCV(Logistic()),
        TunedThresholdClassifierCV(
            DecisionTreeClassifier(max_depth=3), scoring=make_scorer(f1_score, pos_label="high")
        ),
        *(
            FixedThresholdClassifier(inner, threshold=threshold, pos_label=positive)
            for inner in (
                Logistic(),
                svm.LinearSVC(),
                ensemble.RandomForestClassifier(10),
                DecisionTreeClassifier(max_depth=3),
            )
            for threshold in (0.3, "auto")
            for positive in (None, "high")
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_wrapped_classifiers(model, assert_faithful):
    assert_faithful(model.fit(X, labels), X + random.normal(scale=0.3, size=X.shape))


@pytest.mark.parametrize(
    "model", [Ridge(), DecisionTreeRegressor(), ensemble.ExtraTreesRegressor(3), MLPRegressor(hidden_layer_sizes=3)]
)
def test_several_targets(model, assert_faithful):
    assert_faithful(TransformedTargetRegressor(model, transformer=StandardScaler()).fit(X, np.c_[y, X[:, 2]]), X)


@pytest.mark.parametrize("columns", [[0, -1], slice(1, 3), [True, False, True, False], ["d", "a"], slice("b", "c"), []])
def test_each_way_of_naming_columns(columns, assert_faithful):
    table = pd.DataFrame(X, columns=list("abcd"))
    step = ColumnTransformer(
        [("part", MinMaxScaler(), columns)], remainder=StandardScaler(), transformer_weights={"part": -2}
    )
    for model in (svm.SVR(), DecisionTreeRegressor(max_depth=4)):
        assert_faithful(make_pipeline(step, model).fit(table, y), table)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        make_pipeline(StandardScaler(), ensemble.RandomForestClassifier(5)),
        ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5),
    ],
)
def test_route_of_empty_cells(model, assert_faithful):
    gaps = np.where((labels == "high")[:, None] & (random.random(X.shape) < [0.8, 0.2, 0, 0]), np.nan, X)
    assert_faithful(model.fit(gaps, labels), np.where(random.random(X.shape) < 0.3, np.nan, X))


@pytest.mark.parametrize("n_towns", [6, 90])
def test_native_and_ordinal_categories(n_towns, assert_faithful):
    towns = pd.Series(np.arange(600) % n_towns).map("town {}".format).where(np.arange(600) % 31 > 0)
    table = pd.DataFrame({"x": random.normal(size=600), "town": towns})
    target = table["x"] + np.sin(np.arange(600) % n_towns)
    new = table.assign(town=towns.where(np.arange(600) % 7 > 0, "elsewhere"))
    model = boosting(categorical_features=["town"])
    assert_faithful(model.fit(table, target), new)
    for unknown in (-1, np.nan):
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=unknown, min_frequency=7)
        step = make_column_transformer((encoder, ["town"]), remainder="passthrough")
        assert_faithful(make_pipeline(step, DecisionTreeRegressor()).fit(table, target), new)
        assert_faithful(make_pipeline(step, model.set_params(categorical_features=[0])).fit(table, target), new)


def test_sparse_input_and_numbers_as_categories(assert_faithful):
    assert_faithful(svm.SVC().fit(csr_matrix(X), X[:, 0].round()), X)
    assert_faithful(
        make_pipeline(OneHotEncoder(drop="if_binary"), svm.SVR()).fit(X.round() % [2, 3, 4, 9], y),
        X.round() % [2, 3, 4, 9],
    )


@pytest.mark.parametrize("scalers", [[], [StandardScaler()], [MinMaxScaler(), StandardScaler()]])
def test_values_between_a_threshold_and_the_next_single_precision_number(scalers, assert_faithful):
    x = (1000 + 7 * X[:, :1]).round(1)
    model = make_pipeline(*scalers, DecisionTreeRegressor(max_depth=5)).fit(x, y)
    tree = model[-1].tree_
    single = tree.threshold[tree.feature >= 0].astype(np.float32)
    near = np.concatenate([single + n * np.spacing(single).astype(float) for n in (-1, -0.5, 0, 0.4, 0.5, 1)])
    near = model[:-1].inverse_transform(near[:, None]) if scalers else near[:, None]
    assert_faithful(model, np.concatenate([near + steps * np.spacing(near) for steps in range(-3, 4)]))


def test_svr_without_a_support_vector_is_a_constant(assert_faithful):
    model = svm.SVR(epsilon=99).fit(X, y)
    assert soc(model) == 1
    assert_faithful(model, X)


def boosting(**options):
    return ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3, **options)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "before",
    [
        [StandardScaler(), SimpleImputer(strategy="median")],
        [SimpleImputer(), StandardScaler(), FunctionTransformer(np.exp)],
        [SimpleImputer(), FunctionTransformer(np.log1p), StandardScaler()],
        [SimpleImputer(), StandardScaler(), PCA()],
    ],
    ids=["median", "exp", "log", "PCA"],
)
def test_training_rows_on_edges(before, seed, assert_faithful):
    own = np.random.default_rng(seed)
    gaps = np.where(own.random(X.shape) < 0.2, np.nan, own.normal(50, 7, X.shape).round(1))
    for last in (
        [KBinsDiscretizer(4, encode="ordinal"), Ridge()],
        [KBinsDiscretizer(4, encode="ordinal", dtype=np.float32), DecisionTreeRegressor()],
        [boosting(max_bins=4)],
    ):
        assert_faithful(make_pipeline(*before, *last).fit(gaps, y), gaps)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("n_values", [9, 600])
@pytest.mark.parametrize("share_of_zeros", [0.01, 0.3])
def test_log_of_zero_before_boosting(n_values, share_of_zeros, assert_faithful):
    x = np.arange(900.0)[:, None] % n_values + 1
    x[: int(900 * share_of_zeros)], x[-50:] = 0, -1
    model = make_pipeline(FunctionTransformer(np.log), boosting()).fit(x, np.sin(x[:, 0]) + 9 * (x[:, 0] == 0))
    assert_faithful(model, x)
    assert "e+308" not in str(explain(model)) + str(explain(model, [0]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(clip=True)])
def test_a_column_that_was_all_empty(scaler, assert_faithful):
    imputer = SimpleImputer(strategy="constant", fill_value=2, keep_empty_features=True, add_indicator=True)
    model = make_pipeline(scaler, imputer, svm.SVR()).fit(X * [1, np.nan, 1, 1], y)
    assert_faithful(model, np.r_[X, X * [1, np.nan, 1, 1]])


def test_none_and_nan_in_one_column(assert_faithful):
    def fitted(cells, **options):
        table = pd.DataFrame({"shop": pd.Series(cells * 24, dtype=object)})
        return make_pipeline(SimpleImputer(**options), OneHotEncoder(), Ridge()).fit(table, y), table

    with pytest.raises(UnsupportedModelError, match=r"'shop'.*None.*pandas.NA"):
        soc(fitted(["a", "b", "a", None, np.nan], strategy="constant")[0])
    assert_faithful(*fitted(["a", "b", "a", None, np.nan], strategy="constant", missing_values=pd.NA))
    assert_faithful(*fitted(["a", "b", None, None, np.nan], strategy="most_frequent"))


@pytest.mark.parametrize("dtype", ["datetime64[ns]", "datetime64[s]", "timedelta64[ns]"])
def test_dates_as_categories_are_refused(dtype):
    days = pd.DataFrame({"day": (np.arange(120) % 3).astype(dtype)})
    with pytest.raises(UnsupportedModelError, match=r"OneHotEncoder's category .* Turn it into text"):
        soc(make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge()).fit(days, y))


@pytest.mark.parametrize(
    ("dtype", "steps", "named"),
    [
        ("float16", [MinMaxScaler(), Ridge()], "MinMaxScaler works in float16"),
        ("float16", [SimpleImputer(), StandardScaler(), Ridge()], "StandardScaler works in float16"),
        ("uint8", [FunctionTransformer(np.log1p), MinMaxScaler(), Ridge()], "MinMaxScaler works in float16"),
        ("uint8", [SimpleImputer(strategy="most_frequent"), FunctionTransformer(np.log1p), Ridge()], "float16"),
        ("float32", [MinMaxScaler(), boosting()], "HistGradientBoostingRegressor bins .* float32"),
        ("float32", [StandardScaler(), KBinsDiscretizer(strategy="uniform"), Ridge()], "KBins.* float32"),
    ],
)
def test_narrow_arithmetic_is_counted_but_not_exported(dtype, steps, named, assert_faithful):
    narrow = (30 * X).astype(dtype)
    model = make_pipeline(*steps).fit(narrow, y)
    assert soc(model) > 0
    with pytest.raises(UnsupportedModelError, match=named):
        to_python(model)
    assert_faithful(model.fit(narrow.astype(float), y), narrow.astype(float))


@pytest.mark.parametrize("positive", ["high", "low"])
@pytest.mark.parametrize("threshold", [0.0, 1e-30, 1 - 1e-16, 1.0, 1.5])
def test_thresholds_where_the_probability_saturates(threshold, positive, assert_faithful):
    model = FixedThresholdClassifier(Logistic(), threshold=threshold, pos_label=positive).fit(X, labels)
    assert_faithful(model, np.linspace(-70, 70, 400)[:, None] * np.ones(4))


def test_steps_that_do_nothing_come_first(assert_faithful):
    table = pd.DataFrame(X, columns=list("abcd"))
    inner = make_pipeline("passthrough", make_pipeline(None, "passthrough"), Ridge())
    model = TransformedTargetRegressor(inner, transformer=make_pipeline(StandardScaler(), "passthrough"))
    assert_faithful(model.fit(table, y), table)


def test_the_log_of_a_byte_is_refused_when_it_shows(tmp_path):
    columns = pd.DataFrame({"pixel": (X[:, 0] * 30).astype("uint8")})
    model = make_pipeline(FunctionTransformer(np.log1p), Ridge()).fit(columns, y)
    save(model, tmp_path / "model.json")
    for rows in (columns, columns.to_numpy()):
        with pytest.raises(UnsupportedModelError, match=r"'pixel' is uint8.*float16"):
            load(tmp_path / "model.json").predict(rows)
    assert load(tmp_path / "model.json").predict(columns * 1.0) == pytest.approx(model.predict(columns * 1.0))


def test_a_class_of_weight_zero(assert_faithful):
    classes = np.arange(120) % 3
    with pytest.raises(UnsupportedModelError, match="SVC with a class whose rows all have weight 0"):
        soc(svm.SVC().fit(X, classes, sample_weight=classes * 1.0))
    assert_faithful(ensemble.GradientBoostingClassifier(n_estimators=3).fit(X, classes, sample_weight=classes * 1.0), X)


@pytest.fixture
def unimported():
    """socbench is imported anew within the test, which takes far less than a new process."""

    def taken_out():
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "socbench"}

    earlier = taken_out()
    yield
    taken_out()
    sys.modules.update(earlier)


def test_numpy_may_be_set_to_raise(unimported):
    X = np.array([[-1.0], [1.0], [2.0], [900.0]])
    models = [svm.SVC(gamma=1).fit(X, [0, 1, 0, 1]), DecisionTreeClassifier().fit(X, [0, 1, 0, 1])]
    far = Logistic().fit(X[:3], [0, 2, 1])
    with np.errstate(all="raise"):
        socbench = import_module("socbench")
        assert socbench.explain is not explain
        assert socbench.explain(far, X[3] * 9).conclusion[0] == "Prediction: 1"
        for model in models:
            socbench.soc(model), socbench.to_python(model), socbench.to_c(model), socbench.explain(model)
            assert socbench.explain(model, X[1]).conclusion[0] == "Prediction: 1"


class Doubled(Ridge):
    def predict(self, X):
        return 2 * super().predict(X)


class Renamed(Ridge):
    pass


@pytest.mark.parametrize(
    ("model", "target", "named"),
    [
        (RadiusNeighborsRegressor(), y, "RadiusNeighborsRegressor has no reader.*model_reader.register"),
        (make_pipeline(KernelPCA(), Ridge()), y, "KernelPCA has no reader.*step_reader.register"),
        (make_pipeline(StandardScaler(), Doubled()), y, "Doubled overrides Ridge.predict"),
        (svm.SVC(kernel=lambda a, b: a @ b.T), labels, "kernel '<lambda>'"),
        (svm.SVC(break_ties=True), y.round().clip(2, 4), "break_ties"),
        (make_pipeline(FunctionTransformer(np.abs), Ridge()), y, "absolute"),
        (make_pipeline(SimpleImputer(missing_values=0), Ridge()), y, "missing_values=0"),
        (TransformedTargetRegressor(transformer=PCA()), y, "the transformer PCA"),
        (DummyClassifier(strategy="uniform"), labels, "uniform"),
        (ensemble.GradientBoostingRegressor(init=Ridge(), n_estimators=2), y, "init=Ridge"),
        (GridSearchCV(Ridge(), {}, refit=False), y, "refit=False"),
        *(
            (model, X[:, :2] > 3, "several labels")
            for model in (MLPClassifier(2), DecisionTreeClassifier(), linear_model.RidgeClassifier())
        ),
    ],
)
def test_refusal_names_the_cause(model, target, named):
    with pytest.raises(UnsupportedModelError, match=named):
        soc(model.fit(X, target))


def test_precomputed_kernel_and_a_column_used_twice_are_refused():
    with pytest.raises(UnsupportedModelError, match="precomputed"):
        soc(svm.SVC(kernel="precomputed").fit(X @ X.T, labels))
    twice = make_column_transformer((OneHotEncoder(), [0]), (StandardScaler(), [0]))
    with pytest.raises(UnsupportedModelError, match="both as a number and as a category"):
        soc(make_pipeline(twice, Ridge()).fit(X.round(), y))


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        svm.SVC(),
        make_pipeline(StandardScaler(), Ridge()),
        make_pipeline(StandardScaler().fit(X), Ridge()),
        GridSearchCV(Ridge(), {}),
        TransformedTargetRegressor(),
        FixedThresholdClassifier(Logistic()),
        ensemble.HistGradientBoostingRegressor(),
    ],
)
def test_unfitted(model):
    with pytest.raises(NotFittedError):
        soc(model)


def test_a_subclass_that_predicts_alike_and_a_reader_of_ones_own(assert_faithful):
    assert soc(Renamed().fit(X, y)) == 8

    class Mean(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.n_features_in_ = X.shape[1]
            return self

        def predict(self, X):
            return X.mean(axis=1)

    @model_reader.register
    def _(model: Mean, build, features):
        return Outcome(build.linear(features, [[1 / len(features)] * len(features)]))

    assert soc(Mean().fit(X, y)) == 7
    assert_faithful(make_pipeline(StandardScaler(), Mean()).fit(X, y), X)
