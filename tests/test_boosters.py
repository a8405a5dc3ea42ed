"""LightGBM and XGBoost, as estimators, as boosters and as files, against the libraries themselves."""

import io
import json
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from exported import assert_alike, assert_exported, reloaded
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)

from socbench import TradeoffSearchCV, UnsupportedModelError, explain, load, size, soc, to_python
from socbench.errors import CellError, InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

# XGBoost adds up its leaves in single precision.
SINGLE = 2e-5
SAMPLES = Path(__file__).parent / "samples"
STORES_NAMES = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 1)
random = np.random.default_rng(0)
# Of one sign, of both, with gaps, and with many zeros.
X = np.c_[random.uniform(1e3, 2e3, 300), random.normal(size=(300, 2)), random.integers(-2, 3, 300)].round(2)
X[::5, 2] = np.nan
y = np.exp((X[:, 0] / 500 + np.sin(2 * X[:, 1]) + np.nan_to_num(X[:, 2], nan=2) + 2 * (X[:, 3] == 0)) / 4)
GAPS = np.where(random.random(X.shape) < 0.2, np.nan, X * (random.random(X.shape) > 0.1))
ROWS = np.r_[X, GAPS]
TOWNS = pd.DataFrame(
    {
        "floor area": X[:, 1],
        "town": pd.Categorical(random.choice([*"gfedcba", None], 300), categories=list("gfedcba")),
        "rooms": X[:, 3],
        "postcode": pd.Categorical(random.choice([90210, 10115, 75001], 300)),
    }
)
RENT = y + 2 * TOWNS["town"].isin(["a", "e", "f"]) - 3 * TOWNS["town"].isna() + 2 * (TOWNS["postcode"] == 75001)


def classes(n, target=y):
    return np.asarray(target).argsort().argsort() * n // len(target)


def light(kind="Regressor", **options):
    small = {"n_estimators": 6, "num_leaves": 6, "min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1}
    return getattr(lightgbm, f"LGBM{kind}")(**small | {"learning_rate": 0.4, "verbose": -1, "n_jobs": 1} | options)


def extreme(kind="Regressor", **options):
    return getattr(xgboost, f"XGB{kind}")(**{"n_estimators": 6, "max_depth": 3, "n_jobs": 1} | options)


def assert_as_the_library(model, rows=ROWS, **more):
    return assert_exported(model, rows, SINGLE if "XGB" in repr(model) else 1e-9, **more)


def saved(model, folder):
    if isinstance(model, xgboost.XGBModel | xgboost.Booster):
        model.save_model(folder / "model.json")
        return folder / "model.json"
    getattr(model, "booster_", model).save_model(folder / "model.txt")
    return folder / "model.txt"


FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}


@pytest.mark.parametrize(
    "options",
    [
        *({"objective": name} for name in ("l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie")),
        *({"objective": name} for name in ("cross_entropy", "cross_entropy_lambda", "binary")),
        {"objective": lambda truth, scores: (scores - truth, np.ones(len(truth)))},
        {"reg_sqrt": True},
        {"boosting_type": "dart"},
        FOREST,
        {"use_missing": False},
        {"zero_as_missing": True},
        {"min_child_samples": 200},
        {"linear_tree": True},
        {"linear_tree": True, "objective": "poisson"},
    ],
    ids=lambda options: "-".join(getattr(value, "__name__", f"{key}={value}") for key, value in options.items()),
)
def test_lightgbm_regressors(options):
    target = classes(2) if options.get("objective") == "binary" else y / y.max() - 0.4 * ("reg_sqrt" in options)
    assert_as_the_library(light(**options).fit(X, target))


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [(n, options) for n in (2, 3) for options in ({}, FOREST, {"linear_tree": True})]
    + [(2, {"sigmoid": 0.7}), (2, {"objective": "cross_entropy"}), (3, {"objective": "multiclassova", "sigmoid": 2})],
    ids=str,
)
def test_lightgbm_classifiers(n_classes, options):
    assert_as_the_library(light("Classifier", **options).fit(X, np.array(["x", "b", "k"])[classes(n_classes)]))


