"""Worksheets and generated code, on the inputs that usually break them."""

import ctypes
import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from counting.export_oracle import CountedModule, compile_c, pointer, run_c
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, SGDClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import LinearModelTreeRegressor, explain, load, save, soc, to_c, to_python
from socbench.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

random = np.random.default_rng(0)
LOANS = pd.DataFrame({"amount": random.normal(30_000, 9000, 400).round(), "year": random.normal(2010, 2, 400)})
RISK = 0.00003 * LOANS["amount"] + 0.2 * (LOANS["year"] - 2015) + random.normal(scale=0.1, size=400)


def on_a_calculator(text, **known):
    """Work out printed arithmetic. A name with its value in brackets stands for that value."""
    text = re.sub(r"(?:amount|year|(?:sum|unit|distance) [\d.]+)'* \(([^()]+)\)", r"(\1)", text)
    return eval(text.replace("×", "*").replace("²", "**2"), {"exp": math.exp, "tanh": math.tanh, **known})


@pytest.mark.parametrize(
    "model",
    [LinearRegression(), MLPRegressor(hidden_layer_sizes=[3], activation="tanh"), LinearModelTreeRegressor(clip=True)],
)
@pytest.mark.parametrize("row", range(4))
def test_each_printed_step_can_be_redone(model, row):
    model = make_pipeline(StandardScaler(), model).fit(LOANS, RISK)
    sheet = explain(model, LOANS.iloc[row])
    steps = [entry.text.split(" = ") for entry in sheet.entries if entry.text.count(" = ") == 2]
    for _, work, result in steps:
        assert on_a_calculator(work) == pytest.approx(float(result), rel=6e-6)
    assert float(steps[-1][-1]) == pytest.approx(model.predict(LOANS)[row], rel=1e-4)
    assert float(sheet.conclusion[0].removeprefix("Prediction: ")) == pytest.approx(model.predict(LOANS)[row], rel=1e-4)


def test_printed_formula_with_a_tiny_weight_makes_the_same_decisions():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(LOANS, RISK > 0)
    formula = re.search(r"score = (.*)", str(explain(model)))[1]
    assert ((on_a_calculator(formula, **LOANS) > 0) == model.predict(LOANS)).all()


def test_a_row_on_the_edge_gets_enough_digits():
    model = LogisticRegression().fit(LOANS[["amount"]], RISK > 0)
    edge = -model.intercept_[0] / model.coef_[0, 0]
    for amount, answer in ((edge * (1 - 1e-11), "False"), (edge * (1 + 1e-11), "True")):
        sheet = explain(model, {"amount": amount})
        assert sheet.entries[-1].text.endswith(answer)
        assert sheet.conclusion[0] == f"Prediction: {answer}"
        assert (on_a_calculator(sheet.entries[0].text.split(" = ")[1]) > 0) == (answer == "True")
        assert "the threshold is 0.5" in sheet.conclusion[1]


def test_rules_are_in_the_original_units_and_hold_on_the_threshold():
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(
        pd.DataFrame({"age": [20, 30, 50]}), list("aab")
    )
    sign = re.search(r"if age ([<≤]) 40( or empty)?: predict a", str(explain(model)))[1]
    assert (sign == "≤") == (model.predict(pd.DataFrame({"age": [40]}))[0] == "a")


@pytest.mark.parametrize(
    "model", [RandomForestRegressor(99), MLPRegressor(hidden_layer_sizes=[200], max_iter=2), SVC()]
)
def test_a_large_model_is_summarised(model):
    model.fit(LOANS, RISK > 0)
    assert len(str(explain(model)).splitlines()) < 60
    assert len(str(explain(model, LOANS[:1])).splitlines()) < 60
    assert f"{soc(model):,}" in explain(model).title


def defined_names(model):
    return re.findall(r"(?m)^\s*(\S.*?) = ", str(explain(model)))


@pytest.mark.parametrize("last", [LinearRegression(), LogisticRegression(), MLPRegressor(hidden_layer_sizes=[2])])
def test_every_value_has_a_name_of_its_own(last, tmp_path):
    columns = ["z", "z'", "z''", "log z", "sum 1.1", "unit 1.1", "score", "filled z", "price"]
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, len(columns))), columns=columns)
    bends = [MinMaxScaler(clip=True), MinMaxScaler((1, 4), clip=True), *map(FunctionTransformer, (np.log, np.log1p))]
    bends += [SimpleImputer(), SimpleImputer(strategy="constant")]
    steps = [(f"bend {n}", bend, ["z"]) for n, bend in enumerate(bends)]
    model = make_pipeline(ColumnTransformer(steps, remainder="passthrough"), last).fit(X, X["z"] > X["price"])
    save(model, tmp_path / "model.json")
    loaded = replace(load(tmp_path / "model.json"), target="price")
    names = defined_names(loaded)
    assert len(set(names + columns)) == len(names) + len(columns) >= 13 + len(columns)
    answer = "score'" if isinstance(last, LogisticRegression) else "predicted price"
    assert names[-1] == answer
    assert answer in explain(loaded, X.iloc[0]).entries[-1].text
    assert "if score >" not in str(explain(loaded))


def test_a_category_called_empty_is_told_from_an_empty_cell():
    X = pd.DataFrame({"tank": pd.Series(["empty", "full", np.nan] * 2, dtype=object)})
    rules = str(explain(make_pipeline(OneHotEncoder(), LinearRegression()).fit(X, [1, 2, 7] * 2)))
    assert re.findall(r"(?m)^ +(\S+): ", rules) == ["'empty'", "full", "empty"]


