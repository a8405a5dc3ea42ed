"""The arithmetic of `saving` and `choice`, on planted points. It needs no table and no peer."""

import pytest
from comparisons.stock.measures import Choice, Saving
from comparisons.stock.points import Point
from comparisons.stock.tables import stock_summary

from socbench.reporting.units import Unit
from socbench.tracking.results import Results, row_of

MAE, ACCURACY = Unit.named("neg_mean_absolute_error"), Unit.named("accuracy")


def point(operations, error, numbers=10):
    return Point("planted", operations, numbers, error)


def summary(*records):
    """Its mean, median, worst and worst table, by figure and group."""
    results = Results({})
    for record in records:
        results.records.setdefault(record.section, []).append(row_of(record))
    table, found = stock_summary(results), {}
    for title, group, *figures, _ in table.rows:
        if title:
            groups = found[title] = {}
        groups[group] = figures
    return found, table.note


def test_saving_at_each_level_of_an_error():
    # The levels are 10, 5, 4 and 1; near them are 10.2, 5.1, 4.08 and 1.02.
    stock = [point(40, 10.1), point(64, 10), point(200, 5), point(1000, 4), point(4000, 1), point(5000, 0.5)]
    ours = [point(5, 10.3), point(10, 10.2), point(100, 5.05), point(2000, 4), point(3000, 1.03)]
    assert Saving.of("yacht", MAE, ours, stock).times_fewer == [40 / 10, 200 / 100, 1000 / 2000, None]


def test_saving_allows_exactly_half_a_point_of_accuracy():
    # Of 4,000 rows, stock tools get 120 wrong. Half a point is 20 more.
    ours = [point(3, 1 - 3859 / 4000), point(6, 1 - 3860 / 4000)]
    assert Saving.of("magic", ACCURACY, ours, [point(60, 120 / 4000)]).times_fewer == [60 / 6] * 4


@pytest.mark.parametrize(("stock_numbers", "expected"), [(10, 60 / 20), (30_000, 60 / 10), (30_001, 60 / 5)])
def test_saving_cannot_be_bought_with_memory(stock_numbers, expected):
    ours = [point(5, 1, numbers=30_001), point(10, 1, numbers=20_001), point(20, 1, numbers=20_000)]
    assert Saving.of("yacht", MAE, ours, [point(60, 1, stock_numbers)]).times_fewer == [expected] * 4


def test_savings_are_summed_up_by_group():
    found, note = summary(
        Saving("yacht", MAE, [8, 8, 8, 8]),
        Saving("magic", ACCURACY, [2, 2, None, None]),  # 2 × 2 × 0.5 × 0.5 = 1
        Saving("credit", ACCURACY, [9, 81, 27, 27]),  # 3 to the power of (2 + 4 + 3 + 3) / 4 = 27
    )
    assert found["saving: times fewer operations"] == {
        "all (3)": ["6.0", "8.0", "1.0", "magic"],  # 8 × 1 × 27 = 6 × 6 × 6
        "tuned on (2)": ["2.8", "4.5", "1.0", "magic"],
        "held out (1)": ["27.0", "27.0", "27.0", "credit"],
    }
    assert "Levels missed: 2 of 12." in note


def test_choices_are_summed_up_and_a_lead_makes_up_for_nothing():
    found, _ = summary(
        Choice("yacht", MAE, point(1000, 2), point(10, 2.2), 2.1, 30),  # 10% behind, 100 times fewer
        Choice("magic", ACCURACY, point(800, 0.1), point(80, 0.12), 0.1, 6),  # 2 points behind, 10 times
        Choice("insurance", MAE, point(640, 50), point(10, 25), 40, 3),  # 50% ahead, 64 times
    )
    assert {title: groups["all (3)"] for title, groups in found.items()} == {
        "choice: behind": ["+4.0%", "+2.0%", "+10.0%", "yacht"],  # (10 + 2 + 0) / 3
        "choice: times fewer operations": ["40.0", "64.0", "10.0", "magic"],  # 100 × 10 × 64 = 40 × 40 × 40
        "choice: seconds": ["13.0", "6.0", "30.0", "yacht"],
        "our reference: behind": ["+1.7%", "+0.0%", "+5.0%", "yacht"],  # (5 + 0 + 0) / 3
    }
