"""Folds protect the user who does not know to ask."""

import numpy as np
import pandas as pd
import pytest
from quick_select import few_resamples, undrawn  # noqa: F401
from scipy.sparse import csr_matrix
from sklearn.linear_model import Ridge

from socbench import TradeoffSearchCV

random = np.random.default_rng(0)
NOISE = pd.DataFrame(random.normal(size=(200, 4)).round(3), columns=list("abcd")).assign(
    y=random.choice(["p", "q"], 200)
)
TREE = ["--families", "tree", "--max-drop", 0]


def holdout(result):
    return result["chosen"]["holdout_score"]


def test_copies_stay_together(select):
    tripled = pd.concat([NOISE] * 3).sample(frac=1, random_state=0)
    found = select(tripled.assign(line=range(600))[["line", *NOISE]], *TREE)
    assert holdout(found) < 0.65 < 0.7 < holdout(select(tripled, *TREE, "--group", "none"))
    assert "copies" in found["notes"][0]


@pytest.mark.parametrize("columns", [["a"], list("abcd")])
@pytest.mark.parametrize("copied", [NOISE, NOISE[NOISE["y"] == "p"]], ids=["all rows", "one class"])
def test_copies_stay_together_in_python(columns, copied):
    rows = pd.concat([NOISE, copied, copied])
    search = TradeoffSearchCV(
        ["tree"], max_drop=0, scoring="balanced_accuracy", cv=None if len(columns) == 1 else 5, random_state=0
    )
    assert search.fit(rows[columns] * np.pi + rows[["b"]].to_numpy() / 997, rows["y"]).best_score_ < 0.62


TRIPLED = pd.concat([NOISE] * 3, ignore_index=True)


@pytest.mark.parametrize(
    "frame",
    [
        pd.concat([TRIPLED, NOISE[:30].assign(a=0, b=0, c=0, d=0)]),
        TRIPLED.assign(entry=range(5000, 5600))[["entry", *NOISE]],
        TRIPLED.assign(y=(TRIPLED["y"] == "p") + np.random.default_rng(0).normal(scale=0.002, size=600)),
    ],
    ids=["beside a common row", "with a running number", "replicates"],
)
def test_copies_that_are_harder_to_see(frame, select):
    found = select(frame, *TREE)
    assert "copies" in found["notes"][0]
    assert any(line.startswith("Nothing beats the constant") for line in found["warnings"])


def test_what_is_no_table_of_different_rows_has_no_copies():
    amounts = NOISE["a"].round(1)
    assert TradeoffSearchCV(["tree"]).fit(np.ones((200, 2)), amounts).best_soc_ == 1
    assert TradeoffSearchCV([(Ridge(), {})]).fit(csr_matrix(NOISE[["a"]]), amounts).best_score_ > -0.1


def test_rows_that_repeat_by_chance_are_no_copies(select):
    switches = pd.DataFrame(np.random.default_rng(0).integers(2, size=(600, 5)), columns=list("abcde"))
    found = select(switches.assign(y=switches.sum(axis=1) % 2), *TREE)
    assert (holdout(found), found["notes"]) == (1, [])


@pytest.mark.parametrize(
    ("name", "label", "arguments"),
    [
        ("patient_id", int, []),
        ("animal", "A{}".format, []),
        ("who", "p{}@example.org".format, []),
        ("subject", int, ["--drop", "subject"]),
    ],
)
def test_a_repeating_identifier_is_the_group(name, label, arguments, select):
    units = np.arange(600) // 6
    visits = NOISE.iloc[units].reset_index(drop=True)
    visits[list("abcd")] += np.random.default_rng(1).normal(scale=0.01, size=(600, 4))
    visits.insert(0, name, [label(each + 1) for each in units])
    found = select(visits, *TREE, *arguments)
    assert (found["group"], name in found["columns"]) == (name, False)
    assert f"{name!r} repeats, so it is the group" in found["notes"][0]
    assert holdout(found) < 0.7 < holdout(select(visits, *TREE, "--group", "none"))


