"""The workbook, as LibreOffice works it out."""

import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from deployed_models import KINDS, MOTORS, searched
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from spreadsheets import recalculated, scored

from socbench import TradeoffSearchCV, UnsupportedModelError, save, size, to_xlsx
from socbench.errors import InputError

pytestmark = [
    pytest.mark.plumbing,
    pytest.mark.usefixtures("hasty"),
    pytest.mark.filterwarnings("ignore::socbench.errors.UnfamiliarCellWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


@pytest.fixture(autouse=True)
def few_spare_rows(monkeypatch):
    monkeypatch.setattr("socbench.exports.workbook.book._SPARE_ROWS", 21)


def typed_into(path, one_row, many_rows):
    """As a person would. A row has its cells by the names of the columns."""
    book = openpyxl.load_workbook(path)
    for name, cell in book["One row"].iter_rows(max_col=2):
        if name.value in one_row and cell.fill.fill_type:
            cell.value = one_row[name.value]
    sheet = book["Many rows"]
    for line, row in enumerate(many_rows, 2):
        for head in sheet[1]:
            if head.value in row and (cell := sheet.cell(line, head.column)).fill.fill_type:
                cell.value = row[head.value]
    book.save(path)
    return path


def test_typed_and_pasted_rows_get_the_models_answers(tmp_path):
    rows = MOTORS[:20].astype(object).where(MOTORS.notna(), None).to_dict("records")
    kinds = [kind for kind in KINDS if kind[0] != "svm"]
    for number, kind in enumerate(kinds):
        to_xlsx(searched(*kind), path := tmp_path / f"{number}.xlsx")
        typed_into(path, rows[7], rows)
    for kind, sheets in zip(kinds, recalculated(*(tmp_path / f"{n}.xlsx" for n in range(len(kinds)))), strict=True):
        model, found = searched(*kind), scored(sheets, 21)
        answers = found["prediction"].tolist()
        assert answers == pytest.approx([*model.predict(MOTORS[:20]).tolist(), ""])
        assert sheets["One row"][3][1] == answers[7]
        if hasattr(model, "predict_proba"):
            shares = model.predict_proba(MOTORS[7:8])[0]
            head, share = ("worn", shares[1]) if len(shares) == 2 else ("the predicted class", shares.max())
            assert sheets["One row"][4][:2] == [f"probability of {head}", pytest.approx(share)]


def test_each_step_is_shown(tmp_path):
    X = pd.DataFrame({"a": [1.0, 2, 3, 5], "b": [2.0, 0, 1, 1]})
    model = MLPRegressor(hidden_layer_sizes=[2], activation="tanh", max_iter=1, random_state=0).fit(X, X["a"])
    to_xlsx(model, tmp_path / "model.xlsx", X[2:])
    lines = recalculated(tmp_path / "model.xlsx")[0]["One row"]
    shown = {name: value for name, value, _ in lines}
    assert ["unit 1.2", shown["unit 1.2"], "TANH(sum 1.2)"] in lines
    sums = X.loc[2] @ model.coefs_[0] + model.intercepts_[0]
    assert [shown[name] for name in ("sum 1.1", "sum 1.2", "unit 1.1", "unit 1.2")] == pytest.approx(
        [*sums, *np.tanh(sums)]
    )


def test_text_stays_text(tmp_path):
    texts = [
        "=1+1",
        "+cmd|' /C calc'!A0",
        "@SUM(1)",
        "#N/A",
        "007",
        "7",
        "a*",
        "A*",
        'say "hi"',
        "\x07",
        "_x0041_",
        "TRUE",
    ]
    X = pd.DataFrame({"=2+2": pd.Series(texts, dtype=object), "#REF!": np.arange(12.0) % 2})
    step = make_column_transformer((OneHotEncoder(), [0]), remainder="passthrough")
    to_xlsx(make_pipeline(step, DecisionTreeClassifier()).fit(X, texts[::-1]), path := tmp_path / "model.xlsx", X)
    formulas = [
        cell.value for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row if cell.data_type == "f"
    ]
    assert not [formula for formula in formulas if any(text in formula for text in ("1+1", "2+2", "cmd", 'hi"'))]
    found = scored(recalculated(path)[0], len(texts))
    assert (found["=2+2"].tolist(), found["prediction"].tolist()) == (texts, texts[::-1])


def test_a_row_without_a_rule_says_which_cell(tmp_path):
    X = pd.DataFrame({"home": ["own", "rent"] * 5, "age": range(10)})
    step = make_column_transformer((OneHotEncoder(), ["home"]), remainder="passthrough")
    to_xlsx(make_pipeline(step, LogisticRegression()).fit(X, X["age"] % 4 == 1), path := tmp_path / "model.xlsx")
    cells = [("own", 3), ("boat", 3), ("Own", 3), (None, 3), ("own", None), ("own", "old"), ("own", "#DIV/0!")]
    [sheets] = recalculated(typed_into(path, {}, [{"home": home, "age": age} for home, age in cells]))
    found = scored(sheets, len(cells))
    assert found["prediction"].tolist() == [False, *["no rule for this home"] * 3, *["no rule for this age"] * 3]
    assert found["probability of True"][1:].tolist() == [""] * 6


def test_dates_spellings_and_stand_ins_through_the_command(command, tmp_path):
    random, effects = np.random.default_rng(0), {"Paris Nord": 0, "Zürich": 3, "AA": 6, "Aa": 9}
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 5000, 300), "h")
    X = pd.DataFrame({"town": random.choice(list(effects), 300), "size": random.random(300), "when": when})
    y = X["town"].map(effects) + 5 * X["size"] + (when - when.min()) / pd.Timedelta(days=20)
    save(model := TradeoffSearchCV(["linear"], max_drop=0, cv=2, random_state=0).fit(X, y), "model.json")
    rows = X[:8].assign(town=["Aa", "AA", " paris\u00a0 nord", "ZÜRICH", "aa", "Rome", None, None])
    rows.loc[7, ["size", "when"]] = None
    rows.assign(secret="kept out").to_csv("rows.csv", index=False)
    assert command("export", "model.json", "--to", "xlsx", "rows.csv", "--out", "model.xlsx")[0] == 0
    with zipfile.ZipFile("model.xlsx") as book:
        assert not any(b"kept out" in book.read(name) for name in book.namelist())
    typed = {"town": "  zürich", "size": 0.5, "when": datetime(2020, 2, 29, 18)}
    [sheets] = recalculated(
        typed_into(
            tmp_path / "model.xlsx", typed, rows[["town"]].astype(object).where(rows.notna(), None).to_dict("records")
        )
    )
    found = scored(sheets, 8)
    assert found["prediction"].tolist() == pytest.approx(model.predict(rows).tolist())
    assert sheets["One row"][3][1] == pytest.approx(model.predict(pd.DataFrame([typed]))[0])


