"""scikit-learn's curved steps, its neighbours and Bayes, and the models that hold other models."""

import numpy as np
import pandas as pd
import pytest
from counting.expected_answers import ROUNDING, lead
from counting.export_oracle import CountedModule, run_c
from exported import assert_alike, assert_exported, reloaded
from sklearn import ensemble, naive_bayes, svm
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import CCA, PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestCentroid
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import UnsupportedModelError, explain, soc, to_c, to_python
from socbench.errors import CellError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

random = np.random.default_rng(0)
X, NEW = random.normal(3, 1, size=(120, 3)), random.normal(3, 1.6, size=(80, 3))
ROWS = np.r_[X, NEW]
y = np.exp(X[:, 0] / 4) + X[:, 1] ** 2 / 9 + random.normal(scale=0.3, size=120)
# Skewed, with both signs, and with many repeated values, also at the ends.
UNEVEN = np.c_[np.exp(ROWS[:, 0] * 2), ROWS[:, 1] - 3, ROWS[:, 2].round().clip(2, 4)]
HAS_TEMPERATURE = "temperature" in (CalibratedClassifierCV.__doc__ or "")


def labels(n_classes, even=False):
    ranks = y.argsort().argsort() / len(y)
    return np.array(["c", "a", "d", "b"])[(n_classes * (ranks if even else ranks**1.5)).astype(int)]


def named(model):
    return type(model[-1] if hasattr(model, "steps") else model).__name__


def tree(kind=DecisionTreeClassifier, depth=2):
    return kind(max_depth=depth, random_state=0)


def forest():
    return ensemble.RandomForestClassifier(5, max_depth=3, random_state=0)


def boosting():
    return ensemble.HistGradientBoostingRegressor(max_iter=4, max_bins=8, min_samples_leaf=5)


CURVED = [
    pre.PolynomialFeatures(),
    pre.PolynomialFeatures((2, 3), include_bias=False),
    pre.PolynomialFeatures(3, interaction_only=True),
    *(pre.SplineTransformer(extrapolation=way) for way in ("constant", "linear", "continue", "periodic")),
    pre.SplineTransformer(4, 1, knots="quantile", include_bias=False),
    pre.SplineTransformer(8, 2, knots="quantile"),
    pre.PowerTransformer(),
    pre.PowerTransformer(standardize=False),
    *(pre.QuantileTransformer(n_quantiles=n, output_distribution=to) for n in (9, 120) for to in ("uniform", "normal")),
    *(pre.Normalizer(norm) for norm in ("l1", "l2", "max")),
    pre.Binarizer(threshold=3),
    FeatureUnion([("a", "drop"), ("b", PCA(1)), ("c", "passthrough")], transformer_weights={"b": -2}),
]


@pytest.mark.parametrize("step", CURVED, ids=named)
def test_steps(step):
    rows = np.r_[UNEVEN, np.zeros((1, 3))]
    model = make_pipeline(clone(step), pre.MaxAbsScaler(), Ridge(1e-3)).fit(UNEVEN[:120], y)
    assert_exported(model, rows, 1e-7)


@pytest.mark.parametrize("step", CURVED, ids=named)
@pytest.mark.parametrize("before", [pre.FunctionTransformer(np.log1p), pre.KBinsDiscretizer(4, encode="ordinal")])
def test_steps_between_others(step, before):
    rows = np.abs(UNEVEN)
    # Normalised codes can differ in their last bit alone, as 1 / √2 and 3 / √18 do, and boosting would part them.
    last = Ridge() if isinstance(step, pre.Normalizer) else boosting()
    model = make_pipeline(before, clone(step), last).fit(rows[:120], y)
    assert_alike(reloaded(model).predict(rows), model.predict(rows))