NASTY = ['"""\nimport os', "*/ x /*", "??/", "\\", "<script>", "é\u2028\x00", "{x}", "is_code(", "int"]


@given(st.lists(st.sampled_from(NASTY) | st.text(min_size=1), min_size=3, max_size=3, unique=True))
def test_text_stays_text(texts):
    X = pd.DataFrame({texts[0]: pd.Series(texts * 4, dtype=object), texts[1]: np.arange(12.0)})
    y = np.array([*texts, *texts, *texts[:1] * 6], dtype=object)
    step = make_column_transformer((OneHotEncoder(), [0]), remainder="passthrough")
    model = make_pipeline(step, DecisionTreeClassifier(random_state=0)).fit(X, y)
    module = CountedModule(to_python(model))
    assert [module.predict(row)[0] for row in X.to_numpy()] == list(y)
    assert module.names["COLUMNS"] == texts[:2]
    source = to_c(model)
    assert source.isascii()
    row = np.array([sorted(texts).index(texts[1]), 1.0])
    assert model.classes_[compile_c(source).predict(pointer(row))] == texts[1]
    for sheet in (explain(model), explain(model, X[:1])):
        assert "<script" not in sheet._repr_html_()
        assert str(sheet).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("model", "sign"),
    [
        # A plain tree sends empty cells to its larger side, so the exports nest the smaller one. Boosting has no such
        # route, and the sign of the weights' slope decides whether its deep side is the left or the right.
        (DecisionTreeRegressor(), 1),
        (GradientBoostingRegressor(n_estimators=1, max_depth=None, learning_rate=1, init="zero"), 1),
        (GradientBoostingRegressor(n_estimators=1, max_depth=None, learning_rate=1, init="zero"), -1),
    ],
)
def test_a_very_deep_tree_stays_within_the_nesting_limits(model, sign):
    X, y = np.arange(1100.0)[:, None], np.arange(1100) % 2
    model.fit(X, y, sample_weight=2 + sign * X[:, 0] / 1100)
    assert np.ravel(getattr(model, "estimators_", model))[0].get_depth() > 1000
    module, source = CountedModule(to_python(model)), to_c(model)
    assert [module.predict(row)[0] for row in X[::97]] == pytest.approx(y[::97])
    assert max(len(line) - len(line.lstrip()) for line in source.splitlines()) < 4 * 60
    assert run_c(source, X)[0] == pytest.approx(y)


def test_wide_and_many_outputs_in_c():
    X = random.normal(size=(80, 50))
    for model in (MLPRegressor(hidden_layer_sizes=[40, 35], max_iter=2), RandomForestRegressor(3)):
        model.fit(X, X[:, :2])
        np.testing.assert_allclose(run_c(to_c(model), X)[0], model.predict(X))


def test_exports_refuse_what_the_model_has_no_rule_for():
    X = pd.DataFrame({"home": ["own", "rent"] * 5, "age": range(10)})
    step = make_column_transformer((OneHotEncoder(), ["home"]), remainder="passthrough")
    model = make_pipeline(step, LogisticRegression()).fit(X, X["age"] % 4 == 1)
    module, library = CountedModule(to_python(model)), compile_c(to_c(model))
    for row, message in [
        (["boat", 3], "'home': 'boat' was not seen"),
        (["own", None], "'age'.*empty"),
        (["own", "old"], "'age': 'old' is not a number"),
        (["own"], "takes 2 values"),
    ]:
        with pytest.raises(ValueError, match=message):
            module.predict(row)
    for row in ([2, 3], [-1, 3], [0.5, 3], [np.nan, 3], [0, np.nan], [0, np.inf]):
        assert library.predict(pointer(np.array(row, dtype=float))) == -1


@pytest.mark.parametrize("function", [None, np.log, np.log1p, np.exp, np.expm1])
@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingClassifier(max_iter=2),
        GradientBoostingRegressor(n_estimators=2),
        PoissonRegressor(),
        SGDClassifier(loss="log_loss", random_state=0),
        SVR(kernel="poly"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_exports_answer_or_refuse_extreme_rows_as_the_file_does(function, model, tmp_path):
    X = np.random.default_rng(0).uniform(0.1, 3, size=(90, 1))
    save(make_pipeline(FunctionTransformer(function), model).fit(X, X[:, 0].astype(int)), tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    module, library = CountedModule(to_python(loaded)), compile_c(to_c(loaded))
    library.predict.restype = ctypes.c_int if is_classifier(model) else ctypes.c_double
    for row in np.array([[0.0], [-1.0], [-5.0], [1.5], [800.0], [1e120], [1.7e308], [-1.7e308]]):
        in_c, shares = library.predict(pointer(row)), np.zeros(3)
        try:
            [answer] = loaded.predict([row])
        except InputError:
            assert not X.min() <= row[0] <= X.max()
            with pytest.raises(ValueError, match="no finite answer"):
                module.predict(row)
            assert in_c == -1 if is_classifier(model) else math.isnan(in_c)
            continue
        assert [module.predict(row)[0], in_c] == pytest.approx([answer, answer])
        if is_classifier(model):
            assert library.predict_proba(pointer(row), pointer(shares)) == 0
            np.testing.assert_allclose([shares, module.names["predict_proba"](row)], loaded.predict_proba([row, row]))
