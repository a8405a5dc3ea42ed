"""A search offers the calendar parts of dates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from socbench import TradeoffSearchCV, explain, load

DAYS = pd.Series(pd.date_range("2021-01-01", periods=800))


def riders(days):
    return 20 - 12.0 * (days.dt.day_of_week >= 5) + np.random.default_rng(0).normal(size=len(days))


def search(candidates, **options):
    return TradeoffSearchCV(candidates, cv=KFold(2), random_state=0, **options)


@pytest.mark.parametrize(
    ("part", "dates", "is_high"),
    [
        ("weekday", DAYS, lambda dates: dates.dt.day_of_week == 2),
        ("month", pd.Series(pd.date_range("1950-01-01", periods=300, freq="MS")), lambda dates: dates.dt.month == 7),
        ("hour", pd.Series(pd.date_range("2024-03-01", periods=500, freq="h")), lambda dates: dates.dt.hour == 17),
    ],
)
@pytest.mark.filterwarnings("ignore:.*far outside")
def test_each_part_is_found_and_holds_years_later(part, dates, is_high, assert_faithful):
    y = 10.0 * is_high(dates) + np.random.default_rng(0).normal(0, 0.1, len(dates))
    X = pd.DataFrame({"when": dates.mask(np.arange(len(dates)) == 5)})
    fitted = search(["linear", "tree", "scorecard"], scoring="r2").fit(X, y)
    assert f"{part} of when" in str(explain(fitted))
    assert_faithful(fitted, X[:50])
    later = dates + pd.Timedelta(days=9000) + pd.Timedelta(hours=1)
    assert fitted.predict(pd.DataFrame({"when": later})) == pytest.approx(10 * is_high(later), abs=0.5)


def test_a_month_that_the_first_fold_never_trained_on_is_no_failure():
    folds = [(np.arange(100), np.arange(100, 800))]
    results = TradeoffSearchCV(["linear", "tree", "scorecard"], cv=folds).fit(DAYS.to_frame(), riders(DAYS)).results_
    assert set(results["status"]) == {"ok"}


def weekdays(X):
    return X["day"].dt.day_of_week.to_frame()


@pytest.mark.usefixtures("hasty")
def test_students_learn_the_weekday_from_a_users_reference():
    reference = make_pipeline(FunctionTransformer(weekdays), HistGradientBoostingRegressor(max_iter=50))
    X = DAYS[::3].to_frame("day")
    assert search(["distilled"], reference=reference, max_drop=0.1).fit(X, riders(X["day"])).best_score_ > -1


def test_a_date_with_a_direction_has_no_parts():
    fitted = search(["tree"], monotonic={"day": 1}).fit(DAYS.to_frame("day"), riders(DAYS))
    assert (np.diff(fitted.predict(DAYS.to_frame("day"))) >= 0).all()


@pytest.mark.parametrize("options", [["--time", "day"], []])
def test_the_time_gives_its_parts_and_no_trend(select, options, recwarn):
    noise = np.random.default_rng(1).normal(size=len(DAYS))
    result = select(
        pd.DataFrame({"day": DAYS, "noise": noise, "riders": riders(DAYS) + np.arange(800) / 400}), *options
    )
    assert (result["time"], result["left_out"], result["warnings"]) == ("day", {}, [])
    assert result["chosen"]["holdout_score"] < result["constant"]["holdout_score"] / 2
    # 400 years later, the calendar is the same.
    days = [pd.DataFrame({"day": [f"{year}-05-0{n}" for n in range(1, 8)], "noise": 0.0}) for year in (2022, 2422)]
    now, later = map(load("socbench-out/model.json").predict, days)
    assert list(now) == list(later)
    assert not [each.message for each in recwarn]


def test_a_scorecard_pays_for_its_parts():
    y = riders(DAYS) + 5 * (DAYS.dt.month == 3)
    results = search(["scorecard"]).fit(DAYS.to_frame(), y).results_.query("family == 'scorecard'")
    assert (results["soc"] <= [each["budget"] for each in results["params"]]).all()
    assert 4 in set(results["soc"])
    assert results["soc"].max() >= 15


def test_a_model_of_the_times_parts_has_its_bytes_and_its_c(select, command):
    result = select(pd.DataFrame({"day": DAYS, "riders": riders(DAYS)}), "--time", "day", "--max-bytes", "600")
    assert result["chosen"]["holdout_score"] < 1
    assert result["bytes"] <= 600
    status, out, _ = command("export", "socbench-out/model.json", "--to", "c", "--precision", "fixed")
    assert (status, "weekday of day" in out) == (0, True)