def test_of_two_identifiers_the_group_holds_the_finer_one(select):
    units = np.arange(600) // 6
    visits = NOISE.iloc[units].reset_index(drop=True).assign(a=np.sin(np.arange(600)))
    ids = {
        "visit_id": np.arange(600) // 2,
        "patient_nbr": np.where(units < 21, 0, units),
        "doctor_id": np.arange(600) % 25,
    }
    found = select(pd.DataFrame(ids).join(visits)[126:], *TREE)
    assert found["group"] == "patient_nbr"
    assert any("'doctor_id' repeats across the groups" in line for line in found["warnings"])
    assert select(pd.DataFrame(ids)[["patient_nbr"]].join(visits), *TREE)["group"] == "patient_nbr"


WALK = pd.DataFrame(
    {
        "day": pd.date_range("2020-01-01", periods=500),
        "x": random.normal(size=500),
        "y": random.normal(size=500).cumsum(),
    }
)


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_a_sorted_date_is_the_time(step, select):
    found, mixed = select(WALK[::step], *TREE), select(WALK[::step], *TREE, "--time", "none")
    assert (found["time"], mixed["time"]) == ("day", None)
    assert "sorted by 'day', so it is the time" in found["notes"][0]
    assert holdout(found) == holdout(select(WALK[::step], *TREE, "--time", "day")) > 2 * holdout(mixed)


@pytest.mark.parametrize("days", [WALK["day"].dt.strftime("%Y%m%d"), 1_600_000_000 + 86_400 * np.arange(500)])
def test_a_sorted_date_in_figures_is_the_time_and_stays_a_column(days, select):
    found = select(WALK.assign(day=days), *TREE)
    assert (found["time"], found["columns"]) == ("day", ["day", "x"])


def test_a_date_in_no_order_is_a_column(select):
    found = select(WALK.sample(frac=1, random_state=0), *TREE)
    assert (found["time"], found["columns"]) == (None, ["day", "x"])


def test_units_that_span_the_time_are_named(select):
    panel = WALK.assign(day=WALK["day"].iloc[np.arange(500) // 25].to_numpy(), customer_id=np.arange(500) % 25)
    panel = panel[["customer_id", *WALK]]
    assert any("give --time 'day' --group none" in line for line in select(panel, *TREE)["warnings"])
    assert any("'customer_id' repeats throughout" in line for line in select(panel, *TREE, "--time", "day")["warnings"])


def test_a_holdout_far_below_the_folds_is_said_at_the_top(select):
    drifted = WALK.assign(y=3 * WALK["x"] + np.sin(np.arange(500)) + 9 * (np.arange(500) >= 400))
    assert select(drifted, *TREE)["warnings"][0].startswith("The holdout is much worse than the folds: MAE ")


def test_one_class_for_every_row_is_said_at_the_top(select):
    found = select(NOISE.assign(y=np.where(np.arange(200) % 4, "p", "q")), *TREE, "--max-soc", 1)
    assert found["warnings"][0] == "The chosen model predicts one class, 'p', for every row of the holdout."


def test_a_class_that_only_the_holdout_has_is_named(command):
    WALK.assign(y=np.where(np.arange(500) < 490, "up", "down")).to_csv("t.csv", index=False)
    status, _, err = command("select", "t.csv", "--target", "y", *TREE)
    assert status == 2
    assert "The class 'down' has rows only in the holdout" in err
    assert "--time none" in err


@pytest.mark.usefixtures("few_resamples")
def test_a_holdout_that_cannot_be_scored_says_so(select):
    labels = np.where(np.arange(500) < 400, np.digitize(WALK["x"], [-0.5, 0.5]), WALK["x"] > 0)
    [warning] = select(WALK.assign(y=labels), *TREE, "--scoring", "roc_auc_ovr", "--drop", "day")["warnings"][-1:]
    assert warning.startswith("The holdout lacks a class")