@pytest.mark.parametrize("step", [pre.PowerTransformer(), pre.QuantileTransformer(n_quantiles=20)], ids=named)
def test_empty_cells_pass_through(step):
    gaps = np.where(np.random.default_rng(1).random(UNEVEN.shape) < 0.2, np.nan, UNEVEN)
    assert_exported(make_pipeline(step, boosting()).fit(gaps[:120], y), gaps)
    assert_exported(make_pipeline(step, SimpleImputer(), Ridge()).fit(gaps[:120], y), gaps)


@pytest.mark.parametrize("step", [pre.Normalizer(), pre.PolynomialFeatures(), pre.SplineTransformer()], ids=named)
def test_an_empty_cell_that_a_step_refuses_is_refused(step):
    with pytest.raises(CellError, match="'x0', row 1: the cell is empty"):
        reloaded(make_pipeline(step, boosting()).fit(X, y)).predict([[np.nan, 1, 2]])


@pytest.mark.skipif(not hasattr(pre.SplineTransformer(), "handle_missing"), reason="needs scikit-learn 1.8")
def test_splines_of_empty_cells():
    gaps = np.where(np.random.default_rng(1).random(ROWS.shape) < 0.2, np.nan, ROWS)
    assert_exported(make_pipeline(pre.SplineTransformer(handle_missing="zeros"), Ridge()).fit(gaps[:120], y), gaps)


# Of a period of 0, scikit-learn 1.6 makes NaN.
@pytest.mark.parametrize("step", [each for each in CURVED if "periodic" not in repr(each)], ids=named)
def test_a_constant_column(step):
    assert_exported(make_pipeline(clone(step), svm.SVR()).fit(X * [1, 0, 1], y), np.r_[X * [1, 0, 1], NEW], 1e-7)


def test_values_on_and_beside_the_quantiles():
    for distribution in ("uniform", "normal"):
        model = make_pipeline(pre.QuantileTransformer(n_quantiles=30, output_distribution=distribution), Ridge())
        on = model.fit(UNEVEN[:120], y)[0].quantiles_
        beside = [on + gap for gap in (0, -2e-7, -5e-8, 5e-8, 2e-7)] + [np.nextafter(on, way) for way in (-1e9, 1e9)]
        assert_exported(model, np.concatenate(beside), 1e-7)


@pytest.mark.parametrize(
    "transformer",
    [
        pre.PowerTransformer(),
        pre.PowerTransformer("box-cox"),
        pre.QuantileTransformer(n_quantiles=30),
        pre.QuantileTransformer(n_quantiles=30, output_distribution="normal"),
    ],
    ids=named,
)
def test_transformed_targets(transformer):
    assert_exported(TransformedTargetRegressor(Ridge(), transformer=transformer).fit(X, y), np.r_[X, X * 1.2])
    assert_exported(make_pipeline(transformer, Ridge()).fit(np.abs(X), y), np.abs(ROWS))


def test_splines_fold_into_a_line_after_them():
    few, many = (make_pipeline(pre.SplineTransformer(n), Ridge()).fit(X, y) for n in (4, 12))
    assert soc(many) - soc(few) == 3 * 2, "one more halving for each column"


TOWNS = pd.DataFrame({"x": X[:, 0], "town": pd.Series([*"abcab", np.nan] * 20, dtype=object)})
TOWNS.loc[[3, 70], "town"] = "rare", "rarer"
ELSEWHERE = TOWNS.assign(town=TOWNS["town"].replace("b", "elsewhere"))


def by_town(encoder):
    return make_column_transformer((encoder, ["town"]), remainder="passthrough")


@pytest.mark.parametrize("target", [y, labels(2), labels(3)], ids=["amounts", "two", "three"])
def test_target_encoder(target):
    model = make_pipeline(by_town(pre.TargetEncoder()), Ridge() if target is y else LogisticRegression())
    assert_exported(model.fit(TOWNS, target), ELSEWHERE)


