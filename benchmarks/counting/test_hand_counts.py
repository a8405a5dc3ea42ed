"""docs/counting.md, "Prices": `soc` and `size` against the arithmetic of expected/exact_counts.toml."""

import numpy as np
import pandas as pd
import pytest
from counting.given_trees import GivenTrees, Leaf, Looked, Scaled, Split
from expectations import expected
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import AdaBoostRegressor, GradientBoostingRegressor, RandomForestRegressor, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import LinearModelTreeRegressor, size, soc

CASES = expected("exact_counts")
TEN = np.random.default_rng(0).normal(1, 1, size=(200, 10))
TWO, y = TEN[:, :2], np.abs(TEN[:, 0] - 1) + TEN[:, 1] ** 2 / 10
THREE_CLASSES = np.digitize(TEN[:, 0], [0.5, 1.5])
COLOURED = pd.DataFrame({"x": TEN[:, 0], "colour": ["red", "green", "blue", "red"] * 50})
one_hot = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
SHAPED = COLOURED.assign(z=TEN[:, 1], shape=["round", "flat"] * 100)
BY_COLOUR, BY_SHAPE = Looked(1, {"red": 0.5, "green": 2, "blue": -1}), Looked(3, {"round": 1, "flat": 3})
# To the left, one sum of three terms. To the right, the deeper path: two splits on x alone.
DEAR_OR_DEEP = Split(
    0,
    0.0,
    Split(0, 1.0, Leaf([1]), Leaf([2]), further={1: 0.5, 2: -2}),
    Split(0, 1.0, Leaf([3]), Split(0, 2.0, Leaf([4]), Leaf([5]))),
)
ONE, WITH_ZEROS = TEN[:, :1], np.arange(200.0)[:, None] % 5


def lightgbm(**options):
    """The library is imported only when the case is run."""
    return lambda: pytest.importorskip("lightgbm").LGBMRegressor(num_leaves=2, verbose=-1, n_jobs=1, **options)


def xgboost(kind, **options):
    return lambda: getattr(pytest.importorskip("xgboost"), f"XGB{kind}")(max_depth=1, n_jobs=1, **options)


def line_on(step):
    return make_pipeline(step, Ridge())


