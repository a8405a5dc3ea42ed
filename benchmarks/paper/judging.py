"""What the tests of Tables 7 to 10 share."""

import pandas as pd
import pytest
from expectations import if_short, on, printed_in

from socbench.data.datasets import DATASETS
from socbench.paper.report.findings import Judged
from socbench.paper.study import METRICS, results_of
from socbench.paper.tradeoffs import tradeoff_curve
from socbench.paper.verdicts import judge
from socbench.search.folds import Fold


def each_value_of(table):
    values = [on(each.dataset, each, id=each.id, marks=if_short(each.id)) for each in printed_in(table)]
    return pytest.mark.parametrize("printed", values)


def value(table, id):
    [found] = [each for each in printed_in(table) if each.id == id]
    return found


def assert_met(printed, pair, soc_record):
    ours = Judged.of(printed, judge(printed, pair.results))
    soc_record(ours)
    assert ours.verdict != "short", f"printed {printed}, ours {ours}"


def assert_worked_example(table, dataset, family, drop, saving):
    """Our curve through the printed points takes the step that the text works out from them, up to its rounding."""
    points = [each for each in printed_in(table) if (each.dataset, each.family) == (dataset, family)]
    results = pd.DataFrame({"id": each.id, "score": each.score, "count": each.count, "status": "ok"} for each in points)
    step = tradeoff_curve(results, METRICS[DATASETS[dataset].task].unit).iloc[1]
    assert (step["drop"], step["saving"]) == pytest.approx((drop, saving), rel=0.005)


def judge_on(pair, printed, X, y, splitter):
    """The verdict that the same grid gets on other rows or folds. It is evidence, and changes no verdict."""
    folds = [Fold.of(X, y, split) for split in splitter.split(X, y)]
    return judge(printed, results_of(pair.family, folds, pair.metric, pair.n_jobs))