@pytest.mark.parametrize("indicator_is_first", [False, True])
def test_missing_indicator_beside_an_encoder_and_an_imputer(indicator_is_first):
    table = TOWNS.assign(x=TOWNS["x"].where(TOWNS.index % 7 > 0))
    others = make_column_transformer((pre.OneHotEncoder(sparse_output=False), ["town"]), (SimpleImputer(), ["x"]))
    parts = [MissingIndicator(), others]
    model = make_pipeline(make_union(*(parts if indicator_is_first else parts[::-1])), Ridge())
    assert_exported(model.fit(table, y + table.isna().sum(axis=1)), table)


def test_missing_indicator_of_categories_that_were_never_empty():
    encoder = by_town(pre.OneHotEncoder(handle_unknown="ignore"))
    model = make_pipeline(make_union(MissingIndicator(features="all"), encoder), pre.Normalizer(), Ridge())
    assert_exported(model.fit(TOWNS.fillna("a"), y), ELSEWHERE)


def test_members_whose_encoders_know_different_categories():
    lenient = make_pipeline(by_town(pre.OneHotEncoder(handle_unknown="ignore")), LogisticRegression())
    calibrated = CalibratedClassifierCV(lenient, cv=KFold(2)).fit(TOWNS, labels(2))
    assert_exported(calibrated, ELSEWHERE)
    strict = make_pipeline(by_town(pre.OrdinalEncoder(encoded_missing_value=-1)), tree())
    voting = ensemble.VotingClassifier([("a", lenient), ("b", strict)], voting="soft").fit(TOWNS, labels(3))
    with pytest.raises(CellError, match="'elsewhere' was not seen"):
        assert_exported(voting, TOWNS).predict(ELSEWHERE)


VOTERS = [("line", LogisticRegression()), ("forest", forest()), ("bayes", naive_bayes.GaussianNB())]
CLASSIFIERS = [
    naive_bayes.GaussianNB(),
    make_pipeline(pre.MinMaxScaler(clip=True), naive_bayes.MultinomialNB()),
    make_pipeline(pre.MinMaxScaler(clip=True), naive_bayes.ComplementNB()),
    naive_bayes.BernoulliNB(binarize=3),
    make_pipeline(pre.KBinsDiscretizer(4, encode="ordinal"), naive_bayes.CategoricalNB()),
    make_pipeline(PCA(), QuadraticDiscriminantAnalysis(reg_param=0.1)),
    NearestCentroid(),
    NearestCentroid(priors="empirical", shrink_threshold=0.2),
    NearestCentroid("manhattan"),
    NearestCentroid("manhattan", priors="empirical"),
    KNeighborsClassifier(4),
    make_pipeline(pre.StandardScaler(), KNeighborsClassifier(weights="distance")),
    KNeighborsClassifier(1, p=1),
    ensemble.VotingClassifier([*VOTERS, ("svm", svm.SVC())]),
    ensemble.VotingClassifier([*VOTERS, ("none", "drop")], weights=[0.25, 0.5, 0.25, 9]),
    ensemble.VotingClassifier(VOTERS, voting="soft"),
    ensemble.VotingClassifier(VOTERS, voting="soft", weights=[2, 1, 0]),
    ensemble.StackingClassifier([*VOTERS, ("svm", svm.SVC()), ("centroid", NearestCentroid())], cv=2),
    ensemble.StackingClassifier(VOTERS, tree(depth=4), cv=2, stack_method="predict", passthrough=True),
    ensemble.BaggingClassifier(tree(depth=3), 7, max_features=2, random_state=0),
    ensemble.BaggingClassifier(LogisticRegression(), 3, max_features=2, bootstrap_features=True, random_state=0),
    ensemble.BaggingClassifier(RidgeClassifier(), 4, random_state=0),
    ensemble.BaggingClassifier(KNeighborsClassifier(1), 9, max_samples=3, random_state=0),
    ensemble.AdaBoostClassifier(n_estimators=9, random_state=0),
    ensemble.AdaBoostClassifier(LogisticRegression(), n_estimators=4, random_state=0),
    CalibratedClassifierCV(svm.SVC(), ensemble=False),
    CalibratedClassifierCV(svm.LinearSVC(), method="isotonic", cv=2),
    CalibratedClassifierCV(forest(), method="isotonic", ensemble=False),
    CalibratedClassifierCV(ensemble.AdaBoostClassifier(n_estimators=5, random_state=0), cv=2),
    CalibratedClassifierCV(ensemble.BaggingClassifier(LogisticRegression(), 2, random_state=0), cv=2),
    CalibratedClassifierCV(QuadraticDiscriminantAnalysis(), cv=2),
    *(CalibratedClassifierCV(each, method="temperature", cv=2) for _, each in VOTERS[:2] if HAS_TEMPERATURE),
    OneVsRestClassifier(LogisticRegression()),
    OneVsRestClassifier(svm.SVC()),
    OneVsRestClassifier(tree(depth=3)),
    OneVsRestClassifier(Ridge()),
]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=named)
def test_classifiers(model, n_classes):
    model = clone(model).fit(X, labels(n_classes))
    is_given = np.isfinite(model.predict_proba(ROWS)).all(axis=1) if hasattr(model, "predict_proba") else slice(None)
    if isinstance(model, CalibratedClassifierCV):
        # Two folds' steps can average to a tie, whose side is then in the processor's last bit.
        is_given &= lead(model.predict_proba(ROWS)) > ROUNDING
    assert_exported(model, ROWS[is_given], 1e-6)


