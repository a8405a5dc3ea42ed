import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from socbench.errors import NoCandidateError
from socbench.paper.printed import Printed
from socbench.paper.rankings import is_clear, possible_winners, ranking_holds
from socbench.paper.verdicts import judge
from socbench.search.choice import Limits, choose, elbow, frontier


def table(*points):
    rows = [{"id": f"m{i}", "score": score, "soc": soc, "status": "ok"} for i, (score, soc) in enumerate(points)]
    return pd.DataFrame(rows).assign(paper_soc=lambda rows: rows["soc"])


@pytest.mark.parametrize(
    ("points", "max_drop", "relative", "chosen"),
    [
        ([(0.92, 100), (0.90, 5), (0.899, 3)], 0.02, False, "m1"),
        ([(-2.0, 100), (-2.04, 5), (-2.041, 3)], 0.02, True, "m1"),
        ([(0.0, 100), (0.0, 50), (-1e-6, 3)], 0.15, True, "m1"),
        ([(np.nan, 1), (0.5, 9)], 0.02, False, "m1"),
        ([(0.90, 5), (0.91, 5), (0.92, 9)], 0.05, False, "m1"),
    ],
)
def test_choice(points, max_drop, relative, chosen):
    assert choose(table(*points), Limits(max_drop), relative=relative, cost="soc")["id"] == chosen


def test_nothing_to_choose():
    with pytest.raises(NoCandidateError):
        choose(table((0.9, 1)).assign(status="failed"), Limits(), relative=False, cost="soc")


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 9)), min_size=1, max_size=20), st.randoms())
def test_frontier_is_the_undominated_points_in_any_row_order(points, random):
    undominated = {a for a in points if not any(b != a and b[0] >= a[0] and b[1] <= a[1] for b in points)}
    results = table(*points)
    found = frontier(results, "soc")
    assert list(zip(found["score"], found["soc"], strict=True)) == sorted(undominated)
    shuffled = results.iloc[random.sample(range(len(points)), len(points))]
    assert list(frontier(shuffled, "soc")["id"]) == list(found["id"])


def test_elbow():
    assert elbow(pd.Series([0, 1, 2, 12]), pd.Series([0, 50, 85, 95])) == 2
    assert elbow(pd.Series([0, 5, 10]), pd.Series([0, 40, 80])) is None


@pytest.mark.parametrize(
    ("printed", "ours", "word"),
    [
        (Printed(7, "d", "f", -2.0), (-2.2, 9), "reproduced"),
        (Printed(7, "d", "f", -2.0), (-2.201, 9), "short"),
        (Printed(7, "d", "f", -2.0), (-1.799, 9), "better"),
        (Printed(8, "d", "f", 0.967), (0.952, 9), "reproduced"),
        (Printed(8, "d", "f", 0.967), (0.9519, 9), "short"),
        (Printed(8, "d", "f", 0.967), (0.9821, 9), "better"),
        (Printed(10, "d", "f", 0.9, 100), (0.9, 115), "reproduced"),
        (Printed(10, "d", "f", 0.9, 100), (0.99, 116), "short"),
        (Printed(10, "d", "dt", 0.9, 141, depth=6), (0.9, 13), "reproduced"),
        (Printed(10, "d", "dt", 0.9, 141, depth=6), (0.9, 15), "short"),
    ],
)
def test_verdict_at_the_edge_of_each_tolerance(printed, ours, word):
    assert judge(printed, table(ours)).word == word


@pytest.mark.parametrize(
    ("kind", "holds"),
    [("most_accurate", False), ("least_accurate", True), ("comparable", True), ("cheapest", True), ("depth_one", True)],
)
def test_ranking(kind, holds):
    subject, rival = {"score": -2.1, "count": 11}, {"score": -2.0, "count": 90}
    assert ranking_holds(kind, subject, [rival], columns=4) == holds


@pytest.mark.parametrize(
    ("kind", "rival", "clear"),
    [
        ("most_accurate", [(0.87, 50)], True),
        ("most_accurate", [(0.93, 50)], True),
        ("most_accurate", [(0.89, 50)], False),
        ("cheapest", [(0.9, 50), (0.88, 5)], True),
        ("cheapest", [(0.9, 50), (0.895, 5)], False),
    ],
)
def test_a_ranking_is_clear_only_beyond_the_noise(kind, rival, clear):
    ours, theirs = (table(*points).rename(columns={"soc": "count"}) for points in ([(0.9, 10)], rival))
    assert is_clear(kind, possible_winners(ours, 0.01), [possible_winners(theirs, 0.01)], columns=4) == clear
