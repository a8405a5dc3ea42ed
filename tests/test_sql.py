"""The SELECT, on SQLite, DuckDB and a PostgreSQL server."""

import io

import numpy as np
import pandas as pd
import pytest
from databases import ENGINES, answered
from deployed_models import KINDS, MOTORS, searched
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder, RobustScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import TradeoffSearchCV, UnsupportedModelError, to_sql
from socbench.errors import InputError

pytestmark = [
    pytest.mark.plumbing,
    pytest.mark.filterwarnings("ignore::socbench.errors.UnfamiliarCellWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]
random = np.random.default_rng(0)


@pytest.fixture(params=ENGINES)
def ask(request, connect):
    """The result of a model's SELECT on some rows."""

    def ask(model, rows, **how):
        rows = rows if hasattr(rows, "columns") else pd.DataFrame(rows).add_prefix("x")
        return answered(connect(request.param), to_sql(model, how.get("table", "data")), rows, **how)

    return ask


def assert_predicts(ask, model, rows, **how):
    np.testing.assert_allclose(ask(model, rows, **how)["prediction"].astype(float), model.predict(rows), atol=1e-9)


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_the_table_gets_the_models_answers_and_nothing_else(kind, ask):
    model, rows = searched(*kind), MOTORS[:200].assign(serial=np.arange(200) + 1000)
    result, added = ask(model, rows), ["prediction", "probability"][: 1 + hasattr(model, "predict_proba")]
    assert list(result) == [*rows, *added]
    assert result["serial"].tolist() == rows["serial"].tolist()
    assert result["prediction"].tolist() == pytest.approx(model.predict(MOTORS[:200]).tolist())
    if "probability" in added:
        shares = model.predict_proba(MOTORS[:200])
        shown = shares[:, 1] if shares.shape[1] == 2 else shares.max(axis=1)
        assert result["probability"].tolist() == pytest.approx(shown.tolist())
        assert {type(each) for each in result["probability"]} == {float}


NASTY = ["'; DROP TABLE data; --", '" FROM data --', "\\", "a\nb", "/*", "%s", "é😀", "{x}", "?", "step_1", "END"]


def test_text_stays_text(ask):
    texts = st.sampled_from(NASTY) | st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=9)

    @settings(max_examples=settings().max_examples // 2)
    @given(st.lists(texts, min_size=3, max_size=3, unique_by=str.casefold))
    def check(texts):
        X = pd.DataFrame({texts[0]: pd.Series(texts * 4, dtype=object), texts[1]: np.arange(12.0)})
        y = np.array([*texts, *texts, *texts[:1] * 6], dtype=object)
        step = make_column_transformer((OneHotEncoder(), [0]), remainder="passthrough")
        model = make_pipeline(step, DecisionTreeClassifier(random_state=0)).fit(X, y)
        assert ask(model, X, table=texts[2].replace(".", "_"))["prediction"].tolist() == list(y)

    check()


def test_what_sql_cannot_hold_is_refused():
    model = LinearRegression().fit(pd.DataFrame({"a\0": [1, 2]}), [1, 2])
    with pytest.raises(InputError, match="zero character"):
        to_sql(model)
    with pytest.raises(InputError, match="table must be a name"):
        to_sql(model, "sales.")


def test_a_row_without_a_rule_gets_null(ask):
    X = pd.DataFrame({"home": ["own", "rent"] * 5, "age": np.arange(10.0)})
    step = make_column_transformer((OneHotEncoder(), ["home"]), (FunctionTransformer(np.log1p), ["age"]))
    model = make_pipeline(step, LogisticRegression()).fit(X, X["age"] % 4 == 1)
    rows = pd.DataFrame({"home": ["own", "boat", None, "Own", "own", "own", "own"], "age": [3, 3, 3, 3, None, -1, -2]})
    result = ask(model, rows)
    assert result["prediction"].tolist() == [False, *[None] * 6]
    assert result["probability"].isna().tolist() == [False, *[True] * 6]


TOWNS = {"Paris Nord": 0, "Zürich": 3, "AA": 6, "Aa": 9, "École": 12}
DELIVERIES = pd.DataFrame(
    {
        "town": ["Paris Nord"] * 100 + list(random.choice(list(TOWNS), 300)),
        "code": [*random.choice(["101", "205", None], 380), *(f"rare {n}" for n in range(20))],
        "urgent": random.random(400) < 0.5,
        "gaps": np.where(random.random(400) < 0.2, np.nan, random.normal(size=400)),
        "when": pd.Timestamp("2019-11-01") + pd.to_timedelta(random.integers(0, 5000, 400), "h"),
    }
)


@pytest.fixture(scope="module")
def deliveries():
    X = DELIVERIES
    y = (
        X["town"].map(TOWNS)
        + X["code"].map({"101": 2, "205": 5}).fillna(-3)
        + 4 * X["urgent"]
        + 3 * X["gaps"].fillna(2)
    )
    y += (X["when"] - X["when"].min()) / pd.Timedelta(days=20)
    return TradeoffSearchCV(["linear"], max_drop=0, cv=2, random_state=0).fit(X, y)


def test_cells_are_taken_in_as_predict_does(deliveries, ask):
    towns = [
        *TOWNS,
        "Paris    Nord",
        " paris\u00a0nord\t",
        "ZÜRICH",
        "ÉCOLE",
        "école",
        "Zu\u0308rich",
        "aa",
        "Rome",
        None,
    ]
    rows = DELIVERIES[: len(towns)].assign(town=towns, code=["101.0", " 205", "999", "NA", "", None, "101"] * 2)
    assert_predicts(ask, deliveries, rows.assign(when=rows["when"].mask(rows.index == 2)))


def test_dates_of_every_type(deliveries, ask):
    moments = [
        "2020-02-29 23:59:59.25+09:00",
        "2020-03-01 00:00:00-03:30",
        "1969-12-31 12:00:00Z",
        "2100-03-01 06:30:00+00:00",
    ]
    rows = DELIVERIES[:4].assign(when=moments)
    assert_predicts(ask, deliveries, rows, types={"when": "TIMESTAMP WITH TIME ZONE"})
    assert_predicts(ask, deliveries, rows.assign(when=["2020-01-31", "2020-03-01T06:30", "", "2000-02-29T01:02:03"]))
    assert_predicts(ask, deliveries, rows.assign(when="2020-01-31"), types={"when": "DATE"})
    assert ask(deliveries, rows.assign(when="31/01/2020"))["prediction"].isna().all()


def test_a_csv_file_that_was_imported_as_text(deliveries, ask):
    texts = pd.read_csv(io.StringIO(DELIVERIES[:60].to_csv(index=False)), dtype=str, keep_default_na=False)
    texts.loc[::2, "gaps"] = texts["gaps"].replace("", "NaN")
    np.testing.assert_allclose(ask(deliveries, texts)["prediction"].astype(float), deliveries.predict(DELIVERIES[:60]))


def test_whole_columns_are_not_divided_as_integers_and_each_output_has_a_column(ask):
    X = random.integers(1, 9, (40, 2))
    model = make_pipeline(RobustScaler(), RandomForestRegressor(3, random_state=0)).fit(X, X / 3)
    np.testing.assert_allclose(ask(model, X)[["prediction_1", "prediction_2"]].astype(float), model.predict(X))


@pytest.mark.filterwarnings("ignore:Bins whose width", "ignore:The current default behavior")
def test_an_edge_at_a_centred_median_is_clear_of_a_logs_rounding(ask):
    for seed in range(4):
        X = np.random.default_rng(seed).integers(1, 8, (61, 4)) / 37
        bins = KBinsDiscretizer(2, encode="onehot-dense", strategy="quantile")
        assert_predicts(
            ask, make_pipeline(FunctionTransformer(np.log1p), RobustScaler(), bins, Ridge()).fit(X, X[:, 0]), X
        )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_very_deep_tree(sign, ask):
    X, y = np.arange(1100.0)[:, None], np.arange(1100) % 2
    model = GradientBoostingRegressor(n_estimators=1, max_depth=None, learning_rate=1, init="zero")
    assert model.fit(X, y, sample_weight=2 + sign * X[:, 0] / 1100).estimators_[0, 0].get_depth() > 1000
    assert_predicts(ask, model, X[::7])


def test_a_full_tree_a_long_sum_and_a_deep_network(ask):
    X = np.arange(2048.0)[:, None]
    assert_predicts(ask, DecisionTreeRegressor().fit(X, X[:, 0]), X[::31])
    X = random.normal(size=(20, 4))
    assert_predicts(
        ask, GradientBoostingRegressor(n_estimators=1100, max_depth=1, learning_rate=0.01).fit(X, X[:, 0]), X
    )
    assert_predicts(ask, MLPRegressor(hidden_layer_sizes=[4] * 30, max_iter=1).fit(X, X[:, 0]), X)


def test_what_is_beyond_an_engine_is_refused_with_the_cause():
    X = random.normal(size=(1800, 2))
    with pytest.raises(UnsupportedModelError, match=r"holds 1,\d+ values at once"):
        to_sql(SVR(epsilon=0).fit(X, random.normal(size=1800)))
    with pytest.raises(UnsupportedModelError, match="steps that build on each other"):
        to_sql(MLPRegressor(hidden_layer_sizes=[2] * 80, activation="tanh", max_iter=1).fit(X, X[:, 0]))
