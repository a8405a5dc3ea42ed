"""scikit-learn's part of the sweep. socbench counts each model together with its encoding and scaling."""

from itertools import product

from comparisons.stock.points import Point
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, SGDClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import size, soc

L1_PENALTIES = (0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001, 0.0002)
HIDDEN_LAYERS = ((2,), (4,), (8,), (16,), (40,), (32, 16))
TREE_DEPTHS, LEAF_ROWS = (2, 3, 4, 5, 7, 10, 15), (1, 8)
SMALL_FORESTS = {2: 12, 4: 12, 8: 14, 16: 16, 40: 20}  # the depth for each number of trees
MOST_CATEGORIES = 30


def on_standard_target(regressor):
    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


def linear_models(is_regression):
    if is_regression:
        return [on_standard_target(each) for each in (Ridge(), *(Lasso(penalty) for penalty in L1_PENALTIES))]
    # The log loss has flatter slopes than the squared error, so it needs a smaller penalty to keep as many columns.
    sparse = SGDClassifier("log_loss", penalty="l1", max_iter=50, random_state=0)
    return [LogisticRegression(), *(clone(sparse).set_params(alpha=penalty / 3) for penalty in L1_PENALTIES)]


def network(is_regression, layers):
    kind = MLPRegressor if is_regression else MLPClassifier
    model = kind(hidden_layer_sizes=layers, solver="lbfgs", alpha=0.3, random_state=0)
    return on_standard_target(model) if is_regression else model


def tree(is_regression, depth, leaf_rows):
    kind = DecisionTreeRegressor if is_regression else DecisionTreeClassifier
    return kind(max_depth=depth, min_samples_leaf=leaf_rows, random_state=0)


def forest(is_regression, trees, depth):
    kind = ExtraTreesRegressor if is_regression else ExtraTreesClassifier
    return kind(trees, max_depth=depth, max_features=0.6, random_state=0)


def untuned_models(is_regression):
    machine = on_standard_target(SVR(C=10, epsilon=0.05)) if is_regression else SVC(C=10)
    return [forest(is_regression, 100, None), machine]


class Estimators:
    """scikit-learn on one split."""

    def __init__(self, split):
        texts = split.X.select_dtypes(exclude="number").columns.tolist()
        gaps = [name for name in split.X.select_dtypes("number") if split.X[name].hasnans]
        one_hot = OneHotEncoder(max_categories=MOST_CATEGORIES, handle_unknown="ignore", sparse_output=False)
        filled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        self.encoding = ColumnTransformer(
            [("texts", one_hot, texts), ("gaps", filled, gaps)], remainder=StandardScaler()
        )
        empty_texts = dict.fromkeys(texts, "(empty)")
        self.rows = self.encoding.fit_transform(split.X.fillna(empty_texts))
        self.test_rows = self.encoding.transform(split.X_test.fillna(empty_texts))
        self.split = split

    def swept(self):
        is_regression = self.split.is_regression
        models = [
            *linear_models(is_regression),
            *(network(is_regression, layers) for layers in HIDDEN_LAYERS),
            *(tree(is_regression, *shape) for shape in product(TREE_DEPTHS, LEAF_ROWS)),
            *(forest(is_regression, *shape) for shape in SMALL_FORESTS.items()),
            *untuned_models(is_regression),
        ]
        return map(self._point, models)

    def untuned(self, fit, check):
        """For the large forest and the SVM: what it predicts for the rows `check` after learning from `fit`, and its
        refit."""
        for model in untuned_models(self.split.is_regression):
            trial = clone(model).fit(self.rows[fit], self.split.y.iloc[fit])
            yield trial.predict(self.rows[check]), self._point(model)

    def _point(self, model):
        whole = make_pipeline(self.encoding, model.fit(self.rows, self.split.y))
        name = type(model.regressor if isinstance(model, TransformedTargetRegressor) else model).__name__
        return Point(name, soc(whole), size(whole), self.split.error(model.predict(self.test_rows)))