@pytest.mark.parametrize(
    "options",
    [
        *({"objective": f"reg:{name}"} for name in ("squarederror", "squaredlogerror", "absoluteerror", "logistic")),
        *({"objective": name} for name in ("reg:pseudohubererror", "count:poisson", "reg:gamma", "reg:tweedie")),
        *({"objective": name} for name in ("survival:cox", "binary:logitraw", "binary:logistic")),
        {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.8]},
        {"objective": "count:poisson", "base_score": 3},
        {"tree_method": "exact", "gamma": 0.05, "max_depth": 6},
        {"grow_policy": "lossguide", "num_parallel_tree": 2, "subsample": 0.7},
        {"booster": "dart", "rate_drop": 0.5},
        {"booster": "gblinear", "max_depth": None},
        {"missing": 0},
        {"missing": -0.13},
    ],
    ids=str,
)
def test_xgboost_regressors(options):
    filled = np.nan_to_num(ROWS, nan=options.get("missing", np.nan))
    assert_as_the_library(extreme(**options).fit(filled[:300], y / y.max()), np.r_[filled, ROWS])


@pytest.mark.parametrize(
    ("n_classes", "kind", "options"),
    [(n, kind, {}) for n in (2, 3) for kind in ("Classifier", "RFClassifier")]
    + [(3, "Classifier", options) for options in ({"objective": "multi:softmax"}, {"booster": "gblinear"})]
    + [(2, "Classifier", {"base_score": 0.2}), (2, "Classifier", {"objective": "binary:hinge"})],
    ids=str,
)
def test_xgboost_classifiers(n_classes, kind, options):
    model = extreme(kind, **options).fit(X, classes(5).clip(0, n_classes - 1))
    assert_as_the_library(model, has_probabilities=options.get("objective") != "binary:hinge")


@pytest.mark.parametrize("make", [light, extreme])
def test_rows_of_one_class(make):
    model = make("Classifier").fit(X, np.zeros(300, dtype=int))
    assert_alike(reloaded(model).predict(ROWS), model.predict(ROWS))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_linear_leaves_beside_a_scaled_column_that_was_always_empty():
    assert_as_the_library(make_pipeline(StandardScaler(), light(linear_tree=True)).fit(X * [1, 1, 1, np.nan], y))


def test_several_targets_and_rankers():
    assert_as_the_library(extreme().fit(X, np.c_[y, X[:, 1]]))
    assert_as_the_library(extreme("Ranker").fit(X, classes(3), group=[100] * 3))
    assert_as_the_library(light("Ranker").fit(X, classes(3), group=[100] * 3))


def splits_of(model):
    """Each split's column and threshold, by the library's own account."""
    if isinstance(model, xgboost.XGBModel):
        splits = model.get_booster().trees_to_dataframe().query("Feature != 'Leaf'")
        return zip(splits["Feature"].str[1:].astype(int), splits["Split"].astype(np.float32), strict=True)
    splits = model.booster_.trees_to_dataframe().dropna(subset="split_feature")
    return zip(splits["split_feature"].str[7:].astype(int), splits["threshold"].astype(float), strict=True)


@pytest.mark.parametrize("scalers", [[], [StandardScaler(with_mean=False)]], ids=["raw", "scaled"])
@pytest.mark.parametrize("last", [light(), light(zero_as_missing=True), light(use_missing=False), extreme()])
def test_values_on_and_beside_the_thresholds(last, scalers):
    model, rows = make_pipeline(*scalers, clone(last)).fit(X, y), []
    for column, limit in set(splits_of(model[-1])):
        step = float(np.spacing(np.float32(limit)))
        near = (float(limit) + step * np.array([-1, -0.5, 0, 0.5, 1])) * (scalers[0].scale_[column] if scalers else 1)
        cells = np.concatenate([near + n * np.spacing(near) for n in (-1, 0, 1)])
        rows.append(np.where(np.arange(4) == column, np.repeat(cells, 8)[:, None], X[: 8 * len(cells)]))
    assert_as_the_library(model, np.concatenate(rows))


@pytest.mark.parametrize("last", [light(), extreme()], ids=["lightgbm", "xgboost"])
@pytest.mark.parametrize("seed", range(4))
def test_a_split_at_zero_after_a_calculated_column_is_centred(last, seed):
    """The many rows on the median are exactly 0 in the pipeline, and miss it by rounding here."""
    visits = np.random.default_rng(seed).poisson(2, (300, 2)) * 1.0
    curve = QuantileTransformer(n_quantiles=40, output_distribution="normal")
    model = make_pipeline(curve, RobustScaler(), clone(last)).fit(visits, (visits == 2).sum(axis=1))
    assert_as_the_library(model, visits)