@pytest.mark.parametrize(
    "model",
    [NearestCentroid(), OneVsRestClassifier(LogisticRegression()), CalibratedClassifierCV(svm.LinearSVC(), cv=2)],
    ids=named,
)
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_a_threshold_is_on_what_the_model_responds_with(model, method):
    method = method if hasattr(model, method) else "auto"
    assert_exported(FixedThresholdClassifier(model, threshold=0.3, response_method=method).fit(X, labels(2)), ROWS)


def test_probabilities_that_read_more_columns_than_the_decision():
    """Past 30 columns an export holds them in an array, so each has another place there for the probabilities."""
    own = np.random.default_rng(2)
    wide, noise = own.normal(size=(900, 70)), own.random(900) < 0.4
    model = make_pipeline(pre.PowerTransformer(), DecisionTreeClassifier(min_samples_leaf=8, random_state=0))
    loaded = assert_exported(model.fit(wide, noise), wide)
    assert 30 < len(loaded.columns_read_by(loaded.steps)) < len(loaded.columns_read_by(loaded.all_steps))


def test_calibration_of_a_frozen_model_and_of_a_fold_that_lacks_a_class():
    assert_exported(CalibratedClassifierCV(FrozenEstimator(forest().fit(X, labels(3)))).fit(X, labels(3)), ROWS)
    rows = np.arange(120)
    folds = [(rows[labels(4) != "b"], rows), (rows, rows)]
    for method in ("sigmoid", "isotonic"):
        assert_exported(CalibratedClassifierCV(LogisticRegression(), cv=folds, method=method).fit(X, labels(4)), ROWS)


AVERAGED = [("line", Ridge()), ("tree", tree(DecisionTreeRegressor)), ("near", KNeighborsRegressor())]


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsRegressor(),
        KNeighborsRegressor(3, weights="distance", metric="manhattan"),
        make_pipeline(pre.StandardScaler(), KNeighborsRegressor(120, weights="distance")),
        *(KernelRidge(kernel=kernel) for kernel in ("linear", "rbf", "poly", "sigmoid", "laplacian")),
        PLSRegression(2),
        CCA(1),
        ensemble.VotingRegressor(AVERAGED),
        ensemble.VotingRegressor(AVERAGED, weights=[1, 2, 3]),
        ensemble.StackingRegressor(AVERAGED, cv=2, passthrough=True),
        ensemble.BaggingRegressor(tree(DecisionTreeRegressor), 5, max_features=2, random_state=0),
        ensemble.BaggingRegressor(svm.SVR(), 2, random_state=0),
        *(ensemble.AdaBoostRegressor(n_estimators=n, random_state=0) for n in (1, 2, 12)),
        ensemble.AdaBoostRegressor(Ridge(), n_estimators=4, random_state=0),
    ],
    ids=named,
)
def test_regressors(model):
    assert_exported(model.fit(X, y), ROWS, 1e-6)


