"""How long counting takes beside fitting, and a loaded model's predictions beside scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    PolynomialFeatures,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import LinearModelTreeRegressor, explain, load, save, size, soc, to_c, to_python, to_sql

pytestmark = [pytest.mark.speed, pytest.mark.filterwarnings("ignore::UserWarning")]

MODELS = {
    "ridge": Ridge(),
    "scaled logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "tree of depth 5": DecisionTreeClassifier(max_depth=5),
    "deep tree": DecisionTreeRegressor(),
    "model tree": LinearModelTreeRegressor(),
    "forest of 100": ensemble.RandomForestClassifier(),
    "boosting": ensemble.GradientBoostingRegressor(),
    "histogram boosting": ensemble.HistGradientBoostingClassifier(),
    "MLP": make_pipeline(StandardScaler(), MLPRegressor(max_iter=30)),
    "SVC": make_pipeline(StandardScaler(), SVC()),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "naive Bayes": GaussianNB(),
    "AdaBoost": ensemble.AdaBoostRegressor(),
    "calibrated boosting": CalibratedClassifierCV(ensemble.HistGradientBoostingClassifier(max_iter=20)),
    "polynomial ridge": make_pipeline(PolynomialFeatures(), Ridge()),
    "spline ridge": make_pipeline(SplineTransformer(), Ridge()),
    "normal quantiles": make_pipeline(QuantileTransformer(output_distribution="normal"), Ridge()),
}


def data(model, rows, columns=20, classes=3):
    X, y = make_friedman1(rows, columns, noise=1, random_state=rows)
    return X, y.argsort().argsort() * classes // rows if is_classifier(model) else y


@pytest.mark.parametrize("name", MODELS)
def test_count_and_predict(name, race, tmp_path):
    model = clone(MODELS[name])
    X, y = data(model, 3000)
    count, _ = race("soc", f"{name}, 3,000 × 20", lambda: soc(model), ("fit", lambda: model.fit(X, y)))
    save(model, tmp_path / "model.json")
    loaded, new = load(tmp_path / "model.json"), data(model, 100_000)[0]
    ours, theirs = race(
        "predict", f"{name}, 100,000 rows", lambda: loaded.predict(new), ("predict", lambda: model.predict(new))
    )
    assert soc(loaded) == count
    assert np.isclose(ours, theirs).mean() > 0.9999


@pytest.mark.parametrize("leaves", [31, 255])
@pytest.mark.parametrize(("library", "kind"), [("lightgbm", "LGBMRegressor"), ("xgboost", "XGBRegressor")])
def test_a_thousand_boosted_trees(library, kind, leaves, race, tmp_path):
    shape = {"num_leaves": leaves, "verbose": -1} if library == "lightgbm" else {"max_depth": leaves.bit_length()}
    model = getattr(pytest.importorskip(library), kind)(n_estimators=1000, learning_rate=0.02, **shape)
    (X, y), about, path = data(model, 20_000), f"{library}, 1,000 trees of {leaves} leaves", tmp_path / "model.json"
    count, _ = race("soc", about, lambda: soc(model), ("fit", lambda: model.fit(X, y)))
    getattr(model, "booster_", model).save_model(path)
    loaded, _ = race("load", about, lambda: load(path))
    ours, theirs = race("predict", about, lambda: loaded.predict(X), ("predict", lambda: model.predict(X)))
    assert soc(loaded) == count
    assert np.allclose(ours, theirs, atol=1e-3)


def test_count_of_a_large_forest(race):
    model = ensemble.RandomForestRegressor(500, max_features=2, n_jobs=-1)
    model.fit(*data(model, 10_000))
    count, _ = race("soc", "forest of 500, 10,000 rows", lambda: soc(model))
    assert count == sum(2 * tree.get_depth() + 2 for tree in model) - 1


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "texts"),
    [
        (100, 5, 2, 3),
        (100_000, 5, 2, 3),
        (1_000_000, 5, 2, 3),
        (5000, 1000, 2, 3),
        (5000, 5, 100, 3),
        (100_000, 5, 2, 10_000),
    ],
)
def test_every_function(rows, columns, classes, texts, race, tmp_path):
    X, y = data(LogisticRegression(), rows, columns, classes)
    X = pd.DataFrame(X).add_prefix("x").assign(text=pd.Series(np.arange(rows) % texts).map("value {}".format))
    steps = make_column_transformer((OneHotEncoder(), ["text"]), remainder=StandardScaler())
    model, path = make_pipeline(steps, LogisticRegression()).fit(X, y), tmp_path / "model.json"
    about = f"logistic, {rows:,} × {columns:,}, {classes} classes, {texts:,} texts"
    if rows < 1_000_000:
        for function in (soc, size, explain, to_python, to_c, to_sql):
            assert race(function.__name__, about, lambda function=function: function(model))[0]
        race("to_c, fixed", about, lambda: to_c(model, precision="fixed", rows=X))
        race("explain a row", about, lambda: explain(model, X[:1]))
    race("save", about, lambda: save(model, path))
    loaded, _ = race("load", about, lambda: load(path))
    ours, theirs = race("predict", about, lambda: loaded.predict(X), ("predict", lambda: model.predict(X)))
    assert (ours == theirs).all()