def test_early_stopping(tmp_path):
    noisy, check = y + np.random.default_rng(1).normal(size=300), [(X[200:], y[200:])]
    stop = lightgbm.early_stopping(3, verbose=False)
    stopped = light(n_estimators=60).fit(X[:200], noisy[:200], eval_set=check, callbacks=[stop])
    assert stopped.best_iteration_ < 50
    assert_as_the_library(stopped)
    rows = lightgbm.Dataset(X[:200], noisy[:200])
    options = {"valid_sets": [rows.create_valid(*check[0])], "callbacks": [stop], "keep_training_booster": True}
    booster = lightgbm.train({"verbose": -1, "learning_rate": 0.5}, rows, 60, **options)
    assert booster.best_iteration < booster.current_iteration()
    assert_as_the_library(booster)

    stopped = extreme("Classifier", n_estimators=60, early_stopping_rounds=3, learning_rate=1)
    stopped.fit(X[:200], classes(3, noisy)[:200], eval_set=[(X[200:], classes(3)[200:])], verbose=False)
    assert soc(load(saved(stopped, tmp_path))) == soc(assert_as_the_library(stopped)) < soc(stopped.get_booster())
    # A bare booster predicts with all its trees.
    booster = stopped.get_booster()
    for model in (reloaded(booster), load(saved(booster, tmp_path))):
        assert_alike(model.predict_proba(ROWS), booster.predict(xgboost.DMatrix(ROWS)), SINGLE)


@pytest.mark.parametrize("options", [{}, {"max_cat_to_onehot": 20}, {"linear_tree": True}], ids=str)
def test_lightgbm_with_pandas_categories(options, tmp_path):
    model = light(**options).fit(TOWNS, RENT)
    other = TOWNS.assign(town=TOWNS["town"].astype(object).replace("e", "elsewhere").astype("category"))
    loaded = assert_as_the_library(model, other)
    assert "town is" in str(explain(loaded))
    as_text = other.astype({"town": object, "postcode": int}).iloc[:, ::-1]
    assert_alike(load(saved(model, tmp_path)).predict(as_text), model.predict(other))


def test_lightgbm_with_ordered_and_unused_categories():
    grade = pd.Categorical.from_codes(classes(4), ["poor", "fair", "good", "fine"], ordered=True)
    table = TOWNS.assign(same=pd.Categorical(["x"] * 300), flag=classes(2, X[:, 0]), grade=grade)
    model = light().fit(table, RENT + 3 * grade.codes)
    assert "grade is" in str(explain(assert_as_the_library(model, table.assign(grade=grade.remove_categories("fair")))))
    twins = table.assign(flag=classes(4, X[:, 0]))
    assert soc(model.fit(twins, RENT)) > 0
    with pytest.raises(UnsupportedModelError, match="which of the columns 'flag', 'grade' had which"):
        to_python(model)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_numbers_as_categories(library):
    codes = np.c_[X[:, 1], np.where(TOWNS["town"].isna(), np.nan, TOWNS["town"].cat.codes * 11.0)]
    if library == "lightgbm":
        model = light().fit(codes, RENT, categorical_feature=[1])
    else:
        model = extreme(enable_categorical=True, feature_types=["q", "c"]).fit(codes, RENT)
    strange = np.c_[X[:60, 1], np.tile([np.nan, -3, 1, 500, 1e6, 0], 10)]
    loaded = assert_as_the_library(model, np.r_[codes, strange])
    assert_alike(loaded.predict(codes + 0.7), model.predict(codes + 0.7), SINGLE)
    module = {}
    exec(to_python(model), module)
    assert module["predict"]([0, 22.7]) == module["predict"]([0, 22]) != module["predict"]([0, 33])
    with pytest.raises(ValueError, match="'Elm' is not the code"):
        module["predict"]([0, "Elm"])


@pytest.mark.parametrize("options", [{}, {"max_cat_to_onehot": 20}], ids=str)
def test_xgboost_with_pandas_categories(options, tmp_path):
    model = extreme(enable_categorical=True, **options).fit(TOWNS, RENT)
    loaded = load(saved(model, tmp_path))
    assert_alike(loaded.predict(TOWNS), model.predict(TOWNS), SINGLE)
    if STORES_NAMES:
        assert_as_the_library(model, TOWNS)
        with pytest.raises(CellError, match="'elsewhere' was not seen"):
            loaded.predict(TOWNS.assign(town="elsewhere"))


