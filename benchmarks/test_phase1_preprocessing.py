"""Sections 3.2 and 4.2: the rows and columns that preprocessing leaves."""

import pytest
from expectations import PAPER, expected, on

from socbench.data.datasets import DATASETS
from socbench.paper.preprocessing import VIFFilter, ordinal_encoding, within_z_limit
from socbench.paper.study import PROTOCOLS

OURS = expected("preprocessing")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", [on(name, name, id=name) for name in OURS["paper"]])
def test_rows_and_columns(name, protocol, study, soc_record):
    data, wanted = study(name, protocol).data, OURS[protocol][name]
    holdout = None if data.whole.y_test is None else len(data.whole.y_test)
    printed = PAPER["preprocessing"].get(name, {}).get("rows") if protocol == "paper" else None
    counts = {"rows": len(data.whole.y), "printed_rows": printed, "holdout_rows": holdout}
    soc_record(
        "preprocessing",
        [{"dataset": name, "protocol": protocol, **counts, "dropped_columns": data.dropped_columns}],
    )
    assert data.whole.X.shape == (wanted["rows"], wanted["columns"])
    assert data.dropped_columns == wanted["dropped"]
    assert holdout == wanted.get("holdout")
    if protocol == "leak_free":
        assert sum(len(fold.y_test) for fold in data.folds) + holdout == len(DATASETS[name].load()[1])


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("servo", marks=pytest.mark.xfail(reason="the recipe that fits the other two leaves 158")),
        "auto_mpg",
        "forest_fires",
    ],
)
def test_printed_rows_and_columns(name, study):
    data = study(name).data
    assert {"rows": len(data.whole.y), "dropped": data.dropped_columns} == PAPER["preprocessing"][name]


@pytest.mark.parametrize("name", OURS["as_written"])
def test_the_steps_as_written_leave_more_rows_than_printed(name):
    X, y = DATASETS[name].load()
    X = ordinal_encoding().set_output(transform="pandas").fit_transform(X.dropna())
    X = X[within_z_limit(X.assign(target=y))]
    dropped = list(X.columns[~VIFFilter().fit(X).get_support()])
    assert {"rows": len(X), "dropped": dropped} == OURS["as_written"][name]
    assert len(X) > PAPER["preprocessing"][name]["rows"]
