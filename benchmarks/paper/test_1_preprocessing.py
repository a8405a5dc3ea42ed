"""Section 4.2, "Preprocessing for Regression": the rows and columns that the steps of section 3.2 leave."""

import pytest
from expectations import PAPER, expected, if_short, on

from socbench.data.datasets import DATASETS
from socbench.paper.preprocessing import VIFFilter, ordinal_encoding, within_z_limit
from socbench.paper.protocols import PROTOCOLS
from socbench.paper.report.preprocessing_table import Preprocessed

OURS = expected("preprocessing")


def holdout_rows(data):
    return None if data.whole.y_test is None else len(data.whole.y_test)


@pytest.mark.every_dataset
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_rows_that_are_tested(name, protocol, study, soc_record):
    """The paper tests only the rows that its filters keep. Without the leak, every row is tested."""
    found = study(name, protocol)
    data, printed = found.data, PAPER["preprocessing"].get(name, {}).get("rows") if protocol == "paper" else None
    soc_record(Preprocessed(name, protocol, len(data.whole.y), printed, holdout_rows(data), data.dropped_columns))
    tested = sum(len(fold.y_test) for fold in data.folds)
    assert tested == (len(data.whole.y) if protocol == "paper" else len(found.y) - holdout_rows(data))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", [on(name, name, id=name) for name in OURS["paper"]])
def test_rows_and_columns(name, protocol, study):
    data, wanted = study(name, protocol).data, OURS[protocol][name]
    assert data.whole.X.shape == (wanted["rows"], wanted["columns"])
    assert data.dropped_columns == wanted["dropped"]
    assert holdout_rows(data) == wanted.get("holdout")


@pytest.mark.parametrize(
    "name", [on(name, name, id=name, marks=if_short(f"{name}-rows")) for name in PAPER["preprocessing"]]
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
