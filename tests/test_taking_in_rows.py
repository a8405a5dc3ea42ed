"""A row has one answer, whichever way it reaches the model, and whatever rows come with it."""

import io
import warnings
from functools import cache
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import polars as pl
import pytest
from counting.export_oracle import run_c
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

from socbench import TradeoffSearchCV, explain, load, save, to_c, to_python
from socbench.cli import main
from socbench.errors import InputError, UnfamiliarCellWarning

random = np.random.default_rng(0)
EFFECTS = {"Paris Nord": 0, "Zürich": 3, "AA": 6, "Aa": 9}
TRAINING = pd.DataFrame(
    {
        "town": ["Paris Nord"] * 100 + list(random.choice(list(EFFECTS), 300)),
        "code": [*random.choice(["101", "205", None], 380), *(f"rare {n}" for n in range(20))],
        "size": np.arange(400) % 41 / 4,
        "gaps": np.where(random.random(400) < 0.2, np.nan, random.normal(size=400)),
        "when": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(random.integers(0, 500, 400), "h"),
        "unused": "same",
    }
)
TARGET = (
    TRAINING["town"].map(EFFECTS)
    + TRAINING["code"].map({"101": 2, "205": 5}).fillna(0)
    + TRAINING["size"]
    + 3 * TRAINING["gaps"].fillna(0)
    + (TRAINING["when"] - TRAINING["when"].min()) / pd.Timedelta(days=2)
)


@cache
def searched(family):
    return TradeoffSearchCV([family], max_drop=0, cv=2, random_state=0).fit(TRAINING, TARGET)


def exported(model):
    exec(to_python(model), module := {})
    return module["predict"]


def answers_of(out):
    return pd.read_csv(io.StringIO(out))["prediction"].to_numpy()


# Each raw cell with the training cell that it means. The most frequent town and the median size stand in.
MEANINGS = {
    "town": [
        *((town, town) for town in EFFECTS),
        *((raw, "Paris Nord") for raw in ("Paris  Nord", " paris nord ", "Paris\u00a0Nord", "Rome", "aa", None, "n/a")),
        *((raw, "Zürich") for raw in ("ZÜRICH", "\uff3aürich", normalize("NFD", "Zürich"))),
    ],
    "code": [
        ("101", "101"),
        ("101.0", "101"),
        (" 205", "205"),
        ("999", "rare 0"),
        ("NA", None),
        ("", None),
        (None, None),
    ],
    "size": [(0.1, 0.1), (7.25, 7.25), (90.0, 90.0), (None, 4.75)],
    "gaps": [(-0.5, -0.5), (1.5, 1.5), (None, None)],
    "when": [(moment, moment) for moment in TRAINING["when"][:9]],
    "unused": [("same", "same"), ("other", "same"), (None, "same")],
}


def frame_of(rows, side):
    frame = pd.DataFrame([[cell[side] for cell in row] for row in rows], columns=list(MEANINGS), dtype=object)
    return frame.astype({"size": float, "gaps": float, "when": TRAINING["when"].dtype})


@pytest.mark.filterwarnings("ignore::socbench.errors.UnfamiliarCellWarning")
@pytest.mark.parametrize("family", ["linear", "boosting"])
def test_every_way_gives_the_same_answers(family, command):
    search = searched(family)
    save(search, "model.json")
    loaded, in_python = load("model.json"), exported(search)

    @given(st.lists(st.tuples(*map(st.sampled_from, MEANINGS.values())), min_size=1, max_size=5))
    def check(rows):
        raw, expected = frame_of(rows, 0), search.predict(frame_of(rows, 1))
        raw.to_csv("rows.csv", index=False)
        tables = (raw, pl.from_pandas(raw.iloc[:, ::-1]), raw.to_numpy())
        ways = [
            *(model.predict(table) for model in (search, loaded) for table in tables),
            [loaded.predict(raw[n : n + 1])[0] for n in range(len(raw))],
            list(map(in_python, raw.to_numpy())),
            list(map(in_python, raw.assign(when=raw["when"].map(pd.Timestamp.isoformat)).to_numpy())),
            answers_of(command("predict", "model.json", "rows.csv")[1]),
        ]
        for answers in ways:
            np.testing.assert_allclose(answers, expected, rtol=1e-9)

    check()


