"""The weekday, the month and the hour of a date, in every export. pandas' calendar is the oracle."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from counting.export_oracle import CountedModule
from databases import ENGINES
from every_export import assert_in_c, assert_in_sql, assert_in_workbooks, flash_and_its_estimate
from exported import assert_exported, reloaded

from socbench import UnsupportedModelError, explain, load, save, soc, to_c, to_c_header, to_python
from socbench.calculation.calendar import PARTS
from socbench.errors import InputError
from socbench.readers import Outcome, add_trees, join_trees, model_reader

# A Sunday in December, just after 23:00. Rounded to six digits, its days would be a Monday in January.
FILL = 19_722.96
PRICES = {"weekday": 3, "month": 9, "hour": 3}


def codes_by_pandas(dates):
    dates = dates.fillna(pd.Timestamp(round(FILL * 86_400), unit="s"))
    return {"weekday": dates.dt.day_of_week, "month": dates.dt.month - 1, "hour": dates.dt.hour}


class Almanac:
    """Its answer has two digits for each part. An empty date is refused, "filled", or has a "stand-in"."""

    feature_names_in_ = ("load", "date")

    def __init__(self, parts=tuple(PRICES), empty=None):
        self.parts, self.empty = parts, empty
        self.weights = [1, 24, 24 * 12][: len(parts)][::-1]

    def predict(self, X):
        codes = codes_by_pandas(X["date"])
        in_order = sorted(self.parts, key=list(PRICES).index)
        return np.column_stack([codes[part] for part in in_order]).astype(float) @ self.weights

    def date(self, build, features):
        stand_in = FILL if self.empty == "stand-in" else None
        facts = {"is_date": True, "range": [19_000.0, 19_100.0], "stand_in": stand_in}
        build.declare(features[1], may_be_empty=self.empty == "filled", **facts)
        return build.fill(features[1:], [FILL if self.empty == "filled" else None])[0]


@model_reader.register
def _almanac(model: Almanac, build, features):
    date = model.date(build, features)
    return Outcome(build.linear([build.calendar_part(date, part) for part in model.parts], [model.weights]))


class Weekend(Almanac):
    """A tree on a set of weekdays, on a load and on the date itself. Only its probabilities read the hour."""

    classes_ = np.array(["shut", "open"], dtype=object)

    def predict(self, X):
        is_late = X["date"].fillna(pd.Timestamp("2024")) > pd.Timestamp("1970-01-01") + pd.Timedelta(days=19_050)
        return self.classes_[np.where(codes_by_pandas(X["date"])["weekday"] < 5, X["load"] > 3, is_late).astype(int)]

    def predict_proba(self, X):
        share = codes_by_pandas(X["date"])["hour"] / 23
        return np.column_stack([1 - share, share])


@model_reader.register
def _weekend(model: Weekend, build, features):
    date = model.date(build, features)
    build.declare(features[0], range=[0.0, 9.0], is_whole=True)
    left, right, limits = [1, 3, 5, -1, -1, -1, -1], [2, 4, 6, -1, -1, -1, -1], [4.5, 3, 19_050, 0, 0, 0, 0]
    nodes = join_trees(left=[left], right=[right], feature=[[0, 1, 2, 0, 0, 0, 0]], threshold=[limits])
    scores = add_trees(build, [build.calendar_part(date, "weekday"), features[0], date], nodes, [0, 0, 0, -1, 1, -1, 1])
    hour = build.calendar_part(date, "hour")
    return Outcome(scores, model.classes_, "share", probability_scores=lambda: build.scale([hour], divide=23))


class DayAfter(Almanac):
    pass


@model_reader.register
def _day_after(model: DayAfter, build, features):
    return Outcome([build.calendar_part(*build.scale([model.date(build, features)], add=1), "weekday")])


def awkward_dates(n):
    """Full hours and firsts of months from all the years, the second before each, and the days around leap days."""
    random = np.random.default_rng(0)
    hours = np.datetime64("0001-01-02T00") + random.integers(9998 * 365 * 24, size=n)
    recent = np.datetime64("2022-01-01T00") + random.integers(10 * 365 * 24, size=n)
    starts = [f"{year}-03-01" for year in (1600, 1900, 2000, 2023, 2024, 2100)] + ["1970-01-01", "9999-12-31T23"]
    moments = np.concatenate([hours, recent, hours.astype("M8[M]"), recent.astype("M8[D]"), np.array(starts, "M8[h]")])
    moments = moments.astype("M8[s]")
    return np.concatenate([moments, moments - 1, np.array(["0001-01-01", "9999-12-31T23:59:59"], "M8[s]")])


def table_of(dates):
    return pd.DataFrame({"load": np.arange(len(dates)) % 7, "date": dates})


ROWS = table_of(awkward_dates(12))
WITH_GAPS = table_of(np.append(awkward_dates(12), np.datetime64("NaT")))
CASES = {
    "refusing": (Almanac(), ROWS),
    "filled": (Almanac(empty="filled"), WITH_GAPS),
    "stand-in": (Almanac(empty="stand-in"), WITH_GAPS),
    "tree": (Weekend(empty="filled"), WITH_GAPS),
}
EACH_CASE = pytest.mark.parametrize(("model", "rows"), CASES.values(), ids=CASES)
pytestmark = pytest.mark.filterwarnings("ignore::socbench.errors.UnfamiliarCellWarning")


def test_every_day_of_ten_thousand_years_has_its_weekday_and_its_month():
    days = np.arange(np.datetime64("0001-01-01"), np.datetime64("10000-01-01"))
    expected = codes_by_pandas(pd.Series(days.astype("M8[s]")))
    for part in ("weekday", "month"):
        assert (PARTS[part].of(days.astype(float)) == expected[part]).all()


def test_a_part_changes_at_the_full_hour_and_no_second_earlier():
    rows = table_of(awkward_dates(20_000))
    assert (reloaded(Almanac()).predict(rows) == Almanac().predict(rows)).all()


def test_a_date_with_a_zone_has_the_parts_of_utc():
    rows = table_of(["2024-01-01T01:30:00+02:00"])
    assert reloaded(Almanac()).predict(rows) == Almanac().predict(table_of(pd.to_datetime(["2023-12-31 23:30"])))


@pytest.mark.parametrize("part", PRICES)
def test_a_part_costs_what_its_export_does(part):
    model = Almanac([part])
    module = CountedModule(to_python(model))
    answers, counts = zip(*map(module.predict, ROWS.astype(object).to_numpy().tolist()), strict=True)
    assert list(answers) == model.predict(ROWS).tolist()
    # And one to read its table.
    assert set(counts) == {soc(model)} == {PRICES[part] + 1}


def test_a_part_and_its_fill_are_paid_for_once():
    assert soc(Almanac(["hour", "hour"], "filled")) == soc(Almanac(["hour"])) + 2


@EACH_CASE
def test_the_file_python_and_c(model, rows):
    assert_exported(model, rows)


@pytest.mark.plumbing
@EACH_CASE
@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_c_is_right_far_beyond_the_training_dates(model, rows, precision):
    assert_in_c(model, rows, precision)


@pytest.mark.plumbing
@pytest.mark.usefixtures("packed")
@pytest.mark.parametrize("precision", ["double", "float", "fixed"])
def test_a_packed_tree_splits_on_a_part(precision):
    assert_in_c(*CASES["tree"], precision)


@pytest.mark.filterwarnings("error::socbench.errors.DisagreementWarning")
@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_a_coarse_precision_asks_for_the_parts(precision):
    model, rows = CASES["filled"]
    header = to_c_header(model, "gear", precision)
    assert "#define GEAR_COLUMNS 5" in header
    assert f"at most {soc(model)} operations" in header
    assert "row[1] 'date': not used" in header
    assert re.search(r"row\[2\] 'weekday of date': .*row\[1\].* 0 'Monday', .*, or 6 if the date is empty", header)
    assert "fmod" not in to_c(model, precision=precision, rows=rows)


@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_a_coarse_precision_refuses_the_part_of_a_calculated_date(precision):
    assert reloaded(DayAfter()).predict(table_of(["2024-01-01"])) == [1]
    with pytest.raises(UnsupportedModelError, match="weekday of a date that it has calculated"):
        to_c(DayAfter(), precision=precision)


@pytest.mark.plumbing
def test_the_estimate_of_flash_is_not_short():
    flash, estimate = flash_and_its_estimate(Almanac())
    assert flash <= estimate


@pytest.mark.plumbing
@pytest.mark.parametrize("engine", ENGINES)
def test_sql(engine, connect):
    for model, rows in CASES.values():
        assert_in_sql(connect(engine), model, rows)


@pytest.mark.plumbing
def test_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr("socbench.exports.workbook.book._SPARE_ROWS", 1)
    assert_in_workbooks(tmp_path, [model for model, rows in CASES.values() if rows is WITH_GAPS], WITH_GAPS)


def test_an_empty_date_is_refused_where_nothing_fills_it():
    with pytest.raises(InputError, match="empty"):
        reloaded(Almanac()).predict(WITH_GAPS)


def test_the_rules_name_the_parts_and_their_codes():
    text = str(explain(Almanac()))
    for line in ("+ by weekday of date:", "Tuesday: 288", "+ by month of date:", "March: 48", "23:00: 23"):
        assert line in map(str.strip, text.splitlines())
    assert "if weekday of date is one of {Saturday, Sunday}:" in str(explain(Weekend(empty="filled")))


def test_the_worked_row_shows_the_arithmetic():
    text = str(explain(Almanac(empty="filled"), {"load": 0, "date": None}))
    assert "weekday of date = (floor(19722.96) + 3) mod 7 = 6: Sunday" in text
    assert "hour of date = floor(19722.96 × 24) mod 24 = 23: 23:00" in text
    assert "floor(((floor(19722.96) + 25508.125) mod 36524.25) / -1)" in text
    assert "= 11: December" in text
    assert f"takes {soc(Almanac(empty='filled'))} of at most" in text


def test_a_file_whose_table_is_of_another_part_is_refused(tmp_path):
    save(Almanac(["weekday"]), path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["steps"][0]["function"] = "month"
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="a table does not match"):
        load(path)
