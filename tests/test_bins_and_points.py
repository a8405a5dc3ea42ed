"""A bin for empty cells, a reversed threshold and a scorecard's table, in every export."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from counting.export_oracle import CountedModule
from databases import ENGINES
from every_export import assert_in_c, assert_in_sql, assert_in_workbooks, flash_and_its_estimate
from exported import assert_exported, reloaded
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier

from socbench import explain, load, save, soc, to_python
from socbench.calculation.arrays import floats, ints
from socbench.calculation.formulas import Formulas
from socbench.calculation.scorecard import Characteristic, Scaling, Scorecard
from socbench.calculation.steps import Sums
from socbench.errors import InputError
from socbench.plugin.saved_model import as_estimator
from socbench.readers import Outcome, model_reader

AGE_EDGES, AGE_POINTS = [-9, -8, 24, 60], [200, 230, 250, 280, 300, 240]
DEBT_POINTS = [32, 0]  # any number, empty
# The first 30 trades share a bin.
TRADE_BINS = np.arange(32) // 30
TRADE_POINTS = 200 + 45 * TRADE_BINS
TRADES = [1000.0 + number for number in range(32)]
# Some rows have just these points.
CUT_OFF = 512
ROWS = pd.DataFrame(
    [
        (age, debt, trade)
        for age in (-9, -8, 0, 24, 25, 60, 61, np.nan)
        for debt in (0.5, np.nan)
        for trade in (TRADES[0], TRADES[-1])
    ],
    columns=["age", "debt", "trade"],
)


def points_of(X):
    age, debt, trade = np.asarray(X, dtype=float).T
    age_bins = np.where(np.isnan(age), -1, (age[:, None] > AGE_EDGES).sum(axis=1))
    return (
        floats(AGE_POINTS)[age_bins] + np.where(np.isnan(debt), *DEBT_POINTS[::-1]) + TRADE_POINTS[ints(trade) - 1000]
    )


def read_points(build, features, scaling):
    age, debt, trade = features
    build.declare(age, may_be_empty=True, range=[-9.0, 90.0], is_whole=True)
    build.declare(debt, may_be_empty=True, range=[0.0, 1.5])
    codes = [
        build.bins(age, AGE_EDGES, empty_apart=True),
        build.bins(debt, [], empty_apart=True),
        build.encode(trade, {each: each for each in TRADES}, None),
    ]
    tables = [floats([each]) for each in (AGE_POINTS, DEBT_POINTS, TRADE_POINTS)]
    formulas = Formulas(ints([]), np.zeros((1, 0)), ints([each.slot for each in codes]), tables)
    [total] = build.shared(build.add(Sums(build.new_slots(1), formulas)))
    characteristics = [
        Characteristic(code.slot, bins, np.full(bins[-1] + 1, 1200), np.full(bins[-1] + 1, 0.25))
        for code, bins in zip(codes, (np.arange(6), np.arange(2), TRADE_BINS), strict=True)
    ]
    return total, Scorecard(total.slot, characteristics, scaling)


class Card(ClassifierMixin, BaseEstimator):
    """High points are safe. `event` is the place of the other class."""

    def __init__(self, event=1):
        self.event = event

    def fit(self, X, y):
        self.classes_, self.n_features_in_ = np.unique(y), 3
        self.feature_names_in_ = np.array(ROWS.columns, dtype=object)
        return self

    def decision_function(self, X):
        against_the_event = np.log(50) + (points_of(X) - 600) / 20 * np.log(2)
        return -against_the_event if self.event else against_the_event

    def predict_proba(self, X):
        return expit(self.decision_function(X)[:, None] * [-1, 1])

    def predict(self, X):
        return self.classes_[np.where(points_of(X) > CUT_OFF, 1 - self.event, self.event)]


@model_reader.register
def _card(model: Card, build, features):
    total, card = read_points(build, features, Scaling(model.event))
    slope = np.log(2) / 20 * (-1 if model.event else 1)

    def log_odds():
        return build.linear([total], [[slope]], [np.sign(slope) * np.log(50) - 600 * slope])

    outcome = Outcome([total], model.classes_, "sigmoid", threshold=CUT_OFF, is_reversed=model.event == 1)
    return replace(outcome, probability_scores=log_odds, decision_function=log_odds, scorecard=card)


class Tariff:
    """The points as an amount, after those functions."""

    feature_names_in_ = tuple(ROWS.columns)

    def __init__(self, *functions):
        self.functions = functions

    def predict(self, X):
        return points_of(X)


@model_reader.register
def _tariff(model: Tariff, build, features):
    total, card = read_points(build, features, None)
    scores = [total]
    for function in model.functions:
        scores = build.apply(*function[:1], scores, *function[1:])
    return Outcome(scores, scorecard=card)


class Binned:
    """The code of a bin, of a column that may first be stretched."""

    feature_names_in_ = ("x",)

    def __init__(self, edges, factor=1):
        self.edges, self.factor = edges, factor

    def predict(self, X):
        x = X["x"].to_numpy() * self.factor
        return np.where(np.isnan(x), len(self.edges) + 1.0, (x[:, None] > self.edges).sum(axis=1))


@model_reader.register
def _binned(model: Binned, build, features):
    build.declare(features[0], may_be_empty=True, range=[-30.0, 30.0])
    return Outcome([build.bins(*build.scale(features, multiply=model.factor), model.edges, empty_apart=True)])


TARGET = np.where(points_of(ROWS) + np.arange(len(ROWS)) % 3 * 30 > CUT_OFF + 20, "good", "late")
REVERSED, STRAIGHT = Card(1).fit(ROWS, TARGET), Card(0).fit(ROWS, ["bad", "good"])
MODELS = {"reversed": REVERSED, "straight": STRAIGHT, "amount": Tariff()}
EACH_MODEL = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
NUMBERS = pd.DataFrame({"x": [*np.arange(-22, 22, 0.5), np.nan]})


@given(st.sets(st.integers(-20, 20), max_size=17), st.sampled_from([1, 2, -1]))
def test_an_empty_cell_is_found_by_halving_like_any_other(edges, factor):
    model = Binned(sorted(edges), factor)
    loaded, module, expected = reloaded(model), CountedModule(to_python(model)), model.predict(NUMBERS).tolist()
    answers, counts = zip(*map(module.predict, NUMBERS.to_numpy().tolist()), strict=True)
    assert list(answers) == loaded.predict(NUMBERS).tolist() == expected
    # And one to read the table. Only a falling scale cannot move into the edges.
    assert max(counts) == soc(model) == 2 * (len(edges) + 1).bit_length() + 1 + (factor < 0)
    for place in (0, len(NUMBERS) - 2, len(NUMBERS) - 1):
        entries = explain(loaded, NUMBERS.iloc[place]).entries
        assert sum(each.operations for each in entries) == counts[place]
        assert entries[-1].text.endswith(f"= {expected[place]:.0f}")


@EACH_MODEL
def test_the_file_python_and_c(model):
    assert CUT_OFF in points_of(ROWS)
    assert assert_exported(model, ROWS).scorecard


@pytest.mark.plumbing
@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_c_on_a_small_chip(precision):
    for model in MODELS.values():
        assert_in_c(model, ROWS, precision)
    assert_in_c(Binned([-3, 0, 7], -1), NUMBERS, precision)


@pytest.mark.plumbing
@pytest.mark.parametrize("model", [REVERSED, Binned([]), Binned([1, 2])], ids=["card", "no edges", "edges"])
def test_the_estimate_of_flash_is_not_short(model):
    flash, estimate = flash_and_its_estimate(model)
    assert flash <= estimate


@pytest.mark.plumbing
@pytest.mark.parametrize("engine", ENGINES)
def test_sql(engine, connect):
    for model in MODELS.values():
        assert_in_sql(connect(engine), model, ROWS)


@pytest.mark.plumbing
def test_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr("socbench.exports.workbook.book._SPARE_ROWS", 1)
    assert_in_workbooks(tmp_path, list(MODELS.values()), ROWS)


def test_a_reversed_threshold_costs_no_more():
    assert soc(REVERSED) == soc(STRAIGHT) == soc(Tariff()) + 1


WRAPPERS = {
    "a threshold on probabilities": FixedThresholdClassifier(Card(), threshold=0.1),
    "the first class's threshold": FixedThresholdClassifier(Card(), threshold=0.6, pos_label="good"),
    "a threshold on scores": FixedThresholdClassifier(Card(), threshold=1.0, response_method="decision_function"),
    "hard votes": VotingClassifier([("a", Card()), ("b", Card(0))], weights=[2, 1]),
    "soft votes": VotingClassifier([("a", Card()), ("b", Card(0))], voting="soft", weights=[2, 1]),
    "calibrated": CalibratedClassifierCV(Card(), cv=2),
    "against the rest": OneVsRestClassifier(Card()),
    **{
        f"stacked by {method}": StackingClassifier([("a", Card())], LogisticRegression(), cv=2, stack_method=method)
        for method in ("predict", "predict_proba", "decision_function")
    },
}


@pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_keeps_the_classes_apart_and_drops_the_table(wrapper, assert_faithful):
    wrapper.fit(ROWS, TARGET)
    assert len(set(wrapper.predict(ROWS))) == 2
    assert_faithful(wrapper, ROWS)
    assert reloaded(wrapper).scorecard is None


def test_a_saved_models_scores_rise_with_the_second_class():
    saved = as_estimator(replace(reloaded(REVERSED), probability=None), TARGET)
    assert (saved.decision_function(ROWS) == CUT_OFF - points_of(ROWS)).all()


def test_an_amount_keeps_its_table_only_as_it_is_or_as_a_log():
    assert reloaded(Tariff(("at_most", 600), ("exp",))).scorecard
    assert reloaded(Tariff(("times", 2))).scorecard is None


def test_the_rules_are_the_table_of_points():
    lines = str(explain(REVERSED)).splitlines()
    rows = [[cell.strip() for cell in line.split("  ") if cell] for line in lines]
    start = rows.index(["column", "bin", "points", "rows", "rate of late"])
    assert [row[-4:-2] for row in rows[start + 1 : start + 9]] == [
        *(["≤ -9", "200"], ["-8", "230"], ["> -8 and ≤ 24", "250"], ["> 24 and ≤ 60", "280"], ["> 60", "300"]),
        *(["empty", "240"], ["any number", "32"], ["empty", "0"]),
    ]
    assert len({len(line) for line in lines[start:] if line.endswith(("%", "rate of late"))}) == 1
    assert max(map(len, lines[start:])) <= 100
    assert all(str(trade) in "".join(lines) for trade in TRADES)
    assert "At 600 points the odds against late are 50 to 1. Every 20 points more double them." in lines
    assert "Predict good if score > 512, else late." in lines
    assert "Predict good if score > 512, else bad." in str(explain(STRAIGHT))


def test_the_worked_row_adds_points_and_finds_the_probability_from_them():
    row = {"age": None, "debt": 1, "trade": TRADES[-1]}
    text = str(explain(REVERSED, row))
    for part in ("age (empty) is empty", "score = 240 + 32 for debt (any number) = 272", "score (517) > 512: good"):
        assert part in text
    odds = "50 × 2 ^ ((517 - 600) / 20) = 2.81641 to 1."
    assert f"Odds against late: {odds}\nProbability of late: 1 / (1 + 2.81641) = 0.262." in text
    assert "Probability of good: 2.81641 / (1 + 2.81641) = 0.738." in str(explain(STRAIGHT, row))


def test_a_constant_models_row_names_no_threshold():
    text = str(explain(DummyClassifier().fit([[0]] * 4, ["a", "a", "a", "b"]), [0]))
    assert "Probability of b: 0.25." in text


DAMAGE = {
    "another total": lambda card: card.update(total=0),
    "a characteristic too few": lambda card: card["characteristics"].pop(),
    "another column": lambda card: card["characteristics"][0].update(coded=0),
    "a code without a bin": lambda card: card["characteristics"][0]["bin_of_code"].pop(),
    "a bin without a code": lambda card: card["characteristics"][1].update(bin_of_code=[0, 2]),
    "a bin without rows": lambda card: card["characteristics"][0]["rows"].pop(),
    "a bin of unlike points": lambda card: card["characteristics"][2].update(bin_of_code=[0] + [1] * 31),
    "no such class": lambda card: card["scaling"].update(event=2),
    "no doubling": lambda card: card["scaling"].update(points_to_double=0),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_stored_scorecard_must_match_its_tables(damage, tmp_path):
    save(REVERSED, path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    damage(document["scorecard"])
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="the scorecard"):
        load(path)


def test_other_models_files_have_none_of_the_fields(tmp_path):
    save(LogisticRegression().fit(ROWS[["trade"]], TARGET), path := tmp_path / "model.json")
    assert not any(field in path.read_text() for field in ("is_reversed", "scorecard"))