def test_xgboost_loses_names_that_are_not_ascii():
    table = TOWNS.assign(town=TOWNS["town"].cat.rename_categories({"f": "Zürich"}))
    model = extreme(enable_categorical=True).fit(table, RENT)
    assert_alike(reloaded(model).predict(table), model.predict(table), SINGLE)
    with pytest.raises(CellError, match=r"'town'.*only by their codes"):
        reloaded(model).predict(table.astype({"town": object}))


@pytest.mark.parametrize("threshold", [0, 1], ids=["dense", "sparse"])
@pytest.mark.parametrize("last", [light(), extreme()], ids=["lightgbm", "xgboost"])
def test_after_an_encoder_whose_zeros_xgboost_may_take_for_missing(last, threshold):
    table = TOWNS.astype({"town": object, "postcode": str})
    encoder = OneHotEncoder(handle_unknown="ignore"), ["town", "postcode"]
    steps = make_column_transformer(encoder, remainder="passthrough", sparse_threshold=threshold)
    assert_as_the_library(make_pipeline(steps, MaxAbsScaler(), clone(last)).fit(table, RENT), table)


@pytest.mark.parametrize("model", [light(), extreme()], ids=["lightgbm", "xgboost"])
def test_a_sparse_matrix(model):
    rows = csr_matrix(np.nan_to_num(ROWS))
    loaded = reloaded(model.fit(rows[:300], y))
    assert_alike(loaded.predict(rows), model.predict(rows), SINGLE)
    assert_alike(loaded.predict(rows.toarray()), model.predict(rows.toarray()), SINGLE)


def test_inside_other_estimators():
    table = TOWNS.astype({"town": object, "postcode": str})
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), ["town", "postcode"]
    model = make_pipeline(make_column_transformer(encoder, remainder=StandardScaler()), light())
    assert_as_the_library(model.fit(table, RENT, lgbmregressor__categorical_feature=[0, 1]), table.replace("a", "new"))
    assert_as_the_library(make_pipeline(SimpleImputer(), StandardScaler(), light(linear_tree=True)).fit(X, y))
    assert_as_the_library(GridSearchCV(light(), {"num_leaves": [2, 4]}, cv=2).fit(X, y))
    for inner in (light("Classifier"), light("Classifier", **FOREST), extreme("Classifier")):
        assert_as_the_library(CalibratedClassifierCV(inner, cv=2).fit(X, classes(3)))
    assert_as_the_library(CalibratedClassifierCV(light("Classifier"), cv=3).fit(TOWNS, classes(2, RENT)), TOWNS)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("make", [light, extreme])
def test_a_booster_and_a_file_of_classes_give_their_numbers(make, n_classes, tmp_path):
    model = make("Classifier").fit(X, classes(n_classes))
    booster = model.booster_ if make is light else model.get_booster()
    for own in (reloaded(booster), load(saved(booster, tmp_path)), load(saved(model, tmp_path))):
        assert (soc(own), size(own)) == (soc(model), size(model))
        assert_alike(own.predict(ROWS), model.predict(ROWS))
        assert_alike(own.predict_proba(ROWS), model.predict_proba(ROWS), SINGLE)


@pytest.mark.parametrize("name", ["lightgbm-3.3.txt", "xgboost-1.7.json"])
def test_files_of_the_oldest_releases(name):
    """The probabilities are those that each release gave. XGBoost had stopped early."""
    answers = json.loads((SAMPLES / "booster-answers.json").read_text())
    assert_alike(load(SAMPLES / name).predict_proba(pd.DataFrame(answers["rows"])), answers[name], 1e-6)


@pytest.mark.parametrize("make", [light, extreme])
def test_the_command_line(make, command, tmp_path):
    table = (TOWNS if make is light or STORES_NAMES else TOWNS[["floor area", "rooms"]]).assign(lift=X[:, 0] > 1500)
    model = (light() if make is light else extreme(enable_categorical=True)).fit(table, RENT + 3 * table["lift"])
    path = saved(model, tmp_path)
    table.assign(rent=RENT).iloc[:, ::-1].to_csv("flats.csv", index=False)
    # As Windows would keep it.
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    status, out, err = command("predict", path, "flats.csv")
    assert (status, err) == (0, "")
    assert_alike(pd.read_csv(io.StringIO(out))["prediction"], model.predict(table), SINGLE)
    assert command("explain", path)[1].startswith(f"Operations: {soc(model)} ")
    assert "e-35" not in command("explain", path)[1]
    assert f"of at most {soc(model)} operations" in command("explain", path, "flats.csv", "--row", 3)[1]
    assert command("export", path, "--to", "python")[1] == to_python(model)


