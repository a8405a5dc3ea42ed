"""Our own search on the suite's data sets."""

import pytest
from sklearn.model_selection import KFold, StratifiedKFold

from socbench import TradeoffSearchCV
from socbench.paper.report.findings import OUR_SEARCH, Candidate


@pytest.mark.every_dataset
def test_search(name, study, lineup, n_jobs, soc_record, gate_results):
    """On the rows and the folds of the paper's protocol, so that the scores can stand beside the printed ones."""
    found = study(name)
    X, y, metric = found.data.whole.X, found.data.whole.y, found.metric
    folds = KFold(5) if lineup.datasets[name].task == "regression" else StratifiedKFold(5)
    results = TradeoffSearchCV(scoring=metric.name, cv=folds, n_jobs=n_jobs, random_state=0).fit(X, y).results_
    soc_record(*Candidate.of(results.assign(count=results["soc"]), name, OUR_SEARCH))
    assert not (results["status"] == "failed").any()
    gate_results(
        results, metric, "search", plugins=lineup.plugins(name), folds="5 in file order", rows=f"{len(y)} rows"
    )