MODELS = {
    "linear_with_ten_variables": (LinearRegression(), TEN, y),
    "scaled_linear": (make_pipeline(StandardScaler(), Ridge()), TEN[:, :3], y),
    "scaled_linear_unfolded": (make_pipeline(StandardScaler(), Ridge()), TEN[:, :3], y),
    "lasso_that_keeps_one_of_ten": (Lasso(0.3), TEN, TEN[:, 4]),
    "logistic_with_a_one_hot_column": (make_pipeline(one_hot, LogisticRegression()), COLOURED, y > 1),
    "logistic_with_three_classes": (LogisticRegression(), TWO, THREE_CLASSES),
    "imputed_linear": (make_pipeline(SimpleImputer(), Ridge()), np.where(TWO > 2.5, np.nan, TWO), y),
    "poisson": (PoissonRegressor(), TWO, y),
    "linear_on_a_log1p_target": (TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1), TWO, y),
    "scorecard_of_two_columns_in_four_bins": (make_pipeline(KBinsDiscretizer(4, strategy="uniform"), Ridge()), TWO, y),
    # The second split sets 0 and 1 apart from 2, but "a" wins on both sides.
    "tree_whose_deeper_leaves_agree": (
        DecisionTreeClassifier(max_depth=2),
        [[0], [1], [2], [2], [2], [5], [6], [7]],
        list("aaaabbbb"),
    ),
    "forest_of_five_stumps": (RandomForestRegressor(5, max_depth=1, random_state=0), TWO, y),
    "boosting_with_four_stumps": (GradientBoostingRegressor(n_estimators=4, max_depth=1), TWO, y),
    "clipped_model_tree_of_depth_one": (LinearModelTreeRegressor(1, clip=True), TWO, y),
    "tree_whose_dearest_path_has_a_sum": (
        GivenTrees([Scaled(0, 2, 1), Scaled(2, -3), BY_COLOUR], [DEAR_OR_DEEP]),
        SHAPED,
        y,
    ),
    "stump_on_a_sum_of_two_categories": (
        GivenTrees([BY_COLOUR, BY_SHAPE], [Split(0, 3.2, Leaf([1]), Leaf([2]), further={1: 1})]),
        SHAPED,
        y,
    ),
    "tanh_network_with_three_classes": (MLPClassifier([2], "tanh", max_iter=3, random_state=0), TWO, THREE_CLASSES),
    "linear_kernel_svm": (SVC(kernel="linear"), TWO, y > 1),
    "rbf_svm_on_three_points_of_three_classes": (SVC(), [[0, 1], [2, 5], [7, 3]], list("abc")),
    "constant": (DummyRegressor(), TWO, y),
    "squares_and_a_product_of_two_columns": (line_on(PolynomialFeatures()), TWO, y),
    "line_on_two_normalised_columns": (line_on(Normalizer()), TWO, y),
    "line_on_a_yeo_johnson_column": (line_on(PowerTransformer()), ONE, y),
    "line_on_a_column_of_three_quantiles": (line_on(QuantileTransformer(n_quantiles=3)), ONE, y),
    "line_on_cubic_splines_with_three_knots": (line_on(SplineTransformer(3)), ONE, y),
    "line_on_periodic_straight_splines_with_three_knots": (
        line_on(SplineTransformer(3, 1, extrapolation="periodic")),
        ONE,
        y,
    ),
    "two_nearest_of_four_rows": (KNeighborsRegressor(2), TWO[:4], y[:4]),
    "nearest_of_three_centroids_by_city_blocks": (NearestCentroid("manhattan"), TWO, THREE_CLASSES),
    "gaussian_bayes_with_three_classes": (GaussianNB(), TWO, THREE_CLASSES),
    "soft_vote_of_two_logistic_models": (
        VotingClassifier([("a", LogisticRegression()), ("b", LogisticRegression(C=0.1))], voting="soft"),
        TWO,
        y > 1,
    ),
    "calibrated_linear_svm": (CalibratedClassifierCV(LinearSVC(), ensemble=False), TWO, y > 1),
    "weighted_median_of_three_stumps": (
        AdaBoostRegressor(DecisionTreeRegressor(max_depth=1), n_estimators=3, random_state=0),
        TWO,
        y,
    ),
    "lightgbm_with_three_stumps": (lightgbm(n_estimators=3), TWO, y),
    # 0 belongs with the high numbers.
    "lightgbm_stump_for_which_zero_is_missing": (
        lightgbm(n_estimators=1, zero_as_missing=True),
        WITH_ZEROS,
        np.isin(WITH_ZEROS[:, 0], [1, 2]) * 1.0,
    ),
    "lightgbm_with_a_plain_and_a_linear_stump": (lightgbm(n_estimators=2, linear_tree=True), ONE, y),
    "xgboost_with_three_stumps_and_two_classes": (xgboost("Classifier", n_estimators=3), TWO, y > 1),
    "xgboost_stump_for_which_zero_is_missing": (xgboost("Regressor", n_estimators=1, missing=0), ONE, y),
}
UNFOLDED = {"scaled_linear_unfolded"}


def arithmetic(text):
    return eval(text.replace("×", "*"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning:sklearn")
@pytest.mark.parametrize("name", CASES | MODELS)
def test_exact_hand_count(name):
    case, (model, X, target) = CASES[name], MODELS[name]
    model = (model() if callable(model) else model).fit(X, target)
    assert sum(map(arithmetic, case["steps"].values())) == case["total"]
    assert soc(model, fold=name not in UNFOLDED) == case["total"]
    assert size(model) == arithmetic(case["stored"])
