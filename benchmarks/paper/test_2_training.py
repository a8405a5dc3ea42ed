"""Section 4.2, "Model Training": a grid search for each data set and family, then the winner's count and times."""

import numpy as np
import pandas as pd
import pytest
from counting.oracle import count_and_check

from socbench import paper_soc
from socbench.paper.protocols import N_FOLDS, PROTOCOLS

IN_TABLE_1 = ["lmt", "mlp", "svr", "linear", "dt", "svm"]


@pytest.mark.every_pair
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_grid_search(name, family, protocol, trained, lineup):
    pair = trained(name, family, protocol)
    # A grid was not made for another's data set, on which a large nu, say, may be infeasible.
    least_finished = 0 if lineup.plugins(name, family) else 0.9
    assert pair.results["id"].is_unique
    assert (pair.results["status"] == "ok").mean() > least_finished, set(pair.results["reason"])
    assert len(pair.best["fold_scores"]) == N_FOLDS
    assert np.isfinite(pair.best["holdout_score"]) == (protocol == "leak_free")


@pytest.mark.every_pair(only=IN_TABLE_1)
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_count_equals_counted_prediction(name, family, protocol, trained):
    pair = trained(name, family, protocol)
    assert paper_soc(pair.model) == count_and_check(pair.model, pair.data.whole.X)


def describe(benchmark, group, pair):
    benchmark.group = group
    count = int(pair.best["count"]) if pair.is_counted else None
    benchmark.extra_info.update(model=pair.best["id"], score=float(pair.best["score"]), count=count)


@pytest.mark.every_pair
def test_fit(name, family, trained, benchmark):
    pair = trained(name, family)
    describe(benchmark, "fit the most accurate candidate", pair)
    again = benchmark.pedantic(pair.fit, args=(pair.best["params"],), rounds=2)
    first, second = (pd.Series(np.ravel(model.predict(pair.data.whole.X))) for model in (pair.model, again))
    pd.testing.assert_series_equal(first, second, rtol=1e-7, atol=0)


@pytest.mark.every_pair
def test_predict(name, family, trained, benchmark):
    pair = trained(name, family)
    describe(benchmark, "predict every row", pair)
    predictions = benchmark.pedantic(pair.model.predict, args=(pair.data.whole.X,), rounds=5, warmup_rounds=1)
    assert len(predictions) == len(pair.data.whole.y)
    assert not pd.Series(np.ravel(predictions)).isin([np.nan, np.inf, -np.inf]).any()