def test_formulas_keep_within_excels_limits(tmp_path):
    X, y = np.arange(900.0)[:, None] / 7, np.arange(900) % 2
    deep = GradientBoostingRegressor(n_estimators=1, max_depth=None, learning_rate=1, init="zero")
    wide = np.random.default_rng(0).normal(size=(9, 300))
    models = [
        (deep.fit(X, y, sample_weight=2 + X[:, 0] / 200), X[::37]),
        (LinearRegression().fit(wide, wide[:, 0]), wide),
    ]
    for number, (model, rows) in enumerate(models):
        to_xlsx(model, path := tmp_path / f"{number}.xlsx", rows)
        for cell in openpyxl.load_workbook(path)["Many rows"][20]:
            levels = np.cumsum([(letter == "(") - (letter == ")") for letter in str(cell.value)])
            assert len(levels) <= 8192
            assert levels.max() <= 64
        found = scored(recalculated(path)[0], len(rows))
        assert found["prediction"].tolist() == pytest.approx(model.predict(rows).tolist())


def test_too_much_is_refused_with_its_size(tmp_path, monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 2))
    forest, path = RandomForestRegressor(9, random_state=0).fit(X, X[:, 0]), tmp_path / "model.xlsx"
    with pytest.raises(UnsupportedModelError, match=f"stores {size(forest):,} numbers.* at most 2,000"):
        to_xlsx(forest, path)
    with pytest.raises(UnsupportedModelError, match=r"takes 6\d\d cells for one row"):
        to_xlsx(MLPRegressor(hidden_layer_sizes=[300], max_iter=1).fit(X, X[:, 0]), path)
    monkeypatch.setattr("socbench.exports.workbook.book._MOST_LETTERS", 10_000)
    with pytest.raises(InputError, match=r"can score \d+ rows, not 300"):
        to_xlsx(LinearRegression().fit(X, X[:, 0]), path, X)
    assert not path.exists()