@pytest.mark.parametrize("model", [KNeighborsRegressor(weights="distance"), KernelRidge(), PLSRegression(2)], ids=named)
def test_several_targets(model):
    assert_exported(model.fit(X, np.c_[y, X[:, 2]]), ROWS, 1e-6)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("n_rows", [12, 120])
def test_of_equally_near_neighbours_the_file_and_the_exports_take_the_same(p, n_rows):
    grid = 2000 + ROWS.round() / 10
    loaded = reloaded(make_pipeline(pre.StandardScaler(), KNeighborsRegressor(p=p)).fit(grid[:n_rows], y[:n_rows]))
    module = CountedModule(to_python(loaded))
    for answers in ([module.predict(row)[0] for row in grid.tolist()], run_c(to_c(loaded), grid)[0]):
        assert_alike(answers, loaded.predict(grid), 1e-12)


def test_of_equally_near_neighbours_the_earlier_is_taken():
    assert reloaded(KNeighborsRegressor(2).fit([[1], [3], [1], [3]], [1, 10, 100, 1000])).predict([[2]]) == 5.5


def test_a_model_of_very_many_steps_is_summarised():
    model = ensemble.BaggingClassifier(LogisticRegression(), 60, random_state=0).fit(X, labels(4))
    rules, worked = explain(model), explain(model, X[0])
    assert "more steps" in str(rules)
    assert len(rules.entries) + len(worked.entries) < 300
    assert sum(entry.operations for entry in worked.entries) == soc(model)


def test_worksheet_of_neighbours():
    model = KNeighborsRegressor(2).fit(pd.DataFrame({"age": [20, 30, 50]}), [1.0, 2.0, 8.0])
    lines = [entry.text for entry in explain(model, {"age": 45}).entries]
    assert lines[3:6] == [
        "put the smallest 2 of 3 values in order",
        "smallest 2.1 = distance 1.3 (25), with entry 2.1 = 8",
        "smallest 2.2 = distance 1.2 (225), with entry 2.2 = 2",
    ]
    assert lines[6] == "sum 3 = entry 2.1 (8) + entry 2.2 (2) = 10"


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (KNeighborsClassifier(metric="cosine"), "metric='cosine'"),
        (KNeighborsClassifier(p=3), "p=3"),
        (KNeighborsClassifier(metric_params={"w": [1, 2, 3]}), "metric_params"),
        (KNeighborsClassifier(weights=np.ones_like), "a function as weights"),
        (KNeighborsClassifier(500), "n_neighbors=500"),
        (make_pipeline(pre.SplineTransformer(extrapolation="error"), RidgeClassifier()), "extrapolation='error'"),
        (make_pipeline(pre.SplineTransformer(degree=0), RidgeClassifier()), "degree=0"),
        (make_pipeline(pre.SplineTransformer(3, 1, extrapolation="linear"), RidgeClassifier()), "degree=1"),
        (make_pipeline(MissingIndicator(missing_values=0, features="all"), RidgeClassifier()), "missing_values=0"),
        (make_pipeline(pre.KBinsDiscretizer(), pre.QuantileTransformer(), RidgeClassifier()), "sparse"),
        (ensemble.VotingClassifier([("svm", svm.SVC(probability=True))], voting="soft"), "probabilities of SVC"),
        (OneVsRestClassifier(KernelRidge(kernel="cosine")), "kernel 'cosine'"),
        (OneVsRestClassifier(KernelRidge(kernel="poly", degree=2.5)), "degree=2.5"),
    ],
    ids=named,
)
def test_refusal_names_the_option(model, cause):
    with pytest.raises(UnsupportedModelError, match=cause):
        soc(model.fit(X, labels(3)))