@pytest.mark.plumbing
def test_neither_library_is_imported_unasked(tmp_path):
    paths = [str(saved(make().fit(X, y), tmp_path)) for make in (light, extreme)]
    script = f"""
import sys, socbench
assert all(socbench.to_c(socbench.load(path)) for path in {paths})
assert "sklearn" not in sys.modules
from sklearn.linear_model import Ridge
assert socbench.soc(Ridge().fit([[0], [1]], [0, 1])) == 2
assert not {{"lightgbm", "xgboost"}} & set(sys.modules)
import lightgbm
assert socbench.soc(lightgbm.Booster(model_file={paths[0]!r})) > 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("make", [light, extreme])
def test_a_damaged_file_is_refused_or_still_a_model(make, tmp_path):
    path = saved((light() if make is light else extreme(enable_categorical=True)).fit(TOWNS, RENT), tmp_path)
    whole, own = path.read_bytes(), np.random.default_rng(0)
    for end in (30, len(whole) // 3, len(whole) - 200):
        path.write_bytes(whole[:end])
        with pytest.raises(InputError, match=r"model\.\w+ is damaged"):
            load(path)
    digits = [place for place, byte in enumerate(whole[:3000]) if chr(byte).isdigit()]
    refused = 0
    for place in own.choice(digits, 150):
        path.write_bytes(whole[:place] + own.choice([b"", b"7", b"-1", b" "]) + whole[place + 1 :])
        try:
            assert soc(load(path)) > 0
        except (InputError, UnsupportedModelError):
            refused += 1
    assert refused > 20


def test_a_file_that_cannot_be_read_says_what_to_do(tmp_path):
    model = extreme().fit(X, y)
    model.save_model(tmp_path / "model.ubj")
    with pytest.raises(InputError, match=r"binary format.*\.json"):
        load(tmp_path / "model.ubj")
    path = saved(model, tmp_path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2).replace("reg:squarederror", "reg:novel"))
    with pytest.raises(UnsupportedModelError, match="objective 'reg:novel'"):
        load(path)


@pytest.mark.parametrize(
    ("model", "target", "cause"),
    [
        (light("Classifier", objective="l2"), classes(2), "classifier with the objective 'regression'"),
        (light("Classifier", pred_early_stop=True), classes(2), "pred_early_stop"),
        (extreme("Classifier", objective="binary:logitraw"), classes(2), "binary:logitraw"),
        (extreme("Classifier"), X[:, :2] > [1500, 0], "several labels"),
        (extreme(multi_strategy="multi_output_tree"), X[:, :2], "multi_output_tree"),
    ],
)
def test_refusal_names_the_option(model, target, cause):
    with pytest.raises(UnsupportedModelError, match=cause):
        soc(model.fit(X, target))


def test_xgboost_cuts_at_training_values_so_scaling_in_single_precision_is_refused():
    with pytest.raises(UnsupportedModelError, match="XGBRegressor bins numbers that were calculated in float32"):
        to_python(make_pipeline(MaxAbsScaler(), extreme()).fit(X.astype(np.float32), y))


@pytest.mark.parametrize("make", [light, extreme])
def test_unfitted(make):
    with pytest.raises(ValueError, match="fit"):
        soc(make())


@pytest.mark.parametrize("make", [light, extreme])
def test_as_the_reference_of_a_search(make, hasty):
    search = TradeoffSearchCV(["linear"], reference=make(), cv=2, random_state=0).fit(X, y)
    assert search.reference_["soc"] == pytest.approx(soc(make().fit(X, y)), rel=0.25)


@pytest.mark.plumbing
def test_the_gate_holds_an_estimator_a_booster_and_a_file(pytester):
    source = """
        import lightgbm, pytest, socbench, xgboost
        from sklearn.datasets import load_iris

        X, y = load_iris(return_X_y=True)
        light = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1).fit(X, y)
        extreme = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, y)
        extreme.save_model("model.json")
        MODELS = [light, light.booster_, extreme, extreme.get_booster(), socbench.load("model.json")]

        @pytest.mark.parametrize("number", range(5))
        def test_model(number, soc_benchmark):
            assert soc_benchmark(MODELS[number], X, y, max_changed=0).score > 0.9
    """
    pytester.makepyfile(test_models=source)
    pytester.runpytest_subprocess("--socbench-update").assert_outcomes(passed=5)
    pytester.makepyfile(test_models=source.replace("n_estimators=3", "n_estimators=6"))
    pytester.runpytest_subprocess().assert_outcomes(failed=5)
