"""Section 4.2, training: a grid search for each data set and family, then the winner's count and times."""

import numpy as np
import pytest
from counting.oracle import count_and_check
from expectations import on

from socbench import paper_soc
from socbench.paper.study import PAIRS, PROTOCOLS

pairs = [on(name, name, family, id=f"{name}-{family}") for name, family in PAIRS]
pairs_in_table_1 = [pair for pair in pairs if pair.values[1] not in ("rf", "constant")]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("name", "family"), pairs)
def test_grid_search(name, family, protocol, trained):
    pair = trained(name, family, protocol)
    assert pair.results["id"].is_unique
    assert (pair.results["status"] == "ok").mean() > 0.9, set(pair.results["reason"])
    assert len(pair.best["fold_scores"]) == 5
    assert np.isfinite(pair.best["holdout_score"]) == (protocol == "leak_free")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("name", "family"), pairs_in_table_1)
def test_count_equals_counted_prediction(name, family, protocol, trained):
    pair = trained(name, family, protocol)
    assert paper_soc(pair.model) == count_and_check(pair.model, pair.data.whole.X)


def describe(benchmark, group, pair):
    benchmark.group = group
    benchmark.extra_info.update(model=pair.best["id"], score=float(pair.best["score"]), count=int(pair.best["count"]))


@pytest.mark.parametrize(("name", "family"), pairs)
def test_fit(name, family, trained, benchmark):
    pair = trained(name, family)
    describe(benchmark, "fit the most accurate candidate", pair)
    again = benchmark.pedantic(pair.fit, args=(pair.best["params"],), rounds=3)
    X = pair.data.whole.X
    np.testing.assert_allclose(again.predict(X), pair.model.predict(X))


@pytest.mark.parametrize(("name", "family"), pairs)
def test_predict(name, family, trained, benchmark):
    pair = trained(name, family)
    describe(benchmark, "predict every row", pair)
    predictions = benchmark.pedantic(pair.model.predict, args=(pair.data.whole.X,), rounds=5, warmup_rounds=1)
    assert predictions.shape == pair.data.whole.y.shape
    assert np.isfinite(predictions).all()
