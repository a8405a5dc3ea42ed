"""The scorecard, as it is printed: its table alone must give the model's answers."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.model_selection import KFold

from socbench import TradeoffSearchCV, explain, soc
from socbench.counting import calculation_of
from socbench.learners.scorecards.scorecard import PointsModel

N = 4000


def applicants():
    random = np.random.default_rng(0)
    income, months = random.lognormal(8, 0.5, N).round(), random.integers(0, 120, N).astype(float)
    job = random.choice(["clerk", "nurse", "driver", "cook", "pilot"], N, p=[0.3, 0.3, 0.2, 0.199, 0.001])
    draw, has_no_income = random.random(N), random.random(N) < 0.08
    risk = -1.5 - 1.2 * np.log(income / 3000) * ~has_no_income + 1.5 * has_no_income + np.isin(job, ["driver", "cook"])
    risk += np.select([draw < 0.04, draw < 0.08], [-2, 2], (60 - months) / 40)
    months = np.select([draw < 0.04, draw < 0.08], [-9, -8], months)
    X = pd.DataFrame({"income": np.where(has_no_income, np.nan, income), "months": months, "job": job})
    return X.assign(noise=random.normal(size=N)), random.random(N) < expit(risk)


X, IS_BAD = applicants()


def searched(y, **options):
    options = {"scoring": "neg_log_loss", "max_drop": 0.002, "cv": KFold(2), "random_state": 0} | options
    return TradeoffSearchCV(["scorecard"], **options).fit(X, y)


@pytest.fixture(scope="module")
def search():
    return searched(IS_BAD.astype(int))


def printed_card(model):
    """By column, each line's bin, points, rows and rate."""
    lines, card = str(explain(model)).splitlines(), {}
    for line in lines[1 + next(n for n, line in enumerate(lines) if line.startswith("column ")) :]:
        if len(cells := re.split(r"\s{2,}", line)) != 5:
            break
        assert cells[0] not in card
        name = cells[0] or next(reversed(card))
        card.setdefault(name, []).append((cells[1], float(cells[2]), int(cells[3].replace(",", "")), cells[4]))
    return card


def in_bin(cells, label):
    if label == "empty":
        return cells.isna()
    if cells.dtype.kind != "f":
        others = ~cells.isin(["clerk", "nurse", "driver", "cook"]) & ("any other" in label)
        return cells.isin(label.split(", ")) | others
    tests = [f"x {each if ' ' in each else f'== {each}'}" for each in label.replace("≤", "<=").split(" and ")]
    return cells.to_frame("x").eval(" and ".join(tests))


def points_by_hand(model):
    card = printed_card(model)
    return sum(points * in_bin(X[name], label) for name in card for label, points, *_ in card[name]).to_numpy()


def test_each_bin_shows_its_own_rows_and_rate(search):
    card = printed_card(search)
    assert card.keys() == {"income", "months", "job"}
    for name, bins in card.items():
        assert sum(rows for _, _, rows, _ in bins) == N
        for label, points, rows, rate in bins:
            is_in = in_bin(X[name], label).to_numpy()
            assert (rows, rate) == (is_in.sum(), f"{IS_BAD[is_in].mean():.1%}")
            assert points % 1 == 0
            assert rows >= 100


def test_gaps_and_special_codes_have_their_own_bins_and_the_rest_is_in_order(search):
    card = printed_card(search)
    (first, best, *_), (second, worst, *_), *ordinary = card["months"]
    assert (first, second, card["income"][-1][0]) == ("≤ -9", "-8", "empty")
    assert best > np.median([points for _, points, *_ in ordinary]) > worst
    for bins in (ordinary, card["income"][:-1]):
        assert len(bins) > 2
        assert (np.diff([points for _, points, *_ in bins]) > 0).all()