def test_c_takes_the_same_stand_ins():
    days = 18_270.5
    raw = [["Rome", "999", None, None, days, "x"], [None, None, 2.0, 1.0, None, None]]
    with pytest.warns(UnfamiliarCellWarning):
        expected = searched("linear").predict(raw)
    np.testing.assert_allclose(run_c(to_c(searched("linear")), raw)[0], expected)


def test_a_number_means_its_code():
    as_text = searched("linear").predict(TRAINING.assign(code="101"))
    for code in (101, 101.0):
        assert (searched("linear").predict(TRAINING.assign(code=code)) == as_text).all()


def test_truth_values_as_spreadsheets_write_them(select, predict):
    select(pd.DataFrame({"on": np.arange(40) % 2 == 0, "y": ["yes", "no"] * 20}), "--families", "tree")
    assert predict("on\nTRUE\n1\nfalse\n0\n")[1:] == ("prediction\nyes\nyes\nno\nno\n", "")


def test_one_warning_counts_what_training_never_had():
    rows = TRAINING.assign(unused=None)
    with warnings.catch_warnings(action="error"):
        searched("linear").predict(rows)
    rows.loc[:2, "town"], rows.loc[3, "size"], rows.loc[4, "size"], rows.loc[5, "code"] = "Rome", None, 100, "999"
    with pytest.warns(UnfamiliarCellWarning) as caught:
        searched("linear").predict(rows)
    [message] = [str(each.message) for each in caught]
    assert "'town' has 3 new, such as 'Rome'; 'code' has 1 new, such as '999'; 'size' has 1 empty; " in message
    assert "'size' has 1 far outside the range of training, such as 100" in message
    assert "'town' has 1 new" in str(explain(searched("linear"), rows[:1]))


@pytest.mark.parametrize(("name", "cell"), [("town", "Rome"), ("size", np.nan), ("code", "999")])
def test_a_column_of_mostly_such_cells_is_refused(name, cell):
    with pytest.raises(InputError, match=f"Column '{name}', row 1.*20 of 20 cells"):
        searched("linear").predict(TRAINING[:20].assign(**{name: cell}))
    with pytest.warns(UnfamiliarCellWarning):
        assert len(searched("linear").predict(TRAINING[:19].assign(**{name: cell}))) == 19


@pytest.mark.filterwarnings("ignore::socbench.errors.UnfamiliarCellWarning")
def test_cross_validation_around_the_search_with_rare_cells():
    rows = TRAINING.assign(name=[f"n{n}" if n % 5 else "often" for n in range(400)])
    rows.loc[7, ["town", "size"]] = "once", None
    search = TradeoffSearchCV(["linear"], max_drop=0, cv=2, random_state=0)
    target = TARGET + 5 * (rows["name"] == "often")
    assert cross_val_score(search, rows, target, cv=3, scoring="r2", error_score="raise").min() > 0.8


@pytest.mark.parametrize("cell", [np.nan, None, pd.NaT])
def test_a_column_that_is_all_empty_is_not_looked_at(cell):
    search = TradeoffSearchCV(["linear"], max_drop=0, cv=2, random_state=0).fit(TRAINING.assign(unused=cell), TARGET)
    with warnings.catch_warnings(action="error"):
        assert search.predict(TRAINING) == pytest.approx(searched("linear").predict(TRAINING))


def test_a_search_on_polars_knows_the_names():
    search = TradeoffSearchCV(["linear"], max_drop=0, cv=2, random_state=0).fit(
        pl.from_pandas(TRAINING), pl.Series(TARGET)
    )
    assert str(explain(search, pl.from_pandas(TRAINING[:1]))) == str(explain(searched("linear"), TRAINING[:1]))


def test_the_model_file_names_no_rare_category(tmp_path):
    save(searched("linear"), tmp_path / "model.json")
    assert "rare 1" not in (tmp_path / "model.json").read_text()


@pytest.fixture
def predict(command):
    def run(text, *arguments, model="socbench-out/model.json"):
        Path("new.csv").write_text(text, encoding="utf-8")
        return command("predict", model, "new.csv", *arguments)

    return run


