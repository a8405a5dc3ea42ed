"""With `-m mnist`: our search on the data set that the paper names."""

import pytest
from comparisons.mnist import MnistPoint
from expectations import printed_in

from socbench import TradeoffSearchCV
from socbench.data.fetch import read_fetched
from socbench.errors import MissingDatasetError

TRAINING_ROWS = 60_000


@pytest.mark.mnist
def test_real_mnist(n_jobs, soc_record):
    try:
        table = read_fetched("mnist")
    except MissingDatasetError as command:
        pytest.skip(f"run `{command}`")
    X, y = table.iloc[:, :-1].to_numpy(), table["digit"].to_numpy()
    train, test = (X[:TRAINING_ROWS], y[:TRAINING_ROWS]), (X[TRAINING_ROWS:], y[TRAINING_ROWS:])
    search = TradeoffSearchCV(cv=3, n_jobs=n_jobs, random_state=0).fit(*train)
    for drop in (0.3, 0.15, 0.05, 0.02, 0):
        row = search.results_.loc[search.select(*train, max_drop=drop).best_index_]
        soc_record(
            MnistPoint(f"ours, within {drop:.0%}", row["id"], search.best_soc_, row["score"], search.score(*test))
        )
    printed = [each for each in printed_in(10) if each.dataset == "digits"]
    soc_record(*(MnistPoint("printed", each.family.upper(), each.count, each.score) for each in printed))
    assert search.score(*test) > 0.9