def test_like_categories_are_merged_and_a_rare_one_is_never_alone(search):
    groups = [set(label.split(", ")) - {"pilot"} for label, *_ in printed_card(search)["job"]]
    assert groups == [{"cook", "driver"}, {"clerk", "nurse"}]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ((0, 1), {}),
        (("good", "bad"), {}),
        ((0, 1), {"scoring": "balanced_accuracy"}),
        ((0, 1), {"positive": 1, "threshold": 0.2}),
        (("good", "bad"), {"positive": "bad", "threshold": 0.2}),
    ],
)
def test_600_points_are_odds_of_50_to_1_and_20_more_double_them(labels, options, assert_faithful):
    good, bad = labels
    fitted = searched(np.where(IS_BAD, bad, good), **options)
    points, risk = points_by_hand(fitted), fitted.predict_proba(X)[:, list(fitted.classes_).index(bad)]
    assert (1 - risk) / risk == pytest.approx(50 * 2 ** ((points - 600) / 20))
    assert risk.mean() == pytest.approx(IS_BAD.mean(), abs=0.005)
    cut_off = int(re.search(rf"Predict {good} if score > (\d+), else {bad}", str(explain(fitted)))[1])
    assert ((fitted.predict(X) == good) == (points > cut_off)).all()
    limit = options.get("threshold", IS_BAD.mean() if "scoring" in options else 0.5)
    assert risk[points > cut_off].max() < limit + 0.002 < risk[points <= cut_off].min() + 0.004
    assert_faithful(fitted, X[:200])


def test_amounts_are_short_numbers_in_the_targets_units():
    y = 1000 + 300 * IS_BAD + 50 * (X["job"] == "nurse").to_numpy()
    fitted = searched(y, scoring="neg_root_mean_squared_error")
    assert points_by_hand(fitted) == pytest.approx(fitted.predict(X))
    assert (fitted.predict(X) % 1 == 0).all()
    label, _, _, mean = printed_card(fitted)["job"][0]
    assert int(mean) == round(y[in_bin(X["job"], label)].mean())


@given(seed=st.integers(0, 10**6), n=st.integers(2, 300), loss=st.sampled_from(["absolute_error", "log_loss"]))
def test_any_table_gives_cards_within_their_budgets_that_are_saved_as_they_predict(seed, n, loss):
    random = np.random.default_rng(seed)
    kinds = [random.normal(size=n), random.integers(3, size=n), np.ones(n), random.choice([-9, 0, 1, 2, 3, 999], n)]
    rows = np.column_stack([*kinds, random.integers(6, size=n)]) * [10.0 ** random.integers(-9, 9), 1, 1, 1, 1]
    y = rows[:, 1] + (rows[:, 3] == 999) + rows[:, 4] % 2 + random.normal(size=n)
    rows[:, :4][random.random((n, 4)) < random.choice([0, 0.2, 1], 4)] = np.nan
    path = PointsModel(loss=loss, categorical=[4], budget=20).path(rows, y > np.median(y) if loss == "log_loss" else y)
    for card in list(path)[::3]:
        assert soc(card) <= card.budget
        assert calculation_of(card).predict(rows) == pytest.approx(card.predict(rows))


@pytest.mark.parametrize(
    ("odd_values", "apart"),
    [
        ([-9, -8], {"≤ -9", "-8"}),
        ([-1], {"≤ -1"}),
        ([98, 99], {"98", "> 98"}),
        ([5000], {"> 4999"}),
        ([-4, -3, -2, -1], set()),
        ([100], set()),
    ],
)
def test_a_code_is_told_from_the_end_of_a_scale(odd_values, apart):
    x = np.append(np.arange(2000) % 60, np.repeat(odd_values, 20)).astype(float)
    card = TradeoffSearchCV(["scorecard"], cv=2, random_state=0).fit(pd.DataFrame({"x": x}), x > 30)
    assert {label for label, _, rows, _ in printed_card(card)["x"] if rows < 100} == apart


def test_the_categories_of_a_small_table_are_not_all_rare():
    days = pd.DataFrame({"day": list("abcdefg") * 6})
    y = 10.0 * (days["day"] > "e") + np.arange(42) / 100
    assert TradeoffSearchCV(["scorecard"], random_state=0).fit(days, y).best_score_ > -1