KINDS = pd.DataFrame({"kind": ["Total", "sum", "part"] * 20, "x": np.arange(60) % 7})


@pytest.fixture(scope="module")
def selected_for_kinds(tmp_path_factory):
    table = tmp_path_factory.mktemp("kinds") / "table.csv"
    KINDS.assign(y=KINDS["x"] + KINDS["kind"].str.len() + 0.5).to_csv(table, index=False)
    assert main(["select", str(table), "--target", "y", "--families", "linear", "--out", str(table.parent)]) == 0
    return table.with_name("model.json")


@pytest.mark.parametrize(
    ("text", "n_answers"),
    [
        ("part,1\n,\npart,2\n", 3),
        ("part,1\n\npart,2\n,\n,\n\n", 2),
        ("part,1\npart,2\nTotal,5\n", 3),
        ("part,1\npart,2\nsum,\n", 3),
        ("part,1\npart,2\npart,3\n", 3),
        ("part,1\npart,2\n,\nTotal,3\n", 2),
        ("part,1\npart,2\nTotal,3\npart,5\n", 3),
        ("part,1\n" * 12 + "part,12\n", 13),
        ("part,1\n" * 12 + ",12\n", 12),
    ],
)
def test_one_answer_for_each_row(text, n_answers, selected_for_kinds, predict):
    assert len(answers_of(predict("kind,x\n" + text, model=selected_for_kinds)[1])) == n_answers


def test_one_sum_by_chance_makes_no_total(selected_for_kinds, predict):
    text = "kind,x,z\npart,1,9.5\npart,1,11.2\nTotal,2,7\n"
    assert len(answers_of(predict(text, model=selected_for_kinds)[1])) == 3


def test_id_strict_and_the_warning(selected_for_kinds, predict):
    text = "Title\nref,kind,x\n007,part,1\n=1+1,new,2\n"
    status, out, err = predict(text, "--id", "REF", "kind", model=selected_for_kinds)
    assert [line.rsplit(",", 1)[0] for line in out.splitlines()] == ["ref,kind", "007,part", "'=1+1,new"]
    assert (status, err.count("\n")) == (0, 1)
    assert "'kind' has 1 new, such as 'new'" in err
    refusal = "socbench: Column 'kind', row 4: 'new' was not seen in training.\n"
    assert predict(text, "--strict", model=selected_for_kinds) == (2, "", refusal)


def test_only_what_a_spreadsheet_would_run_is_guarded(select, predict):
    select(KINDS.assign(y=KINDS["kind"].map({"Total": "+", "sum": "-", "part": "-A1"})), "--families", "tree")
    assert predict("kind\nTotal\nsum\npart\n")[1].split() == ["prediction", "+", "-", "'-A1"]


def test_the_saved_form_is_applied_unchanged(select, predict):
    days = pd.Timestamp("1950-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(200) * 80, "D")
    mass = np.random.default_rng(1).permutation(200) * 7.5
    written = {"born": days.strftime("%m/%d/%y"), "mass": [f"{each} kg".replace(".", ",") for each in mass]}
    select(
        pd.DataFrame(written).assign(y=(days - days.min()).days / 100 + mass), "--max-drop", 0, "--families", "linear"
    )
    model = load("socbench-out/model.json")
    expected = model.predict(pd.DataFrame({"born": pd.to_datetime(["1955-01-12"]), "mass": [1234]}))
    for row in ("01.12.55;1.234 kg", "12 Jan 1955;1234", "01/12/1955;1234,0 kg"):
        assert answers_of(predict(f"born;mass\n{row}\n")[1]) == pytest.approx(expected)
    assert exported(model)(["1955-01-12", "1234 kg"]) == pytest.approx(expected[0])
    for rows, message in [
        ("01/12/55;1\n25/12/55;1", "--dates"),
        ("1955-01-12;1.234\n1955-01-12;2.5", "--decimal"),
        ("1955-01-12;40 lb", "'40 lb' is not a number"),
    ]:
        status, _, err = predict(f"born;mass\n{rows}\n")
        assert status == 2
        assert message in err
    assert answers_of(predict("born;mass\n12/01/55;1234\n25/12/55;1\n", "--dates", "dmy")[1])[0] == pytest.approx(
        expected[0]
    )
